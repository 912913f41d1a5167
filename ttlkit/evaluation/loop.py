"""The one loop behind `predict` and `run`: decode ahead, score with every method, save."""

import json
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

import torch
from tqdm import tqdm

import ttlkit
from ttlkit.evaluation.decoding import Decoder, Loaded, view_count
from ttlkit.evaluation.jobs import Job
from ttlkit.evaluation.scoring import Outcome, Scorer, isolated
from ttlkit.evaluation.streams import Stream
from ttlkit.inputs.items import Contents, Item
from ttlkit.records.format import Row
from ttlkit.records.store import Store
from ttlkit.task import Task


class Loop:
    """Computes the rows in each job's `todo`. `top_k` above 1 adds the runners-up to a row's details."""

    def __init__(
        self,
        jobs: Sequence[Job],
        items: Sequence[Item],
        task: Task,
        store: Store,
        contents: Contents,
        cache: Path | None = None,
        top_k: int = 1,
    ) -> None:
        self.items, self.task, self.store, self.contents = items, task, store, contents
        self.top_k, self.backbone = top_k, task.backbone
        # Costly methods first: their passes leave behind what the cheap ones need.
        self.jobs = sorted((job for job in jobs if job.todo), key=lambda j: (-view_count(j), not j.streaming))
        self.decoder = Decoder(self.jobs, items, task, contents, cache)
        self.scorers = {job: Scorer(job, task) for job in self.jobs}
        self.streams = {
            job: Stream(
                job, scorer, items, lambda position: self.decoder.load(position, 1).sample, store.folder
            )
            for job, scorer in self.scorers.items()
            if job.streaming
        }
        device = self.backbone.device
        self._device = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type

    def run(self, progress: bool, on_batch: Callable[[list[Row]], None] | None = None) -> None:
        positions = sorted(set().union(*(job.todo for job in self.jobs)))
        bar = tqdm(total=len(positions), unit="image", delay=1, **({} if progress else {"disable": True}))
        with bar, isolated(self.backbone.device):
            for batch in self.decoder.batches(positions):
                rows = []
                for job in self.jobs:
                    new = self._score(job, [image for image in batch if image.position in job.todo])
                    if self.store.add(new):
                        self._save_streams()
                    job.todo -= {row["position"] for row in new}
                    rows += new
                if on_batch:
                    on_batch(rows)
                bar.update(len(batch))
        self.store.save()
        self._save_streams()
        self.contents.save()

    def _score(self, job: Job, images: list[Loaded]) -> list[Row]:
        rows = [self._row(job, x, Outcome(None, "", error=x.error)) for x in images if x.sample is None]
        readable, stream = [x for x in images if x.sample is not None], self.streams.get(job)
        # A stream takes only neighbours together.
        for _, numbered in groupby(enumerate(readable), lambda n: stream and n[1].position - n[0]):
            run = [image for _, image in numbered]
            if stream:
                stream.seek(run[0].position)
            outcomes = self.scorers[job](
                [x.sample for x in run if x.sample], [self.items[x.position] for x in run]
            )
            if stream:
                stream.position = run[-1].position + 1
            rows += [self._row(job, image, outcome) for image, outcome in zip(run, outcomes, strict=True)]
        return rows

    def _row(self, job: Job, image: Loaded, outcome: Outcome) -> Row:
        item, details = self.items[image.position], dict(outcome.details or {})
        prediction, confidence = -1, None
        if (probabilities := outcome.probabilities) is not None:
            prediction = int(probabilities.argmax())
            confidence = float(probabilities[prediction])
            if self.top_k > 1:
                ranked = probabilities.sort(descending=True, stable=True)
                details["runners_up"] = ranked.indices[1 : self.top_k].tolist()
                details["runners_up_confidence"] = ranked.values[1 : self.top_k].tolist()
        return job.columns | {
            "image": item.id,
            "prediction": prediction,
            "label": item.label,
            "group": item.group,
            "confidence": confidence,
            "error": outcome.error,
            "details": json.dumps(details, separators=(",", ":")),
            "inputs": job.inputs(image.content, image.position),
            "position": image.position,
            "precision": outcome.precision,
            "device": self._device,
            "versions": _versions(),
            "created": datetime.now(UTC),
        }

    def _save_streams(self) -> None:
        for stream in self.streams.values():
            stream.save()


@cache
def _versions() -> str:
    libraries = (f"{name} {version(name)}" for name in ("torch", "open_clip_torch", "pillow"))
    return ", ".join([f"ttlkit {ttlkit.__version__}", *libraries])
