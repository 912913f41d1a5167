"""The timings that `ttlkit bench --out results/timings` stored."""

import pandas as pd

from ttlkit.support.locations import bundled


def timings(suite: str) -> pd.DataFrame:
    """One suite's table, with its first column as the index."""
    return pd.read_csv(bundled("results") / "timings" / f"{suite}.csv", index_col=0, encoding="utf-8")


def seconds() -> pd.Series:
    """The seconds that each method takes for one image on the CPU, from its file to its scores."""
    detectors = timings("segmenters").seconds[["detr", "detr-sam"]]
    found = pd.concat([timings("methods").seconds, detectors])
    # What this method costs depends on the photos, so it is timed beside TTL on those of each dataset.
    fast = timings("ttl-fast")
    found["ttl-fast"] = found["ttl"] * fast.seconds.sum() / fast["ttl seconds"].sum()
    # These label many photos at once, after CLIP's pass over each.
    together = pd.read_csv(bundled("results") / "consensus-cost.csv").query(
        "images == 8000 and classes < 200"
    )
    return (found["clip"] * together.set_index("method").passes).combine_first(found)
