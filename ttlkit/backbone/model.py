"""The backbone: one set of weights on one device, at one precision."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from ttlkit.backbone.devices import DTYPES, choose_device, choose_precision
from ttlkit.backbone.loading import adopt_model, load_model, not_a_vit
from ttlkit.backbone.towers import Text, TimmVision, Vision
from ttlkit.inputs.views import Framing
from ttlkit.support.backbone_names import DEFAULT_BACKBONE, backbone_name
from ttlkit.support.digests import digest
from ttlkit.support.errors import InputError


class Backbone:
    """An open_clip vision transformer and its text encoder, by name or as a model of your own.

    A model of your own is copied, and uses CLIP's tokenizer unless you pass another. One with
    random weights is refused unless `untrained` is set.
    """

    def __init__(
        self,
        model: str | torch.nn.Module = DEFAULT_BACKBONE,
        device: str | torch.device | None = None,
        precision: str | None = None,
        *,
        tokenizer: Any = None,
        untrained: bool = False,
    ) -> None:
        self.device = choose_device(device)
        self.precision = choose_precision(precision, self.device)
        if isinstance(model, str):
            self.name = backbone_name(model)
            self.model, self.tokenizer = load_model(model)
        else:
            from open_clip import SimpleTokenizer

            self.model = adopt_model(model, untrained)
            self.tokenizer = tokenizer or SimpleTokenizer(context_length=self.model.context_length)
            weights = (w.cpu().contiguous().numpy().tobytes() for w in self.model.state_dict().values())
            self.name = f"own/{digest(repr(self.model), *map(digest, weights))}"
        self.model.to(self.device)
        self.scale = float(self.model.logit_scale.exp())
        # Images that go through the blocks at once. On a CPU a few stay in cache, and beat many.
        self.chunk = 8 if self.device.type == "cpu" else 64
        self._read_preprocessing()
        self.vision = self._vision()

    @cached_property
    def fp32(self) -> "Backbone":
        """The same weights at full precision."""
        if self.precision == "fp32":
            return self
        twin = copy.copy(self)
        twin.precision = "fp32"
        twin.vision = twin._vision()
        vars(twin).pop("text", None)
        return twin

    @cached_property
    def text(self) -> Text:
        if not self.has_clip_text:
            raise InputError(f"This method needs CLIP's own text encoder, which '{self.name}' does not have.")
        return Text(self.model, DTYPES[self.precision])

    def normalise(self, crops: Tensor) -> Tensor:
        """uint8 [n, height, width, 3] to the model's input, fp32 [n, 3, height, width] on the device."""
        pixels = crops.to(self.device).permute(0, 3, 1, 2).contiguous().float()
        return pixels.sub_(255 * self.mean).div_(255 * self.std)

    def encode_images(self, pixels: Tensor) -> Tensor:
        """Normalised pixels to unit embeddings [n, dimensions]."""
        vision = self.vision
        return self.chunked(lambda part: (vision.head(vision.run(vision.embed(pixels[part]))),), len(pixels))[
            0
        ]

    def tokenize(self, prompts: Sequence[str]) -> Tensor:
        """Token ids [n, context length]. A prompt that would be cut short is refused."""
        tokens = self.tokenizer(list(prompts))
        length = tokens.shape[1]
        for prompt, last, before in zip(prompts, tokens[:, -1], tokens[:, -2], strict=True):
            if last != before and not torch.equal(*self._with_room(prompt, length)):
                raise InputError(
                    f"The prompt {prompt[:60] + '...'!r} is longer than the {length} tokens "
                    "that the text encoder reads; shorten the class, its description or the template."
                )
        return tokens.to(self.device)

    def encode_text(self, prompts: Sequence[str], unit: bool = True) -> Tensor:
        """Prompts to embeddings [n, dimensions], each encoded only as far as its end token."""
        tokens = self.tokenize(prompts)
        ends = tokens.argmax(-1)  # the end token has the highest id
        order = ends.argsort(stable=True)

        def encode(part: slice) -> tuple[Tensor]:
            rows = order[part]
            if not self.has_clip_text:
                return (self.model.encode_text(tokens[rows], normalize=False),)
            words = self.text.words(tokens[rows, : int(ends[rows].max()) + 1])
            return (self.text.head(self.text.run(self.text.embed(words)), ends[rows]),)

        embeddings = self.chunked(encode, len(tokens), per_image=16)[0][order.argsort()]
        return F.normalize(embeddings, dim=-1) if unit else embeddings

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
        return tuple(torch.cat(column) for column in zip(*parts, strict=True))

    def _with_room(self, prompt: str, length: int) -> tuple[Tensor, Tensor]:
        """The tail of a prompt's tokens at the model's length, and the same places when given more."""
        exact, roomy = (self.tokenizer([prompt], context_length=n)[0] for n in (length, length + 1))
        return exact[-2:], roomy[length - 2 : length]

    @property
    def has_clip_text(self) -> bool:
        causal = getattr(self.model, "attn_mask", None) is not None
        return causal and getattr(self.model, "text_pool_type", None) == "argmax"

    def _read_preprocessing(self) -> None:
        from open_clip import OPENAI_DATASET_MEAN, OPENAI_DATASET_STD

        config = getattr(self.model.visual, "preprocess_cfg", {})
        size = self.model.visual.image_size
        if not isinstance(size, int) and size[0] != size[1]:
            raise InputError(f"'{self.name}' takes images of {size}; choose a backbone for square ones.")
        self.framing = Framing(
            size if isinstance(size, int) else size[0],
            squash=config.get("resize_mode") == "squash",
            bicubic=config.get("interpolation") != "bilinear",
        )
        self.mean = torch.tensor(config.get("mean", OPENAI_DATASET_MEAN), device=self.device).view(3, 1, 1)
        self.std = torch.tensor(config.get("std", OPENAI_DATASET_STD), device=self.device).view(3, 1, 1)

    def _vision(self) -> Vision:
        """The staged encoder, if the model is made of the parts that it knows."""
        visual, dtype = self.model.visual, DTYPES[self.precision]
        trunk = getattr(visual, "trunk", None)
        if type(visual).__name__ == "VisionTransformer":
            if all(type(b).__name__ == "ResidualAttentionBlock" for b in visual.transformer.resblocks):
                return Vision(visual, dtype)
        elif trunk is not None and type(trunk).__name__ == "VisionTransformer":
            norms = {name for name, part in trunk.blocks[0].named_modules() if "Norm" in type(part).__name__}
            if type(trunk.blocks[0]).__name__ == "Block" and norms == {"norm1", "norm2"}:
                return TimmVision(visual, dtype)
        raise not_a_vit(self.name)
