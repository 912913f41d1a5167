"""A user's own method, in a file or in notebook cells: every edit recomputes, and nothing else does."""

import json
import os
import subprocess
import sys
import threading
from dataclasses import dataclass

import pytest
import torch

import ttlkit
from ttlkit import InputError, Method
from ttlkit.evaluation.specs import parse_method, version_of
from ttlkit.evaluation.user_methods import fingerprint, load_class
from ttlkit.methods.ttl import TTL

CELLS = [
    """\
from __future__ import annotations
import enum, functools, re
from dataclasses import dataclass, field
import numpy as np, torch, ttlkit
import my_helpers
from torch import tanh as squash
""",
    """\
GAIN = 2.0
WORDS = {"one", "two", "three", "four"}
TABLE = {"row": [np.array([1, 2]), torch.tensor([3.0, 4.0]).bfloat16(), re.compile("x+")]}
UNUSED = 1
LAYER = torch.nn.LayerNorm(3)
LAYER.bias.data.fill_(0.25)

class Mode(enum.Enum):
    SOFT = "soft"

def adder(amount):
    return lambda x: x + amount

shift = adder(5)

@functools.cache
def depth(n, *, floor=0):
    return floor if n == 0 else 1 + depth(n - 1)
""",
    """\
@dataclass(frozen=True)
class Base(ttlkit.Method):
    power: int | None = 1
    extras: list = field(default_factory=lambda: [6])

    @staticmethod
    def still(x, by=7):
        return x

    @property
    def sign(self):
        return +1

    @functools.cached_property
    def slow(self):
        return 8
""",
    """\
class Mine(Base):
    offset = 0.5

    def __init__(self, width=9):
        super().__init__()
        self.width = width

    @torch.autocast("cpu", enabled=False)
    def scores(self, batch, task):
        import my_late_helpers
        [(word, TABLE, LAYER, Mode.SOFT, depth(2), self.slow, my_late_helpers.SIZE) for word in WORDS]
        return self.sign * GAIN * shift(squash(my_helpers.scale(task.logits(batch.embeddings()))))
""",
]
SOURCE = "\n".join(CELLS)
EDITS = {
    "an operator": ("* GAIN", "/ GAIN"),
    "a global": ("GAIN = 2.0", "GAIN = 3.0"),
    "a set": ('"four"', '"five"'),
    "an array": ("[1, 2]", "[1, 3]"),
    "a tensor": ("4.0]", "5.0]"),
    "a pattern": ("x+", "x*"),
    "a module's weights": ("0.25", "0.75"),
    "an enum": ('"soft"', '"hard"'),
    "a closure": ("adder(5)", "adder(6)"),
    "a cached helper": ("1 + depth", "2 + depth"),
    "a keyword default": ("floor=0", "floor=1"),
    "a library function": ("import tanh", "import sinh"),
    "a setting's default": ("None = 1", "None = 2"),
    "a default factory": ("[6]", "[7]"),
    "a static method": ("by=7", "by=8"),
    "a property": ("+1", "-1"),
    "a cached property": ("return 8", "return 9"),
    "a class attribute": ("offset = 0.5", "offset = 0.6"),
    "__init__": ("width=9", "width=8"),
    "a decorator's argument": ("enabled=False", "enabled=True"),
    "a base class": ("(ttlkit.Method)", "(ttlkit.methods.ttl.TTL)"),
}


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "my_helpers.py").write_text("def scale(x):\n    return x / 10\n")
    (tmp_path / "my_late_helpers.py").write_text("SIZE = 1\n")
    (tmp_path / "mine.py").write_text(SOURCE)
    yield tmp_path / "mine.py"
    for name in "my_helpers", "my_late_helpers":
        sys.modules.pop(name, None)


@pytest.fixture
def run_cells(file, monkeypatch):
    """Runs cells in a real IPython shell, and returns a new instance of their method."""
    shells = pytest.importorskip("IPython.core.interactiveshell")
    from traitlets.config import Config

    monkeypatch.setenv("IPYTHONDIR", str(file.parent))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    monkeypatch.syspath_prepend(file.parent)
    shell = shells.InteractiveShell(config=Config(HistoryManager={"enabled": False}))

    def run(*cells):
        for cell in cells:
            shell.run_cell(cell, store_history=True).raise_error()
        return shell.user_ns["Mine"]()

    return run


def of_file(file):
    return fingerprint(load_class(file, "Mine")())


def rewrite(file, old, new):
    """An edit that keeps the file's time, which is when bytecode goes stale."""
    before, text = file.stat(), file.read_text()
    assert text.count(old) == 1
    file.write_text(text.replace(old, new))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_to_the_file_is_seen(file, edit):
    before = of_file(file)
    rewrite(file, *EDITS[edit])
    assert of_file(file) != before
    file.write_text(SOURCE)
    assert of_file(file) == before


def test_an_edit_to_any_cell_is_seen(run_cells):
    before = fingerprint(run_cells(*CELLS))
    edited = {fingerprint(run_cells(*(cell.replace(*edit) for cell in CELLS))) for edit in EDITS.values()}
    assert len(edited - {before}) == len(EDITS)
    assert fingerprint(run_cells(*CELLS)) == before
    assert fingerprint(run_cells("GAIN = 4.0")) != before  # the class's own cell is not run again


@pytest.mark.parametrize("name, old, new", [("my_helpers", "10", "20"), ("my_late_helpers", "1", "2")])
def test_an_edit_to_a_neighbouring_module_is_seen(file, name, old, new):
    before = of_file(file)
    rewrite(file.with_name(f"{name}.py"), old, new)
    assert of_file(file) != before


def test_comments_other_code_and_a_new_name_change_nothing(file):
    moved = file.with_name("moved.py")
    moved.write_text("# A comment\n\n" + SOURCE.replace("UNUSED = 1", "UNUSED = 2\n\n"))
    assert of_file(moved) == of_file(file)


def test_another_process_gives_the_same_fingerprints(file, run_cells):
    script = f"""
import json, pathlib
from IPython.core.interactiveshell import InteractiveShell
from ttlkit.evaluation.user_methods import fingerprint, load_class
shell = InteractiveShell()
for cell in ["unrelated = 1", *{CELLS!r}]:
    shell.run_cell(cell, store_history=True)
classes = shell.user_ns["Mine"], load_class(pathlib.Path("mine.py"), "Mine")
print(json.dumps([fingerprint(method()) for method in classes]))
"""
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    other = subprocess.check_output([sys.executable, "-c", script], cwd=file.parent, env=environment)
    assert json.loads(other) == [fingerprint(run_cells(*CELLS)), of_file(file)]


@pytest.mark.parametrize("home", ["file", "cells"])
def test_a_run_resumes_until_the_method_is_edited(file, run_cells, home, benchmark_folder, backbone, capsys):
    def run(method):
        records = ttlkit.evaluate(method, benchmark_folder, backbone=backbone, out=file.parent / "out")
        return records, capsys.readouterr().err

    method = f"{file}:Mine" if home == "file" else run_cells(*CELLS)
    first, plan = run(method)
    assert "0 rows reused, 12 to compute" in plan
    assert "12 rows reused, 0 to compute" in run(method)[1]
    rewrite(file, "+1", "-1")
    second, plan = run(method if home == "file" else run_cells(file.read_text()))
    assert "0 rows reused, 12 to compute" in plan
    assert (first.prediction != second.prediction).all()
    assert ttlkit.report(second).method.item().startswith("Mine")


def test_a_new_version_of_a_built_in_base_is_seen(monkeypatch):
    class Mine(TTL):
        version = 1

    before = version_of(Mine())
    monkeypatch.setattr(TTL, "version", TTL.version + 1)
    assert version_of(Mine()) != before


def test_values_given_to_an_instance_are_seen(tmp_path):
    @dataclass(frozen=True)
    class Mine(Method):
        part: object = None

    class Plain(Method):
        def __init__(self, value):
            self.value = value

    layers = torch.nn.Linear(2, 2), torch.nn.Linear(2, 2)  # they print alike
    assert fingerprint(Mine(layers[0])) != fingerprint(Mine(layers[1]))
    assert fingerprint(Mine(1)) == fingerprint(Mine(2))  # the record's settings tell these apart
    assert fingerprint(Plain(1)) == fingerprint(Plain(1)) != fingerprint(Plain(2))
    weights = tmp_path / "weights"
    weights.write_text("old")
    before = fingerprint(Plain(weights))
    weights.write_text("new")
    assert fingerprint(Plain(weights)) != before


def test_what_cannot_be_compared_is_never_reused():
    class Mine(Method):
        lock = threading.Lock()

    with pytest.warns(UserWarning, match="never reused"):
        assert fingerprint(Mine()) != fingerprint(Mine())


def test_settings_are_read_through_postponed_annotations(file):
    file.write_text(file.read_text("utf-8") + "\nclass Done(Base):\n    scores = Mine.scores\n", "utf-8")
    assert parse_method(f"{file}:Done:power=3").power == 3


def test_a_file_saved_on_windows_is_the_same_method(file):
    before = of_file(file)
    file.write_text(SOURCE, encoding="utf-8-sig", newline="\r\n")
    assert of_file(file) == before


@pytest.mark.parametrize(
    "text, problem",
    [
        (None, "cannot be read"),
        ("class Mine(:", r"SyntaxError.*line 1"),
        ("\nimport not_installed", r"line 2 fails with ModuleNotFoundError"),
        ("raise ValueError('two\\nlines')", "two lines"),
        ("raise SystemExit(2)", "SystemExit"),
        ("class Mine: pass", "no subclass of ttlkit.Method called Mine; its methods are: none"),
        ("from ttlkit import Method\nclass Other(Method): pass", "its methods are: Other\\."),
    ],
)
def test_a_bad_file_gives_one_line(file, text, problem):
    file.unlink() if text is None else file.write_text(text)
    with pytest.raises(InputError, match=problem) as caught:
        load_class(file, "Mine")
    assert str(file) in str(caught.value) and "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("class Mine(Method): pass", "does not define `scores`"),
        ("class Mine(Streaming): pass", "does not define `advance`"),
        ("@dataclass(frozen=True)\nclass Mine(Method):\n k: int\n def scores(s, b, t): pass", "'k'.*default"),
    ],
)
def test_an_unfinished_method_is_refused_in_one_line(tmp_path, body, message):
    imports = "from dataclasses import dataclass\nfrom ttlkit.methods.base import Method, Streaming\n"
    (tmp_path / "mine.py").write_text(imports + body, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        parse_method(f"{tmp_path / 'mine.py'}:Mine")
