"""`ttlkit predict`: classify photos."""

import glob
import os
import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ttlkit.classifier import DEFAULT_METHOD
from ttlkit.cli.options import add_model_options, model_options, name_failures, printable
from ttlkit.inputs.class_files import read_classes
from ttlkit.inputs.classes import DEFAULT_TEMPLATE, user_classes


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "photos", nargs="+", metavar="PHOTOS_OR_FOLDERS", help="folders include their subfolders"
    )
    classes = parser.add_mutually_exclusive_group(required=True)
    classes.add_argument("--classes", metavar="A,B", help="class names, separated by commas")
    classes.add_argument(
        "--classes-file", type=Path, metavar="F", help="one class a line, as LABEL or LABEL: DESCRIPTION"
    )
    parser.add_argument(
        "--method",
        default=DEFAULT_METHOD,
        help="NAME[:SETTING=VALUE] or file.py:Class (default: %(default)s, which labels the photos together)",
    )
    parser.add_argument("--template", default=DEFAULT_TEMPLATE, metavar="TEXT", help="default: %(default)s")
    parser.add_argument("--general", metavar="TEXT", help='for ttr and ttr-plus, such as "a photo of a pet."')
    parser.add_argument("--top-k", type=int, default=1, metavar="K", help="give the K likeliest classes")
    parser.add_argument(
        "--seed", type=int, default=0, help="for methods that cut random crops, such as ttl (default: 0)"
    )
    parser.add_argument(
        "--out", type=Path, metavar="F.csv", help="save the answers here; run again to resume"
    )
    parser.add_argument(
        "--gallery", type=Path, metavar="F.html", help="also save a page that shows the photos by label"
    )
    parser.add_argument(
        "--labels", type=Path, metavar="F", help="a table of the true labels, for the gallery's confusions"
    )
    add_model_options(parser)


def run(args: Namespace) -> int:
    from ttlkit.classifier.answer_file import records_folder
    from ttlkit.classifier.gallery import check_gallery
    from ttlkit.inputs.items import items_of

    # Whatever can be refused without the model comes first.
    classes = read_classes(args.classes_file) if args.classes_file else args.classes.split(",")
    user_classes(classes, args.template)
    if args.out:
        records_folder(args.out)
    if args.gallery:
        check_gallery(args.gallery)
    labels = _read_labels(args.labels) if args.labels else None
    # Windows' shells leave *.jpg to the program.
    places = [
        path for p in args.photos for path in ([p] if os.path.lexists(p) else sorted(glob.glob(p)) or [p])
    ]
    photos = [item.photo for item in items_of(places)]

    from ttlkit.classifier.models import Classifier, UnreadablePhoto

    general = {} if args.general is None else {"general": args.general}
    model = Classifier(
        classes, args.method, template=args.template, seed=args.seed, **model_options(args), **general
    )
    with warnings.catch_warnings(action="ignore", category=UnreadablePhoto):
        table = model.predict(photos, top_k=args.top_k, out=args.out, gallery=args.gallery, labels=labels)
    failed = table.error != ""
    if args.out:
        answered = f"{(~failed).sum():,} of " * bool(failed.any())
        print(f"Saved the answers for {answered}{len(table):,} photos in {args.out}")
    elif not failed.all():
        shown = table[~failed].drop(columns="error").map(lambda x: printable(x) if isinstance(x, str) else x)
        print(shown.to_string(index=False, float_format="%.3f"))
    if args.gallery:
        print(f"Saved the gallery in {args.gallery}")
    return name_failures(zip(table.image[failed], table.error[failed]))


def _read_labels(path: Path) -> dict[Path, str]:
    from ttlkit.data.label_table import read_rows

    return {path.parent / row.image: row.label for row in read_rows(path)}
