import copy

from pytest import approx

from ttlkit.data.manifests import names
from ttlkit.reporting import reported as module
from ttlkit.reporting.reported import checks, discrepancies, reported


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


def test_garbled_cells_are_absent_and_their_rows_unchecked():
    assert reported().query("dataset == 'cars' and method == 'calip'").empty
    assert list(checks().query("table == 'Table 2' and method == 'calip'").status) == ["cells missing"]


def test_three_printed_differences_do_not_add_up_and_all_else_does():
    found = discrepancies().set_index(["method", "column"])
    assert found.computed.to_dict() == approx(
        {
            ("ttl:weighted=false", "aircraft difference"): 24.72 - 24.70,
            ("ttl:weighted=false", "average difference"): 64.52 - 63.03,
            ("ttl", "aircraft difference"): 23.82 - 24.70,
        }
    )


def test_a_mistyped_cell_is_caught(monkeypatch):
    tables = copy.deepcopy(module.paper_tables())
    tables[0]["methods"]["tpt"][0] += 0.1
    tables[-1]["rows"][0]["worst_group"] += 0.1
    monkeypatch.setattr(module, "paper_tables", lambda: tables)
    assert set(discrepancies().column) >= {"shift-average", "waterbirds gap"}
