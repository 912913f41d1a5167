"""Turning a CLIP in the format of Hugging Face's transformers into the same model in open_clip's."""

import json
import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ttlkit.backbone.openai_weights import CLIP_TOKENS, descends_from_openai
from ttlkit.support.errors import InputError

# transformers' parts of a key, then open_clip's. They are replaced in this order.
_RENAMED = {
    "vision_model.embeddings.patch_embedding": "visual.conv1",
    "vision_model": "visual",
    "text_model.": "",
    "embeddings.": "",
    "position_embedding.weight": "positional_embedding",
    "encoder.layers": "transformer.resblocks",
    "pre_layrnorm": "ln_pre",  # transformers spells it so
    "post_layernorm": "ln_post",
    "final_layer_norm": "ln_final",
    "layer_norm": "ln_",
    "self_attn": "attn",
    "fc1": "c_fc",
    "fc2": "c_proj",
}


def load_folder(folder: Path) -> Any:
    """The open_clip model for a folder that `save_pretrained` wrote."""
    kind = json.loads((folder / "config.json").read_bytes()).get("model_type")
    if kind != "clip":
        raise InputError(
            f"{folder} holds a transformers model of type '{kind}', and only 'clip' can be converted; "
            "name the model as open_clip does, such as ViT-B-16-SigLIP/webli."
        )
    try:
        from transformers import CLIPModel
    except ImportError as error:
        raise InputError(f"{folder} is in transformers' format; run `pip install transformers`.") from error
    source, report = CLIPModel.from_pretrained(folder, output_loading_info=True)
    if missing := sorted(report["missing_keys"]):  # transformers would fill them with random values
        raise InputError(f"{folder} lacks weights, such as {missing[0]}; save the whole CLIPModel there.")
    return convert(source)


def convert(source: Any) -> Any:
    """A new open_clip model that computes what the `CLIPModel` computes."""
    import open_clip

    vision, text = source.config.vision_config, source.config.text_config
    activations = {vision.hidden_act, text.hidden_act}
    if activations not in ({"quick_gelu"}, {"gelu"}) or text.vocab_size != CLIP_TOKENS:
        raise InputError(
            f"This CLIPModel has the activation {' and '.join(sorted(activations))} and {text.vocab_size:,} "
            f"tokens; only one with gelu or quick_gelu, and CLIP's {CLIP_TOKENS:,} tokens, can be used."
        )
    model = open_clip.CLIP(
        source.config.projection_dim,
        _tower(vision)
        | {
            "image_size": vision.image_size,
            "patch_size": vision.patch_size,
            "head_width": vision.hidden_size // vision.num_attention_heads,
        },
        _tower(text) | {"heads": text.num_attention_heads, "context_length": text.max_position_embeddings},
        quick_gelu="quick_gelu" in activations,
    )
    state = _renamed(source.state_dict())
    if extra := sorted(state.keys() - model.state_dict().keys()):
        raise InputError(f"This CLIPModel has added weights, such as {extra[0]}; merge its adapters first.")
    model.load_state_dict(state)
    usual = {
        "size": vision.image_size,
        "mean": open_clip.OPENAI_DATASET_MEAN,
        "std": open_clip.OPENAI_DATASET_STD,
    }
    open_clip.set_model_preprocess_cfg(model, usual | _preprocessing(source, descends_from_openai(state)))
    return model


def _tower(config: Any) -> dict[str, Any]:
    return {
        "width": config.hidden_size,
        "layers": config.num_hidden_layers,
        "mlp_ratio": (config.intermediate_size + 0.5) / config.hidden_size,  # open_clip rounds the width down
        "norm_kwargs": {"eps": config.layer_norm_eps},
    }


def _renamed(source: dict[str, Tensor]) -> dict[str, Tensor]:
    state = {}
    for key, value in source.items():
        for theirs, ours in _RENAMED.items():
            key = key.replace(theirs, ours)
        state[key] = value
    state["visual.proj"] = state.pop("visual_projection.weight").T
    state["text_projection"] = state.pop("text_projection.weight").T
    for match in filter(None, [re.fullmatch(r"(.*)q_proj\.(weight|bias)", key) for key in state]):
        block, kind = match.groups()
        state[f"{block}in_proj_{kind}"] = torch.cat([state.pop(f"{block}{p}_proj.{kind}") for p in "qkv"])
    return state


def _preprocessing(source: Any, from_openai: bool) -> dict[str, Any]:
    """The mean and deviation in the image processor that lies beside the model's weights."""
    from transformers import CLIPImageProcessor

    place = source.name_or_path
    if not place:  # built in Python, so transformers' default is all that there is to go by
        return {}
    try:
        config, _ = CLIPImageProcessor.get_image_processor_dict(place)
    except OSError as error:
        if from_openai:
            return {}
        raise InputError(
            f"'{place}' has no image processor, so the model's normalisation is unknown; "
            "save one beside the weights with processor.save_pretrained(FOLDER)."
        ) from error
    found = {"mean": config.get("image_mean"), "std": config.get("image_std")}
    found["interpolation"] = "bilinear" if config.get("resample") == 2 else None  # Pillow's number for it
    found["resize_mode"] = "squash" if config.get("do_center_crop") is False else None
    return {key: value for key, value in found.items() if value is not None}
