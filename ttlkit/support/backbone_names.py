"""Backbones' names as records give them, without loading a model."""

from pathlib import Path

from ttlkit.support.digests import digest, file_digest
from ttlkit.support.locations import user_path

DEFAULT_BACKBONE = "ViT-B-16/openai"


def backbone_name(name: str) -> str:
    """One name for one set of weights. Local files are named by content, since they can be replaced."""
    if folder := folder_in(name):
        return f"{folder.name}@{digest(*(file_digest(f) for f in sorted(folder.iterdir()) if f.is_file()))}"
    architecture, _, weights = name.partition("/")
    origin, file = file_in(weights)
    if file:  # the origin decides the activation and the normalisation, so it is part of the name
        return f"{architecture}/{file.name}@{digest(file_digest(file), origin)}"
    return f"{architecture.removesuffix('-quickgelu')}/openai" if weights == "openai" else name


def folder_in(name: str) -> Path | None:
    """The folder of "local-dir:FOLDER", or of a plain path to a folder that describes a model."""
    folder = user_path(name.removeprefix("local-dir:"))
    if name.startswith("local-dir:"):
        return folder if folder.is_dir() else None
    described = any((folder / file).is_file() for file in ("open_clip_config.json", "config.json"))
    return folder if name and described else None


def file_in(weights: str) -> tuple[str, Path | None]:
    """The origin and the file of "FILE" or "ORIGIN:FILE". The origin names the weights it was tuned from."""
    if (whole := user_path(weights)).is_file():
        return "", whole
    origin, _, rest = weights.partition(":")
    return (origin, user_path(rest)) if user_path(rest).is_file() else ("", None)
