"""`ttlkit methods`: list the built-in methods, or show the settings of some."""

import dataclasses
import shutil
import textwrap
from argparse import ArgumentParser, Namespace

from ttlkit.evaluation.method_table import METHODS, Entry, find_entry


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="show only these, with their settings")


def run(args: Namespace) -> int:
    for entry in [find_entry(name) for name in args.names] or METHODS.values():
        needs = f" Needs: {entry.extra_needs}." if entry.extra_needs else ""
        _print(entry.name, entry.summary)
        _print("", f"Kind: {entry.kind}.{needs} Source: {entry.source}.")
        if args.names:
            _print("", f"Settings: {_settings(entry) or 'it has none'}.")
    if not args.names:
        print("\n`ttlkit methods NAME` shows a method's settings. Change one as in --method ttl:steps=3.")
    return 0


def _settings(entry: Entry) -> str:
    from ttlkit.evaluation.specs import as_text

    method = entry.load()()
    return ", ".join(f"{f.name}={as_text(getattr(method, f.name))}" for f in dataclasses.fields(method))


def _print(name: str, text: str) -> None:
    margin, width = max(map(len, METHODS)) + 2, max(60, shutil.get_terminal_size((120, 24)).columns)
    print(textwrap.fill(text, width, initial_indent=name.ljust(margin), subsequent_indent=" " * margin))
