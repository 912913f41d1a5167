"""What nbval does not check: it passes a notebook that has no outputs at all."""

import importlib.util
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MACHINE_PATH = re.compile(
    r"(?<![\w.:/~-])/(?:home|Users|root|tmp|work|mnt|opt|usr|var|private)/\w|\b[A-Z]:\\\w|site-packages"
)


def faults(notebook):
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code" and "".join(cell["source"])]
    outputs = [output for cell in cells for output in cell["outputs"]]
    texts = [cell["source"] for cell in notebook["cells"]] + [output.get("text", "") for output in outputs]
    for output in outputs:
        texts += [value for kind, value in output.get("data", {}).items() if kind.startswith("text/")]
    text = "\n".join("".join(lines) for lines in texts)
    checks = {
        "not run in order": [cell["execution_count"] for cell in cells] != list(range(1, len(cells) + 1)),
        "no outputs": not outputs,
        "an error": any(output["output_type"] == "error" for output in outputs),
        "a warning or progress bar": any(output.get("name") == "stderr" for output in outputs),
        "timing metadata": any("execution" in cell["metadata"] for cell in cells),
        "a path of one machine": MACHINE_PATH.search(text),
        "not at published scale": re.search(r'(?m)^SCALE = (?!"published")|also in the book agree', text),
        "a remote script": "widgets" in notebook["metadata"] or re.search(r"<script[^>]* src=", text),
    }
    return [fault for fault, found in checks.items() if found]


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_committed_notebook_is_a_clean_run(path):
    assert faults(json.loads(path.read_text(encoding="utf-8"))) == [], "fix it, then run `make notebooks`"


def printed(text, name="stdout"):
    return {"outputs": [{"output_type": "stream", "name": name, "text": [text]}]}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (printed("see https://example.org/home/x and ../results/tmp/a"), []),
        ({"execution_count": 2}, ["not run in order"]),
        ({"outputs": []}, ["no outputs"]),
        ({"outputs": [{"output_type": "error"}]}, ["an error"]),
        (printed("50%", "stderr"), ["a warning or progress bar"]),
        ({"metadata": {"execution": {}}}, ["timing metadata"]),
        (printed("saved /home/me/a.csv"), ["a path of one machine"]),
        (printed(r"C:\Users\me"), ["a path of one machine"]),
        ({"source": ['SCALE = "full"']}, ["not at published scale"]),
        (printed('<script src="a.js">'), ["a remote script"]),
    ],
)
def test_each_fault_is_noticed(change, expected):
    cell = {"cell_type": "code", "source": ["1"], "execution_count": 1, "metadata": {}} | printed("1")
    assert faults({"cells": [cell | change], "metadata": {}}) == expected


def test_the_book_is_not_built_from_a_rerun(tmp_path):
    nbformat = pytest.importorskip("nbformat")
    path = tmp_path / "mine.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("SCALE='quick'")]), path)
    command = [sys.executable, ROOT / "scripts/run_notebooks.py", path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and 'Set SCALE = "published" in mine.ipynb' in done.stderr


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("https://github.com/owner/my.repo.git\n", "https://github.com/owner/my.repo"),
        ("https://github.com/owner/repo/", "https://github.com/owner/repo"),
        ("git@github.com:owner/repo.git", "https://github.com/owner/repo"),
        ("ssh://git@github.com/owner/repo", "https://github.com/owner/repo"),
        ("https://me:token@github.com/owner/repo.git", ""),
        ("https://github.com.example.org/owner/repo", ""),
        ("/srv/github.com/owner/repo.git", ""),
        ("", ""),
    ],
)
def test_only_a_plain_github_remote_gives_the_book_an_address(remote, address):
    pytest.importorskip("sphinx")
    spec = importlib.util.spec_from_file_location("buttons", ROOT / "book/_ext/repository_buttons.py")
    buttons = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(buttons)
    assert buttons.public_address(remote) == address
