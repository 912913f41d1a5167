"""Checks of settings that TTR, `ttr-plus` and their baselines share."""

from typing import Literal, get_args, get_origin, get_type_hints

from ttlkit.methods.base import Method


def require_choices(method: Method) -> None:
    """Every setting that is annotated with a `Literal` must be one of its values, or None if allowed."""
    for setting, hint in get_type_hints(type(method)).items():
        kinds = hint, *get_args(hint)
        if choices := [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]:
            value = getattr(method, setting)
            method.require(
                value in choices or (value is None and type(None) in kinds),
                f"{setting} must be one of {', '.join(map(str, choices))}",
            )


def require_general(method: Method, prompt: str | None) -> None:
    method.require(
        isinstance(prompt, str) and prompt.strip(),
        "it needs a general prompt that fits every class, such as 'a photo of a pet.' or 'a photo of an "
        f"object.'; give it as --method '{method.name}:general=TEXT', as predict's --general, "
        "or as general=TEXT",
    )
