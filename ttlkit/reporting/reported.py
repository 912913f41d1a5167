"""The papers' own numbers, as transcribed in `data_manifests/reported/`."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from math import nan
from typing import Any

import pandas as pd
import yaml

from ttlkit.reporting.variants import Variant
from ttlkit.support.locations import bundled

_COLUMNS = ["paper", "table", "kind", "backbone", "dataset", "method", "metric", "value", "note"]
_METRICS = ("accuracy", "worst_group", "gap", "train_weighted")


def reported() -> pd.DataFrame:
    """Every transcribed number, one a row. A printed average has its column's name as its dataset."""
    return pd.DataFrame(_values(), columns=_COLUMNS)


def values_for(variant: Variant) -> dict[str, Any]:
    """A report's cells for the paper's values, which are empty unless the paper ran this very experiment."""
    offered = _by_experiment().get((variant.dataset, variant.backbone, variant.name), [])
    same = [cell for cell in offered if _settings(cell["method"]) == variant.chosen and variant.is_standard]
    values = {cell["metric"]: cell["value"] for cell in same}
    return {
        "paper": values.get("accuracy", nan),
        "paper_worst_group": values.get("worst_group", nan),
        "paper_source": ", ".join(filter(None, map(same[0].get, ("paper", "table", "note")))) if same else "",
    }


@cache
def paper_tables() -> list[dict[str, Any]]:
    """The transcribed files, one for each table of a paper."""
    paths = sorted((bundled("data_manifests") / "reported").glob("*.yaml"))
    return [yaml.safe_load(path.read_text(encoding="utf-8")) for path in paths]


def _rows(table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A file has either `rows` with several metrics, or accuracies as `methods` by `datasets`."""
    yield from table.get("rows", [])
    for method, cells in table.get("methods", {}).items():
        for dataset, cell in zip(table["datasets"], cells, strict=True):
            yield {"dataset": dataset, "method": method, "accuracy": cell}


def _values() -> list[dict[str, Any]]:
    return [
        {"note": ""} | table | row | {"metric": metric, "value": row[metric]}
        for table in paper_tables()
        for row in _rows(table)
        for metric in _METRICS
        if row.get(metric) is not None
    ]


@cache
def _by_experiment() -> dict[tuple[str, str, str], list[dict[str, Any]]]:
    found = defaultdict(list)
    for cell in _values():
        found[cell["dataset"], cell["backbone"], cell["method"].partition(":")[0]].append(cell)
    return dict(found)


@cache
def _settings(method: str) -> dict[str, Any]:
    pairs = (setting.split("=") for setting in method.split(":")[1:])
    return {name: yaml.safe_load(value) for name, value in pairs}
