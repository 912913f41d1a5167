"""The evidence and verdict for the claims of TTR's Figure 12, from the masks in the book's own records."""

import pandas as pd

from bookkit.cells import architecture, listed, points
from bookkit.masks import core_dice, dice_gain
from bookkit.verdicts import verdict

REFERENCE = "detr-sam:target=bird"
_BACKBONES = ("ViT-B-32/openai", "ViT-B-16/openai", "ViT-L-14/openai")
_UNIT = "points of DICE against DETR + SAM"


def finds_cores() -> tuple[str, str]:
    """The backbone that does worst against a central disc decides."""
    book = _book()
    gains = {
        backbone: dice_gain(core_dice(book, REFERENCE, backbone), core_dice(book, REFERENCE, backbone, True))
        for backbone in _BACKBONES
    }
    least = min(gains.values(), key=lambda gain: gain.low if gain else -float("inf"))
    each = listed(f"{points(gain)} with {architecture(backbone)}" for backbone, gain in gains.items())
    text = f"Over a central disc of the core's area, in {_UNIT}: {each}, on {least.n:,} Waterbirds images."
    return text, verdict(least, stand_in=True)


def finer_when_larger() -> tuple[str, str]:
    small, *_, large = _BACKBONES
    gain = dice_gain(*(core_dice(_book(), REFERENCE, backbone) for backbone in (large, small)))
    pair = f"OpenAI's {architecture(large)} over {architecture(small)}"
    return f"{pair}: {points(gain)} {_UNIT}, on {gain.n:,} Waterbirds images.", verdict(gain, stand_in=True)


def _book() -> pd.DataFrame:
    from ttlkit.records.published import published

    return published()
