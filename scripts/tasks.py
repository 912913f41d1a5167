"""Build the book, check it or fill its records: python scripts/tasks.py {book,test,notebooks,records}

The Makefile only calls this file. It needs nothing but Python, and installs the rest into .venv.
"""

from __future__ import annotations  # so that an older Python gets as far as the message in main()

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BUILD = ROOT / "_build"
MAX_WORKERS = 4  # each may hold a real model, of a few GB
# The book is built from a copy of these, which gets the fresh outputs.
PROJECT = "*.yml *.md *.toml LICENSE Makefile book data_manifests notebooks results scripts tests ttlkit"


def run(*arguments: str | Path) -> bool:
    """Run Python with these arguments, and say whether it succeeded."""
    print("\n$ python", *arguments, flush=True)
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, check=False).returncode == 0


def set_up(extra: str) -> Path:
    """Make .venv, install the project there if pyproject.toml has changed, and return its Python."""
    programs = VENV / ("Scripts" if os.name == "nt" else "bin")
    python = programs / ("python.exe" if os.name == "nt" else "python")
    if not (python.exists() and any(programs.glob("pip*"))) and not run("-m", "venv", VENV):
        sys.exit("Could not make .venv. On Debian and Ubuntu, install the python3-venv package first.")
    # The path counts too, because an editable install points at the checkout.
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = VENV / f"installed-{extra}"
    if not stamp.exists() or stamp.read_text(encoding="ascii") != wanted:
        print("Installing into .venv. The first time, PyTorch is a download of several GB.", flush=True)
        install = [str(python), "-m", "pip", "install", "--disable-pip-version-check", "-e", f".[{extra}]"]
        if subprocess.run(install, cwd=ROOT, check=False).returncode:
            sys.exit("The installation failed; pip gives the cause above.")
        stamp.write_text(wanted, encoding="ascii")
    return python


def notebooks_in(root: Path) -> list[Path]:
    return sorted((root / "notebooks").glob("*.ipynb"))


def copy_sources(source: Path) -> None:
    """Copy the project into a new folder, and pack it as the ttlkit.zip that the Install page offers."""
    source.mkdir(parents=True)
    left_out = shutil.ignore_patterns("__pycache__", ".*", "my-*", "ttlkit-project", "*.zip")
    for path in (path for pattern in PROJECT.split() for path in ROOT.glob(pattern)):
        if path.is_dir():
            shutil.copytree(path, source / path.name, ignore=left_out)
        else:
            shutil.copy(path, source)
    shutil.move(shutil.make_archive(str(source.parent / "ttlkit"), "zip", source), source / "book")


def book() -> None:
    source, html = BUILD / "source", BUILD / "html"
    # From nothing each time: Sphinx gives a page's warnings only when it reads the page anew.
    for folder in (source, html, BUILD / ".doctrees", BUILD / "jupyter_execute"):
        shutil.rmtree(folder, ignore_errors=True)
    copy_sources(source)
    if not run("scripts/run_notebooks.py", *(path.relative_to(ROOT) for path in notebooks_in(source))):
        sys.exit("A notebook failed, so the book was not built.")
    jupyter_book = "from jupyter_book.cli.main import main; main()"  # it has no __main__
    if not run("-c", jupyter_book, "build", source, "--path-output", ROOT, "-W", "-n", "--keep-going", "-q"):
        sys.exit("The book has warnings or errors. Fix them in the originals, not in _build/source.")
    print(f"The book is ready. Open {(html / 'index.html').as_uri()}")


def test() -> None:
    cores = min(os.cpu_count() or 1, MAX_WORKERS)
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # the workers already use the cores
    workers = ["--numprocesses", str(cores)]
    checks = {
        "lint": ["ruff", "check", "."],
        "format": ["ruff", "format", "--check", "."],
        "types": ["mypy"],
        "tests": ["pytest", *workers, "--dist", "worksteal"],
        # The cells of one notebook must stay with one worker.
        "notebooks": [
            "pytest",
            *workers,
            "--dist",
            "loadfile",
            "--nbval",
            "--nbval-current-env",
            "notebooks",
        ],
    }
    failed = [name for name, command in checks.items() if not run("-m", *command)]
    if failed:
        sys.exit(f"\nFailed: {', '.join(failed)}.")
    print("\nAll checks passed.")


def notebooks() -> None:
    if not run("scripts/run_notebooks.py", *(path.relative_to(ROOT) for path in notebooks_in(ROOT))):
        sys.exit("A notebook failed, and was left as it was.")


def records(*options: str) -> None:
    if not run("scripts/make_records.py", *options):
        sys.exit(1)


def main() -> None:
    tasks: dict[str, Callable[..., None]] = {
        "book": book,
        "test": test,
        "notebooks": notebooks,
        "records": records,
    }
    # `records` has options of its own, --help among them, and they are passed on.
    passes_on = sys.argv[1:2] == ["records"]
    parser = argparse.ArgumentParser(
        description=__doc__.splitlines()[0], add_help=not passes_on, allow_abbrev=False
    )
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--here", action="store_true", help="use this Python as it is, and make no .venv")
    options, rest = parser.parse_known_args() if passes_on else (parser.parse_args(), [])
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"ttlkit needs Python 3.11 or later, and {sys.executable} is {sys.version.split()[0]}.")
    if not options.here:
        python = set_up("test" if options.task in ("test", "records") else "book")
        sys.exit(subprocess.run([python, __file__, options.task, "--here", *rest], check=False).returncode)

    # A notebook's kernel and its `!ttlkit` must be this environment's, not one installed for the user.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    # Outputs must be the same whether or not the weights had to be downloaded first.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    tasks[options.task](*rest)


if __name__ == "__main__":
    main()
