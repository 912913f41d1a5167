"""Getting trained open_clip weights by name, or saying in one line why not."""

import copy
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from ttlkit.support.errors import InputError

_HUB_SCHEMES = ("hf-hub:", "local-dir:")


def load_model(name: str) -> tuple[Any, Any]:
    """The model and tokenizer of "architecture/weights", "hf-hub:owner/model" or "local-dir:folder"."""
    import open_clip

    architecture, weights, quick_gelu = (name, None, False) if name.startswith(_HUB_SCHEMES) else _parse(name)
    try:
        with torch.random.fork_rng(devices=[]), _SkipInitialisation(), quiet():
            model = open_clip.create_model(
                architecture, weights, force_quick_gelu=quick_gelu, require_pretrained=True
            )
            return model.eval().requires_grad_(False), open_clip.get_tokenizer(architecture)
    except Exception as error:  # the hub client, the network and the unpickler each have their own kinds
        cause = " ".join(str(error).split())[:300]
        raise InputError(
            f"The weights of '{name}' could not be downloaded or read ({cause}); "
            "check the connection, or name a downloaded file as ARCHITECTURE/FILE."
        ) from error


def adopt_model(model: Any, untrained: bool) -> Any:
    """A frozen fp32 copy of the caller's model, which itself stays as it is."""
    if not hasattr(model, "visual") or not hasattr(model, "logit_scale"):
        raise InputError(
            f"A {type(model).__name__} is not an open_clip model; pass one, or a backbone's name."
        )
    scale = float(model.logit_scale.detach().exp())
    if not untrained and any(math.isclose(scale, start, rel_tol=0.01) for start in (1 / 0.07, 10.0)):
        raise InputError(
            "This model has random weights (its logit scale is still the initial one); "
            "create it with pretrained=..., or use Backbone(model, untrained=True)."
        )
    return copy.deepcopy(model).float().eval().requires_grad_(False)


def _parse(name: str) -> tuple[str, str, bool]:
    import open_clip

    architecture, _, weights = name.partition("/")
    config = open_clip.get_model_config(architecture) if architecture in open_clip.list_models() else None
    if config is None:
        raise InputError(f"Unknown backbone '{name}'; write ARCHITECTURE/WEIGHTS, such as ViT-B-16/openai.")
    tag = open_clip.get_pretrained_cfg(architecture, weights)
    if not tag and not Path(weights).is_file():
        known = ", ".join(open_clip.list_pretrained_tags_by_model(architecture)) or "none"
        raise InputError(
            f"'{name}' names no weights; after the slash put a checkpoint file or one of: {known}."
        )
    # open_clip only warns when the weights were trained with another activation than the architecture's.
    return architecture, weights, bool(tag.get("quick_gelu"))


class _SkipInitialisation(torch.overrides.TorchFunctionMode):
    """Drawing random weights takes longer than reading the checkpoint that replaces them all."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if getattr(func, "__name__", "") in {"normal_", "uniform_", "kaiming_uniform_"}:
            return args[0] if args else kwargs["tensor"]
        return func(*args, **kwargs)


@contextmanager
def quiet() -> Iterator[None]:
    """open_clip logs a failure as well as raising it."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(before)
