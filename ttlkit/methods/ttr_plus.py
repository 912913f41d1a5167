"""This book's own variant of TTR: a better core, a closer look, and a threshold set by the backgrounds."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.methods.base import Need, Scores, Streaming, pack
from ttlkit.methods.checks import require_choices, require_general
from ttlkit.sample import Batch
from ttlkit.segmentation import masks
from ttlkit.segmentation.background_bias import Calibration, Looks, calibrate
from ttlkit.segmentation.dense import core_of, dense_features
from ttlkit.segmentation.fills import close_up
from ttlkit.segmentation.prompts import encode_prompts
from ttlkit.task import Task

SHARPNESS = 100  # of the softmax over patches that pools the object's features
MAX_STORED_CLASSES = 16  # with more, the four looks would outweigh the rest of a record


@dataclass(frozen=True)
class TTRPlus(Streaming):
    """Classifies the patches that match the general prompt, less the bias that past backgrounds show.

    Where the backgrounds so far cannot show the bias, the answer is CLIP's.
    """

    name = "ttr-plus"
    version = 2
    tuned = True

    general: str | None = None  # a prompt that fits every class, such as "a photo of a bird."
    evidence: Literal["both", "core", "close-up", "whole"] = "both"  # "core" needs no second pass
    calibrated: bool = True  # whether the backgrounds of earlier images correct the bias
    leak: float = 0.3  # the share of the background's logits that is taken off the evidence
    reach: float = 2.25  # backgrounds whose logits spread less than this give a smaller estimate of the bias
    largest_bias: float = 0.6  # the furthest that the estimated bias may move a logit
    one_sided: float = 1.0  # CLIP answers if the backgrounds' mean is this many deviations from zero
    matched: float = 0.2  # CLIP answers if objects and backgrounds are this correlated
    narrowest: float = 1.0  # CLIP answers if the standard deviation of the backgrounds' logits is this small

    def __post_init__(self) -> None:
        require_choices(self)
        self.require(0 <= self.leak <= 1, "leak must be from 0 to 1")
        self.require(0 <= self.reach < math.inf, "reach must be 0 or more")
        self.require(0 <= self.largest_bias < math.inf, "largest_bias must be 0 or more")
        self.require(0 < self.one_sided < math.inf, "one_sided must be above 0")
        self.require(0 < self.matched < math.inf, "matched must be above 0")
        self.require(0 <= self.narrowest < math.inf, "narrowest must be 0 or more")

    @property
    def needs(self) -> tuple[Need, ...]:
        return (Need.GENERAL_PROMPT, Need.STREAM) if self.calibrated else (Need.GENERAL_PROMPT,)

    @property
    def history(self) -> int | None:
        return None if self.calibrated else 0

    def check(self, task: Task) -> None:
        require_general(self, self.general)
        module = task.backbone.vision.module
        self.require(
            getattr(getattr(module, "trunk", module), "attn_pool", None) is None,
            f"'{task.backbone.name}' pools by attention, as SigLIP does, so its patches cannot be compared "
            "with prompts; choose a backbone such as ViT-B-16/openai",
        )
        self._general(task)

    def advance(self, batch: Batch, task: Task, state: dict[str, Any]) -> Scores:
        cores, looks = self.look(batch, task)
        logits = np.stack([self.decide(Looks(*image.numpy()), state) for image in looks])
        details = [masks.describe(core) for core in cores]
        if self.evidence == "both" and len(task.classes.names) <= MAX_STORED_CLASSES:
            details = [known | {"looks": pack(image)} for known, image in zip(details, looks)]
        return Scores(torch.from_numpy(logits).float().to(task.backbone.device), details)

    def look(self, batch: Batch, task: Task) -> tuple[np.ndarray, Tensor]:
        """Masks [images, rows, columns] and centred logits [images, looks, classes], on the CPU."""
        features, whole = batch.per_image("dense", _first_pass), batch.embeddings()
        likeness = features @ self._general(task)  # [images, patches]
        mask = core_of(likeness.unflatten(1, task.backbone.vision.grid))
        weights = torch.stack([(SHARPNESS * likeness).softmax(1), (~mask).flatten(1).float()], 1)
        core, background = F.normalize(weights @ features, dim=-1).unbind(1)

        cores, closer = mask.cpu().numpy(), torch.zeros_like(whole)
        if self.evidence in ("both", "close-up"):
            of = {id(sample): core for sample, core in zip(batch, cores)}
            closer = batch.per_image(
                ("close-up", self.general),
                lambda part: task.backbone.encode_images(torch.cat([close_up(s, of[id(s)]) for s in part])),
            )
        logits = task.logits(torch.stack([core, background, closer, whole], 1))
        return cores, (logits - logits.mean(-1, keepdim=True)).cpu()

    def decide(self, looks: Looks, state: dict[str, Any]) -> np.ndarray:
        """One image's final logits. It joins the stream in `state`."""
        evidence = {
            "both": (looks.core + looks.close_up) / 2,
            "core": looks.core,
            "close-up": looks.close_up,
            "whole": looks.whole,
        }[self.evidence]
        # Patches and cut-outs tell many classes apart far worse than the whole image does.
        share = np.array(min(1, 2 / evidence.shape[-1]))
        if self.calibrated:
            settings = Calibration(*(getattr(self, name) for name in Calibration._fields))
            evidence, trust = calibrate(evidence, looks, state, settings)
            share = share * trust
        return share * evidence + (1 - share) * looks.whole

    def _general(self, task: Task) -> Tensor:
        return encode_prompts(task, [str(self.general)], "end")[0]


def _first_pass(batch: Batch) -> Tensor:
    """Each patch's features. CLIP's own embedding costs only one more token, so the samples keep it too."""
    vision = batch[0].backbone.vision
    hidden = vision.run(vision.embed(batch.pixels()), stop=vision.depth - 1)
    batch.keep_embeddings(vision.head(vision.run(hidden, vision.depth - 1)))
    return dense_features(vision, hidden)
