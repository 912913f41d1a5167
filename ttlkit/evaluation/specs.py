"""Methods as text: `ttl`, `ttl:steps=3:rank=8`, or `file.py:Class` for a user's own."""

import dataclasses
import math
import re
import types
import typing
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from ttlkit.evaluation.method_table import METHODS, find_entry
from ttlkit.methods.base import Method
from ttlkit.support.digests import file_digest
from ttlkit.support.errors import InputError

Spec = str | Method | type[Method]

# Names that stand for several methods.
SETS = {
    "ttl-ablations": (
        "ttl:weighted=false",
        *(f"ttl:rho={rho}" for rho in (0.1, 0.25, 0.5, 0.75)),
        *(f"ttl:views={views}" for views in (1, 4, 8, 16, 32)),
        *(f"ttl:octile={octile}" for octile in range(1, 9)),
        *(f"ttl:projections={letters}" for letters in ("q", "k", "v", "qk", "kv", "qkv")),
    )
}

_NEXT_SETTING = re.compile(r"[:,](?=\w+=)")
_OWN = re.compile(r"(.+\.py):(\w+)")


def built_in() -> Iterator[type[Method]]:
    """The class of every method in the table."""
    return (entry.load() for entry in METHODS.values())


def is_built_in(method: Method) -> bool:
    return type(method).__module__.startswith(("ttlkit.methods.", "ttlkit.baselines."))


def parse_methods(specs: Spec | Sequence[Spec]) -> list[Method]:
    """One method or several. Text may hold a comma-separated list."""
    methods = []
    for spec in specs if isinstance(specs, Sequence) and not isinstance(specs, str) else [specs]:
        if not isinstance(spec, str):
            methods.append(parse_method(spec))
            continue
        # A comma before a space belongs to a prompt, unless there are no settings at all.
        for text in re.split(r",(?! |\w+=)" if "=" in spec else ",", spec):
            methods += map(parse_method, SETS.get(text.strip().lower(), [text]))
    if not methods:
        raise InputError("No method was given; name one, such as clip or ttl.")
    return methods


def parse_method(spec: Spec) -> Method:
    if isinstance(spec, type) and issubclass(spec, Method):
        return spec()
    if isinstance(spec, Method):
        return spec
    if not isinstance(spec, str):
        raise InputError(f"{spec!r} is not a method; give a name, or a subclass of ttlkit.Method.")
    head, *pairs = _NEXT_SETTING.split(spec.strip())
    return configure(_find(head)(), dict(pair.split("=", 1) for pair in pairs))


def configure(method: Method, settings: Mapping[str, Any]) -> Method:
    """A copy with other settings, given as values or as text."""
    if not settings:
        return method
    fields = setting_names(method)
    if unknown := settings.keys() - set(fields):
        known, name = ", ".join(fields) or "none", min(unknown)
        owners = ", ".join(kind.name for kind in built_in() if name in setting_names(kind()))
        advice = f" To set '{name}', choose a method that has it: {owners}." if owners else ""
        raise InputError(f"{name_of(method)} has no setting '{name}'; its settings are: {known}.{advice}")
    hints, values = typing.get_type_hints(type(method)), {}
    for name, value in settings.items():
        try:
            values[name] = _convert(value, hints[name])
        except (ValueError, TypeError, KeyError) as error:
            kind = hints[name].__name__ if isinstance(hints[name], type) else str(hints[name])
            wanted = kind.replace("typing.", "") + (", with + between values" if "tuple" in kind else "")
            raise InputError(f"{name_of(method)}: {name}={value} is not valid; it takes {wanted}.") from error
    return dataclasses.replace(method, **values)


def with_defaults(method: Method, defaults: Mapping[str, Any]) -> Method:
    """Fill the settings that are still None."""
    return configure(method, {k: v for k, v in defaults.items() if method.is_open(k)})


def name_of(method: Method) -> str:
    return vars(type(method)).get("name") or type(method).__name__


def version_of(method: Method) -> str:
    """A user's method is versioned by its code, so that editing it never returns the old records."""
    if is_built_in(method):
        return str(method.version)
    from ttlkit.evaluation.user_methods import fingerprint

    return f"{method.version}+{fingerprint(method)}"


def settings_of(method: Method) -> dict[str, Any]:
    """The settings that are not at their default, as JSON values. A file stands for its content."""
    values = {field: _as_json(getattr(method, field.name)) for field in dataclasses.fields(method)}
    return {
        field.name: value
        for field, value in values.items()
        if isinstance(field.default, Path) or value != _as_json(field.default)
    }


def spec_of(method: Method, defaults: Mapping[str, Any] | None = None, always: Sequence[str] = ()) -> str:
    """The shortest text for a method, given the settings that a manifest supplies.

    The settings named in `always` are spelt out even at their usual value.
    """
    usual = {name: _as_json(value) for name, value in (defaults or {}).items()}
    shown = {name: value for name, value in settings_of(method).items() if usual.get(name, ...) != value}
    shown |= {name: _as_json(getattr(method, name)) for name in setting_names(method) if name in always}
    return ":".join([name_of(method), *(f"{name}={as_text(value)}" for name, value in shown.items())])


def setting_names(method: Method) -> list[str]:
    return [field.name for field in dataclasses.fields(method)]


def _find(head: str) -> type[Method]:
    if own := _OWN.fullmatch(head):
        from ttlkit.evaluation.user_methods import load_class

        return load_class(Path(own[1]), own[2])
    return find_entry(head).load()


def _convert(value: Any, hint: Any) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return None if value is None or value == "none" else _convert(value, arguments[0])
    if origin is Literal:
        return {str(choice): choice for choice in arguments}[str(value).lower()]
    if origin is tuple:
        if isinstance(value, str) and (span := re.fullmatch(r"(\d{1,4})-(\d{1,4})", value)):
            value = range(int(span[1]), int(span[2]) + 1)
        listed = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(_convert(x, arguments[0]) for x in (value if listed else str(value).split("+")))
    if hint is bool:
        return {"true": True, "false": False, "1": True, "0": False}[str(value).lower()]
    if hint is float and 1e30 < abs(float(value)) < math.inf:  # torch would overflow in converting it
        raise ValueError(value)
    return hint(str(value)) if hint in (int, float, str, Path) else value


def _as_json(value: Any) -> Any:
    if isinstance(value, Path):
        if not value.is_file():
            raise InputError(f"{value} is not a file; check the path.")
        return f"{value.name}@{file_digest(value)}"
    if isinstance(value, tuple | list | range):
        return [_as_json(x) for x in value]
    if hasattr(value, "tolist"):  # NumPy and torch values
        return _as_json(value.tolist())
    if isinstance(value, float) and value.is_integer():  # 16 and 16.0 are one setting
        return int(value)
    return value if value is None or isinstance(value, str | int | float) else repr(value)


def as_text(value: Any) -> str:
    """A setting's value as it is typed on the command line."""
    if isinstance(value, list | tuple):
        return "+".join(map(as_text, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
