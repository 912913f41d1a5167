"""What a GPU run does differently, tried on the CPU: views cut by torch, workers, and checks at the end."""

import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from conftest import make_photo
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from ttlkit.backbone.overflow import finite
from ttlkit.evaluation.specs import parse_method
from ttlkit.inputs.views import Framing, open_views
from ttlkit.sample import Batch, Sample
from ttlkit.support import workers
from ttlkit.support.errors import ImageError
from ttlkit.support.workers import in_worker

KERNEL_AGAINST_TORCH = """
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


def test_the_triton_kernel_cuts_the_same_views_in_tritons_interpreter():
    pytest.importorskip("triton")
    subprocess.run(
        [sys.executable, "-c", KERNEL_AGAINST_TORCH], env=os.environ | {"TRITON_INTERPRET": "1"}, check=True
    )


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
