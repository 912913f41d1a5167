import random
from unittest import mock

import numpy as np
import open_clip
import pytest
import torch
from conftest import make_photo
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import ks_2samp
from torchvision.transforms import RandomResizedCrop

from ttlkit.inputs.gpu_views import cut_views
from ttlkit.inputs.views import as_array, random_box, random_cut, random_view
from ttlkit.sample import Sample

sides = st.integers(1, 400)


@given(st.integers(8, 200), st.integers(8, 200))
def test_view_0_is_open_clips_input(backbone, width, height):
    photo = make_photo(0, (width, height))
    expected = open_clip.image_transform(32, is_train=False)(photo)
    # Pillow takes the crop's corners as 32-bit floats, which can move a value by a grey level.
    torch.testing.assert_close(Sample(photo, backbone).views(1)[0], expected, rtol=0, atol=0.031)


@given(sides, sides, st.integers(0, 1000))
def test_a_box_lies_inside_the_image(width, height, seed):
    left, top, right, bottom = random_box(width, height, random.Random(seed))
    assert 0 <= left < right <= width and 0 <= top < bottom <= height


@pytest.mark.parametrize("size", [(500, 375), (64, 64), (900, 100)])
def test_boxes_are_distributed_as_torchvisions(size):
    rng, image = random.Random(0), Image.new("RGB", size)
    ours = np.array([random_box(*size, rng) for _ in range(1500)])
    with torch.random.fork_rng():
        torch.manual_seed(0)
        theirs = [RandomResizedCrop.get_params(image, (0.08, 1), (3 / 4, 4 / 3)) for _ in range(1500)]
    theirs = np.array([(left, top, left + wide, top + high) for top, left, high, wide in theirs])
    assert ks_2samp(ours, theirs).pvalue.min() > 0.001


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@given(sides, sides, st.sampled_from([1, 7, 32, 224]), st.integers(0, 1000))
def test_views_cut_by_torch_are_pillows(device, width, height, size, seed):
    noise = Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8))
    with mock.patch("ttlkit.inputs.gpu_views._MOST_VALUES", 2**18):  # so that some are cut in parts
        cuts = np.array([random_cut(noise.size, seed, i) for i in range(4)])
        (views,) = cut_views([np.asarray(noise)], [cuts], size, torch.device(device))
    gaps = views.cpu().int().numpy() - as_array([random_view(noise, size, seed, i) for i in range(4)])
    assert abs(gaps).max() <= (0 if Image.__version__.startswith("13.") else 1)


def test_half_the_views_are_flipped():
    ramp = Image.fromarray(np.tile(np.arange(200, dtype=np.uint8), (200, 1)))
    rows = np.array([np.asarray(random_view(ramp, 8, 0, i))[0] for i in range(400)])
    assert 0.42 < (rows[:, 0] > rows[:, -1]).mean() < 0.58


def test_views_depend_on_pixels_and_seed_alone(backbone):
    crops = Sample(make_photo(1), backbone).crops(16)
    grown = Sample(make_photo(1), backbone)
    grown.crops(3)
    assert torch.equal(grown.crops(16), crops)
    assert not torch.equal(Sample(make_photo(1), backbone, seed=1).crops(16)[1:], crops[1:])
    assert len(crops.unique(dim=0)) == 16
