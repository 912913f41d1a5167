"""Consensus, this project's method for labelling a folder of photos together.

CLIP's prompts are a noisy guide to the classes, but photos of one class look alike. So consensus starts from
the prompts' answers, and then lets each photo be judged again by the other photos, a few times over:

1. A photo is drawn to the classes whose other photos it resembles.
2. It is drawn to the answers of its mutual nearest neighbours.
3. If all classes seem present, one that takes more than its share is damped. If only a few seem present,
   those few are favoured.

Two numbers, read once from the prompts' answers, keep this safe. `trust` falls to 0 when a photo has few
classmates to learn from, and leaves the prompts' answer alone. `full` says whether all classes seem present.
"""

import math
from dataclasses import dataclass, fields

import torch
from torch import Tensor

from ttlkit.methods.base import WholeSet
from ttlkit.methods.clip import SEVEN_TEMPLATES, mean_text
from ttlkit.methods.consensus_space import Space
from ttlkit.methods.neighbours import require_searchable
from ttlkit.task import Task

_CELLS_AT_ONCE = 1 << 22  # so that only one table of photos by classes is ever held whole
_VOTES = 3  # a photo passes on only its likeliest classes to its neighbours


@dataclass(frozen=True)
class Consensus(WholeSet):
    """The defaults were chosen on validation images, by scripts/tuning/consensus_settings.py."""

    name = "consensus"

    rounds: int = 8
    neighbours: int = 8

    # When to hold back.
    classmates: float = 1.7  # with this many other photos in a photo's class, `trust` is a half
    coverage: float = 0.54  # the share of the classes in use at which `full` is a half
    coverage_width: float = 0.082  # how gradually `full` rises around that share
    short_list: float = 4.9  # among this few classes an even spread may be chance, so `full` is halved

    # The weights of the evidence, in logits.
    prompts: float = 0.64  # CLIP's logits, when few classes seem present
    full_prompts: float = 0.23  # CLIP's logits, when all seem present
    contrast: float = 7.5  # the cosine with what sets a prompt apart from the other prompts
    likeness: float = 7.7  # the cosine with the other photos of a class
    agreement: float = 1.9  # the neighbours' answers
    damping: float = 0.55  # against large classes, when all seem present
    favour: float = 0.58  # against nearly empty classes, when few seem present

    # The confidence. Neither setting changes a label.
    sharpness: float = 1.4  # scales the final logits of a class that the prompts fully back
    doubt: float = 0.3  # how fast that scale falls as they back it less

    def __post_init__(self) -> None:
        for field in fields(self):
            self.require(0 <= getattr(self, field.name) < math.inf, f"{field.name} must be 0 or more")
        self.require(1 <= self.neighbours <= 100, "neighbours must be from 1 to 100")
        for name in "classmates", "coverage_width", "prompts", "full_prompts", "sharpness":
            self.require(getattr(self, name) > 0, f"{name} must be above 0")

    def check(self, task: Task) -> None:
        mean_text(task, SEVEN_TEMPLATES)  # a class that fits its own prompt may be too long for these

    def check_count(self, images: int) -> None:
        require_searchable(self, images)

    def label(self, features: Tensor, task: Task) -> Tensor:
        text = mean_text(task, SEVEN_TEMPLATES)
        return self.agree(features, task.backbone.scale * text, Space.of(features, text, self.neighbours))

    def agree(self, features: Tensor, text: Tensor, space: Space) -> Tensor:
        """The final logits [photos, classes]. `features @ text.T` are the prompts' own logits."""
        photos, classes = len(features), len(text)
        step = max(1, _CELLS_AT_ONCE // classes)
        parts = [slice(start, start + step) for start in range(0, photos, step)]
        logits = features @ text.T
        classmates, coverage = _census(logits, parts)
        trust = classmates**4 / (classmates**4 + self.classmates**4)
        full = torch.sigmoid((coverage - self.coverage) / self.coverage_width)
        full = full * classes / (classes + self.short_list)
        few = (1 - full) * classmates / (classmates + 1)

        def from_prompts(part: slice) -> Tensor:
            softening = (full * self.full_prompts + (1 - full) * self.prompts) ** trust
            contrast = space.photos[part] @ space.prompts.T
            return softening * (features[part] @ text.T) + trust * full * self.contrast * contrast

        for part in parts:
            logits[part] = from_prompts(part)
        crowding = logits.new_zeros(classes)
        for _ in range(self.rounds):
            sizes, sums, votes, voted = _tally(logits, space.photos, parts)
            # Averaging with the last round keeps two classes from trading their photos back and forth.
            crowding = (crowding + (sizes * classes / photos + 0.01).log()) / 2
            for part in parts:
                z = logits[part].softmax(1)
                others = (sizes - z).clamp_min(0) + 0.4
                presence = (others / (others + 5 * classmates)).log()  # levels off, so no class takes all
                logits[part] = (
                    from_prompts(part)
                    + trust * full * self.likeness * _likeness(space.photos[part], z, sums)
                    + trust * self.agreement * space.from_neighbours(part, votes, voted)
                    - trust * full * self.damping * crowding
                    + few * self.favour * presence
                )
        # Photos can agree on a wrong name, so a class is only as sure as the prompts are of its photos.
        backing = _backing(logits, features, text, parts)[logits.argmax(1), None]
        return logits.mul_((self.sharpness * backing**self.doubt) ** trust)


def _census(logits: Tensor, parts: list[slice]) -> tuple[Tensor, Tensor]:
    """By the prompts: how many others share a photo's class, and what share of the classes is in use."""
    photos, classes = logits.shape
    mean = logits.mean(0) - logits.mean()
    sizes, own, variance = logits.new_zeros(classes), logits.new_zeros(()), logits.new_zeros(())
    for part in parts:
        z = logits[part].softmax(1)
        sizes, own = sizes + z.sum(0), own + z.square().sum()
        variance = variance + (logits[part] - mean).var(1, correction=0).sum() / photos
    classmates = (sizes.square().sum() - own).clamp_min(0) / photos
    # The exponential of an entropy counts the classes in use: from one, up to all of them.
    in_use = (torch.special.entr(sizes / photos).sum().exp() - 1) / (classes - 1)
    # Unsure prompts spread even one class's photos widely. But then all photos have much the same logits.
    variety = variance / (variance + mean.square().mean() + 1e-6)
    return classmates, in_use * variety.sqrt()


def _tally(logits: Tensor, photos: Tensor, parts: list[slice]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each class's size and its sum of photos, then each photo's largest probabilities and their classes."""
    sizes, sums = logits.new_zeros(logits.shape[1]), logits.new_zeros(logits.shape[1], photos.shape[1])
    likeliest = []
    for part in parts:
        z = logits[part].softmax(1)
        sizes, sums = sizes + z.sum(0), sums + z.T @ photos[part]
        likeliest.append(z.topk(min(_VOTES, z.shape[1])))
    votes, voted = map(torch.cat, zip(*likeliest))
    return sizes, sums, votes, voted


def _likeness(photos: Tensor, z: Tensor, sums: Tensor) -> Tensor:
    """The cosine of each photo with each class's sum, from which the photo's own share z is left out.

    Otherwise every photo would confirm its own answer. A class with almost no other photo scores 0.
    """
    dots, own = photos @ sums.T, photos.square().sum(1, keepdim=True)
    lengths = sums.square().sum(1) - 2 * z * dots + z.square() * own
    return (dots - z * own) / (lengths.clamp_min(0) + 0.1).sqrt()


def _backing(logits: Tensor, features: Tensor, text: Tensor, parts: list[slice]) -> Tensor:
    """For each class, the mean probability that the prompts give it among the photos that it has won."""
    sizes, backed = logits.new_zeros(2, len(text))
    for part in parts:
        z = logits[part].detach().softmax(1)
        sizes, backed = sizes + z.sum(0), backed + (z * (features[part] @ text.T).softmax(1)).sum(0)
    return (backed + 1e-3) / (sizes + 1e-3)
