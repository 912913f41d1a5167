"""Class lists, and the prompts made from them."""

import html
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ttlkit.inputs.class_codes import ids_among, is_number, plain_words
from ttlkit.support.errors import InputError

DEFAULT_TEMPLATE = "a photo of a {}."
MAX_CLASSES = 25_000  # ImageNet-21k fits

_PLACEHOLDER = re.compile(r"\{(?:class)?\}")


@dataclass(frozen=True)
class Classes:
    """The classes of a task, with their prompts.

    This class checks nothing, because some benchmarks repeat a name. `user_classes` checks a user's list.
    """

    names: tuple[str, ...]
    phrases: tuple[str, ...]  # what goes into the template: a description, or the name in plain words
    template: str
    prompts: tuple[str, ...]

    def with_template(self, template: str) -> "Classes":
        _check_template(template)
        prompts = tuple(fill(template, phrase) for phrase in self.phrases)
        return Classes(self.names, self.phrases, template, prompts)


def fill(template: str, phrase: str) -> str:
    """Put the phrase in place of each `{}` or `{class}`. Other braces are ordinary text."""
    return phrase.join(_PLACEHOLDER.split(template))


def user_classes(classes: Sequence[str] | Mapping[str, str], template: str = DEFAULT_TEMPLATE) -> Classes:
    """Check a list of names, or a mapping from name to description, and make the prompts."""
    _check_template(template)
    pairs = _clean_pairs(classes)
    if len(pairs) < 2:
        found = f"only {pairs[0][0]!r}" if pairs else "none"
        raise InputError(f"At least two classes are needed to choose between, but there is {found}.")
    if len(pairs) > MAX_CLASSES:
        raise InputError(f"{len(pairs):,} classes is over the limit of {MAX_CLASSES:,}; shorten the list.")

    names = tuple(name for name, _ in pairs)
    if repeat := first_repeat(names):
        first, second = (names[index] for index in repeat)
        spelling = "" if first == second else f" (also as {second!r}, which CLIP reads alike)"
        raise InputError(f"The class {first!r} is repeated{spelling}; list each class once.")
    if repeat := first_repeat(description or name.replace("_", " ") for name, description in pairs):
        raise InputError(
            f"The classes {names[repeat[0]]!r} and {names[repeat[1]]!r} have the same prompt; "
            "remove one, or describe them differently."
        )
    phrases = tuple(description or words for (_, description), words in zip(pairs, plain_words(names)))
    undescribed = {name: phrase for (name, description), phrase in zip(pairs, phrases) if not description}
    _refuse_ids(undescribed, len(pairs), template)
    warn_of_ties(names, phrases)
    return Classes(names, phrases, template, tuple(fill(template, phrase) for phrase in phrases))


def _refuse_ids(undescribed: dict[str, str], class_count: int, template: str) -> None:
    """A number can be a name: among words ("747" and "A380"), or in a template such as "the digit {}"."""
    ids = ids_among(list(undescribed), list(undescribed.values()))
    if len(undescribed) < class_count or template != DEFAULT_TEMPLATE:
        ids = [name for name in ids if not is_number(undescribed[name])]
    if ids:
        raise InputError(
            f"Classes such as {ids[0]!r} are ids, which mean nothing in a prompt; name them in words, "
            f"or describe each one, as in '{ids[0]}: tabby cat' in a class file."
        )


def warn_of_ties(names: Sequence[str], phrases: Sequence[str]) -> None:
    """Published lists are not refused for this: ImageNet's has two classes called "crane"."""
    if repeat := first_repeat(phrases):
        warnings.warn(
            f"The classes {names[repeat[0]]!r} and {names[repeat[1]]!r} differ only in their codes, so their "
            "prompts cannot tell them apart; describe them differently in a class file.",
            stacklevel=2,
        )


def _check_template(template: str) -> None:
    if not isinstance(template, str) or not _PLACEHOLDER.search(template):
        raise InputError(
            f"The template {template!r} has no place for the class; mark it as in {DEFAULT_TEMPLATE!r}"
        )


def _clean_pairs(classes: Sequence[str] | Mapping[str, str]) -> list[tuple[str, str]]:
    if isinstance(classes, str | bytes) or not isinstance(classes, Iterable):
        raise InputError(f"The classes must be a list such as ['cat', 'dog'], not the one value {classes!r}.")
    if isinstance(classes, set | frozenset):  # its order changes from one process to the next
        classes = sorted(classes, key=str)
    pairs = []
    for name in classes:
        description = (classes[name] or "") if isinstance(classes, Mapping) else ""
        for value in (name, description):
            if not isinstance(value, str):
                raise InputError(f"Class names and descriptions must be text, but one is {value!r}.")
        if name.strip():
            pairs.append((name.strip(), description.strip()))
        elif description.strip():
            raise InputError(f"The description {description!r} has no class name; give it one.")
    return pairs


def first_repeat(texts: Iterable[str]) -> tuple[int, int] | None:
    """Where two texts first match once they are cleaned as CLIP's tokenizer cleans them."""
    import ftfy

    seen: dict[str, int] = {}
    for index, text in enumerate(texts):
        cleaned = html.unescape(html.unescape(ftfy.fix_text(text))).lower()
        # The tokenizer splits at spaces and between letters, digits and punctuation.
        key = " ".join(re.findall(r"[^\W\d_]+|\d|(?:[^\w\s]|_)+", cleaned))
        if seen.setdefault(key, index) != index:
            return seen[key], index
    return None
