import copy
from math import nan
from statistics import fmean

from pytest import approx

from ttlkit.data.manifests import names
from ttlkit.reporting.reported import paper_tables, reported

ROUNDING = 0.005 + 1e-9  # of one printed cell


def sums(table):
    """What a table prints that follows from its other cells: names, printed, computed, tolerance."""
    for method, row in table.get("methods", {}).items():
        cells = {d: nan if cell is None else cell for d, cell in zip(table["datasets"], row, strict=True)}
        for column, parts in table["averages"].items():
            computed = fmean(cells[dataset] for dataset in parts)
            yield {"method": method, "column": column}, cells[column], computed, 2 * ROUNDING
    for method, row in table.get("differences", {}).items():
        beside = zip(table["datasets"], row, table["methods"][method], table["methods"]["clip"], strict=True)
        for dataset, printed, cell, clip in beside:
            yield {"method": method, "column": f"{dataset} difference"}, printed, cell - clip, 3 * ROUNDING
    for row in table.get("rows", []):
        if "gap" in row:
            names = {"method": row["method"], "column": f"{row['dataset']} gap"}
            yield names, row["gap"], row["accuracy"] - row["worst_group"], 3 * ROUNDING


def discrepancies(tables):
    return {
        (cell["method"], cell["column"]): computed
        for table in tables
        for cell, printed, computed, tolerance in sums(table)
        if abs(printed - computed) > tolerance
    }


def test_every_value_has_its_source():
    table = reported()
    assert (table.drop(columns=["note", "value"]) != "").all().all()
    assert table.value.between(0, 100).all()
    assert set(table.query("kind == 'notebook'").table) == {"authors' notebooks"}
    assert set(table.query("kind == 'paper'").dataset) <= {
        *names(),
        "average",
        "shift-average",
        "ood-average",
    }


def test_a_cell_printed_in_two_tables_is_the_same_in_both():
    cells = reported().groupby(["backbone", "dataset", "method", "metric"]).value
    assert cells.size().max() == 2 and cells.nunique().max() == 1


def test_garbled_cells_are_absent():
    assert reported().query("dataset == 'cars' and method == 'calip'").empty


def test_three_printed_differences_do_not_add_up_and_all_else_does():
    assert discrepancies(paper_tables()) == approx(
        {
            ("ttl:weighted=false", "aircraft difference"): 24.72 - 24.70,
            ("ttl:weighted=false", "average difference"): 64.52 - 63.03,
            ("ttl", "aircraft difference"): 23.82 - 24.70,
        }
    )


def test_a_mistyped_cell_is_caught():
    tables = copy.deepcopy(paper_tables())
    tables[0]["methods"]["tpt"][0] += 0.1
    [table for table in tables if "rows" in table][-1]["rows"][0]["worst_group"] += 0.1
    assert {column for _, column in discrepancies(tables)} >= {"shift-average", "waterbirds gap"}
