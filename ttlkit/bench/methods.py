"""What each method costs an image, on its own, from JPEG file to scores. Training is not counted."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path

import pandas as pd

from ttlkit.backbone import Backbone
from ttlkit.bench.inputs import class_names
from ttlkit.bench.timing import interleave
from ttlkit.evaluation.jobs import Access, Job, Setup
from ttlkit.evaluation.scoring import Outcome, Scorer
from ttlkit.evaluation.specs import built_in, configure, setting_names, spec_of, with_defaults
from ttlkit.inputs.classes import user_classes
from ttlkit.inputs.images import open_image
from ttlkit.inputs.items import Item
from ttlkit.methods.base import Method, Need, WholeSet
from ttlkit.sample import Sample
from ttlkit.task import Task, Training

CLASSES = 100
_GROUP_NEEDS = {Need.ATTRIBUTE_PROMPTS, Need.GROUP_LABELS, Need.GENERAL_PROMPT}  # for two-class benchmarks
# What stands in for a manifest, and the least training that runs. Neither changes the work on a test image.
_PROMPTS = {"general": "a photo of an animal.", "attributes": "on land+on water"}
_BRIEF = {"shots": 2, "epochs": 2, "source_images": 4, "neighbours": 4}


def all_methods() -> list[Method]:
    """Those that score a photo as it comes, with no other model or annotations."""
    methods = (kind() for kind in built_in() if not issubclass(kind, WholeSet))
    return [method for method in methods if not {Need.OTHER_MODEL, Need.ANNOTATIONS} & set(method.needs)]


def class_count(method: Method) -> int:
    return 2 if _GROUP_NEEDS & set(method.needs) else CLASSES


def compare(backbone: Backbone, photos: list[Path], methods: Sequence[Method], rounds: int) -> pd.DataFrame:
    tasks = {count: Task(backbone, user_classes(class_names(count))) for count in (2, CLASSES)}
    rows, contenders = [], {}
    for method in methods:
        classes = class_count(method)
        images = max(1, backbone.chunk // getattr(method, "views", 1))
        name = spec_of(method)
        contenders[name] = prepare(method, tasks[classes], photos, images)
        contenders[name]()
        rows.append({"method": name, "classes": classes, "images": images})
    times = interleave(contenders, rounds, backbone.device)
    table = pd.DataFrame(rows)
    return table.assign(precision=backbone.precision, seconds=table.method.map(times) / table.pop("images"))


def prepare(method: Method, task: Task, photos: list[Path], images: int) -> Callable[[], list[Outcome]]:
    """A function that scores the next `images` photos. Its first call trains and encodes the prompts."""
    fields = setting_names(method)
    if {Need.ATTRIBUTE_PROMPTS, Need.GENERAL_PROMPT} & set(method.needs):
        method = with_defaults(method, _PROMPTS)
    method = configure(method, {name: value for name, value in _BRIEF.items() if name in fields})
    training = Training(user_classes(class_names(2)), tuple(photos[:16]), (0, 0, 1, 1) * 4, (0, 1) * 8)
    job = Job(method, Setup("timing", task.classes, task.backbone.name), Access(training=training))
    scorer, items = Scorer(job, task), cycle(Item(p.name, p, attribute=0) for p in photos)

    def score() -> list[Outcome]:
        batch = list(islice(items, images))
        return scorer([Sample(open_image(item.photo), task.backbone) for item in batch], batch)

    return score
