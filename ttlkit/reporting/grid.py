"""Laying variants out as methods by datasets, under the names that a paper's table and figure show."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ttlkit.reporting.variants import Variant, longest_runs
from ttlkit.support.errors import InputError


class Row(NamedTuple):
    backbone: str
    method: str


@dataclass(frozen=True)
class Grid:
    rows: list[Row]
    datasets: list[str]
    cells: dict[tuple[Row, str], Variant]  # without the pairs that were not run
    names: Mapping[str, str]

    @classmethod
    def of(cls, variants: list[Variant], baseline: str, names: Mapping[str, str]) -> "Grid":
        """`names` renames methods, datasets and backbones, and what it names comes in its order."""
        variants = longest_runs(variants)
        known = {name for v in variants for name in (*v.spellings, v.dataset, v.backbone)}
        if unknown := [name for name in names if name not in known]:
            raise InputError(
                f"{unknown[0]!r} is not in the records. Rename any of: {', '.join(sorted(known))}."
            )
        order = {name: place for place, name in enumerate(names)}

        def place(*spellings: str) -> int:
            return min(order.get(name, len(order)) for name in spellings)

        def row_order(v: Variant) -> tuple[object, ...]:
            method = (
                -1 if v.answers_to(baseline) and place(*v.spellings) == len(order) else place(*v.spellings)
            )
            return place(v.backbone), v.backbone, method, v.method

        columns, rows = _column_names(variants, names), _row_names(variants, names)
        cells = {(rows[v], columns[v]): v for v in variants}
        if len(cells) < len(variants):
            raise InputError("Two methods or two datasets would have the same name; give each its own.")
        return cls(
            list(dict.fromkeys(rows[v] for v in sorted(variants, key=row_order))),
            list(dict.fromkeys(columns[v] for v in sorted(variants, key=lambda v: place(v.dataset)))),
            cells,
            names,
        )

    @property
    def averaged(self) -> list[str]:
        """The datasets of the average. Beside test images, those that a sweep tuned on do not count."""
        tests = {dataset for (_, dataset), variant in self.cells.items() if variant.split == "test"}
        return [dataset for dataset in self.datasets if dataset in tests] or self.datasets

    def title_of(self, row: Row) -> str:
        """The method, and its backbone if there are several."""
        return (
            row.method if len({row.backbone for row in self.rows}) == 1 else f"{row.method}, {row.backbone}"
        )


def _column_names(variants: list[Variant], names: Mapping[str, str]) -> dict[Variant, str]:
    namesakes = Counter((dataset, split) for dataset, _, split in {v.benchmark for v in variants})
    return {
        v: _with_remarks(
            names.get(v.dataset, v.dataset),
            [v.split * (v.split != "test"), v.source * (namesakes[v.dataset, v.split] > 1)],
        )
        for v in variants
    }


def _row_names(variants: list[Variant], names: Mapping[str, str]) -> dict[Variant, Row]:
    """Where a method was run in several ways, each gets a row, whose name says how it differs."""
    traits = {v: (f"version {v.version}", v.order, v.chosen_template) for v in variants}
    ways = defaultdict(set)
    for v in variants:
        ways[v.backbone, v.method].add(traits[v])
    remarks = {}
    for v in variants:
        varies = [len(set(values)) > 1 for values in zip(*ways[v.backbone, v.method], strict=True)]
        remarks[v] = tuple(trait for trait, differs in zip(traits[v], varies, strict=True) if differs)
    alike = Counter((v.benchmark, v.backbone, v.method, remarks[v]) for v in variants)
    rows = {}
    for v in variants:
        name = next((names[spelling] for spelling in v.spellings if spelling in names), v.method)
        alone = alike[v.benchmark, v.backbone, v.method, remarks[v]] == 1
        method = _with_remarks(name, list(remarks[v]) if alone else [v.distinction])
        rows[v] = Row(names.get(v.backbone, v.backbone), method)
    return rows


def _with_remarks(name: str, remarks: list[str]) -> str:
    return f"{name} ({', '.join(filter(None, remarks))})" if any(remarks) else name
