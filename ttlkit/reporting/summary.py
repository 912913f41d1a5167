"""The numbers of a report: one row per variant, and paired differences pooled over datasets."""

import json
import warnings
from collections import Counter, defaultdict
from dataclasses import replace
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from ttlkit.records import statistics
from ttlkit.records.statistics import Estimate, Scores
from ttlkit.reporting.reported import values_for
from ttlkit.reporting.variants import Records, Variant, baselines_of, longest_runs, variants_of
from ttlkit.support.errors import InputError

DEFAULT_BASELINE = "clip"

_POOLED_COLUMNS = [
    *("backbone", "method", "variant", "baseline", "datasets", "dataset_count", "left_out", "n", "total"),
    *("accuracy", "baseline_accuracy", "difference", "difference_low", "difference_high", "p", "test"),
]


class NearChanceWarning(UserWarning):
    """Accuracy is so low that labels and class names probably do not belong together."""


def report(records: Records, baseline: str = DEFAULT_BASELINE, *, common: bool = False) -> pd.DataFrame:
    """Accuracy, intervals and the paired difference to `baseline`, per dataset, backbone and method.

    `records` is what `ttlkit.evaluate` returns, or a folder of records. Each row is scored on its own images
    and each difference on the images that the pair shares; with `common`, all rows of a dataset are scored
    on the images that they all share. Accuracies are percentages. `book/statistics.md` lists the columns.
    """
    variants = variants_of(records, common)
    check_baseline(variants, baseline)
    table = per_dataset(variants, baseline)
    for alarm in alarms(table):
        warnings.warn(alarm, NearChanceWarning, stacklevel=2)
    return table


def pooled(records: Records, baseline: str = DEFAULT_BASELINE, *, common: bool = False) -> pd.DataFrame:
    """Each method's paired difference to `baseline`, averaged with equal weight over the datasets named."""
    variants = variants_of(records, common)
    check_baseline(variants, baseline)
    return over_datasets(variants, baseline)


def check_baseline(variants: list[Variant], baseline: str) -> None:
    """Refuse a baseline that the user chose but never ran. The default baseline may be missing."""
    if baseline != DEFAULT_BASELINE and not any(variant.answers_to(baseline) for variant in variants):
        methods = ", ".join(sorted({variant.method for variant in variants}))
        raise InputError(f"The baseline {baseline!r} is not in the records. Choose one of: {methods}.")


def alarms(table: pd.DataFrame) -> list[str]:
    """One sentence for each dataset of a report that has accuracy near chance."""
    return [
        f"{row.dataset}: {row.method} scores {row.accuracy:.1f}% on {row.n} images, where guessing scores "
        f"{100 / row.classes:.1f}%. Check that the labels and the class names are in the same order."
        for row in table[table["near_chance"]].drop_duplicates("dataset").itertuples()
    ]


def per_dataset(variants: list[Variant], baseline: str) -> pd.DataFrame:
    """The table that `report` returns."""
    baselines = baselines_of(variants, baseline)
    variants = sorted(variants, key=lambda v: (v.benchmark, v.backbone, not v.answers_to(baseline)))
    accuracies = {variant: statistics.accuracy(variant.scores) for variant in variants}
    # If any method clearly works with these labels and prompts, the labels cannot be in the wrong order.
    cleared = {
        (v.benchmark, v.prompts) for v in variants if statistics.above_chance(accuracies[v], v.classes)
    }
    return pd.DataFrame(
        {
            "dataset": v.dataset,
            "backbone": v.backbone,
            "method": v.method,
            "variant": v.distinction,
            "n": len(v.images),
            "total": v.total,
            **_columns("accuracy", accuracies[v]),
            **_comparison(v, baselines.get(v)),
            **_group_results(v),
            **values_for(v),
            **_over_seeds(v),
            "unreadable": v.unreadable,
            "near_chance": statistics.near_chance(accuracies[v], v.classes)
            and (v.benchmark, v.prompts) not in cleared,
            "needs": v.needs,
            "classes": v.classes,
            **{c: getattr(v, c) for c in ("split", "source", "version", "settings", "prompts", "stream")},
        }
        for v in variants
    )


def over_datasets(variants: list[Variant], baseline: str) -> pd.DataFrame:
    """The table that `pooled` returns."""
    pairs = defaultdict(list)
    for ours, theirs in baselines_of(longest_runs(variants), baseline).items():
        settings = json.dumps(ours.chosen, sort_keys=True)
        pairs[ours.backbone, ours.name, settings, ours.version].append(_paired(ours, theirs))
    namesakes = Counter((each[0][0].backbone, each[0][0].method) for each in pairs.values())
    rows = []
    for each in pairs.values():
        first = each[0][0]
        alone = namesakes[first.backbone, first.method] == 1
        variant = "" if alone else f"version {first.version}, settings {json.dumps(first.chosen)}"
        names = {"backbone": first.backbone, "method": first.method, "variant": variant, "baseline": baseline}
        rows.append(names | _pool(each))
    table = pd.DataFrame(rows, columns=_POOLED_COLUMNS)
    return table.sort_values(["backbone", "method", "variant"], ignore_index=True)


def gains_over(ours: Variant, theirs: Variant) -> tuple[Estimate, Estimate]:
    """Our gain in accuracy, and in the worst group's accuracy, on the images that both scored."""
    ours, theirs = _paired(ours, theirs)
    groups = _group_names(ours)
    worst = statistics.worst_group_difference(
        _by_group(ours, ours.scores, groups), _by_group(ours, theirs.scores, groups)
    )
    return statistics.difference(*_strata(ours, ours.scores - theirs.scores)), worst


def average_gain(pairs: list[tuple[Variant, Variant]]) -> Estimate:
    """The mean of the pairs' gains, each pair being a method and its baseline on one dataset."""
    gains: list[Scores] = []
    weights: list[float] = []
    for ours, theirs in (_paired(*pair) for pair in pairs):
        strata, sizes = _strata(ours, ours.scores - theirs.scores)
        gains += strata
        weights += [size / sum(sizes) for size in sizes]
    return statistics.difference(gains, weights)


def scores_by_seed(variant: Variant) -> tuple[dict[int, float], dict[int, float]]:
    """Each seed's accuracy, test-weighted if there are groups, and the accuracy of its worst group."""
    accuracy, worst_group = {}, {}
    for seed, correct in zip(variant.seeds, variant.correct, strict=True):
        if len(correct) and np.isfinite(correct).all():
            accuracy[seed] = _average(replace(variant, correct=correct[None]))
            worst_group[seed] = statistics.worst_group(
                _by_group(variant, correct, _group_names(variant))
            ).value
    return accuracy, worst_group


def _pool(pairs: list[tuple[Variant, Variant]]) -> dict[str, Any]:
    # A dataset with two variants is left out: taking both would count its images twice, and
    # taking one would be a choice that the user has to make.
    runs = Counter(ours.dataset for ours, _ in pairs)
    usable = [
        (ours, theirs)
        for ours, theirs in pairs
        if runs[ours.dataset] == 1 and all(map(len, _strata(ours, ours.scores)[0]))
    ]
    found, used = average_gain(usable), [ours for ours, _ in usable]
    accuracy = float(np.mean([_average(variant) for variant in used])) if used else nan
    return {
        "datasets": ", ".join(variant.dataset for variant in used),
        "dataset_count": len(used),
        "left_out": ", ".join(sorted(set(runs) - {variant.dataset for variant in used})),
        "n": sum(len(variant.images) for variant in used),
        "total": sum(variant.total for variant in used),
        "accuracy": accuracy,
        "baseline_accuracy": accuracy - found.value,
        **_columns("difference", found),
        "p": found.p,
        "test": found.test,
    }


def _comparison(ours: Variant, theirs: Variant | None) -> dict[str, Any]:
    found, worst, gains, name = Estimate(), Estimate(), np.empty(0), ""
    if theirs is not None:
        ours, theirs = _paired(ours, theirs)
        gains = ours.scores - theirs.scores
        found, worst = gains_over(ours, theirs)
        name = f"{theirs.method} ({theirs.distinction})" if theirs.distinction else theirs.method
    return {
        "baseline": name,
        "paired_n": len(gains),
        **_columns("difference", found),
        "p": found.p,
        "test": found.test,
        "fixed": int((gains > 0).sum()),
        "broken": int((gains < 0).sum()),
        **_columns("worst_group_difference", worst),
        "worst_group_p": worst.p,
    }


def _group_results(variant: Variant) -> dict[str, Any]:
    names = _group_names(variant)
    groups = _by_group(variant, variant.scores, names)
    worst = statistics.worst_group(groups)
    means = {name: group.mean() for name, group in zip(names, groups, strict=True) if len(group)}
    results = {
        **_columns("worst_group", worst),
        "worst_group_name": min(means, key=means.__getitem__, default=""),
        "gap": _average(variant) - worst.value if means else nan,
    }
    for split, sizes in (("test", _test_sizes(variant)), ("train", variant.sizes("train"))):
        strata = _by_group(variant, variant.scores, list(sizes))
        results |= _columns(f"{split}_weighted", statistics.weighted_accuracy(strata, list(sizes.values())))
    return results | {"missing_groups": ", ".join(name for name in names if name not in means)}


def _over_seeds(variant: Variant) -> dict[str, Any]:
    ran = np.isfinite(variant.correct)  # [seeds, images]
    seeds = np.flatnonzero(ran.any(axis=1))
    shared = variant.on_images_of_all_seeds().correct[seeds]
    per_seed = 100 * shared.mean(axis=1) if shared.size else np.full(1, nan)
    errors = [statistics.calibration_error(variant.correct[seed], variant.confidence[seed]) for seed in seeds]
    return {
        "seeds": len(seeds),
        "seed_n": shared.shape[1],
        "seed_mean": per_seed.mean(),
        "seed_spread": per_seed.std(ddof=1) if len(per_seed) > 1 else nan,
        "calibration_error": np.average(errors, weights=ran[seeds].sum(axis=1)) if errors else nan,
    }


def _paired(ours: Variant, theirs: Variant) -> tuple[Variant, Variant]:
    return ours.on(theirs.images), theirs.on(ours.images)


def _test_sizes(variant: Variant) -> dict[str, int]:
    """The full test set's group sizes, unless weighting by them would ignore some of the images."""
    sizes = variant.sizes("test")
    return sizes if sizes and np.isin(variant.groups, list(sizes)).all() else {}


def _group_names(variant: Variant) -> list[str]:
    return sorted(_test_sizes(variant) or np.unique(variant.groups[variant.groups != ""]).tolist())


def _by_group(variant: Variant, values: Scores, names: list[str]) -> list[Scores]:
    return [values[variant.groups == name] for name in names]


def _strata(variant: Variant, values: Scores) -> tuple[list[Scores], list[int]]:
    """The values split and weighted so that their mean estimates the full test set's."""
    sizes = _test_sizes(variant)
    return (_by_group(variant, values, list(sizes)), list(sizes.values())) if sizes else ([values], [1])


def _average(variant: Variant) -> float:
    strata, sizes = _strata(variant, variant.scores)
    return float(100 * np.average([s.mean() if len(s) else nan for s in strata], weights=sizes))


def _columns(name: str, found: Estimate) -> dict[str, Any]:
    return {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
