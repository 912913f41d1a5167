"""Execute notebooks and save their outputs in place: python scripts/run_notebooks.py NOTEBOOK...

Jupyter Book's own cache is keyed on the cells alone, so it would keep old numbers after ttlkit changes.
"""

import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError

NOTEBOOKS = Path(__file__).resolve().parent.parent / "notebooks"


def execute(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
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


def main() -> None:
    failed = []
    for path in map(Path, sys.argv[1:]):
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
