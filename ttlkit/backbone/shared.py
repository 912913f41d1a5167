"""Turning what a user passed as `backbone` into one, without loading the same weights twice."""

from functools import lru_cache
from pathlib import Path

import torch

from ttlkit.backbone.devices import choose_device, choose_precision
from ttlkit.backbone.model import Backbone
from ttlkit.support.backbone_names import backbone_name
from ttlkit.support.errors import InputError

BackboneSpec = str | Path | torch.nn.Module | Backbone


def get_backbone(spec: BackboneSpec, device: str | None = None, precision: str | None = None) -> Backbone:
    if isinstance(spec, Backbone):
        if precision not in (None, spec.precision) or (device and choose_device(device) != spec.device):
            raise InputError("A Backbone has its own device and precision; set them where it is made.")
        if "model" in vars(spec) and not _same_weights(spec.model, spec.frozen):
            raise InputError(
                "This Backbone's `model` has been changed, but it is only a copy of the weights that the "
                "Backbone runs; to use the new weights, pass that `model` itself as the backbone."
            )
        return spec
    with torch.inference_mode(False):  # weights made in inference mode could not take part in a backward pass
        if not isinstance(spec, str):
            return Backbone(spec, device, precision)
        chosen = choose_device(device)
        backbone = _latest(spec, backbone_name(spec), chosen, choose_precision(precision, chosen))
        vars(backbone).pop("model", None)  # an earlier caller may have trained that copy
        return backbone


def _same_weights(one: torch.nn.Module, other: torch.nn.Module) -> bool:
    ours, theirs = one.state_dict(), other.state_dict()
    return ours.keys() == theirs.keys() and all(torch.equal(ours[k].to(theirs[k]), theirs[k]) for k in ours)


@lru_cache(maxsize=1)
def _latest(spec: str, _content: str, device: torch.device, precision: str) -> Backbone:
    return Backbone(spec, device, precision)
