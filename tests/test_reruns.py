"""Every chapter at `quick` and at `full` scale.

Generated images stand in for the benchmarks, and a tiny random model for every backbone. So this checks that
the cells run and where they write, and not their numbers.
"""

import re
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from conftest import tiny_clip
from generated_benchmarks import write_benchmarks
from IPython.core.inputtransformer2 import TransformerManager
from open_clip import SimpleTokenizer
from pages import PAGES, code_of

from ttlkit.backbone import shared
from ttlkit.baselines.tent import Tent
from ttlkit.segmentation.segmenters import SEGMENTERS
from ttlkit.support.digests import file_digest
from ttlkit.support.locations import bundled, cache_folder

SCALE = re.compile(r'(?m)^SCALE = "published"')
CHAPTERS = [path for path in PAGES if path.suffix == ".ipynb" and any(map(SCALE.search, code_of(path)))]


@pytest.fixture(scope="module")
def tiny():
    return tiny_clip(layers=12).requires_grad_(False), SimpleTokenizer()  # chapters name ViT-B's blocks


@pytest.fixture(scope="module")
def benchmarks(tmp_path_factory):
    root = tmp_path_factory.mktemp("benchmarks")
    write_benchmarks(root)
    return root


@pytest.fixture
def small_world(tiny, benchmarks, monkeypatch, tmp_path):
    locator = SimpleNamespace(
        reads_text=True,
        best_box=lambda image, targets: ((0, 0, image.width / 2, image.height / 2), 1.0),
        mask=lambda image, box: np.tri(image.height, image.width, dtype=bool),
    )
    monkeypatch.setenv("TTLKIT_DATA", str(benchmarks))
    # One cache for all chapters, so that ImageNet's prompts are encoded once.
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: benchmarks / "cache")
    monkeypatch.setattr(shared, "_latest", shared._latest.__wrapped__)  # no other test may get these models
    monkeypatch.setattr("ttlkit.backbone.model.load_model", lambda name: tiny)
    monkeypatch.setattr("ttlkit.baselines.detectors._model", lambda kind, name, task: locator)
    monkeypatch.setattr("ttlkit.cli.main", lambda arguments: 0)  # no downloads
    monkeypatch.setattr(Tent, "check_count", lambda self, images: None)
    for name in ("umap", "umap-kmeans", "tsne", "tsne-kmeans"):  # slow, whatever the model
        monkeypatch.setitem(SEGMENTERS, name, SEGMENTERS["kmeans"])
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    monkeypatch.setattr("matplotlib.pyplot.show", lambda: matplotlib.pyplot.close("all"))
    with matplotlib.rc_context():
        yield


@pytest.mark.parametrize("scale", ["quick", "full"])
@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_a_rerun_works_and_writes_only_where_it_is_told(path, scale, small_world, tmp_path):
    def published():
        return {file: file_digest(file) for file in bundled("results").rglob("*") if file.is_file()}

    before, drive, names = published(), tmp_path / "drive" / "My Drive", {"__name__": "__main__"}
    for number, source in enumerate(code_of(path), 1):
        source = SCALE.sub(f"SCALE = {scale!r}", source)
        source = re.sub(r'(?m)^OUT = "[^"]*"', f"OUT = {(drive / 'ttlkit').as_posix()!r}", source)
        exec(compile(TransformerManager().transform_cell(source), f"code cell {number}", "exec"), names)
    written = list(tmp_path.rglob("records-*.parquet"))
    assert all(drive in file.parents for file in written)
    assert bool(written) == (scale == "full")
    assert not (cache_folder() / "records").exists(), "a call of evaluate lacks out=OUT or scale=SCALE"
    assert published() == before
