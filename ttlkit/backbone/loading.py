"""Getting a trained open_clip model from a name, a file, a folder or an object, or saying why not."""

import copy
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from ttlkit.backbone import from_transformers
from ttlkit.backbone.checkpoint_files import load_file
from ttlkit.backbone.openai_weights import descends_from_openai, is_openai_unchanged
from ttlkit.support.backbone_names import file_in, folder_in
from ttlkit.support.errors import InputError


def load_model(name: str) -> tuple[Any, Any]:
    """The frozen model and the tokenizer that a backbone's name stands for."""
    with torch.random.fork_rng(devices=[]), quiet():
        if folder := folder_in(name):
            model, tokenizer = _from_folder(folder)
        elif name.startswith("local-dir:"):
            raise InputError(f"'{name}' names no folder; check the path.")
        elif name.startswith("hf-hub:"):
            model, tokenizer = _downloaded(name, name, None), _tokenizer(name)
        else:
            model, tokenizer = _from_architecture(name), _tokenizer(name.partition("/")[0])
    return model.eval().requires_grad_(False), tokenizer


def adopt_model(model: Any, untrained: bool, quick_gelu: bool | None) -> Any:
    """A frozen fp32 copy of the caller's model, which itself stays as it is."""
    if type(model).__name__ in ("OptimizedModule", "DataParallel", "DistributedDataParallel"):
        return adopt_model(next(model.children()), untrained, quick_gelu)
    is_transformers = any(kind.__name__ == "CLIPModel" for kind in type(model).__mro__)
    if not (is_transformers or hasattr(model, "visual")) or not hasattr(model, "logit_scale"):
        raise InputError(
            f"A {type(model).__name__} is not an open_clip model or a transformers CLIPModel; "
            "pass one of those, or a backbone's name."
        )
    scale = float(model.logit_scale.detach().exp())
    if not untrained and any(math.isclose(scale, start, rel_tol=0.01) for start in (1 / 0.07, 10.0)):
        raise InputError(
            "This model has random weights (its logit scale is still the initial one); "
            "create it with pretrained=..., or use Backbone(model, untrained=True)."
        )
    with torch.random.fork_rng(devices=[]):
        own = from_transformers.convert(model) if is_transformers else copy.deepcopy(model)
    _settle_activation(own, quick_gelu)
    return own.float().eval().requires_grad_(False)


def clip_tokenizer(model: Any) -> Any:
    from open_clip import SimpleTokenizer

    return SimpleTokenizer(context_length=model.context_length)


def _from_architecture(name: str) -> Any:
    import open_clip

    architecture, _, weights = name.partition("/")
    if architecture not in open_clip.list_models():
        raise InputError(
            f"Unknown backbone '{name}'; write ARCHITECTURE/WEIGHTS, such as ViT-B-16/openai, "
            "or ARCHITECTURE/FILE, or name a model's folder."
        )
    if open_clip.get_pretrained_cfg(architecture, weights):
        return _downloaded(name, architecture, weights)
    origin, file = file_in(weights)
    if file is None:
        known = ", ".join(open_clip.list_pretrained_tags_by_model(architecture)) or "none"
        raise InputError(
            f"'{name}' names no weights; after the slash put an existing file or one of: {known}."
        )
    with _explained(f"{file} cannot be read", "it may be cut short or damaged"), _SkipInitialisation():
        return load_file(architecture, origin, file)


def _downloaded(name: str, architecture: str, tag: str | None) -> Any:
    import open_clip

    # open_clip only warns when the weights were trained with another activation than the architecture's.
    quick_gelu = bool(tag and open_clip.get_pretrained_cfg(architecture, tag).get("quick_gelu"))
    offline = f"a downloaded file as {architecture}/{tag}:FILE" if tag else "a folder with the model's files"
    problem = f"The weights of '{name}' could not be downloaded or read"
    with _explained(problem, f"check the connection, or name {offline}"), _SkipInitialisation():
        return open_clip.create_model(architecture, tag, force_quick_gelu=quick_gelu, require_pretrained=True)


def _from_folder(folder: Path) -> tuple[Any, Any]:
    import open_clip

    with _explained(f"The model in {folder} cannot be read", "check that the folder has all of its files"):
        if (folder / "config.json").is_file() and not (folder / "open_clip_config.json").is_file():
            model = from_transformers.load_folder(folder)
            tokenizer = clip_tokenizer(model)
        else:
            with _SkipInitialisation():
                model = open_clip.create_model(f"local-dir:{folder}", require_pretrained=True)
            tokenizer = open_clip.get_tokenizer(f"local-dir:{folder}")
    # A tuned model's configuration says how it was tuned, so only the original weights can contradict it.
    if _has_plain_gelu(model) and is_openai_unchanged(model.state_dict()):
        raise InputError(
            f"{folder} holds OpenAI's weights, but its configuration lacks their QuickGELU activation; "
            'add "quick_gelu": true to its model_cfg, or name the model, as in ViT-B-16/openai.'
        )
    return model, tokenizer


def _tokenizer(architecture: str) -> Any:
    import open_clip

    advice = "check the connection, or name a folder with the model's files"
    with _explained(f"The tokenizer of '{architecture}' could not be downloaded or read", advice):
        source = open_clip.get_model_config(architecture).get("text_cfg", {}).get("hf_tokenizer_name", "")
        if not source.startswith("timm/"):
            return open_clip.get_tokenizer(architecture)
        from transformers import PretrainedConfig

        # SigLIP's repositories have no config.json, and behind a mirror or offline the search for one fails.
        return open_clip.get_tokenizer(architecture, config=PretrainedConfig())


def _settle_activation(model: Any, quick_gelu: bool | None) -> None:
    """open_clip gives OpenAI's weights plain GELU unless it is told otherwise, and that costs accuracy."""
    from open_clip.transformer import QuickGELU

    if quick_gelu is None:
        if not _has_plain_gelu(model) or not descends_from_openai(model.state_dict()):
            return
        if not is_openai_unchanged(model.state_dict()):
            raise InputError(
                "This model was tuned from OpenAI's weights, which need the QuickGELU activation, but it has "
                "plain GELU. If it was tuned with plain GELU, pass Backbone(model, quick_gelu=False); "
                "otherwise pass Backbone(model, quick_gelu=True)."
            )
    for name, part in list(model.named_modules()):
        if isinstance(part, torch.nn.GELU | QuickGELU):
            model.set_submodule(name, torch.nn.GELU() if quick_gelu is False else QuickGELU())


def _has_plain_gelu(model: Any) -> bool:
    return any(isinstance(part, torch.nn.GELU) for part in model.modules())


@contextmanager
def _explained(problem: str, advice: str) -> Iterator[None]:
    """The hub's client, the network and each file format raise their own kinds of error."""
    try:
        yield
    except InputError:
        raise
    except ModuleNotFoundError as error:
        raise InputError(f"{problem} without the package {error.name}; install it with pip.") from error
    except Exception as error:
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise InputError(f"{problem} ({cause}); {advice}.") from error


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
