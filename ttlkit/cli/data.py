"""`ttlkit data`: list, download and verify benchmarks."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ttlkit.support.errors import InputError

if TYPE_CHECKING:
    from ttlkit.data.inventory import Inventory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    where = "folder that holds the datasets (default: TTLKIT_DATA, then your cache folder)"
    parser.add_argument("--data", metavar="DIR", help=where)
    actions = parser.add_subparsers(dest="action", required=True)
    listing = actions.add_parser("list", help="show the benchmarks and how much of each you have")
    download = actions.add_parser("download", help="fetch, check and unpack what a benchmark lacks")
    download.add_argument("name", metavar="NAME", help="a name from `ttlkit data list`")
    verify = actions.add_parser("verify", help="say what is missing or wrong; exit with 1 if anything is")
    verify.add_argument("name", metavar="NAME", help="a benchmark's name, or your own folder or CSV file")
    verify.add_argument("--quick", action="store_true", help="do not open the images")
    for action in (listing, download, verify):  # so that --data works on either side of the action
        action.add_argument("--data", metavar="DIR", default=argparse.SUPPRESS, help=where)


def run(args: argparse.Namespace) -> int:
    from ttlkit.data import data_root

    root = data_root(args.data)
    if args.action == "list":
        return _list(root)
    return _download(args.name, root) if args.action == "download" else _verify(args.name, root, args.quick)


def _list(root: Path) -> int:
    from ttlkit.data.inventory import NoImages, take_inventory
    from ttlkit.data.layout import MissingList
    from ttlkit.data.loading import originals
    from ttlkit.data.manifests import names, read_manifest

    print(f"Data folder: {root}\n\n{'name':<16}{'classes':>8}{'test images':>13}{'on disk':>12}  download")
    for manifest in map(read_manifest, names()):
        try:
            if manifest.shrunk_from:  # counted, not made: a listing writes nothing
                here = f"{len(originals(manifest, root)):,}"
            else:
                here = f"{len(take_inventory(manifest, root, 'test').present):,}"
        except NoImages:
            here = "-"
        except InputError as error:
            here = "no list" if isinstance(error, MissingList) else "see verify"
        benchmark, how = manifest.benchmark, "by hand" if manifest.manual else "automatic"
        how = f"made from {manifest.shrunk_from}" if manifest.shrunk_from else how
        print(f"{benchmark.name:<16}{len(benchmark.classes):>8,}{benchmark.total:>13,}{here:>12}  {how}")
    return 0


def _download(name: str, root: Path) -> int:
    from ttlkit.data.downloading import download
    from ttlkit.data.loading import inventory
    from ttlkit.data.manifests import read_manifest

    manifest = read_manifest(name)
    print(f"{manifest.title} ({manifest.credit}). {manifest.homepage}\nTerms: {manifest.terms}.")
    print(f"Data folder: {root}", flush=True)
    found = inventory(name, root) if manifest.shrunk_from else download(manifest, root)
    print(_summary(found))
    if len(found.present) >= found.total:
        return 0
    print(manifest.manual or f"`ttlkit data verify {name}` says what is missing.")
    return 1


def _verify(name: str, root: Path, quick: bool) -> int:
    from ttlkit.data.loading import inventory, manifest_for
    from ttlkit.data.verifying import problems

    found = inventory(name, root)
    print(_summary(found), flush=True)
    lines = problems(found, manifest_for(name), decode=not quick)
    print("\n".join(lines) or "No problems found.")
    return 1 if lines else 0


def _summary(found: "Inventory") -> str:
    benchmark = found.benchmark
    return (
        f"{benchmark.name}: {len(found.present):,} of {found.total:,} test images, "
        f"{len(benchmark.classes):,} classes, in {found.root}"
    )
