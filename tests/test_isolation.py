"""Whatever a user's method does to what it is given, every stored row is the right one."""

import copy
import warnings
from dataclasses import dataclass

import pytest
import torch
from conftest import make_photo, tiny_clip
from numpy.testing import assert_allclose, assert_array_equal

import ttlkit
from ttlkit.backbone import Backbone
from ttlkit.entropy import entropy
from ttlkit.evaluation.specs import parse_method
from ttlkit.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*leaves weights or an optimiser changed")


def norms(model):
    layers = [m for m in model.visual.modules() if isinstance(m, torch.nn.LayerNorm)]
    return [p.requires_grad_() for layer in layers for p in layer.parameters()]


def tent_step(model, optimizer, pixels, task):
    optimizer.zero_grad()
    entropy(task.logits(model.encode_image(pixels, normalize=True))).mean().backward()
    optimizer.step()
    return task.logits(model.encode_image(pixels[:1], normalize=True))[0].detach()


def adam(model):
    return torch.optim.Adam(norms(model), lr=0.05)


def under_autocast(batch, task):
    with torch.autocast("cpu", torch.bfloat16):
        batch.embeddings(), batch[0].embeddings(5), task.text


DAMAGE = {
    "model": lambda batch, task: [p.data.mul_(0.5) for p in task.backbone.model.parameters()],
    "stages": lambda batch, task: [p.data.mul_(0.5) for p in task.backbone.vision.module.parameters()],
    "fp32": lambda batch, task: task.fp32.backbone.text.module.text_projection.data.neg_(),
    "hook": lambda batch, task: task.backbone.vision.norm_post.register_forward_hook(lambda m, x, y: -y),
    "text": lambda batch, task: task.text.data[0].neg_(),
    "memory": lambda batch, task: task.memory.update(text=-task.text),
    "scale": lambda batch, task: setattr(task.backbone, "scale", 1.0),
    "mean": lambda batch, task: task.backbone.mean.add_(1),
    "views": lambda batch, task: [(s.embeddings(4).neg_(), s.hidden(1, 4).neg_()) for s in batch],
    "crops": lambda batch, task: [s.crops(4).zero_() for s in batch],
    "image": lambda batch, task: [s.image.paste(0, (0, 0, 60, 60)) for s in batch],
    "offer": lambda batch, task: batch.keep_embeddings(torch.ones(len(batch), 24)),
    "autocast": under_autocast,
    "dtype": lambda batch, task: (torch.set_default_dtype(torch.bfloat16), batch[0].embeddings(5), task.text),
    "matmul": lambda batch, task: (torch.set_float32_matmul_precision("medium"), batch.embeddings()),
    "random": lambda batch, task: torch.manual_seed(1),
    "no_grad": lambda batch, task: torch.set_grad_enabled(False),
}


@dataclass(frozen=True)
class Vandal(ttlkit.Method):
    damage: str = "model"
    views: int = 5  # the method with the most views runs first

    def scores(self, batch, task):
        DAMAGE[self.damage](batch, task)
        return torch.zeros(len(batch), 3)


@pytest.mark.parametrize("damage", DAMAGE)
def test_no_other_methods_row_changes(damage, tiny_weights, benchmark_folder, tmp_path):
    others = ["clip", "ttl:views=4", "view-mean:views=4"]

    def run(methods, out):
        options = {"backbone": tiny_weights, "precision": "fp32", "progress": False, "limit": 4}
        records = ttlkit.evaluate(methods, benchmark_folder, out=tmp_path / out, **options)
        return records[records.name != "Vandal"].confidence.to_numpy()

    clean = run(others, "clean")
    assert_allclose(run([Vandal(damage), *others], "beside"), clean, atol=1e-5)
    assert_array_equal(run(others, "later"), clean)  # through the backbone that is kept between calls


def torch_settings():
    backends = torch.backends
    return (
        *(torch.get_default_dtype(), torch.zeros(1).device, torch.get_num_threads(), torch.is_grad_enabled()),
        *(torch.get_float32_matmul_precision(), backends.cuda.matmul.allow_tf32, backends.cudnn.allow_tf32),
        *(torch.are_deterministic_algorithms_enabled(), backends.cudnn.benchmark),
    )


CHANGES = """
torch.set_default_dtype(torch.float64); torch.set_default_device("meta"); torch.set_num_threads(3)
torch.set_grad_enabled(False); torch.use_deterministic_algorithms(True); torch.backends.cudnn.benchmark = True
torch.backends.cuda.matmul.allow_tf32 = True; torch.backends.cudnn.allow_tf32 = False
""".strip().replace("\n", "; ")


@pytest.mark.parametrize("place", ["top", "check", "scores"])
def test_torch_settings_stay_with_the_method_that_changed_them(backbone, tmp_path, place):
    code = dict.fromkeys(["top", "check", "scores"], "pass") | {place: CHANGES}
    (tmp_path / "mine.py").write_text(
        f"import torch, ttlkit\n{code['top']}\n"
        f"class Mine(ttlkit.Method):\n    def check(self, task): {code['check']}\n"
        f"    def scores(self, batch, task):\n        {code['scores']}\n"
        f"        assert {place == 'top'} or torch.get_default_dtype() == torch.float64\n"
        "        return task.logits(batch.embeddings())\n"
    )
    before = torch_settings()
    table = ttlkit.Classifier(CLASSES, f"{tmp_path / 'mine.py'}:Mine", backbone=backbone).predict(PHOTOS)
    assert torch_settings() == before
    clean = ttlkit.ZeroShot(CLASSES, backbone=backbone).predict(PHOTOS).confidence
    assert_array_equal([table.confidence, table.clip_confidence], [clean, clean])


class Forgetful(ttlkit.Method):
    """TENT with one optimiser for all images, and no reset."""

    def scores(self, batch, task):
        model = task.backbone.model
        optimizer = task.once(self, lambda: adam(model))
        return torch.stack([tent_step(model, optimizer, sample.views(4), task) for sample in batch])


class Hoarding(ttlkit.Method):
    """It resets the weights, but keeps its optimiser's momentum on itself."""

    def scores(self, batch, task):
        model, rows = task.backbone.model, []
        self.optimizer = getattr(self, "optimizer", None) or adam(model)
        for sample in batch:
            rows.append(tent_step(model, self.optimizer, sample.views(4), task))
            task.reset()
        return torch.stack(rows)


class Tidy(ttlkit.Method):
    def scores(self, batch, task):
        model, rows = task.backbone.model, []
        for sample in batch:
            rows.append(tent_step(model, adam(model), sample.views(4), task))
            task.reset()
        return torch.stack(rows)


PHOTOS, CLASSES = [make_photo(i) for i in range(5)], ["cat", "dog", "bird"]


def plain_tent(classifier, continual=False):
    model, rows = tiny_clip(), []
    optimizer = adam(model)
    for photo in PHOTOS:
        if not continual:
            optimizer = adam(model := tiny_clip())
        rows.append(tent_step(model, optimizer, classifier.sample(photo).views(4), classifier.task))
    return torch.stack(rows).softmax(-1).amax(-1).numpy()


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
@pytest.mark.parametrize("method", [Forgetful, Hoarding, Tidy])
def test_each_image_starts_from_the_original_weights_as_in_plain_pytorch(method, precision):
    backbone = Backbone(tiny_clip(), "cpu", precision)
    classifier = ttlkit.Classifier(CLASSES, method, backbone=backbone)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        table = classifier.predict(PHOTOS)
    assert_allclose(table.confidence, plain_tent(classifier), atol=1e-5)
    assert sum("leaves weights or an optimiser changed" in str(w.message) for w in caught) == (
        method is not Tidy
    )
    assert_array_equal(
        table.clip_confidence, ttlkit.ZeroShot(CLASSES, backbone=backbone).predict(PHOTOS).confidence
    )


@pytest.mark.parametrize("what", ["text", "once", "hook", "layer", "parametrisation", "attribute"])
def test_a_plain_methods_own_rows_do_not_depend_on_the_order(backbone, what):
    def score(sample, task):
        visual, shift = task.backbone.model.visual, task.once("shift", lambda: torch.zeros(24))
        if what == "hook":
            visual.ln_post.register_forward_hook(lambda module, x, y: y + 0.3)
        elif what == "layer":
            visual.ln_post = torch.nn.Sequential(visual.ln_post, torch.nn.Softsign())
        elif what == "parametrisation":
            torch.nn.utils.parametrize.register_parametrization(visual.ln_post, "weight", torch.nn.Softsign())
        elif what == "attribute":
            visual.ln_post.eps += 5
        else:
            (task.text[0] if what == "text" else shift).data.add_(0.1 * sample.embeddings(1)[0])
        return task.logits(task.backbone.encode_images(sample.views(1))[0] + shift)

    class Drifting(ttlkit.Method):
        def scores(self, batch, task):
            return torch.stack([score(sample, task) for sample in batch])

    predict = ttlkit.Classifier(CLASSES, Drifting, backbone=backbone).predict
    table = predict(PHOTOS)
    assert_array_equal(table.confidence, [predict(photo).confidence[0] for photo in PHOTOS])
    assert abs(table.confidence - table.clip_confidence).max() > 1e-3


@pytest.mark.parametrize("where", ["check", "once"])
def test_weights_fitted_before_the_images_are_kept(backbone, where):
    class Fitted(ttlkit.Method):
        def check(self, task):
            if where == "check":
                task.backbone.model.visual.proj.data.neg_()

        def scores(self, batch, task):
            if where == "once":
                task.once(self, lambda: task.backbone.model.visual.proj.data.neg_())
            task.reset()
            return -task.logits(task.backbone.encode_images(batch.pixels()))

    table = ttlkit.Classifier(CLASSES, Fitted, backbone=backbone).predict(PHOTOS * 2 + [make_photo(9)])
    assert_allclose(table.confidence, table.clip_confidence, atol=1e-5)


class Continual(ttlkit.Streaming):
    def advance(self, batch, task, state):
        return Forgetful.scores(self, batch, task)


def test_a_stream_keeps_its_weights_within_one_call(backbone):
    classifier = ttlkit.Classifier(CLASSES, Continual, backbone=backbone)
    for _ in range(2):
        assert_allclose(classifier.predict(PHOTOS).confidence, plain_tent(classifier, True), atol=1e-5)


def test_a_stream_that_tunes_weights_resumes_to_the_same_rows(backbone, benchmark_folder, tmp_path):
    def run(out, limit):
        options = {"backbone": backbone, "progress": False, "limit": limit}
        return ttlkit.evaluate(Continual, benchmark_folder, out=tmp_path / out, **options).confidence

    run("resumed", 3)
    assert_array_equal(run("resumed", 6), run("whole", 6))


def test_a_stream_cannot_both_keep_weights_and_promise_a_short_history(backbone):
    class Short(Continual):
        history = 2

    with pytest.raises(InputError, match="remove its `history`"):
        ttlkit.Classifier(CLASSES, Short, backbone=backbone).predict(PHOTOS)


@pytest.mark.parametrize("spec", ["ttl:views=4", "ttl-fast", "tpt:views=10", "ensemble", "ttr:general=a pet"])
def test_a_subclass_of_a_built_in_method_gives_its_answers(backbone, spec):
    method = parse_method(spec)
    subclass = type("Mine", (type(method),), {"__module__": __name__})(**vars(method))
    ours, theirs = (
        ttlkit.Classifier(CLASSES, m, backbone=backbone).predict(PHOTOS) for m in (method, subclass)
    )
    assert_allclose(ours.confidence, theirs.confidence, atol=1e-4)


def test_training_a_backbones_model_changes_no_answer_in_silence(tiny_weights):
    first = ttlkit.ZeroShot(CLASSES, backbone=tiny_weights)
    before, backbone = first.predict(PHOTOS).confidence, first.backbone
    backbone.model.visual.proj.data.neg_()
    with pytest.raises(InputError, match="pass that `model` itself"):
        ttlkit.ZeroShot(CLASSES, backbone=copy.copy(backbone))
    assert_array_equal(ttlkit.ZeroShot(CLASSES, backbone=tiny_weights).predict(PHOTOS).confidence, before)


def test_a_whole_set_method_changes_only_its_own_features_and_text(backbone):
    class Spoiler(ttlkit.WholeSet):
        def label(self, features, task):
            task.text.data.neg_()
            return task.logits(features.neg_())

    table = ttlkit.Classifier(CLASSES, Spoiler, backbone=backbone).predict(PHOTOS)
    clean = ttlkit.ZeroShot(CLASSES, backbone=backbone).predict(PHOTOS).confidence
    assert_allclose([table.confidence, table.clip_confidence], [clean, clean], atol=1e-6)


def test_a_method_that_asks_for_no_weights_shares_clips_pass(backbone, monkeypatch):
    class Light(ttlkit.Method):
        def scores(self, batch, task):
            return task.logits(batch.embeddings())

    images, encode = [], Backbone.encode_images
    monkeypatch.setattr(Backbone, "encode_images", lambda b, x: images.append(len(x)) or encode(b, x))
    monkeypatch.setattr(
        type(backbone.frozen), "__deepcopy__", lambda *_: pytest.fail("copied"), raising=False
    )
    ttlkit.Classifier(CLASSES, Light, backbone=backbone).predict(PHOTOS)
    assert sum(images) == len(PHOTOS)
