"""Exact gradients through many prompts or views, in bounded memory."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ttlkit.backbone.overflow import finite

Piece = Callable[[], Tensor]  # computes some rows of a result

KEPT_BYTES = 2**30
# A slope is brought to this size before it enters the blocks, where fp16 would round a small one to zero.
_SLOPE_SIZE = 16.0


@torch.no_grad()
def joined(pieces: Sequence[Piece]) -> Tensor:
    return torch.cat([piece() for piece in pieces])


class Trace:
    """Rows computed from `parameters`, ready for any number of backward passes.

    Pieces keep their activations until those fill `KEPT_BYTES`; the rest run again when needed.
    """

    def __init__(self, pieces: Sequence[Piece], parameters: Sequence[Tensor]) -> None:
        self.pieces, self.parameters = pieces, parameters
        sizes: dict[int, int] = {}

        def count(saved: Tensor) -> Tensor:
            sizes[saved.untyped_storage().data_ptr()] = saved.untyped_storage().nbytes()
            return saved.detach()

        self._rows, self._kept = [], 0
        with torch.autograd.graph.saved_tensors_hooks(count, lambda saved: saved):
            for piece in pieces:
                fits = sum(sizes.values()) < KEPT_BYTES
                with torch.set_grad_enabled(fits):
                    self._rows.append(piece())
                self._kept += fits
        self.output = torch.cat([rows.detach() for rows in self._rows])

    @torch.enable_grad()
    def add_gradients(self, slope: Tensor, totals: Sequence[Tensor]) -> None:
        """Given ∂loss/∂output, add ∂loss/∂parameter to each total."""
        for i, part in enumerate(slope.split([len(rows) for rows in self._rows])):
            rows = self._rows[i] if i < self._kept else self.pieces[i]()
            if rows.requires_grad:
                size = part.abs().max().clamp_min(1e-30) / _SLOPE_SIZE
                found = torch.autograd.grad(
                    rows, self.parameters, part / size, retain_graph=True, materialize_grads=True
                )
                for total, gradient in zip(totals, found, strict=True):
                    total += gradient * size
            del rows  # frees a rerun piece's activations before the next one runs


@torch.enable_grad()
def descend(optimizer: torch.optim.Optimizer, loss: Callable[..., Tensor], *traces: Trace) -> None:
    """One step on `loss`, a function of each trace's output."""
    parameters = optimizer.param_groups[0]["params"]
    outputs = [trace.output.detach().requires_grad_() for trace in traces]
    totals = [torch.zeros_like(parameter) for parameter in parameters]
    for trace, slope in zip(traces, torch.autograd.grad(loss(*outputs), outputs), strict=True):
        trace.add_gradients(slope, totals)
    for parameter, total in zip(parameters, totals, strict=True):
        parameter.grad = finite(total)
    optimizer.step()


def trainable(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensor.detach().clone().requires_grad_() for tensor in tensors]
