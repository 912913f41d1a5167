import copy
import json

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import make_photo
from PIL import Image
from torch.testing import assert_close

import ttlkit
from ttlkit.backbone.towers import Vision
from ttlkit.bench import ttr as bench
from ttlkit.bench.plain_ttr import PlainTTR
from ttlkit.data import describe, load
from ttlkit.evaluation.specs import settings_of, with_defaults
from ttlkit.methods.ttr import TTR
from ttlkit.records import store
from ttlkit.sample import Batch, Sample
from ttlkit.segmentation import masks, segmenters
from ttlkit.segmentation.fills import masked
from ttlkit.support.errors import InputError
from ttlkit.support.locations import bundled

GENERAL = "a photo of an animal."
CLASSES = ["cat", "dog", "bird"]


def cores_of(scores):
    return np.stack([masks.unpack(details["mask"]) for details in scores.details])


def open_clips_text(backbone, prompts, pooling):
    model = copy.deepcopy(backbone.model)
    model.text_pool_type = "argmax" if pooling == "end" else pooling
    return model.encode_text(backbone.tokenizer(list(prompts)), normalize=True)


@pytest.mark.parametrize("queue, clusters", [(1, 3), (4, 3), (6, 2)])
def test_it_equals_the_plain_twin(backbone, task, queue, clusters):
    photos = [make_photo(seed, (32, 32)) for seed in range(12)]
    plain = PlainTTR(backbone.model, list(task.classes.prompts), GENERAL, queue, clusters)
    logits, cores = zip(*map(plain, photos))
    ours = TTR(GENERAL, queue, clusters).scores(Batch(Sample(photo, backbone) for photo in photos), task)
    assert (cores_of(ours) == np.stack(cores)).all()
    assert_close(ours.logits, torch.stack(logits), atol=1e-3, rtol=0)
    assert [details["area"] for details in ours.details] == pytest.approx(np.mean(cores, (1, 2)), abs=1e-3)


def agrees_with_the_twin(table):
    twin = table["plain, seed 0"]
    return (table.ttlkit == twin).mean() >= min(0.97, (table["plain, seed 1"] == twin).mean())


def test_the_published_check_on_real_images_holds():
    table = pd.read_csv(bundled("results") / "ttr-agreement.csv")
    assert len(table) == 100 and agrees_with_the_twin(table)
    assert not agrees_with_the_twin(table.assign(ttlkit=table["clip"]))


@pytest.mark.weights
def test_it_agrees_with_the_twin_on_real_images(real_data):
    photos = [example.path for example in load("waterbirds", real_data).examples[:12]]
    assert agrees_with_the_twin(bench.agreement(ttlkit.Backbone("ViT-B-32/openai", "cpu", "fp32"), photos))


def test_the_queue_holds_an_image_and_those_just_before_it(make_batch, task):
    queues = TTR(GENERAL, queue=3).join(make_batch(0, 1, 2, 3), {})
    assert [len(queue.tokens) for queue in queues] == [1, 2, 3, 3]
    assert_close(torch.stack(queues[-1].tokens), make_batch(1, 2, 3).tokens()[:, 1:])


@pytest.mark.parametrize("pooling", ["last", "end", "first"])
def test_rules_choose_as_they_say(backbone, make_batch, task, pooling):
    def core(rule):
        return cores_of(TTR(GENERAL, rule=rule, pooling=pooling).scores(batch, task))[0]

    (general,) = open_clips_text(backbone, [GENERAL], pooling)
    drawn = set()
    for seed in range(6):
        batch, method = make_batch(seed), TTR(GENERAL)
        (queue,) = method.join(batch, {})
        segments, _ = method.explain(batch[0], task)
        assert (segments.sum(0) == 1).all()
        tokens = torch.stack([queue.tokens[0][segment.ravel()].mean(0) for segment in segments])
        means, cosines = (tokens @ general).numpy(), torch.cosine_similarity(tokens, general)
        pictures = torch.cat([masked(batch[0], segment, "zero") for segment in segments])
        whole = backbone.model.encode_image(pictures, normalize=True) @ general
        assert (core("negated") == segments[np.argmin(means)]).all()
        assert (core("mean") == segments[np.argmax(means)]).all()
        assert (core("cosine") == segments[cosines.argmax()]).all()
        assert (core("cls") == segments[whole.argmax()]).all()
        assert (core("centre") == masks.central(core("negated"))).all()
        drawn.add([(core("random") == segment).all() for segment in segments].index(True))
    assert len(drawn) > 1


def test_class_prompts_can_be_read_at_the_last_position(backbone, make_batch, task):
    batch = make_batch(0)
    scores = TTR(GENERAL, class_pooling="last").scores(batch, task)
    image = backbone.model.encode_image(masked(batch[0], cores_of(scores)[0], "zero"), normalize=True)
    expected = backbone.scale * image @ open_clips_text(backbone, task.classes.prompts, "last").T
    assert_close(scores.logits, expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    "dataset, prompt, recipe",
    [
        ("waterbirds", "a photo of a landbird.", {"general": "a photo of a bird.", "queue": 28}),
        ("metashift", "a photo of a cat", {"general": "a photo of pet.", "queue": 24, "sigma": 0.71}),
        (
            "urbancars",
            "a photo of an urban car",
            {"general": "a photo of a car.", "queue": 50, "sigma": 0.75},
        ),
        ("cxr", "a photo of no pneumothorax.", {"general": "An X-ray of a lung.", "queue": 42}),
        (
            "celeba",
            "a photo of a celebrity with dark hair.",
            {"general": "A photo of visible hair.", "queue": 12, "sigma": 0.85, "rule": "cosine"}
            | {"pooling": "first", "class_pooling": "last"},
        ),
        (
            "isic",
            "A photo of benign melanoma.",
            {"general": "A photo of melanoma.", "queue": 32, "sigma": 0.85, "rule": "cls"}
            | {"pooling": "end", "centred": True},
        ),
    ],
)
def test_each_dataset_has_the_authors_recipe_and_a_users_rule_wins(dataset, prompt, recipe):
    benchmark = describe(dataset)
    assert benchmark.prompts[0] == prompt
    assert settings_of(with_defaults(TTR(), benchmark.settings["ttr"])) == recipe | {"clusters": 3}
    assert with_defaults(TTR(rule="negated"), benchmark.settings["ttr"]).rule == "negated"


def test_variants_share_passes_and_clusterings(make_batch, task, monkeypatch):
    passes, fits, embed, fit = [], [], Vision.embed, segmenters.kmeans
    monkeypatch.setattr(Vision, "embed", lambda self, x: passes.append(len(x)) or embed(self, x))
    monkeypatch.setattr(segmenters, "kmeans", lambda *args: fits.append(1) or fit(*args))
    batch = make_batch(0)
    for settings in {}, {"rule": "cls"}, {"rule": "mean"}, {"rule": "random"}, {"fill": "black"}:
        TTR(GENERAL, **settings).scores(batch, task)
    batch.embeddings()
    assert (sum(passes), len(fits)) == (1 + 3 + 1, 1)  # the photo, its segments, the core on black


def test_the_host_waits_for_a_batch_and_not_for_each_image(backbone, make_batch, task, monkeypatch):
    class Waits(torch.overrides.TorchFunctionMode):
        count = 0

        def __torch_function__(self, func, types, args=(), kwargs=None):
            self.count += func.__name__ in ("cpu", "item", "tolist", "__bool__", "__int__", "__float__")
            return func(*args, **kwargs or {})

    monkeypatch.setattr(backbone, "chunk", 128)
    batch, method = make_batch(*range(128)), TTR(GENERAL, queue=4)
    method.check(task)
    with Waits() as waits:
        method.scores(batch, task)
    assert 0 < waits.count < len(batch) / 2


@pytest.fixture
def run(backbone, benchmark_folder, tmp_path):
    methods = [
        TTR(GENERAL, 3),
        TTR(GENERAL, 5, rule="random", fill="noise"),
        TTR(GENERAL, segmenter="kmeans"),
    ]

    def run(out, **options):
        records = ttlkit.evaluate(methods, benchmark_folder, out=tmp_path / out, backbone=backbone, **options)
        return records[["method", "image", "prediction", "details", "confidence", "stream", "needs"]]

    return run


def test_a_killed_and_resumed_run_equals_an_unbroken_one(run, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        calls, advance = [], TTR.advance

        def dying(*args):
            calls.append(1)
            if len(calls) == 5:  # in the second batch, after one of the methods has finished it
                raise KeyboardInterrupt
            return advance(*args)

        patch.setattr(store, "SAVE_EVERY", 0)
        patch.setattr(TTR, "advance", dying)
        run("killed")
    pd.testing.assert_frame_equal(run("killed"), run("whole"), check_categorical=False)


def test_the_shares_of_two_processes_equal_one_run(run, monkeypatch):
    whole = run("whole")
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "1")
    assert len(run("shared")) == len(whole) // 2
    monkeypatch.setenv("RANK", "0")
    pd.testing.assert_frame_equal(run("shared"), whole, check_categorical=False)


def test_only_settings_that_use_the_queue_are_streams(run):
    kinds = run("out").drop_duplicates("method")
    assert kinds.stream.tolist() == ["shuffled", "shuffled", ""]
    assert kinds.needs.tolist() == ["general prompt, stream"] * 2 + ["general prompt"]
    assert "stream" not in TTR(GENERAL, queue=1).needs


def test_predict_calls_do_not_leak_into_each_other(backbone):
    model, photos = ttlkit.TTR(CLASSES, GENERAL, backbone=backbone), [make_photo(seed) for seed in range(8)]
    alone = [model.predict(photo).confidence[0] for photo in photos]
    together = model.predict(photos).confidence.tolist()
    assert [model.predict(photo).confidence[0] for photo in photos] == alone
    assert together[0] == pytest.approx(alone[0], abs=1e-5) and together != pytest.approx(alone, abs=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("segmenter", ["pca-kmeans", "pca", "kmeans", "tsne"])
def test_a_blank_photo_gets_an_answer(backbone, segmenter):
    model = ttlkit.TTR(CLASSES, GENERAL, backbone=backbone, segmenter=segmenter)
    assert model.predict(Image.new("RGB", (40, 40))).label[0] in CLASSES


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"general": None}, "needs a general prompt"),
        ({"general": " "}, "needs a general prompt"),
        ({"general": "word " * 90}, "longer than"),
        ({"queue": 0}, "queue must be from 1"),
        ({"queue": 10**9}, "queue must be from 1"),
        ({"clusters": 1}, "clusters must be from 2"),
        ({"clusters": 4, "segmenter": "tsne"}, "use tsne-kmeans"),
        ({"sigma": -1}, "sigma must be from 0"),
        ({"sigma": float("nan")}, "sigma must be from 0"),
        ({"fill": "grey"}, "fill"),
        ({"classifier": "nothing"}, "Unknown backbone"),
    ],
)
def test_bad_settings_are_refused_before_any_photo(backbone, settings, message):
    with pytest.raises(InputError, match=message):
        ttlkit.TTR(CLASSES, backbone=backbone, **{"general": GENERAL} | settings)


@pytest.fixture
def biomed(tmp_path, monkeypatch):
    """BiomedCLIP's classes (a timm ViT and a BERT) with small random weights, at another image size."""
    import open_clip

    timm, transformers = pytest.importorskip("timm"), pytest.importorskip("transformers")
    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *"a photo of an animal cat dog sea lion bird .".split(),
    ]
    (tmp_path / "vocab.txt").write_text("\n".join(words))
    transformers.BertTokenizer(str(tmp_path / "vocab.txt")).save_pretrained(tmp_path)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.BertConfig(vocab_size=len(words), initializer_range=0.5, **sizes).save_pretrained(tmp_path)
    create, small = timm.create_model, {"embed_dim": 32, "depth": 2, "num_heads": 2, "img_size": 48}
    monkeypatch.setattr(timm, "create_model", lambda *args, **options: create(*args, **options | small))
    vision = {"timm_model_name": "vit_base_patch16_224", "timm_pool": "", "timm_proj": "linear"}
    text = {"hf_model_name": str(tmp_path), "hf_tokenizer_name": str(tmp_path), "hf_model_pretrained": False}
    text |= {"hf_proj_type": "mlp", "hf_pooler_type": "cls_last_hidden_state_pooler", "context_length": 16}
    config = {"embed_dim": 20, "vision_cfg": vision | {"image_size": 48}, "text_cfg": text}
    (tmp_path / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = open_clip.CustomTextCLIP(**config).eval().requires_grad_(False)
    torch.save(model.state_dict(), tmp_path / "open_clip_pytorch_model.bin")
    return f"local-dir:{tmp_path}", model, open_clip.get_tokenizer(f"local-dir:{tmp_path}")


def test_a_second_backbone_chooses_and_classifies(backbone, task, biomed):
    import open_clip

    name, model, tokenizer = biomed
    photo, method = make_photo(0, (48, 48)), TTR(GENERAL, rule="cls", classifier=name)
    batch = Batch([Sample(photo, backbone)])
    method.check(task)
    segments = torch.from_numpy(method.explain(batch[0], task)[0])
    keep = segments.repeat_interleave(12, 1).repeat_interleave(12, 2)[:, None]
    images = model.encode_image(open_clip.image_transform(48, is_train=False)(photo) * keep, normalize=True)
    general, *texts = model.encode_text(tokenizer([GENERAL, *task.classes.prompts]), normalize=True)
    expected = model.logit_scale.exp() * torch.stack(texts) @ images[(images @ general).argmax()]
    assert_close(method.scores(batch, task).logits[0], expected, atol=1e-3, rtol=0)
    assert "another model" in method.needs


def test_the_plot_shows_the_segments_and_the_prediction(backbone):
    model = ttlkit.TTR(CLASSES, GENERAL, backbone=backbone, clusters=4)
    figure, answer = model.plot(make_photo(1)), model.predict(make_photo(1))
    titles = [axes.get_title() for axes in figure.axes]
    assert sum(title.startswith("segment") for title in titles) == 4
    assert sum(title.endswith("the core") for title in titles) == 1
    after = figure.axes[-1].containers[1].datavalues
    assert max(after) == pytest.approx(100 * answer.confidence[0], abs=0.01)


def test_the_benchmark_times_every_stage(backbone, benchmark_folder):
    photos = sorted(benchmark_folder.glob("*/*.png"))[:4]
    (speed,) = bench.compare(backbone, photos, rounds=1).to_dict("records")
    assert speed["x plain fp32"] == pytest.approx(speed["plain fp32 seconds"] / speed["seconds"])
    row = bench.measure("pca-kmeans", backbone, backbone.device, "fp32", photos)
    stages = [row[stage] for stage in ("join queue", "reduce", "cluster", "identify", "classify")]
    assert min(stages) > 0 and row["seconds"] == pytest.approx(sum(stages)) and row["peak GB"] > 0
