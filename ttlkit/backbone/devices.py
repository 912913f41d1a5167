"""Choosing a device, and the fastest precision that is safe on it."""

import os

import torch

from ttlkit.support.errors import InputError

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def choose_device(name: str | torch.device | None) -> torch.device:
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "mps" if _mps_works() else "cpu"
    if str(name) == "cuda" and "LOCAL_RANK" in os.environ and (count := torch.cuda.device_count()):
        name = f"cuda:{int(os.environ['LOCAL_RANK']) % count}"  # a launcher's processes each take their own
    try:
        return torch.zeros(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise InputError(f"Device '{name}' cannot be used ({cause}); choose cpu, cuda or mps.") from error


def _mps_works() -> bool:
    """A virtual Mac, such as one of GitHub's runners, reports MPS but cannot allocate memory on it."""
    if not torch.backends.mps.is_available():
        return False
    try:
        torch.zeros(1, device="mps").cpu()
    except RuntimeError:
        return False
    return True


def choose_precision(name: str | None, device: torch.device) -> str:
    if name is not None:
        if name not in DTYPES:
            raise InputError(f"Unknown precision '{name}'; choose one of {', '.join(DTYPES)}.")
        return name
    if device.type == "cuda":  # tensor cores came with 7.0, and bf16 with 8.0
        major, _ = torch.cuda.get_device_capability(device)
        return "bf16" if major >= 8 else "fp16" if major == 7 else "fp32"
    # Without these instructions bf16 is emulated, and far slower than fp32.
    return "bf16" if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else "fp32"


def images_per_pass(device: torch.device) -> int:
    """How many images go through the encoder together, until memory runs out."""
    if device.type == "cpu":
        return 8  # a few stay in the processor's cache, and are faster than many
    large = device.type == "cuda" and torch.cuda.get_device_properties(device).total_memory > 38e9
    return 256 if large else 64  # a large GPU finishes 64 sooner than Python can launch them
