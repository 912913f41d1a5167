"""A report in words: its numbers rounded into tables of text, and the notes that explain them."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isnan
from typing import Any

import pandas as pd

Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def tables(per_dataset: pd.DataFrame, pooled: pd.DataFrame) -> list[Table]:
    """Each dataset's table of accuracy, its tables of groups and runs if it has any, then the averages."""
    found = []
    for (dataset, backbone), part in per_dataset.groupby(["dataset", "backbone"], sort=False):
        rows = part.to_dict("records")
        found.append(_table(f"{dataset}, {backbone}", rows, _accuracy_cells))
        if part["worst_group"].notna().any():
            found.append(_table(f"{dataset}, {backbone}: groups", rows, _group_cells))
        if unusual := [row for row in rows if any(_run_cells(row).values())]:
            found.append(_table(f"{dataset}, {backbone}: runs", unusual, _run_cells))
    several = pooled[pooled["dataset_count"] > 1]
    for (backbone, datasets), part in several.groupby(["backbone", "datasets"], sort=False):
        title = f"Pooled with equal weight over {datasets}; {backbone}"
        found.append(_table(title, part.to_dict("records"), _pooled_cells))
    return found


def notes(per_dataset: pd.DataFrame, pooled: pd.DataFrame, baseline: str) -> list[str]:
    """The sentences below the tables, which explain them."""
    found = ["Percentages, with 95% intervals in brackets. ECE: expected calibration error."]
    if (per_dataset["baseline"] != "").any():
        found.append(f"Differences are to {baseline}, paired on the n images that both methods scored.")
    if per_dataset["test_weighted"].notna().any():
        found.append("With groups, difference, gap and paper go with the test-weighted average.")
    if (per_dataset["seeds"] > 1).any():
        found.append("Seeds: their number, and their standard deviation on the images that all of them ran.")
    if sources := sorted(set(per_dataset["paper_source"]) - {""}):
        found.append(f"Paper: the authors' values on the full test set ({'; '.join(sources)}).")
    if per_dataset["unreadable"].any():
        found.append("Unreadable images are counted apart and are not in n.")
    lacking = per_dataset.loc[per_dataset["missing_groups"] != "", ["dataset", "missing_groups"]]
    for dataset, groups in lacking.drop_duplicates().itertuples(index=False):
        found.append(f"Weighted figures for {dataset} need an image of: {groups}. Run more images.")
    for datasets in sorted(set(pooled.loc[pooled["dataset_count"] > 1, "left_out"]) - {""}):
        found.append(f"Not pooled where a method has several variants or too few shared images: {datasets}.")
    return found


def _table(title: str, rows: list[Row], cells_of: Callable[[Row], dict[str, str]]) -> Table:
    cells = [
        {"method": _name(row), "images": f"{row['n']} of {row['total']}", **cells_of(row)} for row in rows
    ]
    header = [column for column in cells[0] if any(row[column] for row in cells)]
    return Table(title, header, [[row[column] for column in header] for row in cells])


def _accuracy_cells(row: Row) -> dict[str, str]:
    return {
        "accuracy": _interval(row, "accuracy"),
        "test-weighted": _interval(row, "test_weighted"),
        "paper": _number(row["paper"], ".2f"),
        "difference": _interval(row, "difference", "+"),
        "p": _p(row["p"]),
        "paired n": str(row["paired_n"]) if row["baseline"] else "",
        "ECE": _number(row["calibration_error"]),
    }


def _run_cells(row: Row) -> dict[str, str]:
    return {
        # Name the baseline's variant where there is more than one.
        "against": row["baseline"] if row["baseline"].endswith(")") else "",
        "seeds": _seeds(row),
        "unreadable": str(row["unreadable"] or ""),
        "needs": row["needs"],
    }


def _group_cells(row: Row) -> dict[str, str]:
    return {
        "worst group": _interval(row, "worst_group"),
        "paper": _number(row["paper_worst_group"], ".2f"),
        "difference": _interval(row, "worst_group_difference", "+"),
        "p": _p(row["worst_group_p"]),
        "gap": _number(row["gap"]),
        "train-weighted": _interval(row, "train_weighted"),
    }


def _pooled_cells(row: Row) -> dict[str, str]:
    return {
        "accuracy": _number(row["accuracy"]),
        "baseline": _number(row["baseline_accuracy"]),
        "difference": _interval(row, "difference", "+"),
        "p": _p(row["p"]),
    }


def _name(row: Row) -> str:
    return f"{row['method']} ({row['variant']})" if row["variant"] else str(row["method"])


def _seeds(row: Row) -> str:
    if row["seeds"] < 2:
        return ""
    return (
        f"{row['seeds']}, sd {row['seed_spread']:.1f} on {row['seed_n']}"
        if row["seed_n"]
        else str(row["seeds"])
    )


def _number(value: float, form: str = ".1f") -> str:
    return "" if isnan(value) else format(value, form)


def _interval(row: Row, name: str, sign: str = "") -> str:
    value, low, high = (_number(row[name + end], f"{sign}.1f") for end in ("", "_low", "_high"))
    return f"{value} ({low}, {high})" if value else ""


def _p(p: float) -> str:
    return "<0.001" if p < 0.001 else _number(p, ".3f")
