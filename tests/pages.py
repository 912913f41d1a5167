"""The text of the README and the book's pages, and the blocks of code that they print."""

import json
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("book/*.md")), *sorted(ROOT.glob("notebooks/*.ipynb"))]


def cells_of(notebook):
    return json.loads(notebook.read_text(encoding="utf-8"))["cells"]


def markdown_of(page):
    if page.suffix == ".md":
        return page.read_text(encoding="utf-8")
    parts = []
    for cell in cells_of(page):
        parts += [cell["source"]] if cell["cell_type"] == "markdown" else []
        parts += [output.get("data", {}).get("text/markdown", "") for output in cell.get("outputs", [])]
    return "\n\n".join(map("".join, parts))


def shell_blocks(page):
    tokens = MarkdownIt().parse(markdown_of(page))
    return [token.content for token in tokens if token.info.strip() in ("sh", "bash", "console")]


def code_of(notebook, only_printed=False):
    cells = [cell for cell in cells_of(notebook) if cell["cell_type"] == "code"]
    hidden = {"remove-cell", "remove-input"} if only_printed else set()
    return ["".join(cell["source"]) for cell in cells if hidden.isdisjoint(cell["metadata"].get("tags", []))]
