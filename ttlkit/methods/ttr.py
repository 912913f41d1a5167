"""Test-Time Reasoning ("Think Twice", ICCV 2025): find the object among the patches, then look again."""

import contextlib
import typing
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from ttlkit.backbone import Backbone
from ttlkit.methods.base import Method, Need, Scores, Streaming
from ttlkit.sample import Batch, Sample
from ttlkit.segmentation import masks
from ttlkit.segmentation.fills import Fill, masked_embeddings
from ttlkit.segmentation.queue import COMPONENTS, Queue
from ttlkit.segmentation.segmenters import SEGMENTERS, arg_max
from ttlkit.support.errors import InputError
from ttlkit.task import Task

# The paper's values for Waterbirds, where neither the user nor a manifest gives any.
QUEUE, CLUSTERS = 28, 3
MAX_QUEUE, MAX_CLUSTERS = 256, 16


@dataclass(frozen=True)
class TTR(Streaming):
    """Clusters the patch tokens of the latest images, and classifies the segment that holds the object."""

    name = "ttr"

    general: str | None = None  # a prompt that fits every class, such as "a photo of a bird."
    queue: int | None = None  # images clustered together: this one and those just before it
    clusters: int | None = None
    segmenter: Literal["pca-kmeans", "tsne-kmeans", "umap-kmeans", "kmeans", "pca", "tsne", "umap"] = (
        "pca-kmeans"
    )
    rule: Literal["negated", "mean", "cls", "random", "centre"] = "negated"  # the last two are controls
    pooling: Literal["last", "end"] = "last"  # where the general prompt is read; CLIP's own way is "end"
    fill: Fill = "zero"
    classifier: str | None = None  # a second backbone, for the masked images

    def __post_init__(self) -> None:
        for setting in ("segmenter", "rule", "pooling", "fill"):
            choices = typing.get_args(TTR.__annotations__[setting])
            self.require(getattr(self, setting) in choices, f"{setting} must be one of {', '.join(choices)}")
        self.require(self.queue in (None, *range(1, MAX_QUEUE + 1)), f"queue must be from 1 to {MAX_QUEUE}")
        self.require(
            self.clusters in (None, *range(2, MAX_CLUSTERS + 1)), f"clusters must be from 2 to {MAX_CLUSTERS}"
        )
        self.require(
            SEGMENTERS[self.segmenter].cluster is not arg_max or self.clusters in (None, COMPONENTS),
            f"segmenter={self.segmenter} always makes {COMPONENTS} clusters; use {self.segmenter}-kmeans",
        )

    @property
    def history(self) -> int:
        return (self.queue or QUEUE) - 1 if SEGMENTERS[self.segmenter].reads_earlier_images else 0

    @property
    def needs(self) -> tuple[Need, ...]:
        optional = {Need.STREAM: self.history, Need.OTHER_MODEL: self.classifier}
        return (Need.GENERAL_PROMPT, *(need for need, wanted in optional.items() if wanted))

    def check(self, task: Task) -> None:
        require_general(self, self.general)
        self.require(
            "umap" not in self.segmenter or find_spec("umap"), "UMAP is missing; install ttlkit[umap]"
        )
        self.require(
            self._judge(task).backbone.framing.squash == task.backbone.framing.squash,
            f"'{self.classifier}' frames a photo differently from the backbone, so masks would not fit",
        )
        self._general(task)

    def advance(self, batch: Batch, task: Task, state: dict[str, Any]) -> Scores:
        cores = []
        for sample, queue in zip(batch, self.join(batch, state)):
            segments = self.segment(sample, queue)
            cores.append(self.choose(sample, queue.tokens[-1], segments, task))
        logits = self._judge(task).logits(self.look(list(zip(batch, cores)), task))
        return Scores(logits, [masks.describe(core) for core in cores])

    def replay(self, batch: Batch, task: Task, state: dict[str, Any]) -> None:
        self.join(batch, state)

    def explain(self, sample: Sample, task: Task) -> tuple[np.ndarray, np.ndarray]:
        """The segments [segments, rows, columns] and the core of an image that is clustered alone."""
        (queue,) = self.join(Batch([sample]), {})
        segments = self.segment(sample, queue)
        return segments, self.choose(sample, queue.tokens[-1], segments, task)

    def join(self, batch: Batch, state: dict[str, Any]) -> list[Queue]:
        """The first pass. Each image's queue ends with that image."""
        rows, columns = batch[0].backbone.vision.grid
        queues, length = [state.get("queue", Queue())], self.history + 1
        for sample, tokens in zip(batch, batch.tokens()[:, -rows * columns :]):
            key = "queue", queues[-1].images, length
            if key not in sample.memory:
                sample.memory[key] = queues[-1].joined(sample.seed, tokens, length)
            queues.append(sample.memory[key])
        state["queue"] = queues[-1]
        return queues[1:]

    def segment(self, sample: Sample, queue: Queue) -> np.ndarray:
        """A mask for each cluster that this image has a patch in: [segments, rows, columns]."""
        labels = SEGMENTERS[self.segmenter](sample, queue, self.clusters or CLUSTERS)
        return labels == np.unique(labels)[:, None, None]

    def choose(self, sample: Sample, tokens: Tensor, segments: np.ndarray, task: Task) -> np.ndarray:
        """The core: the segment that scores highest against the general prompt."""
        if self.rule == "random":
            return np.random.default_rng(sample.seed).choice(segments)
        if self.rule == "cls":
            features = self.look([(sample, segment) for segment in segments], task)
        else:
            members = torch.from_numpy(segments).flatten(1).to(tokens)
            means = members @ tokens / members.sum(1, keepdim=True)
            features = means if self.rule == "mean" else -means
        core = segments[int((features @ self._general(task)).argmax())]
        return masks.central(core) if self.rule == "centre" else core

    def look(self, pairs: list[tuple[Sample, np.ndarray]], task: Task) -> Tensor:
        """The second pass: unit embeddings of images with all but a mask filled."""
        if self.classifier:
            backbone = self._judge(task).backbone
            pairs = [(_seen_by(backbone, sample), mask) for sample, mask in pairs]
        return masked_embeddings(pairs, self.fill)

    def _judge(self, task: Task) -> Task:
        """The task of the model that sees the masked images."""
        if not (name := self.classifier):
            return task
        device, precision = task.backbone.device, task.backbone.precision
        return task.once(("classifier", name), lambda: Task(Backbone(name, device, precision), task.classes))

    def _general(self, task: Task) -> Tensor:
        task = self._judge(task) if self.rule == "cls" else task
        key = str(self.general), self.pooling
        return task.once(("general", *key), lambda: encode_general(task.backbone.fp32, *key))


def require_general(method: Method, prompt: str | None) -> None:
    method.require(
        isinstance(prompt, str) and prompt.strip(),
        "it needs a general prompt that fits every class, such as 'a photo of a pet.' or 'a photo of an "
        f"object.'; give it as --method '{method.name}:general=TEXT', as predict's --general, "
        "or as general=TEXT",
    )


def encode_general(backbone: Backbone, prompt: str, pooling: str) -> Tensor:
    """The authors read the prompt at the last position, deep in the padding, and not at its end token."""
    if pooling == "last":
        tokens = backbone.tokenize([prompt])
        with contextlib.suppress(InputError):  # a text encoder such as BiomedCLIP's keeps its own pooling
            text = backbone.text
            return text.head(text.run(text.embed(text.words(tokens))), tokens.new_tensor([-1]))[0]
    return backbone.encode_text([prompt])[0]


def _seen_by(backbone: Backbone, sample: Sample) -> Sample:
    return sample.once(("seen by", backbone.name), lambda: sample.seen_by(backbone))
