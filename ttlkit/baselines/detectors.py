"""CLIP on an object that something else has located: a detector, a detector and SAM, or a person.

TTR's supplement compares with the first two. All of them are references for its masks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image

from ttlkit.inputs.views import as_array
from ttlkit.methods.base import Method, Need, Scores
from ttlkit.methods.checks import require_choices
from ttlkit.sample import Batch, Sample
from ttlkit.segmentation import annotations, masks
from ttlkit.segmentation.backdrops import Fill
from ttlkit.segmentation.detection import Detector, Pretrained, Sam
from ttlkit.segmentation.fills import masked_embeddings
from ttlkit.segmentation.masks import Box
from ttlkit.task import Task

GROUNDING_DINO, DETR = "IDEA-Research/grounding-dino-tiny", "facebook/detr-resnet-50"


@dataclass(frozen=True)
class GDINO(Method):
    """The best box for `target`, stretched to the model's input. Without a box, the usual centre crop."""

    name = "gdino"

    target: tuple[str, ...] | None = None  # what to look for, such as bird, or cat+dog
    detector: str = GROUNDING_DINO
    threshold: float = 0.25

    def __post_init__(self) -> None:
        require_choices(self)
        self.require(0 <= self.threshold <= 1, "threshold must be from 0 to 1")
        if self.target is not None:
            words = self.target.split("+") if isinstance(self.target, str) else self.target
            bare = (word.lower().strip(" .").removeprefix("a ").removeprefix("an ") for word in words)
            object.__setattr__(self, "target", tuple(filter(None, bare)))

    @property
    def needs(self) -> tuple[Need, ...]:
        return (Need.GENERAL_PROMPT, Need.OTHER_MODEL)

    def check(self, task: Task) -> None:
        self.require(self.target, f"it needs to know what to look for, as in {self.name}:target=bird")
        if not (detector := _model(Detector, self.detector, task)).reads_text:
            detector.labels(self.target or ())

    def models(self, task: Task) -> list[Pretrained]:
        """The models that it runs besides the backbone."""
        return [_model(Detector, self.detector, task)]

    def box(self, sample: Sample, task: Task) -> Box | None:
        """The detector's best box, or None if it has no area or scores no more than `threshold`."""
        box, score = sample.once(
            ("box", self.detector, self.target),
            lambda: _model(Detector, self.detector, task).best_box(sample.image, self.target or ()),
        )
        return box if score > self.threshold and box[0] < box[2] and box[1] < box[3] else None

    def scores(self, batch: Batch, task: Task) -> Scores:
        backbone, size, crops, details = task.backbone, (task.backbone.framing.size,) * 2, [], []
        for sample in batch:
            box, usual = self.box(sample, task), backbone.framing.centre_box(*sample.image.size)
            crops.append(sample.image.resize(size, Image.Resampling.BICUBIC, box or usual))
            region = _drawn(box, sample) if box else None
            details.append(masks.describe(_framed(sample, region)) | {"found": bool(box)})
        embeddings = backbone.encode_images(backbone.normalise(torch.from_numpy(as_array(crops))))
        return Scores(task.logits(embeddings), details)


@dataclass(frozen=True)
class GDINOSAM(GDINO):
    """The centre crop with all but SAM's mask for that box filled. Without a box, nothing is filled."""

    name = "gdino-sam"

    sam: str = "facebook/sam-vit-base"
    fill: Fill = "zero"

    def check(self, task: Task) -> None:
        super().check(task)
        self.models(task)

    def models(self, task: Task) -> list[Pretrained]:
        return [*super().models(task), _model(Sam, self.sam, task)]

    def region(self, sample: Sample, task: Task) -> Image.Image | None:
        if not (box := self.box(sample, task)):
            return None
        sam = _model(Sam, self.sam, task)
        return sample.once(("sam", self.sam, *box), lambda: Image.fromarray(sam.mask(sample.image, box)))

    def scores(self, batch: Batch, task: Task) -> Scores:
        regions = [self.region(sample, task) for sample in batch]
        logits, details = _classify(batch, regions, self.fill, task)
        return Scores(logits, [d | {"found": region is not None} for d, region in zip(details, regions)])


@dataclass(frozen=True)
class DETRCrop(GDINO):
    """`gdino` with DETR, which knows COCO's 80 objects, as the detector."""

    name = "detr"

    detector: str = DETR


@dataclass(frozen=True)
class DETRSAM(GDINOSAM):
    """`gdino-sam` with DETR as the detector."""

    name = "detr-sam"

    detector: str = DETR


@dataclass(frozen=True)
class TrueBox(Method):
    """A control for Waterbirds: everything outside the box that CUB's annotators drew is filled."""

    name = "true-box"

    fill: Fill = "zero"

    def __post_init__(self) -> None:
        require_choices(self)

    @property
    def needs(self) -> tuple[Need, ...]:
        return (Need.ANNOTATIONS,)

    def region(self, sample: Sample, name: str, task: Task) -> Image.Image:
        folder = task.data
        assert folder
        boxes = task.once("CUB's boxes", lambda: annotations.cub_boxes(folder))
        self.require(name in boxes, f"CUB has no box for {name}; use this control on waterbirds")
        return _drawn(boxes[name], sample)

    def scores(self, batch: Batch, task: Task) -> Scores:
        regions = [self.region(sample, name, task) for sample, name in zip(batch, batch.names, strict=True)]
        return _classify(batch, regions, self.fill, task)


@dataclass(frozen=True)
class TrueMask(TrueBox):
    """Everything outside a human-made mask is filled: CUB's for Waterbirds, or a trimap of Pets."""

    name = "true-mask"

    border: bool = True  # whether a trimap's undecided band counts as the animal

    def region(self, sample: Sample, name: str, task: Task) -> Image.Image:
        assert task.data
        return annotations.human_mask(task.data, name, self.border)


def _model(kind: type[Detector] | type[Sam], name: str, task: Task) -> Any:
    """The detector or SAM of that name, loaded once a run."""
    return task.once((kind.__name__, name), lambda: kind(name, task.backbone.device, task.backbone.precision))


def _drawn(box: Box, sample: Sample) -> Image.Image:
    """The box as a white region on a black image of the photo's size."""
    region = Image.new("1", sample.image.size)
    left, top, right, bottom = map(round, box)
    region.paste(1, (left, top, right, bottom))
    return region


def _framed(sample: Sample, region: Image.Image | None) -> np.ndarray:
    """A region of the photo, resized and cropped as the photo is. No region means all of it."""
    framing = sample.backbone.framing
    if region is None:
        return np.ones((framing.size, framing.size), bool)
    return np.asarray(framing.centre(region.convert("L").resize(sample.image.size))) > 127


def _classify(batch: Batch, regions: Sequence[Image.Image | None], fill: Fill, task: Task) -> Scores:
    kept = [_framed(sample, region) for sample, region in zip(batch, regions, strict=True)]
    embeddings = masked_embeddings(list(zip(batch, kept)), fill)
    return Scores(task.logits(embeddings), [masks.describe(mask) for mask in kept])
