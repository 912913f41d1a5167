"""Running a suite of `ttlkit bench` by its name."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ttlkit.backbone import Backbone
from ttlkit.bench import checks, large_store, methods, summary, ttl, ttl_fast, ttr
from ttlkit.bench.inputs import class_names, unseen_photos
from ttlkit.data import Dataset
from ttlkit.evaluation.access import classes_of
from ttlkit.inputs.classes import user_classes
from ttlkit.methods.base import Method
from ttlkit.support.errors import InputError

_WITH_PLAIN = ("summary", "ttl", "ttr")


@dataclass(frozen=True)
class Bench:
    """What the suites measure on."""

    spec: str  # the backbone as the user named it, for the suites that load it again
    backbone: Backbone
    generated: list[Path]  # photos to use if there is no dataset
    datasets: Sequence[Dataset]
    chosen: Sequence[Method]  # those that `methods` and `agreement` are limited to, if any
    class_counts: Sequence[int]
    limit: int
    rounds: int

    @property
    def photos(self) -> list[Path]:
        return unseen_photos(self.datasets[0]) if self.datasets else self.generated

    def tables(self, suite: str) -> Iterator[pd.DataFrame]:
        """The suite's table as it grows, so that what was measured outlives a failure."""
        backbone, rounds, few = self.backbone, self.rounds, self.photos[: len(self.generated)]
        if suite in _WITH_PLAIN:
            self._require_plain()
        classes = (
            classes_of(self.datasets[0].benchmark)
            if self.datasets
            else user_classes(class_names(methods.CLASSES))
        )
        match suite:
            case "summary":
                yield from summary.tables(backbone, self.photos, classes, rounds)
            case "ttl":
                yield ttl.compare(self.spec, backbone, few, self.class_counts, rounds)
            case "ttl-fast":
                yield ttl_fast.compare(backbone, self.datasets, self.limit, rounds)
            case "ttr":
                yield ttr.compare(backbone, few, rounds)
            case "segmenters":
                yield ttr.stages(self.spec, backbone, few)
            case "methods":
                yield methods.compare(backbone, few, self.chosen or methods.all_methods(), rounds)
            case "store":
                yield from _growing(large_store.commands())
            case "memory":
                yield from _growing(checks.memory(self.spec, backbone.device, few))
            case "signs":
                yield from _growing(checks.signs(self.spec, backbone.device, few))
            case "agreement":
                yield from _growing(
                    checks.agreement(self.spec, backbone, few, self.chosen or methods.all_methods())
                )

    def _require_plain(self) -> None:
        backbone = self.backbone
        is_clip = type(backbone.frozen).__name__ == "CLIP" and backbone.has_stages and backbone.has_clip_text
        if not is_clip or not backbone.vision.reads_cls:
            raise InputError(
                f"The plain implementations cannot run '{backbone.name}'; try `ttlkit bench methods`."
            )


def _growing(rows: Iterable[dict[str, Any]]) -> Iterator[pd.DataFrame]:
    known = []
    for row in rows:
        known.append(row)
        yield pd.DataFrame(known)
