import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ttlkit.support.spreadsheet import ENCODING, as_text


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1"])
def test_a_formula_becomes_text(cell):
    assert as_text(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["", "cat", "ttl:steps=3", "a-b", "'quoted"])
def test_other_text_is_untouched(cell):
    assert as_text(cell) == cell


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text("=+-@\t\r' a"))
def test_no_text_is_lost_and_none_starts_a_formula(cell):
    assert as_text(cell).endswith(cell)
    assert as_text(cell)[:1] in ("", "'", " ", "a")


def test_the_encoding_starts_with_the_mark_that_excel_looks_for():
    assert "é".encode(ENCODING) == b"\xef\xbb\xbf\xc3\xa9"
