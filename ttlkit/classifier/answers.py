"""Turning the records of a user's photos into the table that `predict` returns."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa


class Record(NamedTuple):
    """The columns of a record that `predict` reads."""

    key: str
    image: str
    inputs: str
    prediction: int
    confidence: float
    details: str
    error: str


FIELDS = list(Record._fields)


def records_in(rows: pa.Table) -> list[Record]:
    """Plain tuples. For a call with one photo, a detour through pandas would take longer than a GPU does."""
    return list(map(Record._make, zip(*(rows[field].to_numpy().tolist() for field in FIELDS), strict=True)))


# These methods make themselves surer of their answer, so their probability is high whether or not they
# are right. The table gives plain CLIP's probability of their label instead; the records keep their own.
OVERCONFIDENT = frozenset(
    {"ttl", "ttl-fast", "tpt", "tpt-augmix", "text-lora", "visual-prompt", "multimodal-prompt"}
    | {"promptalign", "promptalign-trained", "zero", "mta"}
)
CLIP_RANKS = 10  # how many more of CLIP's probabilities are recorded for that purpose


@dataclass(frozen=True)
class Answers:
    """The layout of one call's table."""

    names: Sequence[str]
    keys: Sequence[str]  # the record key of the method, then that of CLIP unless CLIP is the method
    top_k: int
    overconfident: bool = False

    @property
    def columns(self) -> list[str]:
        ranks = [f"{kind}_{rank}" for rank in range(2, self.top_k + 1) for kind in ("label", "confidence")]
        clip = ["clip_label", "clip_confidence"] * (len(self.keys) - 1)
        return ["image", "label", "confidence", *ranks, *clip, "error"]

    def lines(self, records: Iterable[Record]) -> dict[str, list[Any]]:
        """The cells after `image`, for each image that has a record of both the method and CLIP."""
        found = {(record.key, record.image): record for record in records}
        images = [image for key, image in found if key == self.keys[0] and (self.keys[-1], image) in found]
        return {
            image: self._line(found[self.keys[0], image], found[self.keys[-1], image]) for image in images
        }

    def table(self, lines: Sequence[list[Any]]) -> pd.DataFrame:
        """Lines that start with their image, as the table that `predict` returns."""
        columns = zip(self.columns, zip(*lines, strict=True), strict=True)
        return pd.DataFrame(
            {name: np.array(cells, "float32") if "confidence" in name else cells for name, cells in columns}
        )

    def _line(self, own: Record, clip: Record) -> list[Any]:
        answers = _likeliest(own, self.top_k)
        if self.overconfident:
            known = dict(_likeliest(clip, self.top_k + CLIP_RANKS))
            # A class that is not listed is no likelier than the last one, or than all that is left.
            unlisted = max(0, min([*known.values(), 1 - sum(known.values())]))
            answers = [(index, known.get(index, unlisted)) for index, _ in answers]
        cells: list[Any] = [
            cell for index, probability in answers for cell in (self.names[index], probability)
        ]
        cells += [None, None] * (self.top_k - len(answers))
        if len(self.keys) > 1:
            cells += [self.names[clip.prediction], clip.confidence] if clip.prediction >= 0 else [None, None]
        return [*cells, own.error]


def _likeliest(record: Record, count: int) -> list[tuple[int, float]]:
    """Up to `count` classes with their probabilities, likeliest first. A photo that failed has none."""
    if record.prediction < 0:
        return []
    details = json.loads(record.details) if count > 1 else {}
    runners_up = zip(details.get("runners_up", []), details.get("runners_up_confidence", []))
    return [(record.prediction, record.confidence), *runners_up][:count]
