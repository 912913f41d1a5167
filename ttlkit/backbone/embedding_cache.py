"""Class embeddings kept in the user's cache folder, so that a second run does not encode the prompts."""

import contextlib
import io
import zipfile
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ttlkit.support.files import replacing
from ttlkit.support.locations import cache_folder


def kept_on_disk(key: str, compute: Callable[[], Tensor]) -> Tensor:
    """The tensor stored under `key`, on the CPU. If its file is missing or damaged, it is computed anew."""
    path = cache_folder() / "class-embeddings" / f"{key}.npz"  # a zip file, so it has a checksum
    with contextlib.suppress(OSError, ValueError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile):
        with zipfile.ZipFile(path) as archive:
            return torch.from_numpy(np.load(io.BytesIO(archive.read("embeddings.npy"))))
    embeddings = compute().cpu()
    with contextlib.suppress(OSError):  # a full or read-only cache costs only time
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            np.savez(file, embeddings=embeddings.numpy())
    return embeddings
