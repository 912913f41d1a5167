"""Reading the checkpoints that CoOp, CoCoOp and MaPLe publish, without running any code in them."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from ttlkit.errors import InputError


class _Ignored:
    """Takes the place of a pickled optimizer or scheduler."""

    def __setstate__(self, state: object) -> None:
        pass


# Dassl saves its warm-up scheduler's state, which holds the next scheduler and, in that, the optimizer.
_TRAINING_STATE = (
    "torch.optim.lr_scheduler.CosineAnnealingLR",
    "torch.optim.lr_scheduler.MultiStepLR",
    "torch.optim.lr_scheduler.StepLR",
    "torch.optim.sgd.SGD",
    "torch.optim.adam.Adam",
    "torch.optim.adamw.AdamW",
)


def read_checkpoint(
    path: Path, shapes: Mapping[str, tuple[int | None, ...]], device: torch.device
) -> list[Tensor]:
    """The prompt learner's tensors with these names and shapes, in fp32. None stands for any size."""
    try:
        with torch.serialization.safe_globals([defaultdict, dict, *((_Ignored, n) for n in _TRAINING_STATE)]):
            saved = torch.load(path, map_location="cpu", weights_only=True)
        state = {k.removeprefix("prompt_learner."): v for k, v in saved.get("state_dict", saved).items()}
    except Exception as error:  # the archive reader and the unpickler each have their own kinds
        raise InputError(
            f"{path} cannot be read safely as a checkpoint ({type(error).__name__}); "
            "name a file such as prompt_learner/model.pth.tar-50, or save its state_dict alone."
        ) from error
    for name, shape in shapes.items():
        if not isinstance(tensor := state.get(name), Tensor):
            raise InputError(f"{path} holds no tensor '{name}'; name a checkpoint of this method.")
        if tensor.ndim != len(shape) or any(
            n not in (m, None) for m, n in zip(tensor.shape, shape, strict=True)
        ):
            wanted = ", ".join(str(n or "any") for n in shape)
            raise InputError(
                f"{path}: '{name}' is {list(tensor.shape)}, not [{wanted}]; "
                "name a checkpoint made for this backbone, with one context for all classes."
            )
    return [state[name].detach().to(device, torch.float32) for name in shapes]
