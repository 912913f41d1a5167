"""The one loop behind `predict` and `run`: decode ahead, score with every method, save."""

import json
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

import ttlkit
from ttlkit.evaluation.decoding import Decoder, Loaded, sharing_order
from ttlkit.evaluation.features import Features
from ttlkit.evaluation.plans import RETRIED, Demand, Plan
from ttlkit.evaluation.private import isolated
from ttlkit.evaluation.scoring import Outcome, Scorer
from ttlkit.evaluation.streams import Stream, StreamMemory
from ttlkit.evaluation.whole_sets import WholeSetRun
from ttlkit.inputs.file_digests import FileDigests
from ttlkit.records.format import Row
from ttlkit.records.store import Store
from ttlkit.sample import Sample
from ttlkit.task import Task

_ROWS_AT_ONCE = 1024  # of a whole set, on their way to the store


class Loop:
    """Computes the rows in each plan's `todo`. `Work.compute` is its caller, and explains its arguments."""

    def __init__(
        self,
        plans: Sequence[Plan],
        task: Task,
        store: Store,
        digests: FileDigests,
        memory: StreamMemory | None,
        view_cache: Path | None,
        top_k: int,
        on_rows: Callable[[list[Row]], None] | None,
    ) -> None:
        self.items, self.backbone = plans[0].images.items, task.backbone
        self.store, self.digests, self.top_k, self.on_rows = store, digests, top_k, on_rows
        device = self.backbone.device
        self._device = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
        self._features: dict[str, Features] = {}

        self.remembered = [plan for plan in plans if memory and plan.job.streaming]
        self.scorers = {
            plan: memory.scorer(plan.job, task) if memory and plan.job.streaming else Scorer(plan.job, task)
            for plan in plans
            if plan.todo or plan in self.remembered
        }
        self.streams = {
            plan: Stream(plan, scorer, self._sample_at, store.folder)
            for plan, scorer in self.scorers.items()
            if plan.job.streaming
        }
        self.whole_sets = [
            WholeSetRun(plan, scorer, task, digests, self._open_features)
            for plan, scorer in self.scorers.items()
            if plan.job.whole_set
        ]
        # The decoder reads ahead, so its demands must not shrink as rows are done.
        demands = {p: Demand(p.job.method, set(p.todo)) for p in self.scorers if not p.job.whole_set}
        # Costly methods first: their passes leave behind what the cheap ones need.
        self.batchwise = sorted(
            demands, key=lambda plan: (*sharing_order(demands[plan]), not plan.job.streaming)
        )
        self.demands = [*demands.values(), *(whole.demand for whole in self.whole_sets)]
        self.decoder = Decoder(self.demands, self.items, task, digests, view_cache)

    def run(self, progress: bool) -> None:
        positions = sorted(set[int]().union(*(demand.todo for demand in self.demands)))
        bar = tqdm(total=len(positions), unit="image", delay=1, **({} if progress else {"disable": True}))
        self.digests.save()
        with bar, isolated(self.backbone.device):
            try:
                for batch in self.decoder.batches(positions):
                    self._take(batch)
                    bar.update(len(batch))
            finally:  # the store saves its rows on Ctrl-C, so the features are saved too
                self._save_features()
            for plan in self.remembered:  # the next call goes on after these images, even if they were reused
                self.streams[plan].seek(len(self.items))
            for whole in self.whole_sets:
                self._finish(whole)
        self.store.save()
        self._save_streams()
        self.digests.save()

    def _take(self, batch: list[Loaded]) -> None:
        rows, saved = [], False
        for plan in self.batchwise:
            new = self._score(plan, [image for image in batch if image.position in plan.todo])
            if self.store.add(new):
                saved = True
                self._save_streams()
            plan.todo -= {image.position for image in batch}
            rows += new
        for whole in self.whole_sets:
            whole.first.gather([image for image in batch if image.position in whole.demand.todo])
        if saved or (not self.batchwise and self.store.add([])):  # features are saved as often as rows
            self._save_features()
        if self.on_rows and rows:
            self.on_rows(rows)

    def _score(self, plan: Plan, images: list[Loaded]) -> list[Row]:
        scored = [(x, Outcome(None, "", error=x.error)) for x in images if x.sample is None]
        readable, stream = [x for x in images if x.sample is not None], self.streams.get(plan)
        # A stream takes only neighbours together.
        for _, numbered in groupby(enumerate(readable), lambda n: stream and n[1].position - n[0]):
            run = [image for _, image in numbered]
            if stream:
                stream.seek(run[0].position)
            outcomes = self.scorers[plan](
                [x.sample for x in run if x.sample], [self.items[x.position] for x in run]
            )
            if stream:
                stream.position = run[-1].position + 1
            scored += zip(run, outcomes, strict=True)
        return [self._row(plan, image.position, image.content, outcome) for image, outcome in scored]

    def _finish(self, whole: WholeSetRun) -> None:
        plan = whole.plan
        rows = (
            self._row(plan, position, plan.images.content(position), outcome)
            for position, outcome in whole.outcomes()
            if self.items[position].id not in plan.job.access.skipped
        )
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            self.store.add(some)
            if self.on_rows:
                self.on_rows(some)
        plan.todo = set()

    def _row(self, plan: Plan, position: int, content: str, outcome: Outcome) -> Row:
        item, details = self.items[position], dict(outcome.details or {})
        prediction, confidence = -1, None
        if outcome.probabilities is not None:
            probabilities = outcome.probabilities.numpy()  # a call into torch costs several times as much
            prediction = int(probabilities.argmax())
            confidence = float(probabilities[prediction])
            if self.top_k > 1:
                runners_up = np.argsort(-probabilities, kind="stable")[1 : self.top_k]
                details["runners_up"] = runners_up.tolist()
                details["runners_up_confidence"] = probabilities[runners_up].tolist()
            if outcome.precision != self.backbone.precision:
                details[RETRIED] = True
        return plan.job.columns | {
            "image": item.id,
            "prediction": prediction,
            "label": item.label,
            "group": item.group,
            "confidence": confidence,
            "error": outcome.error,
            "details": json.dumps(details, separators=(",", ":")),
            "inputs": plan.inputs(content, position),
            "position": plan.recorded_positions()[position],
            "precision": outcome.precision,
            "device": self._device,
            "versions": _versions(),
            "created": datetime.now(UTC),
        }

    def _sample_at(self, position: int) -> Sample | None:
        return self.decoder.load(position, 1).sample

    def _open_features(self, name: str) -> Features:
        if name not in self._features:
            self._features[name] = Features(self.store.folder and self.store.folder / ".features" / name)
        return self._features[name]

    def _save_features(self) -> None:
        for features in self._features.values():
            features.save()

    def _save_streams(self) -> None:
        for stream in self.streams.values():
            stream.save()


@cache
def _versions() -> str:
    libraries = (f"{name} {version(name)}" for name in ("torch", "open_clip_torch", "pillow"))
    return ", ".join([f"ttlkit {ttlkit.__version__}", *libraries])
