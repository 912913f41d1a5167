"""The one table of speeds: ours, the plain version's and the limit, in seconds from file to record."""

import json
import math
import shutil
import statistics
import tempfile
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from ttlkit.backbone import Backbone
from ttlkit.backbone.devices import DTYPES
from ttlkit.bench import ttr
from ttlkit.bench.operations import operations
from ttlkit.bench.plain_clip import PlainCLIP
from ttlkit.bench.plain_tpt import PlainTPT
from ttlkit.bench.plain_ttr import PlainTTR
from ttlkit.bench.timing import Predictor, matmul_rates, one_by_one, run, seconds
from ttlkit.classifier.models import TTL
from ttlkit.evaluation.specs import parse_methods
from ttlkit.inputs.classes import Classes
from ttlkit.task import Task

VIEWS = 64
OURS, PLAIN, READY = "seconds", "plain seconds", "plain seconds, views ready"
_MOST_PHOTOS = 256  # in one of TTL's turns; they take a second or two on the fastest GPUs


@dataclass
class Contender:
    """One cell of the table. `make` is called once, in the turn that warms it up."""

    row: str
    column: str
    photos: int  # in each turn
    make: Callable[[], Predictor]
    times: list[float] = field(default_factory=list)  # seconds a photo, in each turn
    error: str = ""

    def turns(self, photos: list[Path], backbone: Backbone) -> Iterator[None]:
        predict, stream = self.make(), cycle(photos)
        # A CPU only has to pack its weights, but a GPU must meet the real shapes before it is timed.
        predict(photos[: 1 if backbone.device.type == "cpu" else self.photos])
        while True:
            yield
            self.times.append(
                seconds(partial(predict, list(islice(stream, self.photos))), backbone.device) / self.photos
            )


class Summary:
    """The contenders take turns, so that their ratios survive a noisy machine."""

    def __init__(self, backbone: Backbone, photos: list[Path], classes: Classes, folder: Path) -> None:
        self.backbone, self.task, self.folder = backbone, Task(backbone, classes), folder
        self.rate = matmul_rates(backbone.device, DTYPES[backbone.precision])["best"]
        self.operations, self.fast_views = operations(backbone), list[int]()
        # A turn has as many photos as would take about a second at the limit.
        fitting = 2 ** round(math.log2(self.rate / self._needed()["TTL"]))
        self.unit = 1 if backbone.device.type == "cpu" else int(min(_MOST_PHOTOS, max(1, fitting)))
        self.contenders = self._contenders(photos[0])
        # A run reads each file once, so a short list of photos is made up with copies.
        copies = range(len(photos), max(contender.photos for contender in self.contenders))
        self.photos = photos + [
            shutil.copyfile(photo, folder / f"{i}{photo.suffix}") for i, photo in zip(copies, cycle(photos))
        ]

    def tables(self, rounds: int) -> Iterator[pd.DataFrame]:
        """The table so far, after each turn. A contender that fails leaves its error in its row."""
        turns = [contender.turns(self.photos, self.backbone) for contender in self.contenders]
        for contender, turn in zip(self.contenders, turns, strict=True):
            self._take(contender, turn)  # warms it up
            self._take(contender, turn)
            yield self.table()
        for _ in range(rounds - 1):
            for contender, turn in zip(self.contenders, turns, strict=True):
                self._take(contender, turn)
            yield self.table()

    def table(self) -> pd.DataFrame:
        rows = {
            name: {"task": name, "limit seconds": needed / self.rate, "error": ""}
            for name, needed in self._needed().items()
        }
        for each in self.contenders:
            row = rows[each.row]
            if each.error:
                row["error"] = f"{row['error']} {each.column}: {each.error}".strip()
            elif each.times:  # what ttl-fast costs depends on the photos, which differ from turn to turn
                row[each.column] = (statistics.mean if each.row == "ttl-fast" else statistics.median)(
                    each.times
                )
                if each.column == OURS:
                    row["images"] = each.photos * len(each.times)
        columns = ["task", OURS, PLAIN, READY, "limit seconds", "images", "error"]
        classes, precision = len(self.task.classes.names), self.backbone.precision
        return pd.DataFrame(rows.values(), columns=columns).assign(classes=classes, precision=precision)

    def _take(self, contender: Contender, turn: Iterator[None]) -> None:
        try:
            next(turn, None)
        except Exception as error:
            traceback.print_exc()
            contender.error = f"{type(error).__name__}: {error}".splitlines()[0]

    def _needed(self) -> dict[str, float]:
        """The operations that each row needs for an image. TPT's leave out its passes over the prompts."""
        forward, all_tokens, backward, last_pass = self.operations
        ttl = VIEWS * (forward + backward)
        fast = [forward if n == 1 else n * (forward + backward) for n in self.fast_views]
        return {
            "TTL": ttl,
            "TTL with its 24 ablations": ttl + 24 * last_pass,
            "TTL, one photo a call": ttl,
            "ttl-fast": statistics.mean(fast) if fast else math.nan,
            "Zero-shot": forward,
            "TTR": all_tokens + forward,
            "TPT": VIEWS * forward,
            "TPT with AugMix": VIEWS * forward,
        }

    def _contenders(self, photo: Path) -> list[Contender]:
        backbone, classes = self.backbone, self.task.classes

        def share(factor: float, least: int = 1) -> int:
            return max(least, int(factor * self.unit))

        def ours(methods: str) -> Callable[[], Predictor]:
            return lambda: partial(self._record, methods)

        def one_photo_a_call() -> Predictor:
            model = TTL(
                dict(zip(classes.names, classes.phrases, strict=True)),
                template=classes.template,
                backbone=backbone,
            )
            return one_by_one(partial(model.predict, progress=False))

        @cache
        def plain_ttl() -> Any:
            from ttlkit.bench.plain_ttl import PlainTTL  # transformers takes seconds to import

            plain = PlainTTL(backbone.model, list(classes.prompts))
            plain.text = plain.encode_text()
            plain.autocast = None if backbone.precision == "fp32" else DTYPES[backbone.precision]
            return plain

        def plain_ttr() -> Predictor:
            plain = PlainTTR(backbone.model, list(classes.prompts), ttr.GENERAL)
            return one_by_one(lambda path: int(plain(Image.open(path).convert("RGB"))[0].argmax()))

        contenders = [
            Contender("TTL", OURS, share(1), ours("ttl")),
            Contender("TTL with its 24 ablations", OURS, share(1 / 2), ours("ttl,ttl-ablations")),
            Contender("TTL, one photo a call", OURS, share(1 / 16), one_photo_a_call),
            Contender("ttl-fast", OURS, share(4, 24), ours("ttl-fast")),
            Contender("Zero-shot", OURS, share(8, 16), ours("clip")),
            Contender("TTR", OURS, share(4, 16), ours(f"ttr:general={ttr.GENERAL}")),
            Contender("TPT", OURS, share(1 / 2), ours("tpt")),
            Contender("TPT with AugMix", OURS, share(1 / 8), ours("tpt-augmix")),
            Contender("TTL", PLAIN, share(1 / 64), lambda: plain_ttl().predictor()),
            Contender("Zero-shot", PLAIN, share(1 / 2, 16), lambda: PlainCLIP(backbone, classes.prompts)),
            Contender("TTR", PLAIN, share(1 / 16, 4), plain_ttr),
            Contender(
                "TPT", PLAIN, share(1 / 64), lambda: PlainTPT(backbone, list(classes.phrases)).predictor()
            ),
        ]
        if backbone.device.type != "cpu":  # the most that any number of loading workers could give it
            contenders.append(
                Contender("TTL", READY, share(1 / 16), lambda: plain_ttl().predictor(ready=photo))
            )
        return contenders

    def _record(self, methods: str, photos: list[Path]) -> None:
        rows = run(parse_methods(methods), self.task, photos, Path(tempfile.mkdtemp(dir=self.folder)))
        if methods == "ttl-fast" and len(photos) > 1:
            self.fast_views += [json.loads(row["details"])["views"] for row in rows]


def tables(backbone: Backbone, photos: list[Path], classes: Classes, rounds: int) -> Iterator[pd.DataFrame]:
    with tempfile.TemporaryDirectory() as folder:
        yield from Summary(backbone, photos, classes, Path(folder)).tables(rounds)
