"""What every built-in method must do. A new one is tested as soon as it is in the table of methods.

Each method's logits are pinned with its version, in `stored/method_logits/NAME.json`. For a new method, or
after raising a version, run `python tests/test_contract.py NAME`. It never changes the pin of a version that
has one. To test settings that take a method down another path, name them too, as in `ttl:steps=2`.
"""

import dataclasses
import json
import pickle
import random
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import make_photo, tiny_clip
from torch.testing import assert_close

import ttlkit
from ttlkit.backbone import Backbone
from ttlkit.evaluation.method_table import METHODS
from ttlkit.evaluation.specs import configure, parse_method
from ttlkit.inputs.classes import user_classes
from ttlkit.methods.base import Need, Scores, Streaming
from ttlkit.sample import Batch, Sample
from ttlkit.task import Task, Training

PINS = Path(__file__).parent / "stored" / "method_logits"
PIN_TOLERANCE = 0.01  # processors round differently, and a step along a gradient's sign magnifies that
IMAGES = (0, 1, 2, 3, 4)
CLASSES = user_classes(["cat", "dog", "sea lion"])

# What a method is given, if it has a setting of that name.
GIVEN = {
    "views": 10,
    "sure": 1.0,
    "checks": "4+10",
    "training": "train",
    "shots": 2,
    "epochs": 2,
    "general": "a photo of an animal.",
    "queue": 3,
    "attributes": "on land+on water",
    "one_sided": 9,  # with its default limits, ttr-plus gives CLIP's answer to so few images
    "matched": 9,
    "narrowest": 0,
    "neighbours": 3,
    "batch": 2,
    "window": 3,
    "target": "bird",
}
CASES = sorted({*METHODS, *(case for path in PINS.glob("*.json") for case in json.loads(path.read_bytes()))})


@cache
def method_of(case):
    method = parse_method(case)
    names = {field.name for field in dataclasses.fields(method)}
    names -= {setting.partition("=")[0] for setting in case.split(":")[1:]}
    if Need.ATTRIBUTE_PROMPTS not in method.needs:
        names.discard("attributes")
    return configure(method, {name: value for name, value in GIVEN.items() if name in names})


STREAMS = [case for case in CASES if Need.STREAM in method_of(case).needs]
WHOLE_SETS = [case for case in CASES if Need.WHOLE_SET in method_of(case).needs]


class Finder:
    """Stands in for a detector and for SAM, with answers that depend on the photo alone."""

    reads_text = True

    def __init__(self, *_):
        pass

    def best_box(self, image, targets):
        red, green, blue = image.getpixel((40, 30))
        return (red / 10, green / 10, 55 + blue / 12, 55), 0.9

    def mask(self, image, box):
        return np.asarray(image)[..., 1] > 100


class World:
    """A backbone, and a Waterbirds of random photos with boxes and masks: 12 to train on, 5 to test."""

    def __init__(self, folder):
        self.folder, self.backbone = folder, Backbone(tiny_clip(), "cpu", "fp32")
        self.images = folder / "waterbird_complete95_forest2water2"
        (self.images / "birds").mkdir(parents=True)
        self.training = [self.images / f"birds/{seed}.png" for seed in range(100, 112)]
        for seed in *IMAGES, *range(100, 112):
            make_photo(seed).save(self.images / f"birds/{seed}.png")
        cub = folder / "CUB_200_2011"
        (cub / "segmentations/birds").mkdir(parents=True)
        (cub / "images.txt").write_text("".join(f"{seed} birds/{seed}.png\n" for seed in IMAGES))
        (cub / "bounding_boxes.txt").write_text("".join(f"{seed} {20 + seed} 9 30 40\n" for seed in IMAGES))
        for seed in IMAGES:
            make_photo(seed).getchannel("R").save(cub / f"segmentations/birds/{seed}.png")
        self.untouched = state_of(self.backbone)
        self.alone = cache(lambda case: self.score([case], [IMAGES])[case])

    @contextmanager
    def offline(self):
        """With no other model, and nothing kept on disk from an earlier call."""
        empty = Path(tempfile.mkdtemp(dir=self.folder))
        with (
            mock.patch("platformdirs.user_cache_path", return_value=empty),
            mock.patch.multiple("ttlkit.baselines.detectors", Detector=Finder, Sam=Finder),
        ):
            yield

    def score(self, cases, batches):
        """Each case's logits, from one new task and batches that the cases share."""
        task = Task(self.backbone, CLASSES)
        rows, states = {case: [] for case in cases}, {case: {} for case in cases}
        with self.offline():
            for seeds in batches:
                samples = [Sample(make_photo(seed), task.backbone) for seed in seeds]
                for case in cases:
                    method = method_of(case)
                    seen = self.granted(method, task, Batch(samples), seeds)
                    method.check(seen[1])
                    streams = isinstance(method, Streaming)
                    result = method.advance(*seen, states[case]) if streams else method.scores(*seen)
                    rows[case].append(result.logits if isinstance(result, Scores) else result)
        return {case: torch.cat(parts) for case, parts in rows.items()}

    def granted(self, method, task, batch, seeds):
        needs, training = method.needs, None
        if Need.TRAINING_IMAGES in needs:
            labels = (0, 1, 2) * 4 if Need.LABELS in needs else ()
            attributes = (0, 1) * 6 if Need.GROUP_LABELS in needs else ()
            training = Training(CLASSES, tuple(self.training), labels, attributes)
        if Need.TEST_GROUP_LABELS in needs:
            batch.attributes = tuple(seed % 2 for seed in seeds)
        if Need.ANNOTATIONS in needs:
            batch.names = tuple(f"birds/{seed}.png" for seed in seeds)
        return batch, task.with_access(training, self.images if Need.ANNOTATIONS in needs else None)

    def run(self, labels, out, limit=None):
        """Records of all cases from one call of `evaluate`, with these test labels."""
        test = [(f"birds/{seed}.png", label, 2, seed % 2) for seed, label in zip(IMAGES, labels)]
        train = [(f"birds/{path.name}", i // 6, 0, i % 2) for i, path in enumerate(self.training)]
        table = pd.DataFrame(test + train, columns=["img_filename", "y", "split", "place"])
        table.to_csv(self.images / "metadata.csv")
        options = {"data": self.folder, "out": self.folder / out, "limit": limit, "progress": False}
        with self.offline():
            methods = [method_of(case) for case in CASES]
            records = ttlkit.evaluate(methods, "waterbirds", backbone=self.backbone, **options)
        return dict(zip(CASES, (rows for _, rows in records.groupby("key", observed=True, sort=False))))


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("contract"))


@pytest.fixture(scope="module")
def together(world):
    """In both orders, so that each method runs both before and after each other one."""
    return [world.score(cases, [IMAGES]) for cases in (CASES, CASES[::-1])]


@pytest.fixture(scope="module")
def runs(world):
    labels = 0, 0, 1, 1, 0
    world.run(labels, "resumed", limit=3)
    return {
        "plain": world.run(labels, "plain"),
        "permuted": world.run((1, 0, 0, 0, 1), "permuted"),
        "resumed": world.run(labels, "resumed"),
    }


def close(ours, theirs):
    assert_close(ours, theirs, atol=2e-3, rtol=0)


def random_state():
    return pickle.dumps([random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()])


def state_of(backbone):
    """Every weight, its flags and hooks, and what the staged towers compute from them."""
    pixels = torch.linspace(-1, 1, 3 * 32 * 32).view(1, 3, 32, 32)
    tensors = [*backbone.frozen.parameters(), backbone.encode_images(pixels), backbone.encode_text(["a cat"])]
    modules = [
        (m.training, len(m._forward_hooks), len(m._forward_pre_hooks)) for m in backbone.frozen.modules()
    ]
    return [(t.detach().numpy().tobytes(), t.requires_grad, t.grad) for t in tensors], modules


@pytest.mark.parametrize("case", CASES)
def test_it_gives_finite_logits_that_are_not_clips(world, case):
    logits = world.alone(case)
    assert (logits.shape, logits.dtype) == ((len(IMAGES), len(CLASSES.names)), torch.float32)
    assert logits.isfinite().all()
    change = logits.log_softmax(1) - world.alone("clip").log_softmax(1)
    assert case == "clip" or change.abs().max() > 2 * PIN_TOLERANCE


@pytest.mark.parametrize("case", CASES)
def test_it_repeats_exactly_and_leaves_no_trace(world, case):
    expected = world.alone(case)
    random.random(), np.random.random(), torch.rand(1)  # so that it cannot rely on the same draws
    before = random_state()
    assert torch.equal(world.score([case], [IMAGES])[case], expected)
    assert random_state() == before
    assert state_of(world.backbone) == world.untouched


@pytest.mark.parametrize("case", CASES)
def test_other_methods_do_not_affect_it(world, together, case):
    for logits in together:
        close(logits[case], world.alone(case))


@pytest.mark.parametrize("case", [case for case in CASES if case not in STREAMS + WHOLE_SETS])
def test_order_and_batching_do_not_affect_it(world, case):
    close(world.score([case], [(4, 2), (0,), (3,)])[case], world.alone(case)[[4, 2, 0, 3]])


@pytest.mark.parametrize("case", WHOLE_SETS)
def test_the_order_of_a_whole_set_does_not_affect_it(world, case):
    close(world.score([case], [(4, 2, 0, 3, 1)])[case], world.alone(case)[[4, 2, 0, 3, 1]])


@pytest.mark.parametrize("case", STREAMS)
def test_a_stream_depends_on_earlier_images_alone(world, case):
    assert isinstance(method_of(case), Streaming)
    close(world.score([case], [(0,), (1, 2), (3,)])[case], world.alone(case)[:4])


@pytest.mark.parametrize("case", CASES)
def test_test_labels_do_not_affect_it(runs, case):
    plain, permuted = runs["plain"][case], runs["permuted"][case]
    assert (plain.name == method_of(case).name).all() and (plain.error == "").all()
    assert plain.label.tolist() != permuted.label.tolist()
    for column in "image", "prediction", "confidence", "details":
        assert plain[column].tolist() == permuted[column].tolist()


@pytest.mark.parametrize("case", CASES)
def test_a_resumed_run_equals_an_unbroken_one(runs, case):
    plain, resumed = runs["plain"][case], runs["resumed"][case]
    assert len(plain) == len(IMAGES) and plain.prediction.tolist() == resumed.prediction.tolist()
    np.testing.assert_allclose(resumed.confidence, plain.confidence, atol=1e-3)


def pin_file(case):
    return PINS / f"{case.partition(':')[0]}.json"


def read_pins(path):
    return json.loads(path.read_bytes()) if path.exists() else {}


def pin_of(world, case):
    logits = [[round(x, 3) for x in row] for row in world.alone(case).tolist()]
    return {"version": method_of(case).version, "logits": logits}


def conflict(old, new):
    """Why `new` may not take the place of the pin `old`, if it may not."""
    if old is None or new["version"] > old["version"]:
        return None
    if new["version"] < old["version"]:
        return f"its version went back from {old['version']}"
    if not np.allclose(new["logits"], old["logits"], atol=PIN_TOLERANCE, rtol=0):
        return "its logits changed; undo that, or raise its `version` so that old records are not reused"
    return None


@pytest.mark.parametrize("case", CASES)
def test_its_logits_are_those_of_its_version(world, case):
    old, new = read_pins(pin_file(case)).get(case), pin_of(world, case)
    assert not conflict(old, new)
    assert old and old["version"] == new["version"], f"pin this version: python tests/test_contract.py {case}"


def renew(path, current):
    """Pin new methods and versions, and return the refusals."""
    pins = read_pins(path)
    refusals = [f"{case}: {why}" for case, new in current.items() if (why := conflict(pins.get(case), new))]
    for case, new in current.items():
        if case not in pins or new["version"] > pins[case]["version"]:
            pins[case] = new
    lines = ",\n".join(f"  {json.dumps(case)}: {json.dumps(pins[case])}" for case in sorted(pins))
    path.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8", newline="\n")
    return refusals


@pytest.mark.parametrize(
    "version, logit, kept, refused",
    [(2, 1.001, 1, False), (2, 5, 1, True), (1, 5, 1, True), (3, 5, 5, False)],
)
def test_only_a_new_version_changes_a_pin(tmp_path, version, logit, kept, refused):
    path = tmp_path / "pins.json"
    renew(path, {"m": {"version": 2, "logits": [[1]]}})
    assert bool(renew(path, {"m": {"version": version, "logits": [[logit]]}})) == refused
    assert json.loads(path.read_bytes())["m"]["logits"] == [[kept]]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        here = World(Path(scratch))
        named = sys.argv[1:] or CASES
        chosen = {*named, *(case for case in CASES if case.partition(":")[0] in named)}
        refused = [
            why for case in sorted(chosen) for why in renew(pin_file(case), {case: pin_of(here, case)})
        ]
        sys.exit("\n".join(refused) or None)
