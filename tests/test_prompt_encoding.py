"""Prompts are encoded as open_clip encodes them, and class embeddings on disk are never the wrong ones."""

import open_clip
import pytest
import torch
from conftest import tiny_clip
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import ttlkit
from ttlkit.backbone import Backbone
from ttlkit.inputs.classes import user_classes
from ttlkit.methods.clip import mean_text
from ttlkit.support.locations import cache_folder
from ttlkit.task import Task

WORDS = st.lists(st.sampled_from(["a", "photo", "of", "cat", "!", "dog " * 12]), max_size=6).map(" ".join)
PROMPTS = ["a cat", "a dog", "a bird", "a photo of a bird"]


@given(st.lists(WORDS, min_size=1, max_size=60))
def test_prompts_that_share_their_beginnings_equal_open_clips(backbone, prompts):
    expected = backbone.frozen.encode_text(open_clip.tokenize(prompts))
    assert_close(backbone.encode_text(prompts, unit=False), expected, atol=1e-5, rtol=0)


def test_many_prompts_cost_fewer_tokens_than_they_have(backbone, monkeypatch):
    prompts = [f"a blurry black and white photo of a {name}." for name in open_clip.IMAGENET_CLASSNAMES[:400]]
    counts, words = [], backbone.text.words
    monkeypatch.setattr(backbone.text, "words", lambda ids: counts.append(ids.numel()) or words(ids))
    tokens = open_clip.tokenize(prompts)
    assert_close(backbone.encode_text(prompts), backbone.frozen.encode_text(tokens, True), atol=1e-5, rtol=0)
    assert len(counts) > 1 and sum(counts) < 0.4 * tokens.count_nonzero()


def test_a_second_backbone_reads_the_class_embeddings_from_disk(backbone, monkeypatch):
    expected = Task(backbone, user_classes(PROMPTS)).text
    monkeypatch.setattr(Backbone, "encode_text", None)
    assert torch.equal(Task(Backbone(tiny_clip(), "cpu", "bf16"), user_classes(PROMPTS)).text, expected)


def test_other_weights_prompts_or_tokens_never_get_the_stored_embeddings(backbone):
    backbone.class_embeddings(PROMPTS)
    replaced = tiny_clip()
    replaced.text_projection.data.neg_()
    replaced = Backbone(replaced, "cpu", "fp32")
    replaced.name = backbone.name  # as when a hub's model gets new weights
    short = open_clip.SimpleTokenizer(clean="canonicalize")
    others = [replaced, Backbone(tiny_clip(False), "cpu", "fp32"), Backbone(tiny_clip(), "cpu", "bf16")]
    for other in [*others, Backbone(tiny_clip(), "cpu", "fp32", tokenizer=short)]:
        assert torch.equal(other.class_embeddings(PROMPTS), other.encode_text(PROMPTS))
    assert torch.equal(backbone.class_embeddings(PROMPTS[::-1]), backbone.encode_text(PROMPTS[::-1]))
    assert backbone.class_embeddings(PROMPTS, per_class=2).shape == (2, 24)
    assert len(list(cache_folder().rglob("*.npz"))) == 7


def test_a_cut_or_damaged_file_is_computed_again(backbone):
    expected = backbone.class_embeddings(PROMPTS)
    (path,) = cache_folder().rglob("*.npz")
    whole = path.read_bytes()
    cut = [whole[:size] for size in (0, 10, len(whole) // 2, len(whole) - 1)]
    flipped = [whole[:i] + bytes([whole[i] ^ 8]) + whole[i + 1 :] for i in range(0, len(whole), 7)]
    for content in cut + flipped:
        path.write_bytes(content)
        assert torch.equal(backbone.class_embeddings(PROMPTS), expected)


def test_a_cache_that_cannot_be_written_costs_only_time(backbone):
    cache_folder().touch()  # a file where the folder should be
    assert torch.equal(backbone.class_embeddings(PROMPTS), backbone.encode_text(PROMPTS))


@pytest.mark.parametrize(
    ("template", "prompt"),
    [
        ("a photo of a {}.", "a bad photo of the cat."),
        ("A photo of a {}, a type of pet.", "a bad photo of the cat, a type of pet."),
        ("an x-ray of a {class}", "a bad photo of the x-ray of a cat."),
    ],
)
def test_an_ensemble_keeps_what_the_template_says_about_the_class(backbone, template, prompt):
    task = Task(backbone, user_classes(["cat", "dog"], template))
    assert_close(mean_text(task, ("a bad photo of the {}.",))[0], backbone.encode_text([prompt])[0])


def test_an_ensembles_rows_follow_the_template(backbone, benchmark_folder):
    plain, sketch = (
        ttlkit.evaluate(
            "ensemble", benchmark_folder, backbone=backbone, template=template, limit=2, progress=False
        )
        for template in (None, "a sketch of a {}.")
    )
    assert (plain.confidence != sketch.confidence).all()
    assert plain.version[0] == "1" != sketch.version[0]  # so rows that ignored the template are not reused
