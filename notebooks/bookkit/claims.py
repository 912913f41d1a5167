"""The papers' claims, listed in `data_manifests/claims/`, each with our evidence and its verdict."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isnan
from typing import Any

import pandas as pd
import yaml

from bookkit import costs, mask_claims, ttl_claims
from bookkit.cells import listed, name, points, signed, title
from bookkit.verdicts import NOT_RUN, Evidence, Gain, Metric, paper_gain, verdict
from ttlkit.support.backbone_names import DEFAULT_BACKBONE
from ttlkit.support.locations import bundled


@dataclass(frozen=True)
class Claim:
    """That `method` beats each of `baselines`, which fill the `{}` in `text`. No method: not run."""

    text: str
    source: str
    page: str = ""
    method: str = ""
    baselines: Sequence[str] = ("clip",)
    datasets: Sequence[str] = ()
    metric: Metric = "accuracy"
    backbone: str = DEFAULT_BACKBONE
    # Used if the paper's experiment has no records: `datasets`, `backbone`, and `methods` to rename.
    stand_in: Mapping[str, Any] = field(default_factory=dict)
    measure: str = (
        ""  # a key of `_MEASURES` or `ttl_claims.MEASURES`, for a claim that is no such gain or masks
    )


@dataclass(frozen=True)
class Finding:
    claim: Claim
    baseline: str
    evidence: str
    verdict: str


def claims(paper: str) -> list[Claim]:
    """Those of "ttl" or "ttr"."""
    path = bundled("data_manifests") / "claims" / f"{paper}.yaml"
    return [Claim(**entry) for entry in yaml.safe_load(path.read_text(encoding="utf-8"))["claims"]]


def findings(evidence: Evidence, paper: str, page: str | None = None) -> list[Finding]:
    return [f for claim in claims(paper) if page in (None, claim.page) for f in judge(claim, evidence)]


def judge(claim: Claim, evidence: Evidence) -> Iterator[Finding]:
    if claim.measure:
        of_ttl = ttl_claims.MEASURES.get(claim.measure)
        yield Finding(claim, "", *(of_ttl(evidence) if of_ttl else _MEASURES[claim.measure]()))
        return
    for baseline in claim.baselines:
        yield Finding(claim, baseline, *(_test(claim, baseline, evidence) if claim.method else ("", NOT_RUN)))


def verdict_table(found: Sequence[Finding], links: bool = False) -> pd.DataFrame:
    """The claims that have evidence. `not_run` lists the others."""
    rows = [
        {
            "Claim": f"{f.claim.text.format(name(f.baseline))} ({_source(f.claim, links)})",
            "Verdict": "**{}**{}{}<br>{}".format(*f.verdict.partition(":"), f.evidence),
        }
        for f in found
        if f.verdict != NOT_RUN
    ]
    return pd.DataFrame(rows, columns=["Claim", "Verdict"]).set_index("Claim")


def not_run(found: Sequence[Finding], links: bool = False) -> str:
    baselines = defaultdict(list)
    for f in found:
        if f.verdict == NOT_RUN:
            baselines[f.claim.text, _source(f.claim, links)].append(name(f.baseline))
    lines = [f"- {text.format(listed(names))} ({source})" for (text, source), names in baselines.items()]
    return "\n".join(["**Not run:**\n", *lines]) if lines else ""


def tally(found: Sequence[Finding]) -> str:
    """How many comparisons got each verdict."""
    kinds = ("reproduced", "not reproduced", "inconclusive", "on a stand-in", NOT_RUN)
    counts = {kind: sum(f.verdict.startswith(kind) for f in found) for kind in kinds}
    return listed(f"{count} {kind}" for kind, count in counts.items() if count)


def advice(gains: Iterable[Gain]) -> str:
    """Which method to use: of those clearly ahead of CLIP, the one whose gain has the highest lower bound."""
    measured = [gain for gain in gains if gain]
    ahead = sorted((gain for gain in measured if gain.seen == "ahead"), key=lambda gain: -gain.low)
    if not ahead:
        return f"plain CLIP. None of the {len(measured)} methods that were run is clearly ahead of it here."
    best, *others = ahead
    text = f"`{best.method}`. It gains {points(best)} points over CLIP on {best.n:,} images"
    rest = listed(f"`{gain.method}` ({signed(gain.value)})" for gain in others)
    return f"{text} ({costs.cost(best.method)})." + (
        f" Also clearly ahead of CLIP: {rest}." if others else ""
    )


def _test(claim: Claim, baseline: str, evidence: Evidence) -> tuple[str, str]:
    gain = evidence.gain(claim.method, baseline, claim.datasets, claim.metric, claim.backbone)
    if gain and (len(gain.datasets) == len(claim.datasets) or gain.paper > 0):
        return _describe(gain, claim), verdict(gain)
    backbone = claim.backbone
    if not gain:
        renamed, backbone = claim.stand_in.get("methods", {}), claim.stand_in.get("backbone", backbone)
        pair = (renamed.get(method, method) for method in (claim.method, baseline))
        datasets = claim.stand_in.get("datasets", claim.datasets)
        gain = evidence.gain(next(pair), next(pair), datasets, claim.metric, backbone)
    # Beside a stand-in goes the paper's gain in its own experiment.
    gain = replace(
        gain, paper=paper_gain(claim.method, baseline, claim.datasets, claim.metric, claim.backbone)
    )
    return _describe(gain, claim, backbone, stand_in=True), verdict(gain, stand_in=True)


def _describe(gain: Gain, claim: Claim, backbone: str = "", stand_in: bool = False) -> str:
    count = len(gain.datasets)
    where = listed(map(title, gain.datasets)) if count == 1 else f"{count} datasets"
    if 1 < count < len(claim.datasets) and set(gain.datasets) <= set(claim.datasets):
        where = f"{count} of its {len(claim.datasets)} datasets"
    if backbone not in ("", claim.backbone):
        where += f", {backbone}"
    ours = f"Ours {points(gain)} on {gain.n:,} images from {where}."
    if isnan(gain.paper):
        return ours
    return f"{ours} Paper {signed(gain.paper)} {'in its own setting' if stand_in else 'there'}."


def _source(claim: Claim, links: bool) -> str:
    return f"[{claim.source}]({claim.page}.ipynb)" if links and claim.page else claim.source


def _latency() -> tuple[str, str]:
    added = costs.added_latency()
    if added.empty:
        return "", NOT_RUN
    found = f"on a stand-in: {added['Join queue'] / added.sum():.0%}"
    join, total = 1000 * added["Join queue"], 1000 * added.sum()
    return f"Joining takes {join:.0f} of {total:.0f} ms, with ViT-B/16 on a CPU.", found


_MEASURES = {
    "latency": _latency,
    "cores": mask_claims.finds_cores,
    "finer": mask_claims.finer_when_larger,
}
