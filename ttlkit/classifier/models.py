"""Classifying your own photos."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ttlkit.backbone.shared import BackboneSpec, get_backbone
from ttlkit.classifier.answers import FIELDS, AnswerFile, Answers, records_folder
from ttlkit.evaluation.jobs import Job, Setup, current_rows, make_jobs, plan
from ttlkit.evaluation.loop import Loop
from ttlkit.evaluation.scoring import isolated
from ttlkit.evaluation.specs import Spec, configure, parse_method
from ttlkit.inputs.classes import DEFAULT_TEMPLATE, user_classes
from ttlkit.inputs.images import Photo, open_image
from ttlkit.inputs.items import Contents, Photos, items_of
from ttlkit.methods import ttl
from ttlkit.methods.base import Need
from ttlkit.methods.clip import CLIP
from ttlkit.records.format import warn_of_undetected
from ttlkit.records.store import Store
from ttlkit.sample import Sample
from ttlkit.support.backbone_names import DEFAULT_BACKBONE
from ttlkit.support.errors import ImageError, InputError
from ttlkit.support.locations import user_path
from ttlkit.task import Task, check_seed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ClassList = Sequence[str] | Mapping[str, str]
_FROM_A_DATASET = (Need.TRAINING_IMAGES, Need.TEST_GROUP_LABELS, Need.ANNOTATIONS)


class Classifier:
    """Any method that needs only photos.

    Args:
        classes: Names, or a mapping from each name to the description that goes into the prompt.
        method: A name such as `"zero"` or `"ttl:steps=3"`, or a `Method`.
        template: The prompt, with `{}` for the class.
        backbone: `"architecture/weights"`, an open_clip model (which is copied) or a `Backbone`.
        device: `"cpu"`, `"cuda"` or `"mps"`; the best by default.
        precision: `"fp32"`, `"bf16"` or `"fp16"`; the fastest safe one by default.
        seed: Of the views and adapters.
        **settings: The method's own, such as `views=16`.
    """

    def __init__(
        self,
        classes: ClassList,
        method: Spec,
        *,
        template: str = DEFAULT_TEMPLATE,
        backbone: BackboneSpec = DEFAULT_BACKBONE,
        device: str | None = None,
        precision: str | None = None,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        self.classes, self.method = user_classes(classes, template), configure(parse_method(method), settings)
        lacking = " and ".join(need for need in self.method.needs if need in _FROM_A_DATASET)
        untried = getattr(self.method, "checkpoint", "") is None and Need.LABELS in self.method.needs
        instead = "try checkpoint=FILE, or " if untried else ""
        self.method.require(not lacking, f"it needs {lacking}; {instead}use `ttlkit run` or `evaluate`")
        self.backbone = get_backbone(backbone, device, precision)
        self.backbone.tokenize(self.classes.prompts)
        self.task = Task(self.backbone, self.classes, check_seed(seed))
        with isolated(self.backbone.device):
            self.method.check(self.task)

    def predict(
        self,
        photos: Photos,
        *,
        top_k: int = 1,
        out: str | os.PathLike[str] | None = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """One row a photo: `image`, `label` and `confidence`, then CLIP's answer and `error`.

        A photo that cannot be read gets no label, an `error` and a warning; the others are kept.

        Args:
            photos: A path, a folder, a PIL image or an array, or a list of these.
            top_k: Above 1, adds the columns `label_2`, `confidence_2` and so on.
            out: A CSV file, written as the photos are done. The same call resumes it after an interruption.
            progress: Whether to show a progress bar when the work takes over a second.
        """
        if top_k < 1:
            raise InputError(f"top_k is {top_k}; it must be at least 1.")
        top_k = min(top_k, len(self.classes.names))
        out = None if out is None else user_path(out)
        folder = None if out is None else records_folder(out)
        given = items_of(photos, stored=out is not None)
        items = list({item.id: item for item in given}.values())
        self.method.check_count(len(items))
        jobs = self._jobs(top_k, len(items))
        answers = Answers(self.classes.names, [job.key for job in jobs], top_k)
        with Store(folder) as store:
            contents, stored = Contents(folder), store.read(FIELDS)
            plan(jobs, items, stored, contents)
            loop = Loop(jobs, items, self.task, store, contents, top_k=top_k)
            if out is None:
                loop.run(progress)
            else:
                file = AnswerFile(out, answers, store, {item.id for item in items})
                file.rewrite(current_rows(jobs, items, stored))
                loop.run(progress, file.append)
            rows = current_rows(jobs, items, store.read(FIELDS))
            if out is not None:
                file.rewrite(rows)
        warn_of_undetected(rows)
        table = answers.table(rows).set_index("image").loc[[item.id for item in given]].reset_index()
        for image, error in table.loc[table.error != "", ["image", "error"]].itertuples(index=False):
            warnings.warn(f"{image}: {error}", UnreadablePhoto, stacklevel=2)
        return table

    def sample(self, photo: Photo) -> Sample:
        """The photo as methods see it, with its views."""
        try:
            return Sample(open_image(photo), self.backbone, self.task.seed)
        except ImageError as error:
            raise ImageError(f"{photo if isinstance(photo, str | Path) else 'The photo'}: {error}") from error

    def _jobs(self, top_k: int, total: int) -> list[Job]:
        # Rows hold only the classes that were asked for, so another top_k needs other rows.
        setup = Setup("photos", self.classes, self.backbone.name, self.task.seed, f"top {top_k}", total=total)
        return make_jobs([self.method, CLIP()], setup)


class UnreadablePhoto(UserWarning):
    """`predict` went on without a photo."""


class ZeroShot(Classifier):
    """Plain CLIP. Takes the options of `Classifier`."""

    def __init__(self, classes: ClassList, **options: Any) -> None:
        super().__init__(classes, "clip", **options)


class TTL(Classifier):
    """Test-time low-rank adaptation. Takes the options of `Classifier` and the settings of `ttl`.

    Its confidence is inflated by design: the step makes the model sure, whether or not it is right.
    """

    method: ttl.TTL

    def __init__(self, classes: ClassList, **options: Any) -> None:
        super().__init__(classes, "ttl", **options)

    def adapt(self, photo: Photo) -> ttl.Adaptation:
        """One photo's view logits and weights before the step, and its embedding and logits after it."""
        return self._adapt(self.sample(photo))

    def plot(self, photo: Photo) -> "Figure":
        """The views, their entropies and weights, and the prediction before and after the step."""
        from ttlkit.reporting.adaptation import plot_adaptation

        sample = self.sample(photo)
        return plot_adaptation(sample.crops(self.method.views), self._adapt(sample), self.classes.names)

    def _adapt(self, sample: Sample) -> ttl.Adaptation:
        with isolated(self.backbone.device):
            try:
                return self.method.adapt(sample, self.task)
            except FloatingPointError:
                return self.method.adapt(sample.seen_by(self.backbone.fp32), self.task.fp32)


class TTR(Classifier):
    """Test-time reasoning. `general` names the object whatever its class, as in "a photo of a pet.".

    Takes the options of `Classifier` and the settings of `ttr`. It is a streaming method: within one
    call of `predict`, a photo's answer also depends on the photos just before it.
    """

    def __init__(self, classes: ClassList, general: str | None = None, **options: Any) -> None:
        super().__init__(classes, "ttr", general=general, **options)

    def plot(self, photo: Photo) -> "Figure":
        """The photo on its own: its segments, the chosen core, and the prediction before and after."""
        from ttlkit.reporting.segments import plot_segments

        with isolated(self.backbone.device):
            return plot_segments(self.method, self.sample(photo), self.task)  # type: ignore[arg-type]
