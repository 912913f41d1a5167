"""The backbone: one set of weights on one device, at one precision."""

import copy
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.backbone.devices import DTYPES, choose_device, choose_precision, images_per_pass
from ttlkit.backbone.embedding_cache import kept_on_disk
from ttlkit.backbone.loading import adopt_model, clip_tokenizer, load_model
from ttlkit.backbone.openai_weights import CLIP_TOKENS
from ttlkit.backbone.overflow import finite
from ttlkit.backbone.prompt_encoding import encode_like_siglip, encode_sharing_beginnings, is_like_siglip
from ttlkit.backbone.towers import Text, TimmVision, Vision
from ttlkit.inputs.views import Framing
from ttlkit.support.backbone_names import DEFAULT_BACKBONE, backbone_name
from ttlkit.support.digests import digest
from ttlkit.support.errors import InputError


class Backbone:
    """An image encoder and its text encoder, on one device and at one precision.

    Args:
        model: A name such as `"RN50/openai"`, a model's folder, an open_clip model, or a transformers
            `CLIPModel`. A model object is copied.
        device: `"cpu"`, `"cuda"` or `"mps"`; the best by default.
        precision: `"fp32"`, `"bf16"` or `"fp16"`; the fastest safe one by default.
        tokenizer: For an open_clip model object that does not use CLIP's own.
        untrained: Whether to accept a model object whose weights are still random.
        quick_gelu: Whether a model object's weights need the QuickGELU activation, as OpenAI's do, or
            plain GELU. By default the object keeps its own, unless it holds OpenAI's weights.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | torch.nn.Module = DEFAULT_BACKBONE,
        device: str | torch.device | None = None,
        precision: str | None = None,
        *,
        tokenizer: Any = None,
        untrained: bool = False,
        quick_gelu: bool | None = None,
    ) -> None:
        self.device = choose_device(device)
        self.precision = choose_precision(precision, self.device)
        if isinstance(model, str | os.PathLike):
            if tokenizer is not None or quick_gelu is not None:
                raise InputError("`tokenizer` and `quick_gelu` are for a model object; a name settles both.")
            self.frozen, self.tokenizer = load_model(os.fspath(model))
            self.name = backbone_name(os.fspath(model))
        else:
            self.frozen = adopt_model(model, untrained, quick_gelu)
            if tokenizer is None and getattr(self.frozen, "vocab_size", CLIP_TOKENS) != CLIP_TOKENS:
                raise InputError(
                    "This model does not use CLIP's tokenizer; pass its own, as in "
                    "Backbone(model, tokenizer=open_clip.get_tokenizer(NAME))."
                )
            self.tokenizer = tokenizer or clip_tokenizer(self.frozen)
            self.name = _name_by_content(self.frozen)
        self.frozen.to(self.device)
        self.scale = float(self.frozen.logit_scale.exp())
        bias = getattr(self.frozen, "logit_bias", None)  # SigLIP adds one number to every logit
        self.bias = 0.0 if bias is None else float(bias)
        self.chunk = images_per_pass(self.device)
        self._read_preprocessing()
        self._stages = _stages_of(self.frozen.visual)
        self.has_clip_text = _has_clip_text(self.frozen)

    @cached_property
    def model(self) -> Any:
        """An ordinary fp32 open_clip module with these weights. It is a copy, so it is safe to train."""
        with torch.inference_mode(False):
            return copy.deepcopy(self.frozen)

    @cached_property
    def fp32(self) -> "Backbone":
        """The same weights at full precision."""
        if self.precision == "fp32":
            return self
        twin = copy.copy(self)
        twin.precision = "fp32"
        for tower in ("vision", "text"):
            vars(twin).pop(tower, None)
        return twin

    @cached_property
    def vision(self) -> Vision:
        """The image encoder in stages. Only a plain vision transformer has them; see `has_stages`."""
        if self._stages is None:
            raise InputError(
                f"This method works inside a plain vision transformer, and '{self.name}' has another kind of "
                "image encoder; choose a backbone such as ViT-B-16/openai, or a method such as clip or tpt."
            )
        return self._stages(self.frozen.visual, DTYPES[self.precision])

    @cached_property
    def text(self) -> Text:
        """The text encoder in stages. Only CLIP's own kind has them; see `has_clip_text`."""
        if not self.has_clip_text:
            raise InputError(
                f"This method works inside CLIP's own text encoder, and '{self.name}' has another kind; "
                "choose a backbone such as ViT-B-16/openai, or a method such as clip or zero."
            )
        return Text(self.frozen, DTYPES[self.precision])

    @property
    def has_stages(self) -> bool:
        return self._stages is not None

    def normalise(self, crops: Tensor) -> Tensor:
        """uint8 [n, height, width, 3] to the model's input, fp32 [n, 3, height, width] on the device."""
        pixels = crops.to(self.device).permute(0, 3, 1, 2).contiguous().float()
        return pixels.sub_(255 * self.mean).div_(255 * self.std)

    def encode_images(self, pixels: Tensor) -> Tensor:
        """Normalised pixels to unit embeddings [n, dimensions]."""

        def encode(part: slice) -> tuple[Tensor]:
            if self.has_stages:
                return (self.vision.head(self.vision.run(self.vision.embed(pixels[part]))),)
            with torch.autocast(self.device.type, DTYPES[self.precision], enabled=self.precision != "fp32"):
                embeddings = self.frozen.encode_image(pixels[part], normalize=False)
            return (finite(F.normalize(embeddings.float(), dim=-1)),)

        return self.chunked(encode, len(pixels))[0]

    def tokenize(self, prompts: Sequence[str]) -> Tensor:
        """Token ids [n, context length]. A prompt that would be cut short is refused."""
        tokens = self.tokenizer(list(prompts))
        length = tokens.shape[1]
        for row in (tokens[:, -1] != tokens[:, -2]).nonzero()[:, 0].tolist():  # these end without padding
            if not torch.equal(*self._with_room(prompts[row], length)):
                raise InputError(
                    f"The prompt {prompts[row][:60] + '...'!r} is longer than the {length} tokens "
                    "that the text encoder reads; shorten the class, its description or the template."
                )
        return tokens.to(self.device)

    def encode_text(self, prompts: Sequence[str], unit: bool = True) -> Tensor:
        """Prompts to embeddings [n, dimensions], of length 1 unless `unit` is false."""
        tokens = self.tokenize(prompts)
        if self.has_clip_text:
            embeddings = encode_sharing_beginnings(self, tokens)
        elif is_like_siglip(self.frozen):
            embeddings = encode_like_siglip(self, tokens, DTYPES[self.precision])
        else:
            (embeddings,) = self.chunked(
                lambda part: (self.frozen.encode_text(tokens[part], normalize=False),), len(tokens)
            )
        return F.normalize(embeddings, dim=-1) if unit else embeddings

    def class_embeddings(self, prompts: Sequence[str], per_class: int = 1) -> Tensor:
        """Unit embeddings [classes, dimensions], each the mean of `per_class` consecutive prompts.

        They are kept on disk, under a digest of the weights, the precision and the prompts.
        """

        def encode() -> Tensor:
            embeddings = self.encode_text(prompts)
            if per_class == 1:
                return embeddings
            return F.normalize(embeddings.unflatten(0, (-1, per_class)).mean(1), dim=-1)

        key = digest(self._identity, self.precision, self.device.type, list(prompts), per_class)
        return kept_on_disk(key, encode).to(self.device)

    def chunked(
        self, compute: Callable[[slice], tuple[Tensor, ...]], stop: int, start: int = 0, per_image: int = 1
    ) -> tuple[Tensor, ...]:
        """Join `compute` over slices of a range, with smaller slices from the moment memory runs out.

        `per_image` items, such as prompts, take the room of one image.
        """
        parts = []
        while start < stop:
            part = slice(start, min(stop, start + self.chunk * per_image))
            try:
                parts.append(compute(part))
                start = part.stop
            except torch.OutOfMemoryError:
                if self.chunk == 1:
                    raise
                self.chunk //= 2
        return parts[0] if len(parts) == 1 else tuple(map(torch.cat, zip(*parts, strict=True)))

    @cached_property
    def _identity(self) -> str:
        """More than the name, since a hub's model can be replaced and a user can pass any tokenizer."""
        samples = torch.cat([weight.flatten()[:16] for weight in self.frozen.parameters()])
        tokens = self.tokenizer(["A photo of 2 Cafés, (probably)."])
        return digest(self.name, repr(self.frozen), samples.tolist(), tokens.tolist())

    def _with_room(self, prompt: str, length: int) -> tuple[Tensor, Tensor]:
        """The tail of a prompt's tokens at the model's length, and the same places when given more."""
        exact, roomy = (self.tokenizer([prompt], context_length=n)[0] for n in (length, length + 1))
        return exact[-2:], roomy[length - 2 : length]

    def _read_preprocessing(self) -> None:
        from open_clip import OPENAI_DATASET_MEAN, OPENAI_DATASET_STD

        config = getattr(self.frozen.visual, "preprocess_cfg", {})
        size = self.frozen.visual.image_size
        if not isinstance(size, int) and size[0] != size[1]:
            raise InputError(f"'{self.name}' takes images of {size}; choose a backbone for square ones.")
        self.framing = Framing(
            size if isinstance(size, int) else size[0],
            squash=config.get("resize_mode") == "squash",
            bicubic=config.get("interpolation") != "bilinear",
        )
        self.mean = torch.tensor(config.get("mean", OPENAI_DATASET_MEAN), device=self.device).view(3, 1, 1)
        self.std = torch.tensor(config.get("std", OPENAI_DATASET_STD), device=self.device).view(3, 1, 1)


def _name_by_content(model: Any) -> str:
    """A model object's name in records: a digest of its layers, weights and any unusual normalisation."""
    from open_clip import OPENAI_DATASET_MEAN, OPENAI_DATASET_STD

    weights = (digest(w.cpu().contiguous().numpy().tobytes()) for w in model.state_dict().values())
    config = getattr(model.visual, "preprocess_cfg", {})
    usual = {"mean": OPENAI_DATASET_MEAN, "std": OPENAI_DATASET_STD}
    unusual = [{key: config[key]} for key in usual if tuple(config.get(key, usual[key])) != usual[key]]
    return f"own/{digest(repr(model), *weights, *unusual)}"


def _stages_of(visual: Any) -> type[Vision] | None:
    """The class that can run this image encoder in stages, if it is made of parts that one knows."""
    trunk = getattr(visual, "trunk", None)
    if type(visual).__name__ == "VisionTransformer" and _has_plain_blocks(visual.transformer):
        return Vision
    if trunk is not None and type(trunk).__name__ == "VisionTransformer":
        norms = {name for name, part in trunk.blocks[0].named_modules() if "Norm" in type(part).__name__}
        if type(trunk.blocks[0]).__name__ == "Block" and norms == {"norm1", "norm2"}:
            return TimmVision
    return None


def _has_clip_text(model: Any) -> bool:
    """Whether the text encoder is CLIP's: no token sees a later one, and it is read at the end token."""
    return (
        getattr(model, "attn_mask", None) is not None
        and getattr(model, "text_pool_type", None) == "argmax"
        and isinstance(model.text_projection, Tensor)
        and _has_plain_blocks(model.transformer)
    )


def _has_plain_blocks(transformer: Any) -> bool:
    return all(type(block).__name__ == "ResidualAttentionBlock" for block in transformer.resblocks)
