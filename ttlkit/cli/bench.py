"""`ttlkit bench`: speed against plain implementations."""

import sys
import tempfile
import traceback
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ttlkit.cli.options import add_model_options
from ttlkit.support.errors import InputError

if TYPE_CHECKING:
    from ttlkit.bench.suites import Bench

SUITES = {
    "summary": "seconds an image from file to record: ours, the plain version's, and the limit",
    "ttl": "TTL against the plain implementation, for each number of --classes",
    "ttl-fast": "ttl-fast against TTL, on the real photos of each --dataset",
    "ttr": "TTR against the plain implementation, zero-shot CLIP and ttr-plus",
    "segmenters": "TTR's stages and peak memory, for each segmenter",
    "methods": "seconds an image for each method on its own",
    "store": "whole commands on a store of 500,000 records",
    "signs": "how much of TTL's gradient keeps its fp32 sign in bf16 and fp16",
    "memory": "peak memory with 1,000 classes",
    "agreement": "each method in fp32 on this device and on the CPU",
}
GPU_CHECKS = ("signs", "memory", "agreement")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "suites",
        nargs="*",
        metavar="SUITE",
        help=f"of {', '.join(SUITES)} (default: summary, and on an NVIDIA GPU {', '.join(GPU_CHECKS)} too)",
    )
    parser.add_argument(
        "--method", action="append", metavar="A,B", help="time these methods, each on its own"
    )
    parser.add_argument(
        "--classes",
        type=int,
        nargs="+",
        default=[10, 100, 1000],
        metavar="N",
        help="for ttl (default: 10 100 1000)",
    )
    parser.add_argument(
        "--dataset",
        nargs="+",
        default=[],
        metavar="NAME_OR_FOLDER",
        help="real photos and classes, as in `ttlkit run`; ttl-fast takes several (default: generated)",
    )
    parser.add_argument("--data", metavar="DIR", help="the folder of datasets (default: TTLKIT_DATA)")
    parser.add_argument(
        "--limit",
        type=int,
        default=60,
        metavar="N",
        help="images of each dataset, for ttl-fast (default: 60)",
    )
    parser.add_argument(
        "--rounds", type=int, default=3, metavar="N", help="turns that each contender takes (default: 3)"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="also save each table here as SUITE.csv")
    parser.add_argument(
        "--random-weights", action="store_true", help="time the backbone's architecture, with no download"
    )
    add_model_options(parser)


def run(args: Namespace) -> int:
    if unknown := set(args.suites) - set(SUITES):
        raise InputError(f"Unknown suite '{min(unknown)}'; choose from {', '.join(SUITES)}.")
    if min(args.rounds, args.limit) < 1:
        raise InputError("--rounds and --limit must be at least 1.")
    if "ttl-fast" in args.suites and not args.dataset:
        raise InputError(
            "The suite ttl-fast needs --dataset, since its cost depends on the photos: "
            "ttlkit bench ttl-fast --dataset NAME_OR_FOLDER."
        )
    if not all(map(find_spec, ("transformers", "peft", "psutil"))):
        raise InputError(
            "The plain implementations need transformers, peft and psutil; install the bench extra."
        )
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)

    from ttlkit import data

    datasets = [data.load(name, args.data) for name in args.dataset]  # any error comes before the model

    from ttlkit.backbone import Backbone
    from ttlkit.bench.inputs import write_photos, write_random_weights
    from ttlkit.bench.suites import Bench
    from ttlkit.bench.timing import describe
    from ttlkit.evaluation.specs import parse_methods

    chosen = parse_methods(args.method) if args.method else []
    with tempfile.TemporaryDirectory() as folder:
        spec = write_random_weights(args.backbone, Path(folder)) if args.random_weights else args.backbone
        backbone = Backbone(spec, args.device, args.precision)
        generated = write_photos(Path(folder))
        bench = Bench(spec, backbone, generated, datasets, chosen, args.classes, args.limit, args.rounds)
        labels = {
            "photos": ", ".join(dataset.benchmark.name for dataset in datasets) or "generated",
            "backbone": backbone.name,
            "machine": describe(backbone.device),
        }
        print("{backbone} on {machine}. Photos: {photos}.".format_map(labels), flush=True)
        usual = (
            ["methods"] if chosen else ["summary", *(GPU_CHECKS if backbone.device.type == "cuda" else ())]
        )
        succeeded = [_measure(bench, suite, labels, args.out) for suite in args.suites or usual]
    return 0 if all(succeeded) else 1


def _measure(bench: "Bench", suite: str, labels: dict[str, str], out: Path | None) -> bool:
    """Save the suite's table as it grows, and print it at the end. A failure does not stop the next suite."""
    print(f"\n{suite}: {SUITES[suite]}", flush=True)
    table, succeeded = None, False
    try:
        for table in bench.tables(suite):
            if out:
                table.assign(**labels).to_csv(out / f"{suite}.csv", index=False, float_format="%.4g")
        succeeded = table is not None and not any(table.get("error", ()))
    except InputError as error:
        print(f"ttlkit: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    finally:
        if table is not None:
            print(table.to_string(index=False, float_format="%.3g", na_rep=""), flush=True)
    return succeeded
