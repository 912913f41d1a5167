"""The `ttlkit` command. Its modules import torch and pandas only once they run, so help is instant."""

import atexit
import gc
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import ttlkit
from ttlkit.cli import bench, data, methods, predict, report, run
from ttlkit.cli.options import printable
from ttlkit.support.errors import InputError

COMMANDS = {
    "predict": (predict, "classify your own photos"),
    "run": (run, "score methods on a benchmark, and store a record for each image"),
    "report": (report, "turn records into a table with intervals"),
    "data": (data, "list, download and verify benchmarks"),
    "methods": (methods, "list the methods, with what each does and needs"),
    "bench": (bench, "time ttlkit against plain implementations"),
}


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="ttlkit", description=ttlkit.__doc__)
    parser.add_argument("--version", action="version", version=f"ttlkit {ttlkit.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module, summary) in COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=summary, description=f"{summary.capitalize()}."))
    return parser


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Show each warning once, as one line, without the source code that raised it."""
    shown = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if (line := printable(f"ttlkit: warning: {message}")) not in shown:
            shown.add(line)
            print(line, file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


@contextmanager
def _fewer_full_collections() -> Iterator[None]:
    """Importing torch makes very many objects that never become garbage.

    Searching them again and again, and once more at exit, would take much of a short command's time.
    Young objects are collected as usual, so tensors in reference cycles do not pile up.
    """
    usual = gc.get_threshold()
    gc.set_threshold(*usual[:2], 100)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0, or 1 if some images failed, 2 for an error, 130 after Ctrl-C."""
    args = make_parser().parse_args(argv)
    if reconfigure := getattr(sys.stdout, "reconfigure", None):  # Windows' code pages lack most letters
        reconfigure(errors="backslashreplace")
    try:
        with _plain_warnings(), _fewer_full_collections():
            return COMMANDS[args.command][0].run(args)
    except (InputError, OSError) as error:
        print(f"ttlkit: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        resumable = args.command in ("predict", "run") and args.out
        print(
            f"ttlkit: interrupted{'; the same command goes on from here' if resumable else ''}.",
            file=sys.stderr,
        )
        return 130
