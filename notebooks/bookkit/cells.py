"""What the book's chapters say about gains: names, sentences and Markdown tables, true at any sample size."""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import isnan
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bookkit.verdicts import NOT_RUN, Evidence, Gain, paper_value
from ttlkit import data
from ttlkit.data.manifests import read_manifest
from ttlkit.records import statistics
from ttlkit.support.backbone_names import DEFAULT_BACKBONE
from ttlkit.support.errors import InputError

if TYPE_CHECKING:
    from IPython.display import Markdown

# The datasets of TTL's Tables 1 and 2, in their order.
SHIFTS = ["imagenet-a", "imagenet-v2", "imagenet-r", "imagenet-sketch"]
CROSS = "flowers102 dtd pets ucf101 caltech101 aircraft eurosat cars food101 sun397".split()
TTL_DATASETS = ["imagenet", *SHIFTS, *CROSS]

# Any other name is an acronym.
_NAMES = {
    "ensemble": "Ensemble",
    "coop": "CoOp",
    "cocoop": "CoCoOp",
    "promptalign": "PromptAlign",
    "promptalign-trained": "PromptAlign†",
    "tpt-augmix": "TPT with AugMix",
    "tpt:weighted=true": "Weighted TPT",
    "ttl:weighted=false": "Unweighted TTL",
    "ttl-fast": "TTL-fast",
    "ttr-plus": "TTR-plus",
    "view-mean": "View mean",
    "view-mean:weighted=true": "Weighted view mean",
    "text-lora": "Text LoRA",
    "visual-prompt": "Visual prompt",
    "multimodal-prompt": "Multi-modal prompt",
    "orth-cali": "Orth-Cali",
    "perception-clip": "PerceptionCLIP",
    "roboshot": "RoboShot",
    "tie-star": "TIE∗",
    "ttlsa:head=prompts": "TTLSA, prompts",
    "true-box": "CUB's box",
    "detr-sam": "DETR + SAM",
    "gdino-sam": "GDINO + SAM",
}
_UNSHOWN = ("target=", "training=", "epochs=")  # the chapters give these in words


def available(datasets: Sequence[str], scale: str) -> list[str]:
    """The datasets that a chapter can use: all for the published records, else those on this machine."""
    found = [dataset for dataset in datasets if scale == "published" or _is_present(dataset)]
    if not found:
        raise InputError(f"None of {', '.join(datasets)} is here; get one with `ttlkit data download NAME`.")
    return found


def name(method: str) -> str:
    head, *settings = method.split(":")
    shown = [setting for setting in settings if not setting.startswith(_UNSHOWN)]
    return _NAMES.get(method) or ", ".join([_NAMES.get(head, head.upper()), *shown])


def architecture(backbone: str) -> str:
    """As papers write it, such as ViT-B/16."""
    return "/".join(backbone.partition("/")[0].rsplit("-", 1))


def title(dataset: str) -> str:
    return read_manifest(dataset).title


def listed(items: Iterable[str], empty: str = "none") -> str:
    *first, last = list(items) or [empty]
    return f"{', '.join(first)} and {last}" if first else last


def signed(value: float) -> str:
    return "" if isnan(value) else f"{value:+z.1f}".replace("-", "−")


def points(gain: Gain) -> str:
    # A bound keeps its sign when it rounds to zero, since that sign decides the verdict.
    interval = f"{gain.low:+.1f} to {gain.high:+.1f}".replace("-", "−")
    return f"{signed(gain.value)} ({interval})" if gain else NOT_RUN


def percent(value: float, low: float, high: float) -> str:
    return NOT_RUN if isnan(value) else f"{value:.1f} ({low:.0f}–{high:.0f})"


def share(flags: Iterable[bool]) -> str:
    """How often something holds, with Wilson's interval and the count."""
    values = np.fromiter(flags, float)
    found = statistics.accuracy(values)
    return (
        f"{found.value:.1f}% ({found.low:.0f}–{found.high:.0f}) of {len(values):,}"
        if len(values)
        else "no image"
    )


def say(gain: Gain, ours: str = "", theirs: str = "") -> str:
    """One sentence, which claims a difference only if the interval excludes zero."""
    ours, theirs = ours or name(gain.method), theirs or name(gain.baseline)
    if not gain:
        return f"{ours} against {theirs} was not run."
    relation = {"ahead": "is **ahead of**", "behind": "is **behind**"}.get(gain.seen)
    relation = relation or "**cannot be told apart from**"
    return f"{ours} {relation} {theirs}: {points(gain)} points on {gain.n:,} images."


def spread(evidence: Evidence, method: str, subject: str) -> str:
    """The lowest and highest gain over CLIP among TTL's datasets; empty with fewer than two."""
    gains = filter(None, (evidence.gain(method, datasets=dataset) for dataset in TTL_DATASETS))
    ends = [f"{signed(g.value)} on {title(*g.datasets)}" for g in sorted(gains, key=lambda g: g.value)]
    return f"{subject} runs from {ends[0]} to {ends[-1]}." if len(ends) > 1 else ""


def standings(gains: Mapping[str, Gain], baseline: str) -> str:
    """Many gains over one baseline, sorted into those that are ahead, behind and undecided."""
    leads = {
        "ahead": f"Ahead of {baseline}",
        "behind": f"Behind {baseline}",
        "no clear difference": f"No clear difference from {baseline}",
        NOT_RUN: "Not run",
    }
    sentences = []
    for seen, lead in leads.items():
        found = {label: gain for label, gain in gains.items() if gain.seen == seen}
        if found:
            items = (f"{k} ({signed(g.value)}, n={g.n:,})" if g else k for k, g in found.items())
            sentences.append(f"**{lead}:** {'; '.join(items)}.")
    return " ".join(sentences)


def gain_table(gains: Mapping[str, Gain], heading: str = "Method") -> pd.DataFrame:
    """The numbers that `plot_gains` draws. Both scores of a row are on that row's images."""
    rows = {
        label: {
            "Score": f"{gain.score:.1f}" if gain else "",
            "Baseline": f"{gain.score - gain.value:z.1f}" if gain else "",
            "Gain": points(gain),
            "Paper's gain": signed(gain.paper),
            "n": f"{gain.n:,}" if gain else "",
        }
        for label, gain in gains.items()
    }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(heading)
    return table.loc[:, (table != "").any()]


def paper_table(
    evidence: Evidence,
    methods: Sequence[str],
    datasets: Sequence[str],
    averages: Mapping[str, tuple[str, Sequence[str]]] | None = None,
) -> pd.DataFrame:
    """One of TTL's tables, transposed. `averages` maps a row's name to the paper's column and its datasets.

    An average is filled only if every one of its datasets was run.
    """

    def cell(method: str, column: str, parts: Sequence[str]) -> str:
        (found, count), paper = evidence.average(method, parts), paper_value(method, column)
        ours = f"**{found.value:.1f}**<br>({found.low:.0f}–{found.high:.0f})<br>n={count:,}"
        ours = NOT_RUN if isnan(found.value) else ours
        return f"*{'lost' if isnan(paper) else f'{paper:.2f}'}*<br>{ours}"

    lines = {title(dataset): (dataset, [dataset]) for dataset in datasets} | dict(averages or {})
    cells = {label: {name(m): cell(m, *line) for m in methods} for label, line in lines.items()}
    return pd.DataFrame.from_dict(cells, orient="index").rename_axis("Dataset")


def group_table(
    evidence: Evidence, methods: Mapping[str, str], backbone: str = DEFAULT_BACKBONE
) -> pd.DataFrame:
    """Worst-group and test-weighted accuracy on Waterbirds, for labels mapped to methods."""
    rows = {}
    for label, method in methods.items():
        rows[label] = {"Worst group": NOT_RUN, "Average": "", "n": ""}
        if row := evidence.score(method, "waterbirds", backbone):
            worst, average = (
                percent(*(row[column + end] for end in ("", "_low", "_high")))
                for column in ("worst_group", "test_weighted")
            )
            rows[label] = {"Worst group": worst, "Average": average, "n": f"{row['n']:,}"}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Method")


def command(methods: Sequence[str], datasets: Sequence[str], options: str = "") -> str:
    """The one command that fills these cells, as a Markdown block."""
    run = f"$ ttlkit run --dataset {','.join(datasets)} \\\n    --method {','.join(methods)} \\\n   "
    return f"```console\n{run} {f'{options} --out my-results'.strip()}\n```"


def fill(gains: Iterable[Gain], datasets: Sequence[str], options: str = "") -> str:
    """The command for the gains that were not run; empty if all were."""
    methods = dict.fromkeys(m for gain in gains if not gain for m in (gain.baseline, gain.method))
    return f"To fill what was not run:\n\n{command(list(methods), datasets, options)}" if methods else ""


def sample(records: pd.DataFrame, method: str) -> str:
    """In words, how many images of which datasets a method has."""
    counts = records[records.method == method].groupby("dataset", observed=True).image.nunique()
    items = (f"{n:,} of {title(dataset)}" for dataset, n in sorted(counts.items()))
    return listed(items, "none yet")


def source(function: Callable[..., object]) -> str:
    """The real code, as a Markdown block."""
    return f"```python\n{textwrap.dedent(inspect.getsource(function))}```"


def show(*parts: str | pd.DataFrame) -> "Markdown":
    """Paragraphs and tables as one notebook output."""
    from IPython.display import Markdown

    texts = (part if isinstance(part, str) else _markdown(part) for part in parts)
    return Markdown("\n\n".join(filter(None, texts)))


def _markdown(table: pd.DataFrame) -> str:
    return table.reset_index().to_markdown(index=False, disable_numparse=True) if len(table) else "Not run."


def _is_present(dataset: str) -> bool:
    try:
        return bool(data.load(dataset).examples)
    except InputError:
        return False
