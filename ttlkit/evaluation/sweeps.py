"""Repeating a run over several seeds, or over several values of a setting."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from ttlkit.evaluation.specs import configure, name_of, setting_names, settings_of
from ttlkit.methods.base import Method
from ttlkit.support.errors import InputError
from ttlkit.task import check_seed

Sweep = str | Sequence[str] | Mapping[str, Iterable[Any]]
_EXAMPLE = "write it as in lr=0.001,0.005"


def parse_seeds(seed: int | Iterable[int]) -> list[int]:
    given = seed if isinstance(seed, Iterable) and not isinstance(seed, str) else [seed]
    if not (seeds := list(dict.fromkeys(map(check_seed, given)))):  # type: ignore[arg-type]
        raise InputError("The list of seeds is empty; give at least one, such as 0.")
    return seeds


def parse_sweep(sweep: Sweep | None) -> dict[str, list[Any]]:
    """The values of each swept setting, from a mapping or from texts such as `lr=0.001,0.005`."""
    if isinstance(sweep, Mapping):
        pairs = list(sweep.items())
    else:
        pairs = [text.partition("=")[::2] for text in ([sweep] if isinstance(sweep, str) else sweep or [])]
    values: dict[str, list[Any]] = {}
    for name, given in pairs:
        if isinstance(given, str):
            given = [value.strip() for value in given.split(",") if value.strip()]
        if not isinstance(given, Iterable) or not (listed := list(given)):
            raise InputError(f"The sweep over '{name}' needs a list of values; {_EXAMPLE}.")
        values.setdefault(name.strip(), []).extend(listed)
    return values


def expand(methods: Sequence[Method], sweep: Mapping[str, Sequence[Any]]) -> list[Method]:
    """Each method with every combination of the swept settings that it has. The others run once."""
    known = {name for method in methods for name in setting_names(method)}
    if unknown := sweep.keys() - known:
        raise InputError(
            f"None of the methods has a setting '{min(unknown)}' to sweep; "
            f"their settings are: {', '.join(sorted(known)) or 'none'}."
        )
    expanded = []
    for method in methods:
        names = [name for name in setting_names(method) if name in sweep]
        if names and (fixed := settings_of(method).keys() & names):
            raise InputError(
                f"{name_of(method)} sets {min(fixed)}, which is also swept; remove one of the two."
            )
        expanded += [
            configure(method, dict(zip(names, each))) for each in product(*(sweep[n] for n in names))
        ]
    return expanded
