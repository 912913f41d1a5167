"""The layers of the package: each imports only from those before it."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import ttlkit

PACKAGE = Path(ttlkit.__file__).parent
LAYERS = [
    ["support"],
    ["inputs"],
    ["data"],
    ["records"],
    ["backbone"],
    ["sample", "task"],
    ["lora", "entropy"],
    ["segmentation"],
    ["methods"],
    ["baselines"],
    ["evaluation"],
    ["reporting"],
    ["classifier"],
    ["bench", "cli", "__main__"],
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def imported_by(source):
    """The modules and names that the source imports, inside functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports name the package in full"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def forbidden(part, source):
    names = list(imported_by(source))
    later = [n for n in names if n[0] == "ttlkit" and n[1:] and DEPTH.get(n[1], -1) > DEPTH[part]]
    return [".".join(name) for name in later + [name for name in names if name[0] == "bookkit"]]


@pytest.mark.parametrize(
    "part", sorted({p.relative_to(PACKAGE).parts[0] for p in PACKAGE.rglob("*.py")} - {"__init__.py"})
)
def test_a_layer_imports_no_later_layer_and_never_the_books_code(part):
    paths = [PACKAGE / part] if part.endswith(".py") else (PACKAGE / part).rglob("*.py")
    found = {path.name: forbidden(part.removesuffix(".py"), path.read_bytes()) for path in paths}
    assert not {name: imports for name, imports in found.items() if imports}


def test_the_check_sees_each_way_of_importing():
    source = "import ttlkit.cli\nfrom ttlkit import data, task\ndef f():\n    from bookkit import cells"
    assert forbidden("records", source) == ["ttlkit.cli", "ttlkit.task", "bookkit.cells"]


def test_records_reports_and_the_list_of_methods_need_no_torch():
    program = f"""
import sys, ttlkit, ttlkit.cli, ttlkit.records.packing, ttlkit.records.statistics
folder = {str(Path(__file__).parent / "stored/format-1")!r}
assert len(ttlkit.report(ttlkit.read_records(folder))) == 2
assert ttlkit.published(["no such key"]).empty
assert ttlkit.cli.main(["methods"]) == ttlkit.cli.main(["report", folder]) == 0
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.DEVNULL)
