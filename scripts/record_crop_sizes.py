"""Renew results/ttl-crop-sizes.csv, how CLIP answers crops of each size.

    PYTHONPATH=notebooks python scripts/record_crop_sizes.py

The answers are in the published records, but the crops' sizes are not: they follow from each image's pixels.
So this needs the images, though no weights, and takes under a minute.
"""

import pandas as pd

import ttlkit
from bookkit import TTL_DATASETS
from bookkit.ttl import views_of
from ttlkit.inputs.images import open_image
from ttlkit.inputs.views import image_seed, random_cut
from ttlkit.support.locations import bundled

EDGES = [0, 0.15, 0.25, 0.4, 0.55, 0.7, 0.85, 1]  # of the bins, as shares of the image's area


def with_areas(views: pd.DataFrame) -> pd.DataFrame:
    """The random views of one dataset, each with the share of its image's area that it keeps."""
    paths = {example.id: example.path for example in ttlkit.data.load(views.dataset.iloc[0]).examples}
    parts = []
    for name, rows in views[views.view > 0].groupby("image"):
        image = open_image(paths[name])
        seed = image_seed(image, 0)
        cuts = [random_cut(image.size, seed, view) for view in rows.view]
        areas = [(right - left) * (bottom - top) for left, top, right, bottom, _ in cuts]
        parts.append(rows.assign(area=[area / (image.width * image.height) for area in areas]))
    return pd.concat(parts)


def main() -> None:
    views = views_of(ttlkit.evaluate("ttl", TTL_DATASETS, scale="published"))
    crops = pd.concat(with_areas(rows) for _, rows in views.groupby("dataset"))
    bins = crops.groupby(["dataset", pd.cut(crops.area, EDGES).rename("bin")], observed=True)
    table = bins[["area", "right", "entropy"]].mean().assign(views=bins.size()).droplevel("bin")
    table["centre_right"] = views[views.view == 0].groupby("dataset").right.mean()
    table.to_csv(bundled("results") / "ttl-crop-sizes.csv", float_format="%.4f", lineterminator="\n")


if __name__ == "__main__":
    main()
