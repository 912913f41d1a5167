"""What a GPU run does differently, tried on the CPU: views cut by torch, workers, and checks at the end."""

import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from conftest import make_photo
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from ttlkit.backbone import fused_blocks
from ttlkit.backbone.overflow import finite
from ttlkit.evaluation.decoding import Decoder
from ttlkit.evaluation.plans import Demand
from ttlkit.evaluation.specs import parse_method
from ttlkit.inputs import gpu_views
from ttlkit.inputs.file_digests import FileDigests
from ttlkit.inputs.images import open_image
from ttlkit.inputs.items import Item
from ttlkit.inputs.views import Framing, open_views
from ttlkit.sample import Batch, Sample
from ttlkit.support import workers
from ttlkit.support.errors import ImageError
from ttlkit.support.workers import in_worker

KERNELS_AGAINST_TORCH = """
import numpy as np, torch
from ttlkit.inputs import gpu_views, view_kernel
from ttlkit.inputs.views import random_cut
rng, cpu = np.random.default_rng(0), torch.device("cpu")
photos = [rng.integers(0, 256, (*shape, 3), np.uint8) for shape in [(60, 90), (5, 3), (95, 30), (36, 36)]]
cuts = [np.array([random_cut(p.shape[1::-1], 0, i) for i in range(2 + n)]) for n, p in enumerate(photos)]
assert {*gpu_views._height_first(np.concatenate(cuts), 18)} == {False, True}
gpu_views._MOST_VALUES = 2**13
together = gpu_views._cut_together(view_kernel.resize, photos, cuts, 18, cpu)
for photo, own, views in zip(photos, cuts, together):
    assert torch.equal(views, gpu_views._cut_one(photo, own, 18, cpu))

from ttlkit.backbone.block import Norm
from ttlkit.backbone.norm_kernel import add_and_norm
for dtype in torch.float32, torch.float16:
    x, change = torch.tensor(rng.normal(1, 2, (2, 2, 3, 24)), dtype=dtype)
    norm = Norm(*torch.tensor(rng.normal(size=(2, 24)), dtype=dtype), 0.1)
    torch.testing.assert_close(add_and_norm(x, change, norm), (x + change, norm(x + change)))
"""


class Waits(TorchDispatchMode):
    """Counts the operators that would make Python wait for a GPU."""

    count = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.count += operator.overloadpacket.__name__ in ("_local_scalar_dense", "nonzero", "bincount")
        return operator(*args, **kwargs or {})


@pytest.fixture
def cut_by_torch(monkeypatch):
    monkeypatch.setattr("ttlkit.sample.cuts_views", lambda _: True)
    monkeypatch.setattr("ttlkit.inputs.gpu_views.kernel", lambda _: None)


@pytest.fixture(scope="module", autouse=True)
def no_worker_is_left():
    yield
    workers.stop_workers()


def test_the_triton_kernels_equal_torch_in_tritons_interpreter():
    pytest.importorskip("triton")
    subprocess.run(
        [sys.executable, "-c", KERNELS_AGAINST_TORCH], env=os.environ | {"TRITON_INTERPRET": "1"}, check=True
    )


@pytest.mark.parametrize("span", [(0, None), (1, 3), (3, None), (2, 2)])
@pytest.mark.parametrize("all_tokens", [False, True])
def test_fused_blocks_equal_the_blocks_in_turn(backbone, make_batch, monkeypatch, span, all_tokens):
    x = make_batch(0)[0].hidden(0, 3)
    expected = backbone.vision.run(x, *span, all_tokens=all_tokens)
    monkeypatch.setattr(
        "ttlkit.backbone.towers.kernel_for", lambda *_: lambda a, b, norm: (a + b, norm(a + b))
    )
    assert_close(backbone.vision.run(x, *span, all_tokens=all_tokens), expected)


def test_without_triton_there_are_no_kernels(monkeypatch):
    for name in "ttlkit.backbone.norm_kernel", "ttlkit.inputs.view_kernel":
        monkeypatch.setitem(sys.modules, name, None)
    cpu = torch.device("cpu")
    assert fused_blocks.kernel.__wrapped__(cpu, torch.float32, 8) is gpu_views.kernel.__wrapped__(cpu) is None


def test_the_reader_keeps_the_order_with_workers_and_ends_a_batch_of_large_photos(
    task, benchmark_folder, monkeypatch
):
    items = [Item(str(path), path) for path in [*benchmark_folder.glob("*/*"), benchmark_folder / "gone.png"]]
    decoder = Decoder(
        [Demand(parse_method("ttl:views=2"), set(range(13)))], items, task, FileDigests(None), None
    )
    decoder.backbone = SimpleNamespace(device=torch.device("cuda"), chunk=5, framing=task.backbone.framing)
    monkeypatch.setattr("ttlkit.evaluation.decoding.workers_pay", lambda _: True)
    monkeypatch.setattr("ttlkit.evaluation.decoding.spare_cores", lambda: 1)
    assert [len(batch) for batch in decoder.batches(list(range(13)))] == [5, 5, 3] and workers._IDLE
    monkeypatch.setattr("ttlkit.evaluation.decoding._BATCH_PIXELS", 4 * 80 * 60)
    *full, (gone,) = decoder.batches(list(range(13)))
    assert [len(batch) for batch in full] == [4, 4, 4] and "cannot be opened" in gone.error
    seeds = [Sample(open_image(item.photo), task.backbone).seed for item in items[:12]]
    assert [image.sample.seed for batch in full for image in batch] == seeds


def test_a_batch_cuts_the_views_that_each_sample_lacks(make_batch, cut_by_torch):
    batch = make_batch(0, 1, 2, 3, 4)
    batch[1].fast_crops(3), batch[2].fast_crops(1), batch[3].fast_crops(9)
    Batch([*batch, batch[0]]).cut(6)
    for sample in batch:
        assert (sample.fast_crops(6).int() - sample.crops(6)).abs().max() <= 1


@pytest.mark.parametrize("method", ["ttl", "ttl:rho=0.5:steps=2", "view-mean"])
def test_a_batch_waits_once_however_many_images_it_has(task, make_batch, cut_by_torch, method):
    method, batch = parse_method(f"{method}:views=4"), make_batch(0, 1, 2)
    method.scores(make_batch(5), task)
    with Waits() as waits:
        method.scores(batch, task)
    assert waits.count == 1


def test_an_overflow_is_found_at_the_end_and_nothing_unchecked_is_kept(make_batch):
    batch, reached = make_batch(0), []
    with pytest.raises(FloatingPointError), batch.without_waiting():
        reached.append(batch.per_image("spoilt", lambda _: finite(torch.tensor([[1.0, torch.inf]]))))
    assert reached and batch.per_image("spoilt", lambda _: torch.ones(1, 2)).tolist() == [[1, 1]]
    assert finite(torch.full((9,), 6e4, dtype=torch.float16)).isfinite().all()
    with pytest.raises(FloatingPointError):
        finite(torch.tensor([torch.inf, -torch.inf]))


@pytest.mark.parametrize("kept", [0, 5, 60, 200])
def test_a_cut_file_of_view_embeddings_is_computed_again(backbone, tmp_path, kept):
    expected = Sample(make_photo(0), backbone, cache=tmp_path).embeddings(4)
    (file,) = tmp_path.glob("*.npy")
    file.write_bytes(file.read_bytes()[:kept])
    assert_close(Sample(make_photo(0), backbone, cache=tmp_path).embeddings(4), expected)
    assert_close(torch.from_numpy(np.load(file)), expected)


def test_workers_make_the_same_views_and_pass_on_errors_and_warnings(tmp_path):
    make_photo(0).save(path := tmp_path / "a.jpg")
    arguments = Framing(32), 7, 5, True
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: in_worker(open_views, path, *arguments), range(4)))
    here = open_views(path, *arguments)
    for there in results:
        assert (there.seed, there.image.tobytes()) == (here.seed, here.image.tobytes())
        assert np.array_equal(there.cuts(9), here.cuts(9)) and np.array_equal(there.crops(3), here.crops(3))
    with pytest.raises(ImageError, match="cannot be opened"):
        in_worker(open_views, tmp_path / "gone.jpg", *arguments)
    with pytest.warns(UserWarning, match="from afar"):
        in_worker(warnings.warn, "from afar")
    assert in_worker(eval, "'torch' in __import__('sys').modules") is False


def test_the_work_of_a_worker_that_was_ended_is_done_here():
    assert in_worker(os.getpid) != os.getpid()
    workers._IDLE[-1].kill()
    workers._IDLE[-1].wait()
    assert in_worker(os.getpid) == os.getpid() != in_worker(os.getpid)
