"""The gallery of `predict` as one figure, for notebooks."""

from matplotlib.figure import Figure
from PIL import ImageOps

from ttlkit.classifier.overview import THUMBNAIL_SIDE, Overview, thumbnail
from ttlkit.reporting.pictures import new_figure
from ttlkit.reporting.style import colour, look

_COLUMNS = 6
_LABELS = 8
_CONFUSIONS = 3


def plot_overview(overview: Overview) -> Figure:
    """A row of photos for each of the commonest confusions and labels, and one of those unlike CLIP's."""
    labels = overview.by_label()
    groups = [*overview.confusions()[:_CONFUSIONS], overview.unlike_clip(), *labels[:_LABELS]]
    groups = [group for group in groups if group.answers]
    some = f"The {_LABELS} commonest labels, with the" if len(labels) > _LABELS else "The"
    with look():
        figure = new_figure(8, 0.7 + 2 * len(groups))
        figure.suptitle(f"{overview.summary}\n{some} most doubtful photos first", fontsize=11)
        rows = figure.subfigures(max(1, len(groups)), squeeze=False)[:, 0]
        for row, group in zip(rows, groups):
            title = f"{_short(group.title, 70)} ({len(group.answers):,})"
            row.suptitle(title, x=0.01, ha="left", fontsize=11, fontweight="bold", parse_math=False)
            cells = row.subplots(1, _COLUMNS)
            for axes in cells:
                axes.set_axis_off()
            for axes, answer in zip(cells, group.answers):
                square = ImageOps.pad(thumbnail(answer.photo), (THUMBNAIL_SIDE,) * 2, color="#EEEEEE")
                axes.imshow(square)
                axes.set_anchor("N")
                lines = [f"{answer.confidence:.0%} {answer.label}", *answer.remarks]
                axes.annotate(
                    "\n".join(_short(line, 19) for line in lines),
                    (0, -0.04),
                    xycoords="axes fraction",
                    va="top",
                    fontsize=8.5,
                    color=colour("ttr") if answer.remarks else "black",
                    parse_math=False,  # a class may hold dollar signs
                )
    return figure


def _short(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"
