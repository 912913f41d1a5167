"""Every built-in method on a GPU, against the CPU. A new one is tested as soon as it has a name."""

import numpy as np
import pytest
import torch
from conftest import make_photo, tiny_clip
from PIL import Image
from test_contract import CASES, CLASSES, IMAGES, PIN_TOLERANCE, World
from torch.testing import assert_close

import ttlkit
from ttlkit.backbone import Backbone, fused_blocks
from ttlkit.backbone.cuda_graphs import as_cuda_graph
from ttlkit.backbone.overflow import finite
from ttlkit.evaluation.specs import parse_method
from ttlkit.inputs import gpu_views
from ttlkit.inputs.views import random_cut
from ttlkit.sample import Batch, Sample
from ttlkit.task import Task

pytestmark = pytest.mark.cuda
LABELS = 0, 0, 1, 1, 0


def world_on(factory, device, precision):
    world = World(factory.mktemp(device))
    world.backbone = Backbone(tiny_clip(), device, precision)
    return world


@pytest.fixture(scope="module")
def cpu(tmp_path_factory):
    return world_on(tmp_path_factory, "cpu", "fp32")


@pytest.fixture(scope="module")
def gpu(tmp_path_factory):
    return world_on(tmp_path_factory, "cuda", "fp32")


@pytest.mark.parametrize("case", CASES)
def test_it_gives_the_cpus_logits_and_repeats_them(cpu, gpu, case):
    state = torch.cuda.get_rng_state()
    logits = gpu.alone(case)
    assert logits.is_cuda and torch.equal(torch.cuda.get_rng_state(), state)
    assert_close(logits.cpu(), cpu.alone(case), atol=PIN_TOLERANCE, rtol=0)
    assert_close(gpu.score([case], [IMAGES])[case], logits, atol=2e-3, rtol=0)


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_a_resumed_run_of_all_methods_is_near_the_cpus(cpu, tmp_path_factory, precision):
    gpu = world_on(tmp_path_factory, "cuda", precision)
    gpu.run(LABELS, "resumed", limit=3)
    records, expected = gpu.run(LABELS, "resumed"), cpu.run(LABELS, "plain")
    for case, rows in records.items():
        assert set(zip(rows.error, rows.precision, rows.device)) == {
            ("", precision, torch.cuda.get_device_name())
        }
        gaps = abs(rows.confidence.array - expected[case].confidence.array)
        # In 16 bits a vote or a mask can fall the other way on an image or two.
        assert max(gaps) < 0.005 if precision == "fp32" else sorted(gaps)[2] < 0.05, case


def test_views_are_the_cpus_however_they_are_asked_for(gpu):
    sample = Sample(make_photo(0, (500, 375)), gpu.backbone)
    for n in 3, 70, 2:
        assert sample.fast_crops(n).is_cuda
        gaps = sample.fast_crops(n).cpu().int() - sample.crops(n)
        assert gaps.abs().max() <= (0 if Image.__version__.startswith("13.") else 1)


@pytest.mark.parametrize("size", [(500, 375), (40, 30), (1100, 2000)])
def test_the_kernel_cuts_the_views_that_torch_cuts(size):
    device, rng = torch.device("cuda", 0), np.random.default_rng(0)
    assert gpu_views.kernel(device), "Triton cannot run here"
    photos = [rng.integers(0, 256, (size[1] + i, size[0], 3), np.uint8) for i in range(5)]
    cuts = [np.array([random_cut(photo.shape[1::-1], 0, i) for i in range(63)]) for photo in photos]
    for photo, own, views in zip(photos, cuts, gpu_views.cut_views(photos, cuts, 224, device)):
        assert torch.equal(views, gpu_views.cut_views([photo], [own], 224, device)[0])


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("fp16", 0.005), ("bf16", 0.03)])
def test_large_passes_are_fused_and_equal_small_ones(precision, tolerance):
    backbone = Backbone(tiny_clip(width=96), "cuda", precision)
    pixels, vision = Sample(make_photo(0), backbone).views(256), backbone.vision
    assert fused_blocks.kernel_for(vision.embed(pixels), vision.blocks), "Triton cannot run here"
    large, small = (
        torch.cat([vision.head(vision.run(vision.embed(part))) for part in pixels.split(n)])
        for n in (256, 64)
    )
    assert_close(large, small, atol=tolerance, rtol=0)


@pytest.mark.parametrize("method", ["ttl", "ttl:rho=0.5:steps=2", "tpt"])
def test_a_large_batch_gives_the_cpus_logits(cpu, gpu, method):
    """It is long enough for both kernels, and for TPT's last pass to be replayed as a CUDA graph."""
    ours, expected = (
        parse_method(f"{method}:views=24").scores(
            Batch(Sample(make_photo(seed), world.backbone) for seed in range(12)),
            Task(world.backbone, CLASSES),
        )
        for world in (gpu, cpu)
    )
    gaps = (getattr(ours, "logits", ours).cpu() - getattr(expected, "logits", expected)).abs().amax(1)
    assert gaps.median() < PIN_TOLERANCE and gaps.max() < 0.1


def test_a_replay_still_stops_an_overflow(gpu):
    def square(value):
        x = torch.tensor([value], device="cuda")
        return float(as_cuda_graph(gpu.backbone.vision, "square", lambda x: (finite(x * x),), x)[0])

    assert [square(float(i)) for i in range(12)] == [i * i for i in range(12)]
    with pytest.raises(FloatingPointError):
        square(1e30)


def test_plots_take_tensors_from_the_gpu(gpu):
    models = (
        ttlkit.TTL(["cat", "dog"], backbone=gpu.backbone, views=4),
        ttlkit.TTR(["cat", "dog"], "a photo of a pet.", backbone=gpu.backbone),
    )
    assert all(model.plot(make_photo(0)).axes for model in models)
