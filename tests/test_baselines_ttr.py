"""The methods that TTR is compared with, each against an answer reached another way."""

import copy
import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.optimize
import scipy.special
import torch
from conftest import make_photo
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F
from torch.testing import assert_close

from ttlkit import Classifier, InputError, data
from ttlkit.backbone import Backbone
from ttlkit.baselines.parts.group_head import fit_head, held_out_tenth
from ttlkit.baselines.parts.projection import off, onto
from ttlkit.baselines.ttlsa import estimate_prior
from ttlkit.cli import main
from ttlkit.evaluation.access import classes_of
from ttlkit.evaluation.specs import parse_method, spec_of, with_defaults
from ttlkit.sample import Batch, Sample
from ttlkit.task import Task, Training

PHRASES = "attributes=on land+on water"
STEMS = [f"a photo of a {name}" for name in ("cat", "dog", "sea lion", "bird")]
PROMPTED = ["orth-cali", "perception-clip", "roboshot", "tie", "tie-star", "bend-vlm", "ttlsa:head=prompts"]
TRAINING, TEST = range(100, 124), (0, 1, 2, 3, 4)


@pytest.fixture
def plain(backbone):
    """Embeddings in float64, straight from open_clip."""

    class Plain:
        scale = backbone.scale

        def text(self, prompts, unit=True):
            return backbone.model.encode_text(backbone.tokenizer(prompts), normalize=unit).double().numpy()

        def images(self, seeds):
            pixels = Batch(Sample(make_photo(seed), backbone) for seed in seeds).pixels()
            return backbone.model.encode_image(pixels, normalize=True).double().numpy()

        def classes(self):
            return self.text([f"{stem}." for stem in STEMS])

    return Plain()


@pytest.fixture
def trained(task, tmp_path):
    """The task with 24 training photos: three of each of the 4 x 2 groups."""
    paths = tuple(tmp_path / f"{seed}.png" for seed in TRAINING)
    for seed, path in zip(TRAINING, paths):
        make_photo(seed).save(path)
    labels, attributes = zip(*((i % 4, i // 12) for i in range(24)))
    return task.with_access(Training(task.classes, paths, labels, attributes), None)


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def agree(logits, expected, tolerance=2e-3):
    np.testing.assert_allclose(logits.numpy(), expected, atol=tolerance)


@given(st.integers(0, 10**6), st.integers(1, 5))
def test_projection_is_the_pseudo_inverse_and_ignores_dependent_rows(seed, count):
    rows = torch.randn(count, 8, generator=torch.Generator().manual_seed(seed))
    padded = torch.cat([rows, rows[:1], rows.sum(0, keepdim=True), torch.zeros(1, 8)])
    agree(onto(padded), np.linalg.pinv(rows.double().numpy()) @ rows.double().numpy(), 1e-4)
    agree(padded @ off(padded), 0, 1e-4)


def test_projecting_everything_away_is_refused():
    with pytest.raises(InputError, match="all 3 dimensions"):
        off(torch.eye(3))


def test_orth_cali_follows_its_formula(task, make_batch, plain):
    phrases = ["on land", "on water", "in the sky"]
    spurious = plain.text([f"a photo {phrase}." for phrase in phrases]).T
    p0 = np.eye(24) - spurious @ np.linalg.inv(spurious.T @ spurious) @ spurious.T
    rewrites = [plain.text([f"{stem} {phrase}." for phrase in phrases]) for stem in STEMS]
    m = np.mean([np.outer(a - b, a - b) for z in rewrites for a, b in combinations(z, 2)], 0)
    text = unit((p0 @ np.linalg.inv(np.eye(24) + 1000 * m) @ plain.classes().T).T)
    logits = parse_method(f"orth-cali:attributes={'+'.join(phrases)}").scores(make_batch(*TEST), task)
    agree(logits, plain.scale * plain.images(TEST) @ text.T)


def test_prompts_in_full_equal_the_phrases_that_they_spell_out(task, make_batch):
    full = parse_method(
        "orth-cali:spurious=a photo on land.+a photo on water.:template=a photo of a {}."
        ":rewrites=a photo of a {} on land.+a photo of a {} on water."
    )
    short, other = (parse_method(f"orth-cali:{PHRASES}{more}") for more in ("", ":template=a {}"))
    batch = make_batch(*TEST)
    assert_close(full.scores(batch, task), short.scores(batch, task))
    assert not torch.allclose(other.scores(batch, task), short.scores(batch, task), atol=0.01)


@pytest.mark.parametrize("temperature", [1, 3])
def test_perception_clip_sums_over_the_product_of_its_factors(task, make_batch, plain, temperature):
    contexts = [", young", ", old", ", wet, young", ", wet, old"]
    text = np.stack([plain.text([f"{stem}{z}." for z in contexts]) for stem in STEMS])
    expected = []
    for image in plain.images(TEST):
        scores = plain.scale * text @ image  # [classes, contexts]
        q = np.exp(scores / temperature).sum(0)
        expected.append(np.exp(scores) / np.exp(scores).sum(0) @ (q / q.sum()))
    method = parse_method(f"perception-clip:factors=/wet+young/old:temperature={temperature}")
    agree(method.scores(make_batch(*TEST), task).exp(), expected, 1e-4)


@pytest.mark.parametrize("in_full", [True, False])
def test_roboshot_equals_a_loop_over_its_directions(task, make_batch, plain, in_full):
    if in_full:
        spec = "harmful=wet+dry+big+small:helpful=fur+feathers+paws+claws"
        harmful, helpful = [("wet", "dry"), ("big", "small")], [("fur", "feathers"), ("paws", "claws")]
    else:
        spec, harmful = PHRASES, [("a photo on land.", "a photo on water.")]
        helpful = [(f"{STEMS[0]}.", f"{stem}.") for stem in STEMS[1:]]
    images = plain.images(TEST)
    for sign, pairs in (-1, harmful), (1, helpful):
        directions = np.array([np.subtract(*plain.text(list(pair), unit=False)) for pair in pairs])
        for direction in np.linalg.qr(directions.T)[0].T:
            images = unit(images + sign * np.outer(images @ direction, direction))
    logits = parse_method(f"roboshot:{spec}").scores(make_batch(*TEST), task)
    agree(logits, plain.scale * images @ plain.classes().T)


@pytest.mark.parametrize("name", ["tie", "tie-star"])
def test_tie_subtracts_each_attributes_mean_alignment(trained, make_batch, plain, name):
    words = ["rock", "sea", "sky"]  # no training image is labelled with the third
    prompts, training, images = plain.text(words), plain.images(TRAINING), plain.images(TEST)
    batch, known = make_batch(*TEST), np.array(trained.training.attributes)
    batch.attributes = tested = (0, 1, 2, 1, 0)
    if name == "tie-star":
        known, tested = (training @ prompts.T).argmax(1), (images @ prompts.T).argmax(1)
    lengths = [(training[known == a] @ prompts[a]).mean() if a in known else 0 for a in range(3)]
    moved = unit(np.array([v - lengths[a] * prompts[a] for v, a in zip(images, tested)]))
    logits = parse_method(f"{name}:prompts={'+'.join(words)}").scores(batch, trained)
    agree(logits, plain.scale * moved @ plain.classes().T)


def test_bend_vlm_equals_the_constrained_optimum(trained, plain):
    references = plain.images(TRAINING).reshape(2, 12, -1)
    generic = plain.text(["a photo on land.", "a photo on water."])
    found = parse_method(f"bend-vlm:{PHRASES}:neighbours=5").text(trained)
    for stem, prompt, row in zip(STEMS, plain.classes(), found):
        gap = np.subtract(*plain.text([f"{stem} on land.", f"{stem} on water."]))
        rest = scipy.linalg.null_space(np.vstack([generic, gap]))
        query = unit(rest @ rest.T @ prompt)
        land, water = (r[np.argsort(r @ query)[-5:]].mean(0) for r in references)
        best = scipy.optimize.minimize(
            lambda t, query=query: -t @ query,
            query,
            method="SLSQP",
            tol=1e-12,
            constraints={"type": "eq", "fun": lambda t, gap=land - water: [t @ gap, t @ t - 1]},
        )
        agree(row, best.x, 1e-4)


def test_tent_equals_plain_autograd_on_open_clips_own_model(task, make_batch):
    model = copy.deepcopy(task.backbone.model)
    norms = [part for part in model.visual.modules() if isinstance(part, torch.nn.LayerNorm)]
    optimizer = torch.optim.Adam([p.requires_grad_() for norm in norms for p in norm.parameters()], lr=0.01)
    batch, expected = make_batch(*range(11)), []
    for pixels in batch.pixels().split(3):
        logits = task.logits(model.encode_image(pixels, normalize=True))
        expected.append(logits.detach())
        optimizer.zero_grad()
        torch.distributions.Categorical(logits=logits).entropy().mean().backward()
        optimizer.step()
    logits, unadapted = (
        parse_method("tent:batch=3:lr=0.01").scores(batch, task),
        task.logits(batch.embeddings()),
    )
    assert_close(logits, torch.cat(expected), atol=2e-3, rtol=0)
    assert_close(logits[:3], unadapted[:3], atol=1e-4, rtol=0)
    assert (logits - unadapted)[3:].abs().amax(1).min() > 0.1


def test_tent_keeps_its_small_steps_in_bf16(task, make_batch):
    half = Task(Backbone(task.backbone.model, "cpu", "bf16"), task.classes)
    moves = []
    for each in task, half:
        batch = Batch(Sample(make_photo(seed), each.backbone) for seed in range(12))
        adapted, still = (parse_method(f"tent:batch={n}").scores(batch, each) for n in (4, 200))
        moves.append((adapted - still).flatten())
    assert F.cosine_similarity(*moves, dim=0) > 0.9
    assert 0.8 < moves[1].norm() / moves[0].norm() < 1.25


@pytest.mark.parametrize("spec", ["tent:batch=2", f"ttlsa:head=prompts:{PHRASES}:window=3"])
def test_a_stream_goes_on_exactly_from_a_saved_state(task, make_batch, spec):
    method, state, file = parse_method(spec), {}, io.BytesIO()
    method.advance(make_batch(*range(5)), task, state)
    torch.save(state, file)
    saved = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    resumed = method.advance(make_batch(5, 6, 7, 8), task, saved)
    assert_close(resumed, method.scores(make_batch(*range(9)), task)[5:], atol=1e-4, rtol=0)


def blobs(shares, count, rng):
    """Points from unit Gaussians, one for each group, and their true posteriors under a uniform prior."""
    groups, centres = rng.choice(len(shares), count, p=shares), 2 * np.eye(len(shares))
    points = centres[groups] + rng.normal(size=(count, len(shares)))
    return torch.tensor(points), torch.tensor(groups), torch.tensor(points @ centres.T).softmax(-1)


def test_em_recovers_a_known_prior():
    shares = [0.6, 0.05, 0.1, 0.25]
    *_, evidence = blobs(shares, 5000, np.random.RandomState(0))
    agree(estimate_prior(evidence, torch.full((4,), 0.25, dtype=torch.float64), 1), shares, 0.02)


def test_the_head_gives_posteriors_for_a_uniform_prior_though_trained_on_a_skewed_one():
    rng = np.random.RandomState(0)
    points, groups, _ = blobs([0.7, 0.05, 0.05, 0.2], 4000, rng)
    weight, bias = fit_head(points, groups, seed=0)
    fresh, _, truth = blobs([0.25] * 4, 2000, rng)
    assert (F.linear(fresh, weight, bias).softmax(-1) - truth).abs().mean() < 0.025


@given(st.lists(st.integers(1, 40), min_size=1, max_size=5))
def test_every_group_keeps_an_image_to_train_on(sizes):
    groups = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
    held = groups[held_out_tenth(groups, torch.Generator())].bincount(minlength=len(sizes))
    assert held.tolist() == [0 if size == 1 else (size + 9) // 10 for size in sizes]


def test_ttlsa_weighs_each_image_by_the_likeliest_prior_of_its_window(task, make_batch, plain):
    text = plain.text([f"{stem} on {place}." for stem in STEMS for place in ("land", "water")])
    evidence = scipy.special.softmax(plain.scale * plain.images(TEST) @ text.T, 1)
    expected = []
    for i, r in enumerate(evidence):

        def cost(x, seen=evidence[: i + 1]):
            w = scipy.special.softmax(x)
            return -np.log(seen[-3:] @ w).sum() - np.log(w).sum()

        posterior = r * scipy.special.softmax(scipy.optimize.minimize(cost, np.zeros(8)).x)
        expected.append(posterior.reshape(4, 2).sum(1) / posterior.sum())
    method = parse_method(f"ttlsa:head=prompts:{PHRASES}:window=3")
    agree(method.scores(make_batch(*TEST), task).exp(), expected, 1e-3)


def test_ttlsa_learns_the_labels_of_its_training_groups(task, make_batch, tmp_path):
    labels, attributes = (2, 0, 3, 1, 2), (1, 1, 0, 0, 0)  # five of the eight groups, out of order
    for seed in TEST:
        make_photo(seed).save(tmp_path / f"{seed}.png")
    paths = tuple(tmp_path / f"{seed}.png" for seed in TEST)
    task = task.with_access(Training(task.classes, paths * 3, labels * 3, attributes * 3), None)
    assert tuple(parse_method("ttlsa").scores(make_batch(*TEST), task).argmax(1)) == labels


@pytest.mark.parametrize("spec", PROMPTED)
def test_missing_prompts_are_asked_for(trained, spec):
    with pytest.raises(InputError, match="attributes=on land\\+on water"):
        parse_method(spec).check(trained)


@pytest.mark.parametrize("spec", [f"tie:{PHRASES}", f"tie-star:{PHRASES}", f"bend-vlm:{PHRASES}", "ttlsa"])
def test_missing_training_images_are_asked_for(task, spec):
    with pytest.raises(InputError, match="needs training images"):
        parse_method(spec).check(task)


@pytest.mark.parametrize(
    "spec, problem",
    [
        ("orth-cali:attributes=on land", "two or more different"),
        ("roboshot:attributes=on land+On land", "two or more different"),
        (f"orth-cali:{PHRASES}:rewrites=a cat+a dog", "where the class goes"),
        (f"bend-vlm:{PHRASES}:rewrites=a wet {{}}", "two or more templates"),
        (f"orth-cali:{PHRASES}:strength=nan", "strength"),
        ("perception-clip:factors=wet", "two or more values"),
        ("perception-clip:factors=" + "+".join(["a/b"] * 40), "give fewer"),
        ("roboshot:harmful=a+b+c", "even number"),
        ("perception-clip:factors=/", "values that differ"),
        ("roboshot:harmful=wet+wet", "different"),
        ("roboshot:harmful=Wet+wet", "different"),
        ("tie-star:prompts=wet", "two or more"),
        (f"ttlsa:{PHRASES}", "head=prompts"),
        ("ttlsa:window=0", "window"),
        ("tent:batch=0", "batch"),
    ],
)
def test_bad_settings_are_refused_before_any_image(trained, spec, problem):
    with pytest.raises(InputError, match=problem):
        parse_method(spec).check(trained)


@pytest.mark.parametrize(
    "spec, labels, attributes, problem",
    [
        (f"tie:{PHRASES}", (0, 1, 2, 3), (0, 1, 2, 0), "3 values"),
        (f"bend-vlm:{PHRASES}", (0, 1, 2, 3), (0, 0, 0, 0), "two or more attribute values"),
        ("ttlsa", (0, 1, 2, 2), (0, 0, 0, 0), "all of them"),
        ("ttlsa", (0, 1, 2, 3), (0, 0, 0, 0), "too few"),
    ],
)
def test_unfit_training_images_are_refused(trained, spec, labels, attributes, problem):
    training = Training(trained.classes, trained.training.paths[:4], labels, attributes)
    with pytest.raises(InputError, match=problem):
        parse_method(spec).check(trained.with_access(training, None))


@pytest.mark.parametrize("dataset", ["waterbirds", "celeba", "metashift", "urbancars", "isic", "cxr"])
def test_every_ttr_benchmark_has_prompts_for_every_method(trained, dataset):
    benchmark = data.describe(dataset)
    task = Task(trained.backbone, classes_of(benchmark), training=trained.training)
    for spec in PROMPTED:
        defaults = benchmark.settings[spec.partition(":")[0]]
        method = with_defaults(parse_method(spec), defaults)
        method.check(task)
        assert spec_of(method, defaults) == spec


def test_a_users_phrases_replace_all_of_a_manifests_prompts():
    method = parse_method(f"orth-cali:{PHRASES}")
    assert with_defaults(method, data.describe("waterbirds").settings["orth-cali"]) == method


def test_phrases_work_from_the_command_line_as_from_python(tiny_weights, benchmark_folder, tmp_path):
    options = ["--classes", "cat,dog", "--backbone", tiny_weights, "--precision", "fp32"]
    out = tmp_path / "answers.csv"
    main(["predict", str(benchmark_folder), "--method", f"orth-cali:{PHRASES}", "--out", str(out), *options])
    model = Classifier(
        ["cat", "dog"],
        "orth-cali",
        attributes=["on land", "on water"],
        backbone=tiny_weights,
        precision="fp32",
    )
    expected, found = model.predict(benchmark_folder), pd.read_csv(out)
    np.testing.assert_allclose(found.confidence, expected.confidence, atol=1e-3)
    assert (found.confidence - found.clip_confidence).abs().max() > 0.05
