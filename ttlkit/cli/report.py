"""`ttlkit report`: tables from a folder of records."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="the folder of records that `ttlkit run` wrote"
    )
    parser.add_argument("--out", type=Path, metavar="F", help="also save the report, as .csv, .md or .tex")
    parser.add_argument(
        "--baseline", default="clip", metavar="M", help="the method to compare with (default: %(default)s)"
    )
    parser.add_argument(
        "--common", action="store_true", help="score each dataset only on the images that all methods share"
    )


def run(args: Namespace) -> int:
    from ttlkit.reporting.export import Report, format_of
    from ttlkit.reporting.summary import check_baseline
    from ttlkit.reporting.variants import variants_of

    if args.out:
        format_of(args.out)  # refuse a wrong suffix before the work
    variants = variants_of(args.folder, args.common)
    check_baseline(variants, args.baseline)
    report = Report.of(variants, args.baseline)
    print(report.terminal())
    if args.out:
        report.save(args.out)
        print(f"Saved {args.out}")
    return 0
