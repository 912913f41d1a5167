"""Backbones' names as records give them, without loading a model."""

from pathlib import Path

from ttlkit.support.digests import digest, file_digest

DEFAULT_BACKBONE = "ViT-B-16/openai"


def backbone_name(name: str) -> str:
    """One name for one set of weights. Local files are named by content, since they can be replaced."""
    architecture, _, weights = name.partition("/")
    if name.startswith("local-dir:") and (folder := Path(name.removeprefix("local-dir:"))).is_dir():
        return f"{folder.name}@{digest(*(file_digest(f) for f in sorted(folder.iterdir()) if f.is_file()))}"
    if Path(weights).is_file():
        return f"{architecture}/{Path(weights).name}@{file_digest(Path(weights))}"
    return f"{architecture.removesuffix('-quickgelu')}/openai" if weights == "openai" else name
