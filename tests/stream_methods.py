"""Streaming methods whose answers show exactly which images they have seen. They can kill their process."""

import os
from dataclasses import dataclass

import torch

import ttlkit
from ttlkit.records import store


@dataclass(frozen=True)
class Window(ttlkit.Streaming):
    length: int | None = 3

    @property
    def history(self):
        return self.length

    def advance(self, batch, task, state):
        seen, rows = state.get("seen", []), []
        for embedding in batch.embeddings():
            seen = [*seen[-(self.length or 99) :], embedding]
            rows.append(task.logits(torch.stack(seen).mean(0)))
        state["seen"] = seen
        return torch.stack(rows)


@dataclass(frozen=True)
class Mortal(ttlkit.Method):
    views: int = 8  # so that a batch is one image

    def scores(self, batch, task):
        if os.environ.get("DYING_RANK") == os.environ.get("RANK", "0"):
            store.SAVE_EVERY = 0
            if len(calls := task.once("calls", list)) == 3:
                os._exit(9)  # no clean-up, as with kill -9
            calls.append(1)
        return task.logits(batch.embeddings())
