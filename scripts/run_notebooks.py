"""Execute notebooks and save their outputs in place: python scripts/run_notebooks.py NOTEBOOK...

Jupyter Book's own cache is keyed on the cells alone, so it would keep old numbers after ttlkit changes.
"""

import re
import runpy
import sys
import time
from pathlib import Path

import nbformat
import yaml
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError

ROOT = Path(__file__).resolve().parent.parent
NOTEBOOKS = ROOT / "notebooks"
# The first code cell of every notebook. It is written here once, and copied into each when it is run.
SET_UP = """\
# On Colab, this cell fetches ttlkit and installs it. In the project's own folder, it does nothing.
import importlib.util
import os
import runpy
import shutil
import subprocess

REPOSITORY = "{address}"  # the project's git address, if it has one
if not importlib.util.find_spec("bookkit"):
    if os.path.exists("ttlkit.zip"):
        shutil.unpack_archive("ttlkit.zip", "ttlkit-project")
    elif not os.path.exists("ttlkit-project"):
        assert REPOSITORY, "Get ttlkit.zip from the book's Install page, upload it under Files, and rerun."
        subprocess.run(["git", "clone", "--depth=1", REPOSITORY, "ttlkit-project"], check=True)
    runpy.run_path("ttlkit-project/notebooks/bookkit/install.py", run_name="__main__")"""


def address() -> str:
    """The address that the book's buttons use, for each notebook's install cell."""
    buttons = runpy.run_path(str(ROOT / "book/_ext/repository_buttons.py"))
    config = yaml.safe_load((ROOT / "_config.yml").read_text(encoding="utf-8"))
    return config["repository"]["url"] or buttons["public_address"](buttons["origin"](ROOT))


def execute(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "code" and re.search(r"(?m)^REPOSITORY = ", cell.source):
            cell.source = SET_UP.format(address=address())
    NotebookClient(
        notebook,
        kernel_name="python3",
        extra_arguments=["--IPKernelApp.log_level=ERROR"],
        record_timing=False,
        coalesce_streams=True,
        store_widget_state=False,  # widgets would load scripts from the network
        resources={"metadata": {"path": NOTEBOOKS}},  # a copy runs where the original would
    ).execute()
    for cell in notebook.cells:
        cell.metadata.pop("execution", None)
    notebook.metadata.language_info.pop("version", None)
    path.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")


def is_rerun(path: Path) -> bool:
    """At any scale but `published`, pictures show benchmark images, which may not be passed on."""
    cells = nbformat.read(path, as_version=4).cells
    return any(re.search(r"(?m)^SCALE *=(?! *.published)", cell.source) for cell in cells)


def main() -> None:
    paths, failed = [Path(argument) for argument in sys.argv[1:]], []
    if reruns := [path.name for path in paths if is_rerun(path)]:
        sys.exit(
            f'Set SCALE = "published" in {", ".join(reruns)}: a rerun puts benchmark images in the book.'
        )
    for path in paths:
        print(path.name, end=" ... ", flush=True)
        start = time.perf_counter()
        try:
            execute(path)
        except (CellExecutionError, DeadKernelError) as error:
            print(f"failed\n{error}")
            failed.append(path.name)
        else:
            print(f"{time.perf_counter() - start:.0f} s")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
