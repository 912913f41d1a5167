"""Takes ids, numbering and paths off the class names of published lists, so that prompts hold only words.

One name cannot show whether its number is part of it: compare "7 Up" with "7 horse". So most rules here
look at the whole list.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

_DATABASE_ID = r"n\d{8}|/[mg]/[0-9a-z_]*\d[0-9a-z_]*|Q\d{4,}"  # WordNet, Open Images and Wikidata
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_PLACEHOLDER = re.compile(r"(?:c|(?i:class|cls|label|category|id)[_-]?)(\d{1,9})")  # "c0" or "LABEL_1"
_ID_FIRST = re.compile(r"(?:n\d{8}|/[mg]/\d[0-9a-z_]*(?![0-9a-z_]))[\s_,;:|.-]+(?=\S)")
_ID_LAST = re.compile(r"(?<=\S)(?:[\s_,;-]{1,3}\(?n\d{8}\)?|\.n\.\d\d)$")
_NUMBER_FIRST = re.compile(
    r"(?:[(\[#]|(?P<letters>[A-Za-z]|(?i:class|label)[ _-]?))?(?P<number>\d{1,9})"
    r"(?P<mark>\s*[.):,;|\]](?:\s+|(?=\D))|\s+[-–]\s+|\s+(?=\d+\.[^\W\d])|(?P<weak>[\s_]+|-(?=\D)))"
    r"(?P<words>\S.*)"
)
_NUMBER_LAST = re.compile(r"(?P<words>.*[^\s,;:])(?P<mark>[,;]\s?|\s)(?P<number>\d{1,9})")


def is_number(name: str) -> bool:
    return bool(_NUMBER.fullmatch(name))


def is_id(name: str) -> bool:
    """Whether the name is nothing but a number or a database's id, such as "n01440764"."""
    return is_number(name) or bool(re.fullmatch(_DATABASE_ID, name))


def ids_among(names: Sequence[str], words: Sequence[str]) -> list[str]:
    """The names whose `plain_words` mean nothing in a prompt. Beside words, a number such as "747" does."""
    ids = {name: word for name, word in zip(names, words) if is_id(word.replace(" ", "_"))}
    counted = [int(match[1]) for name in names if (match := _PLACEHOLDER.fullmatch(name))]
    if len(ids) == len(names) or (len(counted) == len(names) and min(counted) <= 1):
        return list(names)
    return [name for name, word in ids.items() if not is_number(word)]


def plain_words(names: Sequence[str]) -> list[str]:
    """What each name of one list should be in a prompt: "001.Black_footed_Albatross" loses its "001."."""
    words = _without_numbering([_without_id(name) for name in names])
    words = _without_paths(_without_final_index(words))
    words = _without_numbering([_without_id(name) for name in words])  # "1 001.Albatross" has two codes
    return [word.replace("_", " ").strip() or name for word, name in zip(words, names)]


def comparable(name: str) -> str:
    """One form for all the ways to type a name: "Sea_Lion" and "sea lion" are the same class."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").split()).lower().rstrip(".")


def match_labels(
    labels: Sequence[str], names: Sequence[str], descriptions: Sequence[str] = ()
) -> dict[str, list[int]]:
    """For each label, the positions of the classes that it may mean.

    A label may be a class's name, its words or its id: "tench" and "n01440764" both are "n01440764 tench".
    """
    exact = {comparable(name): {index} for index, name in enumerate(names)}
    loose = defaultdict(set)
    for index, (name, words) in enumerate(zip(names, plain_words(names))):
        codes = [part for part in re.split(r"[\s,;-]", name) if is_id(part) and part not in words.split()]
        for alias in (words, words.partition(",")[0], *descriptions[index : index + 1], *codes):
            loose[comparable(alias)].add(index)
    return {
        label: sorted(exact.get(comparable(label)) or loose[comparable(label)] or loose[comparable(words)])
        for label, words in zip(labels, plain_words(labels))
    }


def _without_id(name: str) -> str:
    first = _ID_FIRST.match(name)
    return _ID_LAST.sub("", name[first.end() :] if first else name)


def _without_numbering(names: list[str]) -> list[str]:
    matches = [_NUMBER_FIRST.fullmatch(name) for name in names]
    found = [match for match in matches if match]
    if len(found) < max(2, len(names) * 2 // 3) or not _tell_apart([match["words"] for match in found]):
        return names
    digits = [match["number"] for match in found]
    numbers = {int(number) for number in digits}
    padded = len(set(map(len, digits))) == 1 and any(n.startswith("0") and len(n) > 1 for n in digits)
    punctuated = not any(match["weak"] for match in found)
    counting = min(numbers) <= 1 and max(numbers) <= 1.25 * len(found) and len(found) >= 0.8 * len(names)
    # In "1 bedroom flat" and "2 bedroom house", the numbers count the word that follows them.
    units = {re.split(r"[\s_-]", match["words"])[0].lower().rstrip("s") for match in found}
    if letters := {match["letters"] for match in found} - {None}:  # "c0 texting", but not "M1 Abrams"
        punctuated, counting = False, counting and 0 in numbers and len(letters) == 1
        padded = padded and len(letters) == 1
    if len(numbers) == len(found) and (padded or punctuated or (counting and len(units) > 1)):
        return [match["words"] if match else name for match, name in zip(matches, names)]
    return names


def _without_final_index(names: list[str]) -> list[str]:
    """For "/a/airfield 0" and "cat,0", but not for "Formula 1" beside "PlayStation 2"."""
    matches = [match for name in names if (match := _NUMBER_LAST.fullmatch(name))]
    words = [match["words"] for match in matches]
    if len(matches) < max(2, len(names)) or not _tell_apart(words):
        return names
    numbers = sorted(int(match["number"]) for match in matches)
    counting = numbers == list(range(len(names))) or (
        len(names) > 4 and numbers == [*range(1, len(names) + 1)]
    )
    marked = all(match["mark"].strip() or match["words"].startswith("/") for match in matches)
    return words if counting or (marked and len(set(numbers)) == len(names)) else names


def _without_paths(names: list[str]) -> list[str]:
    """Turns "/a/apse/indoor" into "indoor apse", as in SUN397's usual prompts. "AC/DC" is not a path."""
    paths = [[part for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")] for name in names]
    rooted = all(re.match(r"\.{0,2}[/\\]|[A-Za-z]:[/\\]|~/", name) for name in names)
    if not all(paths) or any(map(is_id, names)):
        return names
    if all(len(path) > 1 and path[0] == path[1][0].lower() for path in paths):  # filed under their initial
        shared = 1
    elif all(len(path) == 1 for path in paths):  # "cat/", as a listing shows a folder
        shared = 0
    else:
        shared = len(os.path.commonprefix([path[:-1] for path in paths]))
        if not rooted and not (len(names) > 1 and shared and len(paths[0][0]) > 2):
            return names
    return [" ".join(reversed(path[shared:])) for path in paths]


def _tell_apart(words: list[str]) -> bool:
    """Whether the classes still differ without their numbers. ImageNet repeats a few of its names."""
    return len({word.lower() for word in words}) >= 0.9 * len(words)
