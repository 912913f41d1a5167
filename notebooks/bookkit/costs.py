"""What methods cost: the timings that `ttlkit bench --out` stored, and the numbers that each method tunes."""

from math import isnan, nan

import pandas as pd

from ttlkit.support.locations import bundled

# The stages of `ttlkit bench segmenters` that TTR adds to zero-shot CLIP, as its Figure 10 names them.
_ADDED_STAGES = {
    "join queue": "Join queue",
    "reduce": "PCA",
    "cluster": "K-means",
    "identify": "Identification",
}
# These do not change how many passes an image takes.
_FREE_SETTINGS = ("target=", "general=", "training=", "epochs=", "head=")


def parameters(vision: int = 768, text: int = 512) -> dict[str, int]:
    """How many numbers each method tunes at its defaults, given the encoders' widths (ViT-B/16's)."""
    lora = 3 * 2 * 2 * 16  # blocks, Q and V, A and B, rank
    deep = 3 * 2  # blocks, prompt tokens
    return {
        "tpt": 4 * text,  # "a photo of a"
        "visual-prompt": deep * vision,
        "text-lora": lora * text,
        "ttl": lora * vision,
        "multimodal-prompt": deep * text + 3 * (text + 1) * vision,
    }


def timings(suite: str) -> pd.DataFrame:
    """A suite's table by its first column; empty if it was not timed."""
    path = bundled("results") / "timings" / f"{suite}.csv"
    return pd.read_csv(path, index_col=0, encoding="utf-8") if path.exists() else pd.DataFrame()


def fast_timings() -> pd.DataFrame:
    """`ttl-fast` beside `ttl` on each of TTL's own datasets that was timed."""
    table = timings("ttl-fast").reindex(columns=["images", "views", "seconds", "ttl seconds"])
    return table.drop("imagenet-small", errors="ignore")


def seconds(method: str) -> float:
    """For one image, from file to scores; NaN if it was not timed."""
    timed = ":".join(part for part in method.split(":") if not part.startswith(_FREE_SETTINGS))
    if timed == "ttl-fast":  # generated photos say nothing of its cost; this mean is over TTL's samples
        return float(fast_timings().seconds.mean())
    tables = (timings(suite) for suite in ("methods", "segmenters"))  # the detectors are in the second
    return next((float(table.seconds[timed]) for table in tables if timed in table.index), nan)


def cost(method: str) -> str:
    """In words, as a multiple of CLIP's."""
    if isnan(ratio := seconds(method) / seconds("clip")):
        return "not timed"
    return f"{ratio:.{0 if ratio >= 10 else 1}f} times CLIP's time"


def machine(suite: str = "methods") -> str:
    table = timings(suite)
    return f"{table.backbone.iloc[0]} on {table.machine.iloc[0]}" if len(table) else "not run"


def added_latency() -> pd.Series:
    """Seconds an image in each stage that TTR adds; empty if it was not timed."""
    table = timings("segmenters")
    if "pca-kmeans" not in table.index:
        return pd.Series(dtype=float)
    return table.loc["pca-kmeans", list(_ADDED_STAGES)].rename(_ADDED_STAGES).astype(float)


def rerun_note(method: str) -> str:
    """What a chapter's rerun costs."""
    note = 'This page reads stored records in seconds. `SCALE = "quick"` or `"full"` computes them afresh'
    if isnan(each := seconds(method)):
        return f"{note}."
    return f"{note}: `{method}` alone takes {each:.2g} s an image on our CPU, and variants share its work."
