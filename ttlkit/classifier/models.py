"""Classifying your own photos."""

import os
import warnings
from collections.abc import Mapping, Sequence
from io import IOBase
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

import pandas as pd
from PIL import Image

from ttlkit.backbone.shared import BackboneSpec, get_backbone
from ttlkit.classifier import DEFAULT_METHOD
from ttlkit.classifier.answer_file import AnswerFile, records_folder
from ttlkit.classifier.answers import CLIP_RANKS, FIELDS, OVERCONFIDENT, Answers, records_in
from ttlkit.classifier.gallery import check_gallery, save_gallery
from ttlkit.classifier.overview import Labels, Overview, true_labels
from ttlkit.evaluation.jobs import Job, Setup
from ttlkit.evaluation.private import checked_task, isolated
from ttlkit.evaluation.specs import Spec, configure, parse_method
from ttlkit.evaluation.streams import StreamMemory
from ttlkit.evaluation.work import Work
from ttlkit.inputs.classes import DEFAULT_TEMPLATE, user_classes
from ttlkit.inputs.images import Photo, open_image
from ttlkit.inputs.items import Item, Photos, items_of
from ttlkit.methods import ttl
from ttlkit.methods.base import Method, Need, WholeSet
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
    """Labels photos with any method that needs nothing but the photos and the classes.

    Args:
        classes: Names, or a mapping from each name to the description that goes into the prompt.
        method: A name such as `"zero"` or `"ttl:steps=3"`, or a `Method`. The default, `"consensus"`, labels
            the photos of a call together, so give `predict` the whole folder at once.
        template: The prompt, with `{}` for the class.
        backbone: `"architecture/weights"`, an open_clip model (which is copied) or a `Backbone`.
        device: `"cpu"`, `"cuda"` or `"mps"`; the best by default.
        precision: `"fp32"`, `"bf16"` or `"fp16"`; the fastest safe one by default.
        seed: The seed of the random crops and of the adapters' first values.
        keep_state: Whether a streaming method, such as `ttr` or `tda`, goes on from the photos of earlier
            calls of `predict`. By default each call is a stream of its own.
        **settings: The method's own settings, such as `views=16` for `ttl`.
    """

    def __init__(
        self,
        classes: ClassList,
        method: Spec = DEFAULT_METHOD,
        *,
        template: str = DEFAULT_TEMPLATE,
        backbone: BackboneSpec = DEFAULT_BACKBONE,
        device: str | None = None,
        precision: str | None = None,
        seed: int = 0,
        keep_state: bool = False,
        **settings: Any,
    ) -> None:
        self.classes, self.method = user_classes(classes, template), configure(parse_method(method), settings)
        lacking = " and ".join(need for need in self.method.needs if need in _FROM_A_DATASET)
        untried = getattr(self.method, "checkpoint", "") is None and Need.LABELS in self.method.needs
        instead = "try checkpoint=FILE, or " if untried else ""
        self.method.require(not lacking, f"it needs {lacking}; {instead}use `ttlkit run` or `evaluate`")
        is_whole_set = isinstance(self.method, WholeSet)
        self.method.require(
            not (keep_state and is_whole_set), "it has no state to keep; choose a stream, as tda"
        )
        self._memory = StreamMemory() if keep_state else None
        self.backbone, self._precision = get_backbone(backbone, device, precision), precision
        self.backbone.tokenize(self.classes.prompts)
        self.task = Task(self.backbone, self.classes, check_seed(seed))
        checked_task(self.method, self.task)

    def predict(
        self,
        photos: Photos,
        *,
        top_k: int = 1,
        out: str | os.PathLike[str] | None = None,
        gallery: str | os.PathLike[str] | None = None,
        labels: Labels | None = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """One row a photo: `image`, `label` and `confidence`, then CLIP's answer and `error`.

        A photo that cannot be read gets no label, an `error` and a warning; the others are kept.

        Args:
            photos: A path, a folder, a PIL image, an array, a tensor or a file's bytes; a list, batch or
                iterator of these; or a `Dataset` or `DataLoader`.
            top_k: Above 1, adds the columns `label_2`, `confidence_2` and so on.
            out: A CSV file for the answers. After an interruption, the same call goes on where it stopped.
            gallery: An HTML file that shows the photos by label, the most doubtful first.
            labels: The true classes, from which the gallery finds the commonest confusions: one for each
                photo, or a mapping from paths. By default, a folder named after a class gives its photos'.
            progress: Whether to show a progress bar when the work takes over a second.
        """
        if top_k < 1:
            raise InputError(f"top_k is {top_k}; it must be at least 1.")
        if labels is not None and gallery is None:
            raise InputError("Labels are used by the gallery alone; name a file for it, or leave them out.")
        if gallery is not None:
            check_gallery(user_path(gallery))
        if out is not None and self._memory:
            raise InputError(
                "A kept state cannot be resumed from a file; leave out `out`, and save the table."
            )
        if out is not None:
            records_folder(user_path(out))
        items = items_of(photos, stored=out is not None)
        truths = [] if gallery is None else true_labels(items, self.classes.names, labels)
        table = self._classify(items, top_k, None if out is None else user_path(out), progress, self._memory)
        if gallery is not None:
            method = self.method.name or type(self.method).__name__
            save_gallery(user_path(gallery), Overview.of(table, items, truths), method)
        return table

    def reset(self) -> None:
        """With `keep_state`, forget the photos of earlier calls. The next call starts a new stream."""
        self._memory = StreamMemory() if self._memory else None

    def plot(self, photos: Photos | pd.DataFrame, labels: Labels | None = None) -> "Figure":
        """The photos by label, the most doubtful first, and those whose answer is not CLIP's.

        Args:
            photos: What `predict` takes or, to save classifying files again, the table that it returned.
            labels: The true classes, as for `predict`. They add the commonest confusions.
        """
        from ttlkit.classifier.contact_sheet import plot_overview

        if isinstance(photos, pd.DataFrame):
            if not {"image", "label", "confidence", "error"} <= set(photos.columns):
                raise InputError("This table is not one of `predict`; pass that, or the photos themselves.")
            if any(image.startswith("<image ") for image in photos.image):
                raise InputError("The table names photos that are not files; pass the photos themselves.")
            table, items = photos, [Item(image, Path(image)) for image in photos.image]
        else:
            items = items_of(photos)
            table = self._classify(items)
        return plot_overview(Overview.of(table, items, true_labels(items, self.classes.names, labels)))

    def sample(self, photo: Photo) -> Sample:
        """The photo as methods see it, with its views."""
        try:
            return Sample(open_image(photo), self.backbone, self.task.seed)
        except ImageError as error:
            raise ImageError(f"{photo if isinstance(photo, str | Path) else 'The photo'}: {error}") from error

    def _classify(
        self,
        given: list[Item],
        top_k: int = 1,
        out: Path | None = None,
        progress: bool = True,
        memory: StreamMemory | None = None,
    ) -> pd.DataFrame:
        top_k, count = min(top_k, len(self.classes.names)), len({item.id for item in given})
        if memory is None:  # otherwise later calls bring more photos
            self.method.check_count(count)
        overconfident = self.method.name in OVERCONFIDENT
        clip_ranks = top_k + CLIP_RANKS * overconfident

        def job(method: Method, ranks: int) -> Job:
            # A stored record holds only so many classes, so its key says how many.
            split = f"top {ranks}" if out else ""
            setup = Setup("photos", self.classes, self.backbone.name, self.task.seed, split, total=count)
            return Job(method, setup)

        jobs = [job(self.method, top_k), *[job(CLIP(), clip_ranks)] * (self.method != CLIP())]
        answers = Answers(self.classes.names, [each.key for each in jobs], top_k, overconfident)
        with Store(out and records_folder(out)) as store:
            file = AnswerFile(out, answers, store) if out else None
            named = file.admit(given) if file else given
            items = list({item.id: item for item in named}.values())
            work = Work(jobs, items, store, precision=self._precision, memory=memory)
            if file:
                file.save(records_in(work.rows(FIELDS)))
            on_rows = file.add if file else None
            work.compute(self.task, progress=progress, top_k=clip_ranks, on_rows=on_rows)
            rows = records_in(work.rows(FIELDS))
            if file:
                file.save(rows)
        warn_of_undetected((row.image for row in rows), (row.details for row in rows))
        found = answers.lines(rows)
        lines = [[item.id, *found[stored.id]] for item, stored in zip(given, named, strict=True)]
        for image, *_, error in lines:
            if error:
                warnings.warn(f"{image}: {error}", UnreadablePhoto, stacklevel=3)
        return answers.table(lines)


class UnreadablePhoto(UserWarning):
    """`predict` went on without a photo."""


class ZeroShot(Classifier):
    """Plain CLIP. Takes the options of `Classifier`."""

    def __init__(self, classes: ClassList, **options: Any) -> None:
        super().__init__(classes, "clip", **options)


class TTL(Classifier):
    """Test-time low-rank adaptation. Takes the options of `Classifier` and the settings of `ttl`.

    The step makes the model sure whether or not it is right. So the `confidence` of `predict` is plain
    CLIP's probability of TTL's label, and `adapt` gives TTL's own logits.
    """

    method: ttl.TTL

    def __init__(self, classes: ClassList, **options: Any) -> None:
        super().__init__(classes, "ttl", **options)

    def adapt(self, photo: Photo) -> ttl.Adaptation:
        """One photo's view logits and weights before the step, and its embedding and logits after it."""
        return self._adapt(self.sample(photo))

    def plot(self, photo: Photos | pd.DataFrame, labels: Labels | None = None) -> "Figure":  # type: ignore[override]
        """For one photo, its views, their entropies and weights, and the answer before and after the step.

        For several photos or a table, the figure of `Classifier.plot`.
        """
        from ttlkit.reporting.adaptation import plot_adaptation

        if not _is_one_photo(photo):
            return super().plot(photo, labels)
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

    Takes the options of `Classifier` and the settings of `ttr`. It is a streaming method: a photo's
    answer also depends on the photos just before it.
    """

    def __init__(self, classes: ClassList, general: str | None = None, **options: Any) -> None:
        super().__init__(classes, "ttr", general=general, **options)

    def plot(self, photo: Photos | pd.DataFrame, labels: Labels | None = None) -> "Figure":  # type: ignore[override]
        """For one photo, its segments, the one taken for the object, and the answer before and after.

        For several photos or a table, the figure of `Classifier.plot`.
        """
        from ttlkit.reporting.segments import plot_segments

        if not _is_one_photo(photo):
            return super().plot(photo, labels)
        with isolated(self.backbone.device):
            return plot_segments(self.method, self.sample(photo), self.task)  # type: ignore[arg-type]


def _is_one_photo(photo: object) -> TypeGuard[Photo]:
    if isinstance(photo, str | os.PathLike):
        return not user_path(photo).is_dir()
    is_array = getattr(photo, "ndim", None) in (2, 3) and not isinstance(photo, pd.DataFrame)
    return is_array or isinstance(photo, Image.Image | bytes | IOBase)
