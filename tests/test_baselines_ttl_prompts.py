"""Tuned and trained prompts, against plain autograd on open_clip's modules."""

import copy
import math
import random
from fractions import Fraction

import pytest
import torch
from conftest import make_photo, tiny_clip
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from ttlkit.backbone import Backbone
from ttlkit.baselines.cocoop import CoCoOp
from ttlkit.baselines.coop import CoOp
from ttlkit.baselines.multimodal_prompt import MultimodalPrompt
from ttlkit.baselines.parts import gradients
from ttlkit.baselines.parts.few_shot import FewShot, Shots, shuffled
from ttlkit.baselines.parts.prompt import Prompt
from ttlkit.baselines.promptalign import PromptAlign, TrainedPromptAlign
from ttlkit.baselines.text_lora import TextLoRA
from ttlkit.baselines.tpt import TPT
from ttlkit.baselines.tpt_augmix import AugMixTPT, mixed
from ttlkit.baselines.visual_prompt import VisualPrompt
from ttlkit.bench.plain_tpt import PlainTPT
from ttlkit.classifier.models import Classifier
from ttlkit.inputs.classes import user_classes
from ttlkit.methods.clip import CLIP
from ttlkit.sample import Batch, Sample
from ttlkit.support.errors import InputError
from ttlkit.task import Task, Training

MANY = [f"thing {i}" for i in range(260)]  # two chunks of rows


def close(found, expected, atol=2e-3):
    torch.testing.assert_close(found, expected, atol=atol, rtol=0, check_dtype=False)


def entropies(logits):
    return torch.special.entr(logits.softmax(-1)).sum(-1)


def entropy_of_mean(logits):
    return torch.special.entr(logits.softmax(-1).mean(0)).sum()


def weighted_entropy(logits):
    return ((0.4 - entropies(logits).detach()).exp() * entropies(logits)).mean()


def plain_text(backbone, prompts, *deep, model=None):
    """With deep[i] in place of the first words at the input of block i."""
    model, tokens = model or backbone.model, backbone.tokenizer(list(prompts))[:, :24]
    x = model.token_embedding(tokens)
    for i, block in enumerate(model.transformer.resblocks):
        if i < len(deep):
            x = x.clone()
            x[:, 1 : 1 + len(deep[i])] = deep[i]
        x = block(x if i else x + model.positional_embedding[:24], attn_mask=model.attn_mask[:24, :24])
    return F.normalize(model.ln_final(x)[range(len(x)), tokens.argmax(-1)] @ model.text_projection, dim=-1)


def plain_vision(backbone, pixels, deep):
    """The embeddings, and the first two blocks' inputs."""
    visual, inputs = backbone.model.visual, []
    x = visual._embeds(pixels)
    for i, block in enumerate(visual.transformer.resblocks):
        if i < len(deep):
            prompt = deep[i].expand(len(x), -1, -1)
            x = torch.cat([x[:, :-2], prompt] if i else [x, visual.ln_pre(prompt)], 1)
        inputs.append(x)
        x = block(x)
    return F.normalize(visual.ln_post(x[:, 0]) @ visual.proj, dim=-1), inputs[:2]


def plain_maple(backbone, prompts, pixels, p):
    images, inputs = plain_vision(backbone, pixels, [p[i] @ p[i + 1].T + p[i + 2] for i in (0, 3, 6)])
    return 20 * images @ plain_text(backbone, prompts, p[0], p[3], p[6]).T, inputs


def plain_steps(start, logits, loss, keep, steps=1, lr=5e-3):
    """`logits(parameters, views)` and `loss(parameters, views)` define the method."""
    parameters = [x.detach().clone().requires_grad_() for x in start]
    optimizer = torch.optim.AdamW(parameters, lr=lr)
    chosen = entropies(logits(parameters, slice(None))).argsort()[:keep]
    for _ in range(steps):
        optimizer.zero_grad()
        loss(parameters, chosen).backward()
        optimizer.step()
    after, before = (logits(p, [0])[0].detach() for p in (parameters, start))
    assert (after - before).abs().max() > 0.02  # far more than the tolerance
    return after


@pytest.fixture
def trainee(task, tmp_path):
    """The task with training images of other classes: four each of two, and one of a third."""
    paths = tuple(tmp_path / f"{i}.png" for i in range(9))
    for i, path in enumerate(paths):
        make_photo(100 + i).save(path)
    training = Training(user_classes(["fox", "polar bear", "owl"]), paths, (0, 1) * 4 + (2,))
    return task.with_access(training, None)


@given(st.lists(st.text("ab 1-é", min_size=1, max_size=12), min_size=1, max_size=40))
def test_packed_prompts_equal_separate_ones(backbone, names):
    classes = user_classes([f"{name}{i}" for i, name in enumerate([*names, "z"])])
    prompt = Prompt(backbone, classes)
    found = gradients.joined(prompt.pieces(backbone.text, prompt.leading()))
    close(found, backbone.model.encode_text(backbone.tokenizer(list(classes.prompts)), normalize=True), 1e-5)


def test_the_context_stops_where_the_class_starts(backbone):
    assert len(Prompt(backbone, user_classes(["sea lion", "sea otter"])).leading()) == 4


@pytest.mark.parametrize("steps", [1, 3])
def test_tpt_equals_the_plain_one(task, make_batch, steps):
    batch = make_batch(1, 2)  # the second image reuses the first one's text pass
    found = TPT(views=30, steps=steps).scores(batch, task)
    plain = PlainTPT(task.backbone, task.classes.names, steps=steps)
    close(found, torch.stack([plain.logits(sample.views(30)) for sample in batch]))
    assert (found - CLIP().scores(batch, task)).abs().max() > 0.02


@pytest.mark.parametrize("room", [0, 1, 2**30])
def test_tpt_is_the_same_however_little_is_kept(backbone, make_batch, monkeypatch, room):
    monkeypatch.setattr(gradients, "KEPT_BYTES", room)
    task, batch, method = Task(backbone, user_classes(MANY)), make_batch(1), TPT(views=20)
    close(method.scores(batch, task)[0], PlainTPT(backbone, MANY).logits(batch[0].views(20)))
    assert method.learner(task).first_text._kept == min(room, 2)


def test_tpt_augmix_is_tpt_on_mixed_views(task, make_batch):
    batch = make_batch(1)
    found = AugMixTPT(views=20).scores(batch, task)[0]
    close(found, PlainTPT(task.backbone, task.classes.names).logits(next(mixed(batch, 20)).views(20)))
    assert not torch.equal(found, TPT(views=20).scores(batch, task)[0])


def test_weighted_tpt_uses_all_views_and_starts_from_a_checkpoint(task, make_batch, tmp_path):
    batch, context = make_batch(1), torch.linspace(-0.1, 0.1, 96).view(6, 16).sin()
    torch.save({"state_dict": {"ctx": context}}, tmp_path / "coop.pt")
    images, prompts = batch[0].embeddings(12), [f"x x x x x x {name}." for name in task.classes.names]

    def logits(p, views):
        return 20 * images[views] @ plain_text(task.backbone, prompts, p[0]).T

    expected = plain_steps([context], logits, lambda *a: weighted_entropy(logits(*a)), 12)
    close(TPT(views=12, weighted=True, checkpoint=tmp_path / "coop.pt").scores(batch, task)[0], expected)


@pytest.mark.parametrize("steps", [1, 2])
def test_text_lora_equals_merged_weights(task, make_batch, steps):
    batch, method = make_batch(1), TextLoRA(views=12, rank=4, steps=steps)
    images = batch[0].embeddings(12)

    def logits(p, views):
        model, update = copy.deepcopy(task.backbone.model), 32 / 4 * p[1].mT @ p[0]
        for block, (q, k, v) in zip(model.transformer.resblocks[1:], update, strict=True):
            block.attn._parameters["in_proj_weight"] = block.attn.in_proj_weight + torch.cat([q, 0 * k, v])
        return 20 * images[views] @ plain_text(task.backbone, task.classes.prompts, model=model).T

    start = method.learner(task).start
    expected = plain_steps(start, logits, lambda *a: weighted_entropy(logits(*a)), 12, steps)
    close(method.scores(batch, task)[0], expected)


def test_visual_prompt_equals_autograd(task, make_batch):
    batch, method = make_batch(1), VisualPrompt(views=20, rho=0.5, steps=2)

    def logits(p, views):
        return task.logits(plain_vision(task.backbone, batch[0].views(20)[views], p[0])[0])

    expected = plain_steps(method.learner(task).start, logits, lambda *a: entropy_of_mean(logits(*a)), 10, 2)
    close(method.scores(batch, task)[0], expected)


@pytest.mark.parametrize("method", [MultimodalPrompt, PromptAlign])
def test_maple_steps_equal_autograd(trainee, make_batch, method):
    batch, backbone, prompts = make_batch(1), trainee.backbone, trainee.classes.prompts
    method = method(views=30, lr=5e-3, steps=2)
    start, pixels = method.learner(trainee).start, batch[0].views(30)
    source = torch.cat([training.pixels() for training in trainee.training_batches()])
    with torch.no_grad():
        targets = [
            torch.var_mean(x, 0, correction=0) for x in plain_maple(backbone, prompts, source, start)[1]
        ]

    def loss(p, views):
        logits, inputs = plain_maple(backbone, prompts, pixels[views], p)
        gap = 0
        for x, (variance, mean) in zip(inputs, targets, strict=True):
            ours = torch.var_mean(x, 0, correction=0)
            gap += (F.l1_loss(ours[0], variance) + F.l1_loss(ours[1], mean)) / 2
        return entropy_of_mean(logits) + isinstance(method, PromptAlign) * 100 / 3 * gap

    expected = plain_steps(start, lambda p, v: plain_maple(backbone, prompts, pixels[v], p)[0], loss, 3, 2)
    close(method.scores(batch, trainee)[0], expected)


@pytest.mark.parametrize("method", [TPT, TextLoRA])
def test_no_step_is_clip_even_in_bf16(task, method):
    low = Task(Backbone(tiny_clip(), "cpu", "bf16"), task.classes)
    batch = Batch([Sample(make_photo(1), low.backbone)])
    close(method(views=8, lr=0).scores(batch, low)[0], low.logits(batch[0].embeddings(8)[0]), 1e-4)


def test_a_tiny_slope_survives_fp16(task):
    found = []
    for backbone in (task.backbone, Backbone(tiny_clip(), "cpu", "fp16")):
        trace, total = TPT().learner(Task(backbone, task.classes)).first_text, torch.zeros(4, 16)
        trace.add_gradients(1e-12 * torch.arange(96.0).view(4, 24).sin(), [total])
        found.append(total)
    assert (found[0] - found[1]).abs().max() < 0.02 * found[0].abs().max()


def plain_coop(backbone, prompts, pixels, p):
    return 20 * backbone.model.encode_image(pixels, normalize=True) @ plain_text(backbone, prompts, p[0]).T


def plain_cocoop(backbone, prompts, pixels, p):
    shifts = (backbone.model.encode_image(pixels, normalize=True) @ p[1].T + p[2]).relu() @ p[3].T + p[4]
    pairs = zip(pixels, shifts, strict=True)
    return torch.cat([plain_coop(backbone, prompts, x[None], [p[0] + shift]) for x, shift in pairs])


@pytest.mark.parametrize(
    ("method", "plain", "batch_size", "lr"),
    [
        (CoOp(shots=3, epochs=12), plain_coop, 7, 0.002),
        (CoCoOp(shots=3, epochs=3), plain_cocoop, 1, 0.002),
        (TrainedPromptAlign(shots=3, epochs=3, views=2, lr=0), lambda *a: plain_maple(*a)[0], 4, 0.0026),
    ],
)
def test_training_equals_plain_sgd(trainee, make_batch, method, plain, batch_size, lr):
    backbone, classes, shots = trainee.backbone, trainee.training.classes, Shots(trainee, 3)
    assert shots.labels.bincount().tolist() == [3, 3, 1]
    start = method.initial(Prompt(backbone, classes), trainee)
    parameters = [x.clone().requires_grad_() for x in start]
    optimizer = torch.optim.SGD(parameters, lr, momentum=0.9, weight_decay=5e-4)
    for epoch in range(method.epochs):
        rate = lr * math.cos(math.pi / 2 * (epoch - 1) / method.epochs) ** 2
        optimizer.param_groups[0]["lr"] = rate if epoch else 1e-5
        for rows in torch.tensor(shuffled(7, 0, epoch)).split(batch_size)[: 7 // batch_size]:
            pixels = torch.stack(
                [trainee.training_sample(shots.indices[r]).views(epoch + 2)[-1] for r in rows]
            )
            optimizer.zero_grad()
            F.cross_entropy(
                plain(backbone, classes.prompts, pixels, parameters), shots.labels[rows]
            ).backward()
            optimizer.step()

    batch, states = make_batch(1, 2), (torch.get_rng_state(), random.getstate())
    method.check(trainee)
    found = method.scores(batch, trainee)
    close(found, plain(backbone, trainee.classes.prompts, batch.pixels(), parameters).detach())
    assert (found - plain(backbone, trainee.classes.prompts, batch.pixels(), start)).abs().max() > 0.02
    assert torch.equal(torch.get_rng_state(), states[0]) and random.getstate() == states[1]


def test_trained_prompts_are_reused_until_an_image_changes(trainee, monkeypatch):
    calls, train = [], FewShot.train
    monkeypatch.setattr(FewShot, "train", lambda *arguments: calls.append(1) or train(*arguments))

    def learn():
        task = Task(trainee.backbone, trainee.classes, training=trainee.training)
        return CoOp(epochs=2).learned(task)[0]

    first = learn()
    assert torch.equal(learn(), first) and len(calls) == 1
    make_photo(7).save(trainee.training.paths[0])
    assert not torch.equal(learn(), first)


def save_as_dassl(path, state, zipped=True):
    """With its warm-up scheduler's state, which pickles the next scheduler and the optimizer."""
    parameter = torch.nn.Parameter(torch.ones(2))
    optimizer = torch.optim.SGD([parameter], 0.002, momentum=0.9)
    parameter.sum().backward()
    optimizer.step()
    scheduler = {"successor": torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 50.0), "warmup_epoch": 1}
    saved = {"state_dict": state, "epoch": 50, "optimizer": optimizer.state_dict(), "scheduler": scheduler}
    torch.save(saved, path, _use_new_zipfile_serialization=zipped)
    return path


@pytest.mark.parametrize("zipped", [True, False])
def test_coop_reads_a_published_checkpoint(task, make_batch, tmp_path, zipped):
    context, batch = torch.arange(256.0).view(16, 16).sin().half(), make_batch(1)
    state = {"ctx": context, "token_prefix": torch.ones(9, 1, 16), "token_suffix": torch.ones(9, 60, 16)}
    method = CoOp(save_as_dassl(tmp_path / "model.pth.tar-50", state, zipped))
    prompts = [f"{'x ' * 16}{name}." for name in task.classes.names]
    close(method.scores(batch, task), plain_coop(task.backbone, prompts, batch.pixels(), [context.float()]))


def test_promptalign_reads_maples_checkpoint(trainee, make_batch, tmp_path):
    layers = ["proj", "compound_prompt_projections.0", "compound_prompt_projections.1"]
    state, batch = {}, make_batch(1)
    for prompt, layer in zip(
        ["ctx", "compound_prompts_text.0", "compound_prompts_text.1"], layers, strict=True
    ):
        for name, shape in [(prompt, (2, 16)), (f"{layer}.weight", (32, 16)), (f"{layer}.bias", (32,))]:
            state[f"prompt_learner.{name}"] = (torch.arange(math.prod(shape)) + len(state)).view(shape).sin()
    path = save_as_dassl(tmp_path / "maple", {"logit_scale": torch.ones(())} | dict(reversed(state.items())))
    expected, _ = plain_maple(trainee.backbone, trainee.classes.prompts, batch.pixels(), [*state.values()])
    close(TrainedPromptAlign(checkpoint=path, views=2, lr=0).scores(batch, trainee), expected)


@pytest.mark.parametrize(
    ("method", "content", "message"),
    [
        (CoOp, {"ctx": Fraction(1, 2)}, "cannot be read safely"),
        (CoOp, [1, 2], "cannot be read safely"),
        (TPT, {"ctx": torch.ones(4, 512)}, r"is \[4, 512\], not \[any, 16\]"),
        (CoOp, {"ctx": torch.ones(4, 4, 16)}, "one context for all classes"),
        (CoOp, {"ctx": torch.ones(75, 16)}, "longer than the 77 tokens"),
        (CoOp, {"ctx": torch.ones(4, 16), "meta_net.linear1.bias": torch.ones(1)}, "would go unused"),
        (CoCoOp, {"ctx": torch.ones(4, 16)}, "no tensor 'meta_net.linear1.weight'"),
    ],
)
def test_a_wrong_checkpoint_is_refused(task, make_batch, tmp_path, method, content, message):
    torch.save(content, tmp_path / "wrong.pt")
    with pytest.raises(InputError, match=message):
        method(checkpoint=tmp_path / "wrong.pt").scores(make_batch(1), task)


@pytest.mark.parametrize("method", [CoOp, CoCoOp, PromptAlign, TrainedPromptAlign])
def test_a_method_without_its_training_images_says_so(task, method):
    with pytest.raises(InputError, match="ttlkit run"):
        method().check(task)


@pytest.mark.parametrize(("method", "template"), [(TPT, "{} in a photo"), (MultimodalPrompt, "a {}")])
def test_a_template_without_words_to_tune_is_refused(backbone, method, template):
    with pytest.raises(InputError, match="words before the class"):
        method().check(Task(backbone, user_classes(["cat", "dog"], template)))


@pytest.mark.parametrize("method", ["tpt", "text-lora", "visual-prompt"])
def test_the_callers_modes_do_not_undo_the_step(backbone, method):
    def confidence():
        model = Classifier(["cat", "dog"], f"{method}:views=8", backbone=backbone)
        return model.predict([make_photo(1)], progress=False).confidence[0]

    usual = confidence()
    with torch.inference_mode(), torch.autocast("cpu"):
        assert confidence() == usual
