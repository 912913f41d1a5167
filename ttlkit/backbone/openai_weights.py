"""Recognising OpenAI's CLIP weights, which need the QuickGELU activation, in a file or a model."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

CLIP_TOKENS = 49408  # the size of its tokenizer's vocabulary

# Keys that only OpenAI's own code puts in a checkpoint.
EXTRA_KEYS = {"input_resolution", "context_length", "vocab_size"}

# Whether each of 128 evenly spaced values is positive, in these two layers. Rounding to fp16 keeps the
# signs, and fine-tuning keeps most of them. Unrelated weights agree in 50%, give or take 3.
_LAYERS = ("visual.conv1.weight", "transformer.resblocks.0.mlp.c_fc.weight")
_SIGNS = {
    "RN50": "25004fd634428546c98c1e5689158bd3939572d831a9b6703defff51f48d5953",
    "ViT-B-32": "9e7e93695005e8c990275776268a7c5070e37f47cd41abeb816f1507cfbfde6e",
    "ViT-B-16": "2c1221f8d22d2dd1dd7eb4128cc8fdfb73e9fa3c9e6d2dcd35ee2309d4b40a48",
    "ViT-L-14": "e8e01d330f274103d71bf3dc87af4327d77beb9362e19cba20d9a890316df850",
}
_AGREEMENT = 0.72


def descends_from_openai(state: Mapping[str, Tensor]) -> bool:
    """Whether a state dict, with open_clip's keys, holds OpenAI's weights or ones tuned from them."""
    return state.keys() >= EXTRA_KEYS or _agreement(state) >= _AGREEMENT


def is_openai_unchanged(state: Mapping[str, Tensor]) -> bool:
    """Whether they were not tuned. OpenAI published its matrices in fp16, and tuning adds further digits."""
    matrices = (w for key, w in state.items() if ".resblocks." in key and w.ndim == 2)
    return _agreement(state) == 1 and all(torch.equal(w, w.half().to(w.dtype)) for w in matrices)


def _agreement(state: Mapping[str, Tensor]) -> float:
    """The share of the signs that agree with those of the closest of OpenAI's models."""
    if not all(layer in state for layer in _LAYERS):
        return 0
    known = (np.unpackbits(np.frombuffer(bytes.fromhex(signs), np.uint8)) for signs in _SIGNS.values())
    found = signs_of(state)
    return max(float((found == signs).mean()) for signs in known)


def signs_of(state: Mapping[str, Tensor]) -> np.ndarray:
    layers = (state[layer].detach().flatten() for layer in _LAYERS)
    samples = [w[torch.linspace(0, len(w) - 1, 128, dtype=torch.float64).long()] for w in layers]
    return (torch.cat(samples) > 0).cpu().numpy()
