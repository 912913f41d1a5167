"""Reading the checkpoints that CoOp, CoCoOp and MaPLe publish, without running any code in them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ttlkit.support.errors import InputError

Shapes = Mapping[str, tuple[int | None, ...]]  # None stands for any size

_LEARNER = "prompt_learner."  # MaPLe saves the whole model, with its prompts under this name
_CLASS_NAMES = {"token_prefix", "token_suffix"}  # of the training set


class _Ignored:
    def __setstate__(self, state: object) -> None:
        pass


def _plain_dict(*_: object) -> dict:
    return {}


# Dassl saves its warm-up scheduler's state, which holds the next scheduler and, in that, the optimizer.
# The unpickler gets inert stand-ins for them.
_STAND_INS: list[Any] = [
    (_Ignored, "torch.optim.lr_scheduler.CosineAnnealingLR"),
    (_Ignored, "torch.optim.sgd.SGD"),
    (_plain_dict, "collections.defaultdict"),
    (_plain_dict, "builtins.dict"),
]


def read_checkpoint(path: Path, shapes: Shapes, device: torch.device) -> list[Tensor]:
    """The learned tensors in fp32, in the order of `shapes`."""
    if not path.is_file():
        raise InputError(f"The checkpoint {path} is not a file; check the path.")
    try:
        with torch.serialization.safe_globals(_STAND_INS):
            saved = torch.load(path, map_location="cpu", weights_only=True)
        state = saved.get("state_dict", saved)
        state = {k.removeprefix(_LEARNER): v for k, v in state.items() if k.startswith(_LEARNER)} or state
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
    if unused := state.keys() - shapes.keys() - _CLASS_NAMES:
        raise InputError(
            f"{path} also holds '{min(unused)}', which would go unused; name a checkpoint of this method."
        )
    return [state[name].detach().to(device, torch.float32) for name in shapes]
