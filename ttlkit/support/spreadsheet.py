"""What a CSV file needs to open safely in a spreadsheet."""

ENCODING = "utf-8-sig"  # without the byte-order mark, Excel reads UTF-8 as the local code page

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell
