import numpy as np
import pytest
import torch
from conftest import make_photo

import ttlkit
from ttlkit.segmentation.kmeans import kmeans
from ttlkit.segmentation.pca import project
from ttlkit.segmentation.queue import Queue

GENERAL, CLASSES = "a photo of an animal.", ["cat", "dog", "bird"]


@pytest.mark.cuda
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"rule": "cls", "fill": "blur"},
        {"fill": "noise"},
        {"segmenter": "pca"},
        {"segmenter": "kmeans"},
        {"centred": True, "rule": "cosine"},
    ],
)
def test_cuda_agrees_with_the_cpu(tiny_weights, settings):
    photos = [make_photo(seed) for seed in range(6)]
    cpu, cuda = (
        ttlkit.TTR(CLASSES, GENERAL, backbone=tiny_weights, device=device, precision="fp32", **settings)
        .predict(photos)
        .confidence
        for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(cuda, cpu, atol=1e-3)


@pytest.mark.cuda
def test_a_full_batch_of_queues_gets_the_cpus_points_and_centres():
    rng = np.random.default_rng(0)
    kinds = rng.normal(size=(3, 512)) * [[3], [2], [1]] + 1
    tokens = torch.tensor(kinds[rng.integers(3, size=(64, 196))] + rng.normal(size=(64, 196, 512))).float()
    found = []
    for device in "cpu", "cuda":
        queues = [Queue()]
        for number, image in enumerate(tokens.to(device)):
            queues.append(queues[-1].joined(number, image, 28))
        points = project(queues[1:])
        counts = torch.tensor([196 * len(queue.tokens) for queue in queues[1:]], device=device)
        found.append((points.cpu(), kmeans(points, counts, 3, 0)[..., 0].sort().values.cpu()))
    torch.testing.assert_close(*found, atol=0.02, rtol=0)
