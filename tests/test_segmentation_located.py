"""Detectors and SAM run as small random-weight models of the real classes."""

import json

import numpy as np
import pytest
import torch
from conftest import make_photo
from PIL import Image
from torch.nn import functional as F
from torch.testing import assert_close

import ttlkit
from ttlkit.baselines.detectors import DETRSAM, GDINO, GDINOSAM, DETRCrop, TrueBox, TrueMask
from ttlkit.bench.ttr import _time_detector
from ttlkit.sample import Batch, Sample
from ttlkit.segmentation import masks
from ttlkit.segmentation.detection import Detector, Sam, _AttentionInCache
from ttlkit.support.errors import InputError

hf = pytest.importorskip("transformers")
CPU, PHOTO = torch.device("cpu"), make_photo(0)
SIZE = {"shortest_edge": 64, "longest_edge": 96}
SMALL = {
    "d_model": 32,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "encoder_ffn_dim": 16,
    "decoder_ffn_dim": 16,
}
SMALL |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "num_queries": 6}


def saved(folder, kind, config, processor):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = kind(config).eval().requires_grad_(False)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder), model, processor


@pytest.fixture(scope="module")
def detr(tmp_path_factory):
    resnet = hf.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_features=["stage3"])
    labels = dict(enumerate(["N/A", "cat", "bird"]))
    config = hf.DetrConfig(backbone_config=resnet, id2label=labels, init_std=0.3, **SMALL)
    return saved(
        tmp_path_factory.mktemp("detr"), hf.DetrForObjectDetection, config, hf.DetrImageProcessor(size=SIZE)
    )


@pytest.fixture(scope="module")
def dino(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dino")
    words = [f"[unused{i}]" for i in range(1030)]  # the model looks for BERT's own ids
    for number, word in {
        0: "[PAD]",
        100: "[UNK]",
        101: "[CLS]",
        102: "[SEP]",
        1012: ".",
        5: "a",
        6: "bird",
    }.items():
        words[number] = word
    (folder / "vocab.txt").write_text("\n".join(words))
    swin = hf.SwinConfig(embed_dim=8, depths=[1] * 3, num_heads=[1] * 3, window_size=2, out_indices=[2, 3])
    bert = hf.BertConfig(
        vocab_size=1030, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16
    )
    config = hf.GroundingDinoConfig(backbone_config=swin, text_config=bert, num_feature_levels=2, **SMALL)
    processor = hf.GroundingDinoProcessor(
        hf.GroundingDinoImageProcessor(size=SIZE), hf.BertTokenizer(str(folder / "vocab.txt"))
    )
    return saved(folder, hf.GroundingDinoForObjectDetection, config, processor)


@pytest.fixture(scope="module")
def sam(tmp_path_factory):
    vision = {"hidden_size": 16, "output_channels": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    vision |= {"image_size": 64, "window_size": 2, "global_attn_indexes": [1], "num_pos_feats": 16}
    config = hf.SamConfig(
        vision_config=vision | {"mlp_dim": 16, "initializer_range": 0.3},
        prompt_encoder_config={"hidden_size": 32, "image_size": 64},
        mask_decoder_config={"hidden_size": 32, "mlp_dim": 16, "iou_head_hidden_dim": 8},
        initializer_range=0.3,
    )
    images = hf.SamImageProcessor(size={"longest_edge": 64}, pad_size={"height": 64, "width": 64})
    return saved(tmp_path_factory.mktemp("sam"), hf.SamModel, config, hf.SamProcessor(images))


def clipped(box):
    return torch.minimum(box.clamp(0), torch.tensor(PHOTO.size * 2)).tolist()


def test_grounding_dinos_box_is_the_librarys_best(dino):
    name, model, processor = dino
    inputs = processor(images=PHOTO, text="a bird.", return_tensors="pt")
    (found,) = processor.post_process_grounded_object_detection(
        model(**inputs), inputs.input_ids, 0.0, target_sizes=[PHOTO.size[::-1]]
    )
    box, score = Detector(name, CPU, "fp32").best_box(PHOTO, ("bird",))
    assert score == pytest.approx(float(found["scores"].max()))
    assert box == pytest.approx(clipped(found["boxes"][found["scores"].argmax()]), abs=1e-3)
    assert 0 <= Detector(name, CPU, "bf16").best_box(PHOTO, ("bird",))[1] <= 1


def test_detrs_box_is_the_best_for_the_target(detr):
    name, model, processor = detr
    outputs = model(**processor(images=PHOTO, return_tensors="pt"))
    (found,) = processor.post_process_object_detection(outputs, 0.0, [PHOTO.size[::-1]])
    for label, target in (1, "cat"), (2, "bird"):
        best = outputs.logits[0].softmax(-1)[:, label].max(0)
        box, score = Detector(name, CPU, "fp32").best_box(PHOTO, (target,))
        assert score == pytest.approx(float(best.values))
        assert box == pytest.approx(clipped(found["boxes"][best.indices]), abs=1e-3)


def test_sams_mask_is_the_librarys_best(sam):
    name, model, processor = sam
    inputs = processor(images=PHOTO, input_boxes=[[[10, 5, 60, 50]]], return_tensors="pt").to(torch.float32)
    outputs = model(**inputs)
    three = processor.post_process_masks(
        outputs.pred_masks, inputs.original_sizes, inputs.reshaped_input_sizes
    )
    expected = three[0][0, outputs.iou_scores.argmax()].numpy()
    assert 0 < expected.mean() < 1
    assert (Sam(name, CPU, "fp32").mask(PHOTO, (10, 5, 60, 50)) == expected).all()


@pytest.mark.cuda
@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_cuda_finds_what_the_cpu_finds(detr, dino, sam, precision):
    def found(device, precision):
        models = Detector(detr[0], device, precision), Detector(dino[0], device, precision)
        cutter = Sam(sam[0], device, precision)
        for model in *models, cutter:
            model.cache = None
        return [model.best_box(PHOTO, ("bird",))[1] for model in models], cutter.mask(PHOTO, (10, 5, 60, 50))

    (scores, mask), (expected, expected_mask) = found(torch.device("cuda"), precision), found(CPU, "fp32")
    assert scores == pytest.approx(expected, abs=0.01 if precision == "fp32" else 0.1)
    assert masks.dice(mask, expected_mask) > 0.9


def test_attention_in_parts_is_pytorchs():
    generator = torch.Generator().manual_seed(0)
    q, k, v, bias = (torch.randn(1, 2, 1100, n, generator=generator) for n in (8, 8, 8, 1100))
    with _AttentionInCache():
        ours = F.scaled_dot_product_attention(q, k, v, attn_mask=bias)
    assert_close(ours, F.scaled_dot_product_attention(q, k, v, attn_mask=bias))


def test_one_pass_of_each_model_serves_all_methods_and_later_runs(
    dino, sam, backbone, benchmark_folder, tmp_path, monkeypatch
):
    calls = []
    for kind in hf.GroundingDinoForObjectDetection, hf.SamModel:
        monkeypatch.setattr(kind, "forward", lambda *a, f=kind.forward, **k: calls.append(1) or f(*a, **k))
    methods = [
        GDINO("bird", dino[0], 0),
        *(GDINOSAM("bird", dino[0], 0, sam[0], f) for f in ("zero", "black")),
    ]
    first, second = (
        ttlkit.evaluate(methods, benchmark_folder, limit=2, out=tmp_path / out, backbone=backbone)
        for out in "ab"
    )
    assert len(calls) == 4 and len(first) == 6
    assert first.details.tolist() == second.details.tolist() and first.confidence.equals(second.confidence)
    assert all(json.loads(details)["found"] for details in first.details)


def test_the_benchmark_does_not_time_the_cache(detr, sam, backbone, monkeypatch):
    model = ttlkit.Classifier(["cat", "dog"], DETRSAM("bird", detr[0], sam=sam[0]), backbone=backbone)
    calls, forward = [], hf.SamModel.forward
    monkeypatch.setattr(hf.SamModel, "forward", lambda *a, **k: calls.append(1) or forward(*a, **k))
    _time_detector(model, [PHOTO, PHOTO], lambda stage, work: work())
    assert len(calls) == 2


def test_the_crop_is_stretched_and_no_box_means_the_whole_image(detr, sam, make_batch, task, monkeypatch):
    monkeypatch.setattr(Detector, "best_box", lambda *_: ((10, 0, 40, 60), 0.5))
    stretched = PHOTO.resize((32, 32), Image.Resampling.BICUBIC, (10, 0, 40, 60))
    logits, (details,) = DETRCrop("A bird.", detr[0]).scores(make_batch(0), task)
    assert_close(logits, task.logits(Batch([Sample(stretched, task.backbone)]).embeddings()))
    assert (details["found"], details["area"]) == (True, 0.5)
    for method in DETRCrop("bird", detr[0], 0.6), DETRSAM("bird", detr[0], 0.6, sam[0]):
        logits, (details,) = method.scores(make_batch(0), task)
        assert_close(logits, task.logits(make_batch(0).embeddings()))
        assert (details["found"], details["area"]) == (False, 1)


def test_bad_settings_are_refused(detr, task, tmp_path):
    for method, message in (
        (GDINO(), "gdino:target=bird"),
        (DETRCrop("newt", detr[0]), "cannot detect 'newt'; it knows: cat, bird"),
        (GDINO("bird", str(tmp_path)), "could not be downloaded or read"),
    ):
        with pytest.raises(InputError, match=message):
            method.check(task)


@pytest.fixture
def annotated(make_batch, task, tmp_path):
    """The mask that a method keeps of an 80 by 60 photo, whose centre crop runs from x = 10 to 70."""

    def mask_of(method, name):
        batch = make_batch(0)
        batch.names = (name,)
        return masks.unpack(
            method.scores(batch, task.with_access(None, tmp_path / "images")).details[0]["mask"]
        )

    return mask_of


def test_cubs_boxes_and_masks_follow_the_crop(annotated, tmp_path):
    with pytest.raises(InputError, match="unpack CUB_200_2011"):
        annotated(TrueBox(), "a/b.jpg")
    with pytest.raises(InputError, match="no human-made mask for a/b.jpg"):
        annotated(TrueMask(), "a/b.jpg")
    cub = tmp_path / "CUB_200_2011"
    (cub / "segmentations/a").mkdir(parents=True)
    (cub / "images.txt").write_text("7 a/b.jpg\n")
    (cub / "bounding_boxes.txt").write_text("7 40.0 0.0 500.0 30.0\n")  # it overruns the photo, as some do
    drawn = np.full((60, 80), 51, np.uint8)
    drawn[:30, 40:] = 204
    Image.fromarray(drawn).save(cub / "segmentations/a/b.png")
    for method in TrueBox(), TrueMask():
        assert (annotated(method, "a/b.jpg") == masks.enlarge(np.array([[0, 1], [0, 0]]), 32)).all()
    with pytest.raises(InputError, match="no box for c.jpg"):
        annotated(TrueBox(), "c.jpg")


def test_a_trimaps_border_is_a_setting(annotated, tmp_path):
    (tmp_path / "annotations/trimaps").mkdir(parents=True)
    trimap = np.repeat(np.array([1, 3, 2, 2], np.uint8), 15)[:, None].repeat(80, 1)
    Image.fromarray(trimap).save(tmp_path / "annotations/trimaps/cat_1.png")
    assert [annotated(TrueMask(border=b), "cat_1.jpg").mean() for b in (True, False)] == [0.5, 0.25]


def test_another_kind_of_model_is_refused_as_sam(detr):
    with pytest.raises(InputError, match="not SAM"):
        Sam(detr[0], CPU, "fp32")
