"""The lists of the papers' claims, and the rule by which the book's ledger judges them."""

import ast
from math import nan
from types import SimpleNamespace

import pytest
import yaml
from pages import PAGES, ROOT, code_of

from ttlkit.evaluation.specs import parse_method, spec_of

LISTS = [
    yaml.safe_load(path.read_text(encoding="utf-8")) for path in ROOT.glob("data_manifests/claims/*.yaml")
]
COMPARED = [claim for lists in LISTS for claim in lists["compared"]]
EXAMINED = [claim for lists in LISTS for claim in lists["examined"]]


def test_methods_are_spelt_as_in_the_records():
    methods = {claim[side] for claim in COMPARED for side in ("method", "baseline")}
    assert methods and {spec_of(parse_method(method)) for method in methods} == methods


def test_every_claim_links_to_a_table_or_figure():
    code = "".join(cell for page in PAGES if page.suffix == ".ipynb" for cell in code_of(page))
    assert [claim["see"] for claim in COMPARED + EXAMINED if f'"{claim["see"]}"' not in code] == []


@pytest.mark.parametrize(
    ("low", "high", "paper_gain", "expected"),
    [
        (1, 3, 2, "holds"),
        (1, 3, nan, "holds"),
        (1, 3, 4, "holds, but is smaller"),
        (-3, -1, nan, "does not hold"),
        (-1, 1, 2, "does not hold"),
        (-1, 3, 2, "unsettled"),
        (-1, 1, nan, "unsettled"),
    ],
)
def test_the_ledgers_rule(low, high, paper_gain, expected):
    cell = next(cell for cell in code_of(ROOT / "notebooks/claims.ipynb") if "def verdict" in cell)
    rule = next(node for node in ast.parse(cell).body if getattr(node, "name", "") == "verdict")
    exec(ast.unparse(rule), names := {})
    assert names["verdict"](SimpleNamespace(low=low, high=high, paper_gain=paper_gain)) == expected
