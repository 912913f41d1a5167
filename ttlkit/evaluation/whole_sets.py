"""Running a whole-set method: gather every image's features, then label them together."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from ttlkit.evaluation.decoding import Decoder, Loaded
from ttlkit.evaluation.features import Features
from ttlkit.evaluation.plans import Demand, Plan
from ttlkit.evaluation.scoring import NOT_FINITE, Outcome, Scorer, checked_scores, described
from ttlkit.inputs.file_digests import FileDigests
from ttlkit.inputs.items import Item
from ttlkit.methods.base import Method, Need, Scores, WholeSet
from ttlkit.sample import Batch, Sample
from ttlkit.support.digests import digest
from ttlkit.support.errors import InputError
from ttlkit.task import Task

_ROWS_AT_ONCE = 1024  # of probabilities, so that a second [images, classes] table is never held
_SHAPES_FEATURES = ("name", "version", "settings", "backbone", "prompts", "seed")


class Gatherer:
    """Computes one kind of features for the images that lack them. `names` tells the images apart."""

    def __init__(
        self,
        step: Callable[[Batch, Task], Tensor],
        scorer: Scorer,
        features: Features,
        items: Sequence[Item],
        names: Sequence[str],
    ) -> None:
        self.features, self.names = features, names
        self._step, self._scorer, self._items = step, scorer, items
        self.errors: dict[int, str] = {}  # why the image at a position has no features

    def missing(self, positions: Sequence[int]) -> set[int]:
        return {position for position in positions if self.names[position] not in self.features}

    def gather(self, images: Sequence[Loaded]) -> None:
        self.errors |= {image.position: image.error for image in images if image.sample is None}
        if new := {
            x.position: x.sample for x in images if x.sample and self.names[x.position] not in self.features
        }:
            self._compute(new)

    def stack(self, positions: Sequence[int]) -> Tensor:
        values = self.features.stack([self.names[position] for position in positions])
        return torch.from_numpy(values).to(self._scorer.device)

    def _compute(self, samples: dict[int, Sample], fp32: bool = False) -> None:
        items = [self._items[position] for position in samples]
        try:
            values, precision = self._scorer.apply(
                self._checked_step, list(samples.values()), items, fp32=fp32
            )
        except FloatingPointError:
            for position, sample in samples.items():  # only the image at fault changes precision
                if fp32:
                    self.errors[position] = NOT_FINITE
                else:
                    self._compute({position: sample}, fp32=len(samples) == 1)
            return
        for position, row in zip(samples, values.numpy(), strict=True):
            self.features.add(self.names[position], row, precision)

    def _checked_step(self, batch: Batch, task: Task) -> Tensor:
        values = self._step(batch, task)
        if not isinstance(values, Tensor) or values.shape[:1] != (len(batch),):
            raise InputError(
                f"{self._step.__qualname__} returned {described(values)}; "
                f"it must return a tensor with a row for each of the {len(batch)} images."
            )
        if values.isnan().any():
            raise FloatingPointError
        # NumPy has no bf16. The copy keeps the method from changing what is stored.
        return values.detach().to("cpu", torch.float32 if values.dtype == torch.bfloat16 else None, copy=True)


class WholeSetRun:
    """One whole-set job. `open_features` returns the features of a given name, which jobs may share."""

    def __init__(
        self,
        plan: Plan,
        scorer: Scorer,
        task: Task,
        digests: FileDigests,
        open_features: Callable[[str], Features],
    ) -> None:
        job, items, method = plan.job, plan.images.items, plan.job.method
        assert isinstance(method, WholeSet)
        self.plan, self._method, self._scorer, self._open_features = plan, method, scorer, open_features
        self._new_decoder = partial(Decoder, items=items, task=task, digests=digests, cache=None)
        weights = task.backbone.name, task.backbone.precision
        self._identity = digest(
            weights, [job.columns[c] for c in _SHAPES_FEATURES], job.access.training_digest
        )
        self._names = [_name_of(item, method, digests) for item in items]
        # Plain embeddings depend on no class or setting, so every method and every run can share them.
        plain = type(method).features is WholeSet.features
        features = open_features(digest("embeddings", weights) if plain else self._identity)
        self.first = Gatherer(method.features, scorer, features, items, self._names)
        self.demand = Demand(WholeSet() if plain else method, self.first.missing(range(len(items))))

    def outcomes(self) -> Iterator[tuple[int, Outcome]]:
        """Each position's outcome, once `first` has gathered what `demand` asks for."""
        first, places = self.first, self.plan.images.places
        lacking = first.missing(range(len(places)))
        for position in sorted(lacking):
            yield position, Outcome(None, "", error=first.errors[position])
        if self.plan.todo <= lacking:  # only failures were tried again, and the other rows still hold
            return
        members = sorted(set(range(len(places))) - lacking, key=places.__getitem__)
        (logits, details), _ = self._scorer.apply(lambda _, task: self._label(members, task), [], [])
        for start in range(0, len(members), _ROWS_AT_ONCE):
            probabilities = logits[start : start + _ROWS_AT_ONCE].detach().float().softmax(-1).cpu()
            for row, is_finite in enumerate(probabilities.isfinite().all(-1).tolist(), start):
                precision = first.features.precision(self._names[members[row]])
                scored = Outcome(probabilities[row - start], precision, details[row])
                yield members[row], scored if is_finite else Outcome(None, precision, error=NOT_FINITE)

    def _label(self, members: list[int], task: Task) -> Scores:
        def look_again(rows: Sequence[int]) -> Tensor:
            return self._second_look([members[int(row)] for row in rows])

        method, features = self._method, self.first.stack(members)
        result = method.revise(method.label(features, task), features, task, look_again)
        return checked_scores(result, method, len(members), task)

    def _second_look(self, positions: list[int]) -> Tensor:
        features, items = self._open_features(digest("second look", self._identity)), self.plan.images.items
        second = Gatherer(self._method.second_look, self._scorer, features, items, self._names)
        todo = second.missing(positions)
        for batch in self._new_decoder([Demand(self._method, todo)]).batches(sorted(todo)):
            second.gather(batch)
            features.save()
        for position, error in second.errors.items():
            raise InputError(f"The second look at {items[position].id} failed ({error}); check or remove it.")
        return second.stack(positions)


def _name_of(item: Item, method: Method, digests: FileDigests) -> str:
    """A file goes by its content, so that moving, renaming or relabelling it costs no new pass."""
    content = digests.of_file(item.photo) if isinstance(item.photo, Path) else item.id
    told_more = {Need.ANNOTATIONS, Need.TEST_GROUP_LABELS} & set(method.needs)
    return digest(content, item.id, item.attribute) if told_more else content
