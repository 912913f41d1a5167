"""`ttlkit bench`: speed against plain implementations."""

import tempfile
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ttlkit.cli.options import add_model_options
from ttlkit.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from ttlkit.backbone import Backbone

SUITES = {
    "ttl": "TTL against the plain implementation",
    "ttl-fast": "ttl-fast against TTL, on the real photos of --dataset",
    "ttr": "TTR against the plain implementation, zero-shot CLIP and ttr-plus",
    "tpt": "TPT against the plain implementation",
    "segmenters": "TTR's stages and peak memory, for each segmenter",
    "methods": "each method on its own, on generated photos, which say little about ttl-fast",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)} (default: ttl ttr)"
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
        "--dataset", nargs="+", default=[], metavar="NAME_OR_FOLDER", help="for ttl-fast, as in `ttlkit run`"
    )
    parser.add_argument("--data", metavar="DIR", help="the folder of datasets (default: TTLKIT_DATA)")
    parser.add_argument(
        "--limit", type=int, default=60, metavar="N", help="images of each dataset (default: 60)"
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
    suites = args.suites or (["methods"] if args.method else ["ttl", "ttr"])
    if unknown := set(suites) - set(SUITES):
        raise InputError(f"Unknown suite '{min(unknown)}'; choose from {', '.join(SUITES)}.")
    if min(args.rounds, args.limit) < 1:
        raise InputError("--rounds and --limit must be at least 1.")
    if ("ttl-fast" in suites) != bool(args.dataset):
        raise InputError(
            "The suite ttl-fast and --dataset go together, since its cost depends on the photos: "
            "ttlkit bench ttl-fast --dataset NAME_OR_FOLDER."
        )
    if not all(map(find_spec, ("transformers", "peft", "psutil"))):
        raise InputError(
            "The plain implementations need transformers, peft and psutil; install the bench extra."
        )
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)

    from ttlkit import data

    args.dataset = [data.load(name, args.data) for name in args.dataset]  # any error comes before the model

    from ttlkit.backbone import Backbone
    from ttlkit.bench.inputs import write_photos, write_random_weights
    from ttlkit.bench.timing import describe

    with tempfile.TemporaryDirectory() as folder:
        if args.random_weights:
            args.backbone = write_random_weights(args.backbone, Path(folder))
        backbone = Backbone(args.backbone, args.device, args.precision)
        machine = describe(backbone.device)
        print(f"{backbone.name} on {machine}. Seconds an image, from JPEG file to prediction.", flush=True)
        photos = write_photos(Path(folder))
        for suite in suites:
            print(f"\n{suite}: {SUITES[suite]}", flush=True)
            table = _measure(suite, args, backbone, photos)
            print(table.to_string(index=False, float_format="%.3g", na_rep=""), flush=True)
            if args.out:
                table = table.assign(backbone=backbone.name, machine=machine)
                table.to_csv(args.out / f"{suite}.csv", index=False, float_format="%.4g")
    return 0


def _measure(suite: str, args: Namespace, backbone: "Backbone", photos: list[Path]) -> "pd.DataFrame":
    from ttlkit.bench import methods, tpt, ttl, ttl_fast, ttr
    from ttlkit.bench.inputs import class_names
    from ttlkit.evaluation.specs import parse_methods

    if suite == "methods":
        chosen = parse_methods(args.method) if args.method else methods.all_methods()
        return methods.compare(backbone, photos, chosen, args.rounds)
    if suite == "ttl-fast":
        return ttl_fast.compare(backbone, args.dataset, args.limit, args.rounds)
    if suite == "segmenters":
        return ttr.stages(args.backbone, backbone, photos)
    if type(backbone.model).__name__ != "CLIP" or not backbone.vision.reads_cls or not backbone.has_clip_text:
        raise InputError(
            f"The plain implementations cannot run '{backbone.name}'; try `ttlkit bench methods`."
        )
    if suite == "ttl":
        return ttl.compare(args.backbone, backbone, photos, args.classes, args.rounds)
    if suite == "tpt":
        return tpt.compare(backbone, photos, class_names(methods.CLASSES), args.rounds)
    return ttr.compare(backbone, photos, args.rounds)
