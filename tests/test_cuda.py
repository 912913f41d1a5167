"""Every built-in method on a GPU, against the CPU. A new one is tested as soon as it has a name."""

import pytest
import torch
from conftest import make_photo, tiny_clip
from test_contract import CASES, IMAGES, PIN_TOLERANCE, World
from torch.testing import assert_close

import ttlkit
from ttlkit.backbone import Backbone
from ttlkit.backbone.cuda_graphs import _GRAPHS, as_cuda_graph
from ttlkit.backbone.overflow import finite
from ttlkit.sample import Sample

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
        assert sample.fast_crops(n).is_cuda and torch.equal(sample.fast_crops(n).cpu(), sample.crops(n))


def test_replayed_passes_follow_the_photo_the_classes_and_the_seed(cpu):
    backbone = Backbone(tiny_clip(), "cuda", "fp32")
    settings = [{}, {"seed": 1}, {"alpha": 8}, {"projections": "k"}, {"steps": 2}, {"blocks": (1, 2)}]
    for photo in range(11):
        for options in settings:
            ours, expected = (
                ttlkit.TTL(["cat", f"dog {photo}"], backbone=b, views=10, **options).adapt(make_photo(photo))
                for b in (backbone, cpu.backbone)
            )
            assert_close(ours.logits.cpu(), expected.logits, atol=PIN_TOLERANCE, rtol=0)
    assert {key[0][0] for key in _GRAPHS[backbone.vision].recorded} == {"hidden", "gradients", "adapted"}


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
