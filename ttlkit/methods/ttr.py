"""Test-Time Reasoning ("Think Twice", ICCV 2025): find the object among the patches, then look again.

1. A first pass gives every patch a token, and the image's tokens join a queue of the latest images'.
2. PCA and K-means on the whole queue split the image into segments.
3. A general prompt, such as "a photo of a bird.", picks the core: the segment that holds the object.
4. A second pass classifies the image with everything but the core hidden.
"""

from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.backbone import Backbone
from ttlkit.methods.base import Need, Scores, Streaming
from ttlkit.methods.checks import require_choices, require_general
from ttlkit.sample import Batch, Sample
from ttlkit.segmentation import masks
from ttlkit.segmentation.backdrops import Fill
from ttlkit.segmentation.fills import masked_embeddings
from ttlkit.segmentation.pca import COMPONENTS
from ttlkit.segmentation.prompts import Pooling, encode_prompts
from ttlkit.segmentation.queue import Queue
from ttlkit.segmentation.segmenters import SEGMENTERS
from ttlkit.task import Task

# The authors' values for Waterbirds, which hold where neither the user nor a manifest gives any.
QUEUE, CLUSTERS, SIGMA = 28, 3, 0.72
MAX_QUEUE, MAX_CLUSTERS, MAX_SIGMA = 256, 16, 16


@dataclass(frozen=True)
class TTR(Streaming):
    """Clusters the patch tokens of the latest images, and classifies the segment that holds the object.

    The authors have a recipe for each dataset. A setting left at None takes its value from the dataset's
    manifest, or else from their recipe for Waterbirds.
    """

    name = "ttr"

    general: str | None = None  # a prompt that fits every class, such as "a photo of a bird."
    queue: int | None = None  # images clustered together, this one and those just before it; else 28
    clusters: int | None = None  # the most segments that an image is split into; else 3
    # how the patches' tokens are reduced to points, and how those are grouped
    segmenter: Literal["pca-kmeans", "tsne-kmeans", "umap-kmeans", "kmeans", "pca", "tsne", "umap"] = (
        "pca-kmeans"
    )
    # how the segments are scored against the general prompt; else "negated"
    rule: Literal["negated", "mean", "cosine", "cls", "random", "centre"] | None = None
    pooling: Pooling | None = None  # the position at which the general prompt is read; else "last"
    fill: Fill = "zero"  # what replaces everything but the core
    classifier: str | None = None  # a second backbone, for the masked images
    sigma: float | None = None  # of the Gaussian that smooths the points along the list of patches; else 0.72
    centred: bool | None = None  # whether PCA subtracts the mean token first; else it does not
    class_pooling: Literal["end", "last"] | None = None  # where the class prompts are read; else "end"

    def advance(self, batch: Batch, task: Task, state: dict[str, Any]) -> Scores:
        queues = self.join(batch, state)
        segments = self.segment(batch, queues)
        cores = self.choose(batch, queues, segments, task)
        return Scores(self.classify(batch, cores, task), [masks.describe(core) for core in cores])

    def join(self, batch: Batch, state: dict[str, Any]) -> list[Queue]:
        """Step 1. Each image's queue holds its patch tokens, after those of the images just before it."""
        rows, columns = batch[0].backbone.vision.grid
        queue, length, queues = state.get("queue", Queue()), self.history + 1, []
        for sample, tokens in zip(batch, batch.tokens()[:, -rows * columns :], strict=True):
            joined = partial(queue.joined, sample.once("identity", object), tokens, length)
            queue = sample.once(("queue", queue.images, length), joined)
            queues.append(queue)
        state["queue"] = queue
        return queues

    def segment(self, batch: Batch, queues: list[Queue]) -> np.ndarray:
        """Step 2. A mask for each cluster, [images, clusters, rows, columns]. Some may be empty."""
        clusters, sigma = self.clusters or CLUSTERS, SIGMA if self.sigma is None else self.sigma
        labels = SEGMENTERS[self.segmenter](batch, queues, clusters, sigma, bool(self.centred))
        return labels[:, None] == np.arange(clusters)[:, None, None]

    def choose(self, batch: Batch, queues: list[Queue], segments: np.ndarray, task: Task) -> np.ndarray:
        """Step 3. Each image's core, [images, rows, columns]: its segment that the rule scores highest."""
        present = segments.max((2, 3))  # [images, clusters]: whether the image has a patch in it
        if self.rule == "random":  # a control
            draws = (np.random.default_rng(sample.seed) for sample in batch)
            return np.stack([draw.choice(own[there]) for draw, own, there in zip(draws, segments, present)])
        if self.rule == "cls":  # the supplement's rule: the embedding of the image with only that segment
            features = self.look([batch[i] for i in present.nonzero()[0]], segments[present], task)
        else:  # the notebooks' rules: the segment's mean token, as it is, at unit length, or negated
            tokens = torch.stack([queue.tokens[-1] for queue in queues])
            members = torch.from_numpy(segments).flatten(2).to(tokens)
            means = (members @ tokens / members.sum(2, keepdim=True))[present.nonzero()]
            features = {"mean": means, "cosine": F.normalize(means)}.get(self.rule or "negated", -means)
        scores = np.full(present.shape, -np.inf)
        scores[present] = (features @ self._general(task)).cpu().numpy()
        cores = segments[np.arange(len(batch)), scores.argmax(1)]
        return np.stack([masks.central(core) for core in cores]) if self.rule == "centre" else cores

    def classify(self, batch: Batch, cores: np.ndarray, task: Task) -> Tensor:
        """Step 4. Logits [images, classes] of the images with only their cores showing."""
        judge = self._judge(task)
        text = encode_prompts(judge, task.classes.prompts, "last") if self.class_pooling == "last" else None
        return judge.logits(self.look(batch, cores, task), text)

    def look(self, samples: list[Sample], kept: np.ndarray, task: Task) -> Tensor:
        """Unit embeddings of the images, each with everything outside its mask in `kept` filled."""
        if self.classifier:
            backbone = self._judge(task).backbone
            samples = [s.once(("seen by", backbone.name), partial(s.seen_by, backbone)) for s in samples]
        return masked_embeddings(list(zip(samples, kept, strict=True)), self.fill)

    def explain(self, sample: Sample, task: Task) -> tuple[np.ndarray, np.ndarray]:
        """The segments [segments, rows, columns] and the core of an image that is clustered alone."""
        batch = Batch([sample])
        queues = self.join(batch, {})
        segments = self.segment(batch, queues)
        return segments[segments.any((2, 3))], self.choose(batch, queues, segments, task)[0]

    def replay(self, batch: Batch, task: Task, state: dict[str, Any]) -> None:
        self.join(batch, state)

    @property
    def history(self) -> int:
        return (self.queue or QUEUE) - 1 if SEGMENTERS[self.segmenter].reads_earlier_images else 0

    @property
    def needs(self) -> tuple[Need, ...]:
        optional = {Need.STREAM: self.history, Need.OTHER_MODEL: self.classifier}
        return (Need.GENERAL_PROMPT, *(need for need, wanted in optional.items() if wanted))

    def __post_init__(self) -> None:
        require_choices(self)
        self.require(self.queue in (None, *range(1, MAX_QUEUE + 1)), f"queue must be from 1 to {MAX_QUEUE}")
        self.require(
            self.clusters in (None, *range(2, MAX_CLUSTERS + 1)), f"clusters must be from 2 to {MAX_CLUSTERS}"
        )
        self.require(0 <= (self.sigma or 0) <= MAX_SIGMA, f"sigma must be from 0 to {MAX_SIGMA}")
        self.require(
            SEGMENTERS[self.segmenter].uses_kmeans or self.clusters in (None, COMPONENTS),
            f"segmenter={self.segmenter} always makes {COMPONENTS} clusters; use {self.segmenter}-kmeans",
        )

    def check(self, task: Task) -> None:
        require_general(self, self.general)
        _ = task.backbone.vision  # refuses a model that has no patch tokens, such as a ResNet
        self.require(
            "umap" not in self.segmenter or find_spec("umap"), "UMAP is missing; install ttlkit[umap]"
        )
        self.require(
            self._judge(task).backbone.framing.squash == task.backbone.framing.squash,
            f"'{self.classifier}' frames a photo differently from the backbone, so masks would not fit",
        )
        self._general(task)

    def _judge(self, task: Task) -> Task:
        """The task of the model that sees the masked images: the backbone, unless `classifier` names one."""
        if not (name := self.classifier):
            return task
        device, precision = task.backbone.device, task.backbone.precision
        return task.once(("classifier", name), lambda: Task(Backbone(name, device, precision), task.classes))

    def _general(self, task: Task) -> Tensor:
        """The general prompt's embedding, from the model whose image features it is compared with."""
        task = self._judge(task) if self.rule == "cls" else task
        return encode_prompts(task, [str(self.general)], self.pooling or "last")[0]
