"""The evidence and verdict for those of TTL's claims that are not about a gain in accuracy."""

import json
from math import isnan

import numpy as np
import pandas as pd

from bookkit import costs, features
from bookkit.cells import points, share
from bookkit.verdicts import NOT_RUN, Evidence, Gain, verdict

_PAPERS_TOTAL = 124_320_000  # CLIP's parameters, by its Figure 8
_WORD_VECTORS = 49_408 * 512  # which that total leaves out of ViT-B/16's 149.6M


def parameters(_: Evidence) -> tuple[str, str]:
    count = costs.parameters()["ttl"]
    text = f"Its stated blocks, projections and rank make {count:,}. This is a count, not a sample."
    return text, _counted(count // 1000 == 36)


def prompt_parameters(_: Evidence) -> tuple[str, str]:
    text, both = (costs.parameters()[method] for method in ("tpt", "multimodal-prompt"))
    return f"Ours tune {text:,} and {both:,}.", _counted((text // 1000, both // 10_000) == (2, 118))


def parameter_share(_: Evidence) -> tuple[str, str]:
    count, total = costs.parameters()["ttl"], _PAPERS_TOTAL + _WORD_VECTORS
    text = (
        f"It tunes {count / total:.3%} of all {total / 1e6:.1f}M. The paper's {_PAPERS_TOTAL / 1e6:.2f}M "
        f"leaves out the word vectors, and gives {count / _PAPERS_TOTAL:.3%}."
    )
    return text, _counted(count / total < 0.001)


def one_step(_: Evidence) -> tuple[str, str]:
    text, found = _timed("One step", "")
    gpu = costs.timings("cuda-methods").reindex(index=["ttl", "tpt"], columns=["seconds"])
    ttl, tpt = 1000 * gpu.seconds
    if found == NOT_RUN or isnan(ttl - tpt):
        return text, found
    text += f" On a GPU, with random weights: TTL {ttl:.0f} ms, TPT {tpt:.0f} ms."
    return text, f"{found} on a CPU, {'faster' if ttl < tpt else 'slower'} on a GPU"


def three_steps(_: Evidence) -> tuple[str, str]:
    return _timed("Three steps", ":steps=3")


def sure_views(evidence: Evidence) -> tuple[str, str]:
    right = ranked_views(evidence.records[evidence.records.dataset == "flowers102"])
    if right.empty:
        return "", NOT_RUN
    return f"The surest view is wrong on {share(~right[0])} Flowers102 images.", _counted(not right[0].all())


def alignment(evidence: Evidence) -> tuple[str, str]:
    table = _features(evidence)
    gain, change = features.closer(table), features.closer(table, "clip", "ttl")
    text = f"Its distance to ImageNet's mean changes by {points(change)} hundredths, {_where(gain)}."
    return text, verdict(gain, stand_in=True).replace("ahead", "nearer").replace("behind", "farther")


def separation(evidence: Evidence) -> tuple[str, str]:
    gain = features.separation(_features(evidence))
    text = f"Images nearest to their own class's mean: {points(gain)} points, {_where(gain)}."
    return text, verdict(gain, stand_in=True)


def ranked_views(records: pd.DataFrame) -> pd.DataFrame:
    """Whether each of TTL's views is right before the step: a row for each image, surest view first."""
    ttl = records[(records.method == "ttl") & (records.prediction >= 0)].set_index(["dataset", "image"])
    rows = [
        np.take(details["view_predictions"], np.argsort(details["view_entropies"], kind="stable")) == label
        for details, label in zip(map(json.loads, ttl.details), ttl.label)
    ]
    return pd.DataFrame(rows, ttl.index)


def _features(evidence: Evidence) -> pd.DataFrame:
    return features.stored() if evidence.features is None else evidence.features


def _where(gain: Gain) -> str:
    return f"on {gain.n:,} images from {len(gain.datasets)} dataset{'s' * (len(gain.datasets) != 1)}"


def _timed(steps: str, setting: str) -> tuple[str, str]:
    ttl, tpt = costs.seconds(f"ttl{setting}"), costs.seconds(f"tpt{setting}")
    if isnan(ttl - tpt):
        return "", NOT_RUN
    seen = "faster" if ttl < tpt else "slower"
    return f"{steps} on a CPU: TTL {ttl:.2g} s an image, TPT {tpt:.2g} s.", f"on a stand-in: {seen}"


def _counted(holds: bool) -> str:
    return "reproduced" if holds else "not reproduced"


MEASURES = {
    measure.__name__: measure
    for measure in (
        *(parameters, prompt_parameters, parameter_share, one_step, three_steps),
        *(sure_views, alignment, separation),
    )
}
