"""Every chapter at `quick` and at `full` scale: python -m pytest tests/rerun_chapters.py

It takes minutes, so `make test` leaves it out. It needs TTLKIT_DATA, with Waterbirds and any of TTL's
datasets. Real weights would take hours: the tiny random model stands in for every backbone, on a few images.
So this checks that the cells run, and not their numbers.
"""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from conftest import tiny_clip
from IPython.core.inputtransformer2 import TransformerManager
from open_clip import SimpleTokenizer

import ttlkit
from ttlkit.baselines.tent import Tent
from ttlkit.evaluation.runner import evaluate
from ttlkit.segmentation.segmenters import SEGMENTERS
from ttlkit.support.digests import file_digest
from ttlkit.support.locations import bundled

SCALE = re.compile(r'(?m)^SCALE = "published"')
# So few that Waterbirds lacks a group at one scale, and has all four at the other.
IMAGES = {"quick": 2, "full": 3, ("full", "waterbirds"): 12}


def code_of(path):
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


NOTEBOOKS = sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))
CHAPTERS = [path for path in NOTEBOOKS if any(map(SCALE.search, code_of(path)))]


@pytest.fixture(scope="module")
def tiny():
    return tiny_clip().requires_grad_(False), SimpleTokenizer()


@pytest.fixture
def small_world(tiny, real_data, monkeypatch, tmp_path):
    def few_images(methods, dataset, *, limit=None, scale="full", **options):
        if scale != "published":
            limit = IMAGES.get((scale, str(dataset)), IMAGES[scale])
        return evaluate(methods, dataset, limit=limit, scale=scale, **options | {"precision": "fp32"})

    locator = SimpleNamespace(
        reads_text=True,
        best_box=lambda image, targets: ((0, 0, image.width / 2, image.height / 2), 1.0),
        mask=lambda image, box: np.tri(image.height, image.width, dtype=bool),
    )
    monkeypatch.setattr(ttlkit, "evaluate", few_images, raising=False)
    monkeypatch.setattr("ttlkit.backbone.model.load_model", lambda name: tiny)
    monkeypatch.setattr("ttlkit.baselines.detectors._model", lambda kind, name, task: locator)
    monkeypatch.setattr("ttlkit.cli.main", lambda arguments: 0)  # no downloads
    monkeypatch.setattr(Tent, "check_count", lambda self, images: None)
    for name in ("umap", "umap-kmeans", "tsne", "tsne-kmeans"):  # slow, whatever the model
        monkeypatch.setitem(SEGMENTERS, name, SEGMENTERS["kmeans"])
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    monkeypatch.setattr("matplotlib.pyplot.show", lambda: matplotlib.pyplot.close("all"))


@pytest.mark.parametrize("scale", ["quick", "full"])
@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_a_rerun_works_and_writes_only_where_it_is_told(path, scale, small_world, tmp_path):
    def published():
        return {file: file_digest(file) for file in bundled("results").rglob("*") if file.is_file()}

    before, drive, names = published(), tmp_path / "drive" / "My Drive", {"__name__": "__main__"}
    for number, source in enumerate(code_of(path), 1):
        source = SCALE.sub(f"SCALE = {scale!r}", source)
        source = re.sub(r'(?m)^OUT = ".*"', f"OUT = {(drive / 'ttlkit').as_posix()!r}", source)
        exec(compile(TransformerManager().transform_cell(source), f"code cell {number}", "exec"), names)
    written = list(tmp_path.rglob("records-*.parquet"))
    assert all(drive in file.parents for file in written)
    assert bool(written) == (scale == "full")
    assert published() == before
