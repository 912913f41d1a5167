"""A Sphinx extension that lays out the notebooks as chapters.

A notebook must compute before it concludes, while a reader wants the answer first. So cells with the tag
`answer` move to just under the title, or under an opening paragraph that gives the answer in bold. The
metadata that `bookkit.page` gives its outputs becomes link targets, captions and alt text.
"""

import json
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx


def mark_up(cell: dict[str, Any]) -> None:
    outputs = []
    for output in cell["outputs"]:
        metadata = output.get("metadata", {})
        if target := metadata.get("target"):
            label = {"text/markdown": f"({target})="}
            outputs.append({"output_type": "display_data", "data": label, "metadata": {}})
        if metadata.get("caption"):
            text = "".join(output["data"]["text/markdown"])
            output["data"]["text/markdown"] = f":::{{container}} key\n{text}\n:::"
        for kind in ("image/png", "image/jpeg"):
            if alt := metadata.get(kind, {}).get("alt"):
                cell["metadata"].setdefault("mystnb", {})["image"] = {"alt": alt}
        outputs.append(output)
    cell["outputs"] = outputs


def mark_up_outputs(app: Sphinx, page: str, source: list[str]) -> None:
    if Path(app.env.doc2path(page)).suffix == ".ipynb":
        notebook = json.loads(source[0])
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code":
                mark_up(cell)
        source[0] = json.dumps(notebook)


def put_answer_first(app: Sphinx, page: nodes.document) -> None:
    answers = [cell for cell in page.findall(nodes.container) if "tag_answer" in cell["classes"]]
    for cell in reversed(answers):
        cell.parent.remove(cell)
        chapter = page.next_node(nodes.section)
        opening = chapter[1]  # the title is the first child
        is_answer = isinstance(opening, nodes.paragraph) and any(opening.findall(nodes.strong))
        chapter.insert(2 if is_answer else 1, cell)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", mark_up_outputs)
    app.connect("doctree-read", put_answer_first)
    return {"parallel_read_safe": True}
