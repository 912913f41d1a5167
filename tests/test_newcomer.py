"""A newcomer's first steps, as the book prints them: installing, the quick start, and Colab's first cell.

Downloading torch for each test would take minutes. So a new environment gets links to the installed copies of
just the packages that pyproject.toml asks for, and of those that they ask for. Importing any other fails.
"""

import os
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution, version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from pages import ROOT, code_of, shell_blocks

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
QUICK_START = ROOT / "notebooks/quick-start.ipynb"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links and a POSIX shell")


def link(requirements, folder):
    """Make the required packages, and all that they require, importable from the folder."""
    waiting, seen = [Requirement(text) for text in requirements], set()
    while waiting:
        wanted = waiting.pop()
        package, extras = distribution(wanted.name), ("", *sorted(wanted.extras))
        if (package.name, extras) in seen:
            continue
        seen.add((package.name, extras))
        for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not os.path.lexists(folder / name):
                (folder / name).symlink_to(package.locate_file(name))
        for needed in map(Requirement, package.requires or []):
            if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in extras):
                waiting.append(needed)


def site_packages(environment):
    return Path(sysconfig.get_path("purelib", "venv", {"base": environment}))


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    """The ttlkit.zip that the Install page offers."""
    source = tmp_path_factory.mktemp("book") / "source"
    runpy.run_path(str(ROOT / "scripts/tasks.py"))["copy_sources"](source)
    return source / "book/ttlkit.zip"


@pytest.fixture
def shell(tmp_path):
    """Runs a script as a newcomer would, except that pip has no network and finds its build tool at hand."""
    pytest.importorskip("hatchling")
    (tools := tmp_path / "tools").mkdir()
    link(PROJECT["build-system"]["requires"], tools)
    environment = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "TTLKIT_DATA")
    }
    environment |= {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}  # pip reads this 0 as "no isolation"
    environment |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "MPLBACKEND": "agg"}
    environment.setdefault(
        "HF_HOME", str(Path(os.getenv("XDG_CACHE_HOME", Path.home() / ".cache"), "huggingface"))
    )
    environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.defpath])

    def run(script, folder, building=False):
        variables = environment | ({"PYTHONPATH": str(tools)} if building else {})
        done = subprocess.run(
            ["sh", "-ec", script], cwd=folder, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@posix
@pytest.mark.weights
def test_the_install_page_and_the_quick_start_work_as_printed(download, shell, tmp_path):
    project, elsewhere = tmp_path / "project", tmp_path / "elsewhere"
    shutil.unpack_archive(download, project)
    install, *checks = shell_blocks(ROOT / "book/install.md")
    make_environment, rest = install.split("\n", 1)
    shell(make_environment, project)
    link(PROJECT["project"]["dependencies"], site_packages(project / ".venv"))
    shell(rest, project, building=True)

    elsewhere.mkdir()  # so that Python finds the installed wheel, and not the source
    (elsewhere / "start.py").write_text("\n".join(code_of(QUICK_START, only_printed=True)), encoding="utf-8")
    activate = f". {shlex.quote(str(project / '.venv/bin/activate'))}"
    undeclared = (
        "if python -c 'import skimage'; then exit 1; fi"  # here for the tests, but not for a newcomer
    )
    printed = shell(
        "\n".join([activate, undeclared, *checks, "python start.py", *shell_blocks(QUICK_START)]), elsewhere
    )
    assert "ttr-plus" in printed and "waterbirds" in printed
    assert "flower.jpg,flower," in (elsewhere / "answers.csv").read_text(encoding="utf-8-sig")


@posix
def test_the_first_cell_brings_ttlkit_and_bookkit_to_a_kernel_that_has_neither(download, shell, tmp_path):
    venv.create(tmp_path / "colab", symlinks=True)
    project = PROJECT["project"]
    wanted = ["pip", "ipython", *project["dependencies"], *project["optional-dependencies"]["notebooks"]]
    link(wanted, site_packages(tmp_path / "colab"))
    use = "import bookkit, ttlkit\nprint(bookkit.title(min(ttlkit.published().dataset)))"
    (tmp_path / "cell.py").write_text(f"{code_of(QUICK_START)[0]}\n{use}", encoding="utf-8")
    if 'REPOSITORY = ""' in code_of(QUICK_START)[0]:
        with pytest.raises(AssertionError, match="upload it under Files"):
            shell("colab/bin/python cell.py", tmp_path)
    shutil.copy(download, tmp_path)
    assert shell("colab/bin/python cell.py", tmp_path, building=True).strip() == "Caltech101"


def test_the_first_cell_holds_the_loaded_libraries_at_their_versions(monkeypatch):
    from bookkit import install

    commands = []
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(
        subprocess, "run", lambda c, **_: commands.append(c) or subprocess.CompletedProcess(c, 0)
    )
    install.install(ROOT)
    assert {f"{name}=={version(name)}" for name in ("pillow", "torch", "numpy")} <= set(commands[0])
