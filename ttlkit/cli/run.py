"""`ttlkit run`: score methods on benchmarks."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ttlkit.cli.options import add_model_options, model_options, name_failures
from ttlkit.evaluation.method_table import METHODS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--dataset",
        required=True,
        metavar="NAME_OR_FOLDER",
        help="benchmarks (with commas), a folder or a CSV file",
    )
    parser.add_argument(
        "--method",
        required=True,
        action="append",
        metavar="A,B",
        help=f"each NAME[:SETTING=VALUE] or file.py:Class. Names: {', '.join(METHODS)}",
    )
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="for the records; run again to resume"
    )
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="default: TTLKIT_DATA, then the cache folder"
    )
    parser.add_argument("--limit", type=int, metavar="N", help="only the first N images that are present")
    parser.add_argument(
        "--seed",
        type=seeds,
        default=[0],
        metavar="S,T",
        help="a run for each; above 0, a seed also reorders streams (default: 0)",
    )
    parser.add_argument(
        "--sweep",
        action="append",
        metavar="SETTING=A,B",
        help="run the methods that have the setting with each value",
    )
    parser.add_argument(
        "--template", metavar="TEXT", help="a prompt with {} in place of the benchmark's prompts"
    )
    parser.add_argument(
        "--classes-file",
        dest="classes",
        type=Path,
        metavar="FILE",
        help="all the classes of your own folder or CSV file, including those with no photo",
    )
    parser.add_argument(
        "--split", help="test, validation, development or train (default: test, but validation for a sweep)"
    )
    parser.add_argument(
        "--order",
        default="shuffled",
        choices=["shuffled", "file", "sorted", "clumped"],
        help="sorted and clumped group a stream by class (default: shuffled)",
    )
    parser.add_argument(
        "--cache", type=Path, metavar="DIR", help="keep the views' embeddings here for later runs"
    )
    add_model_options(parser)


def seeds(text: str) -> list[int]:
    return [int(seed) for seed in text.split(",")]


def run(args: Namespace) -> int:
    from ttlkit.evaluation.runner import evaluate
    from ttlkit.records.format import warn_of_undetected
    from ttlkit.reporting.export import as_terminal

    datasets = (
        [args.dataset] if os.path.exists(args.dataset) else [n.strip() for n in args.dataset.split(",")]
    )
    passed = ("out", "data", "limit", "seed", "sweep", "template", "classes", "split", "order", "cache")
    records = evaluate(
        args.method, datasets, **{name: vars(args)[name] for name in passed}, **model_options(args)
    )
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        # A launcher kills the other processes as soon as one exits with an error.
        print(f"Process {os.environ.get('RANK', 0)} is done. When all are, run: ttlkit report {args.out}")
        return 0
    warn_of_undetected(records.image, records.details)
    if (records.prediction >= 0).any():
        print(as_terminal(records))
    failed = records[records.prediction < 0].drop_duplicates(["dataset", "image"])
    return name_failures(zip(failed.image, failed.error))
