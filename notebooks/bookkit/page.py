"""Prose, tables, figures and source code as a notebook's outputs.

They read the same in Jupyter, on Colab and in the book. `book/_ext/chapters.py` turns their metadata into
the book's link targets, captions and alt text.
"""

import inspect
import io
import re
import textwrap
from collections.abc import Callable

import pandas as pd
from IPython.display import Image, Markdown, display
from matplotlib import pyplot
from matplotlib.figure import Figure

_HYPHEN_AS_MINUS = re.compile(r"(?<![^\s(*])-(?=\d)")


def say(text: str) -> None:
    """Show Markdown prose, usually an f-string with numbers from the records. Its indentation is dropped."""
    display(_prose(text))


def interval(row: pd.Series) -> str:
    """A row of `gains` or `worst_groups` as text, such as "+1.8 (+0.4 to +3.3)". Empty if it has no gain."""
    # A bound keeps its sign when it rounds to zero, since that sign says whether zero is inside.
    text = f"{row.gain:+z.1f} ({row.low:+.1f} to {row.high:+.1f})"
    return "" if pd.isna(row.gain) else text.replace("-", "−")


def show_table(table: pd.DataFrame, key: str, target: str = "") -> None:
    """Show a table with its index as the first column, and under it the `key` that says how to read it.

    Any page can link to the table with `[words](#target)`.
    """
    cells = table.reset_index().astype(object).map(_cell)
    alignment = ["left"] + [
        "right" if column.str.match(r"\W*\d|$").all() else "left" for _, column in cells.items()
    ][1:]
    text = cells.to_markdown(index=False, disable_numparse=True, colalign=alignment if len(cells) else None)
    display(Markdown(text), metadata={"target": target})
    display(_prose(key), metadata={"caption": True})


def show_figure(figure: Figure, caption: str, alt: str, target: str = "", photos: bool = False) -> None:
    """Show a figure with a `caption` that says what to see, and `alt` text for those who cannot see it.

    Any page can link to the figure with `[words](#target)`. With `photos` it is stored as a JPEG, which is a
    tenth of the size.
    """
    picture = io.BytesIO()
    figure.savefig(picture, format="jpeg" if photos else "png", dpi=160, bbox_inches="tight")
    pyplot.close(figure)
    width = round(110 * figure.get_figwidth())
    display(Image(picture.getvalue(), width=width, alt=" ".join(alt.split())), metadata={"target": target})
    display(_prose(caption), metadata={"caption": True})


def show_source(*objects: Callable[..., object]) -> None:
    """Show the package's real code, so that a page never holds a stale copy."""
    code = "\n\n".join(textwrap.dedent(inspect.getsource(each)) for each in objects)
    display(Markdown(f"```python\n{code}```"))


def _prose(text: str) -> Markdown:
    return Markdown(_HYPHEN_AS_MINUS.sub("−", inspect.cleandoc(text)))


def _cell(value: object) -> str:
    if pd.isna(value):
        return ""
    text = (
        f"{value:z,.1f}" if isinstance(value, float) else f"{value:,}" if type(value) is int else str(value)
    )
    return _HYPHEN_AS_MINUS.sub("−", text).replace("|", r"\|")
