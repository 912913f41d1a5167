"""Loading "ARCHITECTURE/FILE". A file holds weights, but not the activation or normalisation they need."""

import argparse
import pickle
import re
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ttlkit.backbone.openai_weights import EXTRA_KEYS, descends_from_openai
from ttlkit.support.errors import InputError

FROM_SCRATCH = "scratch"  # the origin of weights that were trained with open_clip's defaults

_WRAPPERS = re.compile(r"(?<![^.])(module|_orig_mod)\.")  # added by DataParallel and torch.compile
_VISUAL = re.compile(r"(?<![^.])visual\.")
_USUAL_ENTRIES = ("state_dict", "model_state_dict", "model")  # preferred to others, such as a moving average


def load_file(architecture: str, origin: str, path: Path) -> Any:
    """The model in a checkpoint. `origin` names the weights that it was tuned from, or is "" if unknown."""
    import open_clip

    stored = state = dict[str, Tensor]()
    if path.suffix not in (".npz", ".npy"):  # Google's format, which is left to open_clip
        stored = _read(path)
        state = _unwrapped(stored, path)
    settings = _settings(architecture, origin, path, descends_from_openai(state))
    model = open_clip.create_model(
        architecture,
        force_quick_gelu=settings.pop("quick_gelu"),
        force_preprocess_cfg=settings,
        pretrained_text=False,
    )
    state = {key: value for key, value in state.items() if key not in EXTRA_KEYS}
    with tempfile.TemporaryDirectory() as folder:  # open_clip converts older layouts, but only from a file
        plain = path
        if state.keys() != stored.keys():
            torch.save(state, plain := Path(folder, "weights.pt"))
        try:
            open_clip.load_checkpoint(model, str(plain))
        except (RuntimeError, AssertionError) as error:
            cause = " ".join(str(error).split())[:200]
            raise InputError(
                f"The weights in {path} do not fit {architecture} ({cause}...); name their own architecture."
            ) from error
    return model


def _read(path: Path) -> Any:
    """The file's tensors and plain values. No code in it is run."""
    if path.suffix == ".safetensors":
        from safetensors.torch import load_file

        return load_file(path)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(name.endswith("/constants.pkl") for name in archive.namelist()):
                raise InputError(
                    f"{path} is a TorchScript program, as OpenAI's own downloads are, and loading it could "
                    "run code; if you trust it, save torch.jit.load(FILE).state_dict() and name that file."
                )
    try:
        with torch.serialization.safe_globals([argparse.Namespace]):  # training scripts save their options
            return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{path} is not a checkpoint, or holds Python objects that could run code; "
            "save the model's state_dict() alone, and name that file."
        ) from error


def _unwrapped(stored: Any, path: Path) -> dict[str, Tensor]:
    """The one CLIP state dict in what was stored, without the prefixes that training adds to its keys."""
    found = dict(_models_in(stored, ""))
    usual = {place: state for place, state in found.items() if place.partition("/")[0] in _USUAL_ENTRIES}
    found = usual or found
    if len(found) > 1:
        raise InputError(f"{path} holds several models ({', '.join(found)}); save one's state_dict() alone.")
    if not found:
        raise InputError(
            f"{path} holds no open_clip weights, whose keys include 'visual.'; "
            "for a model in transformers' format, name its folder in place of ARCHITECTURE/FILE."
        )
    return next(iter(found.values()))


def _models_in(stored: Any, place: str) -> Iterator[tuple[str, dict[str, Tensor]]]:
    if not isinstance(stored, Mapping):
        return
    state = {_WRAPPERS.sub("", str(k)): value for k, value in stored.items() if isinstance(value, Tensor)}
    prefixes = {key[: match.start()] for key in state if (match := _VISUAL.search(key))}
    for prefix in sorted(prefixes):
        yield place + prefix, {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}
    if any(key.startswith("image_encoder.model.") for key in state):  # Apple's, which open_clip converts
        yield place, state
    for name, inner in stored.items():
        yield from _models_in(inner, f"{place}{name}/")


def _settings(architecture: str, origin: str, path: Path, from_openai: bool) -> dict[str, Any]:
    """The activation and preprocessing of the origin or, without one, those that all origins agree on."""
    import open_clip

    usual = {
        "quick_gelu": bool(open_clip.get_model_config(architecture).get("quick_gelu")),
        "mean": open_clip.OPENAI_DATASET_MEAN,
        "std": open_clip.OPENAI_DATASET_STD,
        "interpolation": "bicubic",
        "resize_mode": "shortest",
    }
    if from_openai and not origin:
        return usual | {"quick_gelu": True}
    choices = {
        tag: {key: open_clip.get_pretrained_cfg(architecture, tag).get(key, usual[key]) for key in usual}
        for tag in open_clip.list_pretrained_tags_by_model(architecture)
    }
    if origin in choices or origin == FROM_SCRATCH:
        return choices.get(origin, usual)
    if not origin and all(choice == usual for choice in choices.values()):
        return usual
    problem = f"{path} does not say which activation and normalisation its weights need"
    raise InputError(
        f"{f'Unknown origin {origin!r}' if origin else problem}; write '{architecture}/ORIGIN:{path}', "
        f"where ORIGIN is what it was tuned from ({', '.join(choices) or 'none is known'}), "
        f"or {FROM_SCRATCH} if it was trained with open_clip's defaults."
    )
