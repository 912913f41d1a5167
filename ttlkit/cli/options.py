"""What several commands share."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any

from ttlkit.support.backbone_names import DEFAULT_BACKBONE


def add_model_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--backbone", default=DEFAULT_BACKBONE, help="open_clip ARCHITECTURE/WEIGHTS (default: %(default)s)"
    )
    parser.add_argument("--device", help="cpu, cuda or mps (default: the best there is)")
    parser.add_argument("--precision", choices=["fp32", "bf16", "fp16"], help="default: the fastest safe one")


def model_options(args: Namespace) -> dict[str, Any]:
    return {"backbone": args.backbone, "device": args.device, "precision": args.precision}


def printable(text: str) -> str:
    """A name from the user's files cannot move the cursor or start a new line."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def name_failures(failures: Iterable[tuple[str, str]]) -> int:
    """Print each image with its error, and return the exit status."""
    status = 0
    for image, error in failures:
        print(printable(f"ttlkit: skipped {image}: {error}"), file=sys.stderr)
        status = 1
    return status
