"""A picture of TTR at work on one photo."""

import numpy as np
from matplotlib.figure import Figure

from ttlkit.methods.ttr import TTR
from ttlkit.reporting.pictures import draw_predictions, new_figure
from ttlkit.reporting.style import colour, look
from ttlkit.sample import Batch, Sample
from ttlkit.segmentation.fills import masked
from ttlkit.task import Task

_COLUMNS = 3


def plot_segments(method: TTR, sample: Sample, task: Task) -> Figure:
    """The photo as a stream of its own: its segments, the core, and the prediction before and after."""
    batch = Batch([sample])
    segments, core = method.explain(sample, task)
    before, after = task.logits(batch.embeddings())[0], method.advance(batch, task, {}).logits[0]

    def filled(mask: np.ndarray) -> np.ndarray:
        pixels = masked(sample, mask, method.fill)[0] * sample.backbone.std + sample.backbone.mean
        return pixels.clamp(0, 1).permute(1, 2, 0).cpu().numpy()

    top = {"photo": sample.crops(1)[0].numpy(), "what CLIP sees next": filled(core)}
    below = {
        f"segment {number}" + ": the core" * np.array_equal(segment, core): filled(segment)
        for number, segment in enumerate(segments, 1)
    }
    rows = -(-len(segments) // _COLUMNS)
    with look():
        figure = new_figure(6, 5.4 + 2.2 * rows)
        figure.set_layout_engine("constrained", h_pad=0.08)
        parts = np.ravel(figure.subfigures(3, 1, height_ratios=[3.2, 2.2 * rows, 2.2], squeeze=False))
        for part, pictures, shape in ((parts[0], top, (1, 2)), (parts[1], below, (rows, _COLUMNS))):
            for place, (title, picture) in enumerate(pictures.items(), 1):
                axes = part.add_subplot(*shape, place)
                axes.imshow(picture)
                axes.set_title(title, color=colour("ttr") if title.endswith("core") else "black")
                axes.set_axis_off()
        draw_predictions(parts[2].subplots(), task.classes.names, before, after, "ttr")
    return figure
