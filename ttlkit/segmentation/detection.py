"""A box from an object detector and a mask from SAM, both through transformers.

They take seconds an image on a CPU, so their answers are kept in the user's cache folder.
"""

import contextlib
import json
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn import functional as F

from ttlkit.backbone.devices import DTYPES
from ttlkit.backbone.overflow import finite
from ttlkit.segmentation import masks
from ttlkit.segmentation.masks import Box
from ttlkit.support.backbone_names import backbone_name
from ttlkit.support.digests import digest
from ttlkit.support.errors import InputError
from ttlkit.support.files import replacing
from ttlkit.support.locations import cache_folder


class Pretrained:
    """A model from the Hugging Face hub or a folder. It is loaded only when an answer is not cached."""

    loader = ""  # the name of the class of transformers that loads it

    def __init__(self, name: str, device: torch.device, precision: str) -> None:
        self.name, self.device, self.precision = name, device, precision
        self._identity = backbone_name(f"local-dir:{name}") if Path(name).is_dir() else name
        self.cache: Path | None = cache_folder() / "masks"
        self.config = self._load("AutoConfig")

    @cached_property
    def model(self) -> Any:
        return self._load(self.loader).to(self.device).eval().requires_grad_(False)

    @cached_property
    def processor(self) -> Any:
        return self._load("AutoProcessor")

    def _load(self, loader: str) -> Any:
        try:
            import transformers
        except ImportError as error:
            raise InputError(f"'{self.name}' needs transformers; install ttlkit[detectors].") from error
        try:
            with _quiet(transformers.logging):
                return getattr(transformers, loader).from_pretrained(self.name)
        except Exception as error:  # the hub client, the network and the readers each have their own kinds
            cause = " ".join(str(error).split())[:200]
            raise InputError(
                f"The model '{self.name}' could not be downloaded or read ({cause}); "
                "check its name and the connection, or name a folder that holds it."
            ) from error

    def _cached(self, image: Image.Image, question: object, compute: Callable[[], Any]) -> Any:
        if self.cache is None:
            return compute()
        key = digest(self._identity, self.precision, question, image.size, image.tobytes())
        path = self.cache / f"{key}.json"
        with contextlib.suppress(OSError, ValueError):
            return json.loads(path.read_bytes())
        answer = compute()
        with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(json.dumps(answer).encode())
        return answer


class Detector(Pretrained):
    """Grounding DINO reads any words; a detector such as DETR knows a fixed list of objects."""

    def __init__(self, name: str, device: torch.device, precision: str) -> None:
        super().__init__(name, device, precision)
        self.reads_text = "grounding-dino" in self.config.model_type
        self.loader = f"AutoModelFor{'ZeroShot' * self.reads_text}ObjectDetection"

    def labels(self, targets: tuple[str, ...]) -> list[int]:
        """The numbers that a detector with a fixed list gives to these objects."""
        known = {name.lower(): int(number) for number, name in self.config.id2label.items() if name != "N/A"}
        if unknown := [target for target in targets if target not in known]:
            raise InputError(f"'{self.name}' cannot detect '{unknown[0]}'; it knows: {', '.join(known)}.")
        return [known[target] for target in targets]

    def best_box(self, image: Image.Image, targets: tuple[str, ...]) -> tuple[Box, float]:
        """The box that scores highest as any of the targets, and its score."""

        def compute() -> tuple[list[float], float]:
            text = {"text": " ".join(f"a {target}." for target in targets)} if self.reads_text else {}
            inputs = self.processor(images=image, return_tensors="pt", **text).to(self.device)
            with torch.autocast(self.device.type, DTYPES[self.precision], enabled=self.precision != "fp32"):
                outputs = self.model(**inputs)
            logits = outputs.logits[0].float()  # [queries, words of the text or known objects]
            scores = logits.sigmoid() if self.reads_text else logits.softmax(-1)[:, self.labels(targets)]
            score, query = scores.amax(1).max(0)
            centre, size = outputs.pred_boxes[0, query].float().cpu().view(2, 2)  # as shares of the photo
            corners = torch.stack([centre - size / 2, centre + size / 2]).clamp(0, 1)
            return finite(corners * torch.tensor(image.size)).flatten().tolist(), float(finite(score))

        box, score = self._cached(image, targets, compute)
        return tuple(box), score


class Sam(Pretrained):
    """Segment Anything, which turns a box into the mask of the object in it."""

    loader = "SamModel"

    def __init__(self, name: str, device: torch.device, precision: str) -> None:
        super().__init__(name, device, precision)
        if (kind := self.config.model_type) != "sam":
            raise InputError(f"'{name}' is a {kind} model, not SAM; name one such as facebook/sam-vit-base.")

    def mask(self, image: Image.Image, box: Box) -> np.ndarray:
        """Of SAM's three masks for the box, the one that it rates best: [height, width]."""

        def compute() -> str:
            inputs = self.processor(images=image, input_boxes=[[list(box)]], return_tensors="pt")
            dtype = DTYPES[self.precision]
            self.model.vision_encoder.to(dtype)  # the decoder is cheap, and its ratings need fp32's digits
            with _AttentionInCache():
                embeddings = self.model.get_image_embeddings(inputs.pixel_values.to(self.device, dtype))
            boxes = inputs.input_boxes.float().to(self.device)
            outputs = self.model(image_embeddings=finite(embeddings.float()), input_boxes=boxes)
            (three,) = self.processor.post_process_masks(
                outputs.pred_masks.cpu(), inputs.original_sizes, inputs.reshaped_input_sizes
            )
            return masks.pack(three[0, int(outputs.iou_scores.argmax())].numpy())

        return masks.unpack(self._cached(image, box, compute))


class _AttentionInCache(torch.overrides.TorchFunctionMode):
    """SAM's attention over 4,096 tokens, 128 queries at a time: twice as fast as the CPU's bf16 kernel."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        biased = func is F.scaled_dot_product_attention and list(kwargs) == ["attn_mask"]
        if not (biased and kwargs["attn_mask"] is not None and args[0].is_cpu and args[0].shape[-2] > 1024):
            return func(*args, **kwargs)
        parts = [
            torch.addmm(bias, queries, k.T, alpha=k.shape[1] ** -0.5).softmax(-1) @ v
            for q, k, v, biases in zip(*(x.flatten(0, 1) for x in (*args, kwargs["attn_mask"])))  # by head
            for queries, bias in zip(q.split(128), biases.split(128))
        ]
        return torch.cat(parts).view(args[0].shape)


@contextlib.contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Loading prints a progress bar and, for DETR, a table of unused batch-norm counters."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
