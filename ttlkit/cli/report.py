"""`ttlkit report`: tables from a folder of records."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ttlkit.cli.options import printable
from ttlkit.support.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="the folder of records that `ttlkit run` wrote"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="F",
        help="also save the report as .csv, .md or .tex, or draw the gains and sweeps as .pdf, .svg or .png",
    )
    parser.add_argument(
        "--paper",
        action="store_true",
        help="give one table of methods by datasets, with mean and sd over seeds",
    )
    parser.add_argument(
        "--name",
        nargs=2,
        action="append",
        default=[],
        metavar=("OLD", "NEW"),
        help="rename a method, dataset or backbone in that table and the figure; repeats set the order",
    )
    parser.add_argument(
        "--baseline", default="clip", metavar="M", help="the method to compare with (default: %(default)s)"
    )
    parser.add_argument(
        "--common", action="store_true", help="score each dataset only on the images that all methods share"
    )


def run(args: Namespace) -> int:
    from ttlkit.reporting.export import FIGURES, PaperReport, Report, check_destination, save_figure
    from ttlkit.reporting.grid import Grid
    from ttlkit.reporting.paper import PaperTable
    from ttlkit.reporting.summary import alarms, check_baseline
    from ttlkit.reporting.variants import variants_of

    names, is_figure = dict(args.name), args.out and args.out.suffix.lower() in FIGURES
    if names and not (args.paper or is_figure):
        raise InputError("--name applies to the paper's table and the figure; add --paper, or --out F.pdf.")
    if args.out:
        check_destination(args.out)
    variants = variants_of(args.folder, args.common)
    check_baseline(variants, args.baseline)
    full = Report.of(variants, args.baseline)
    report = PaperReport(PaperTable.of(Grid.of(variants, args.baseline, names))) if args.paper else full
    print(report.terminal())
    for alarm in alarms(full.per_dataset) if args.paper else []:
        print(printable(f"ALARM: {alarm}"))
    if is_figure:
        save_figure(args.out, variants, args.baseline, names)
    elif args.out:
        report.save(args.out)
    if args.out:
        print(f"Saved {args.out}")
    return 0
