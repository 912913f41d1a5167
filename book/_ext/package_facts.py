"""A Sphinx extension that reads the manual's lists of methods and settings from the package itself.

A page asks for one by a substitution, such as `{{ method_table }}`.
"""

import dataclasses
import inspect
import re
import sys
from pathlib import Path
from typing import Any

import pandas as pd
from sphinx.application import Sphinx
from sphinx.config import Config

import ttlkit
from ttlkit.evaluation.method_table import METHODS

sys.path.append(str(Path(__file__).resolve().parents[2] / "notebooks"))
from bookkit.times import seconds, timings


def method_table() -> str:
    costs = (seconds() / seconds()["clip"]).map("{:,.1f}".format)
    rows = [
        {
            "Method": f"`{entry.name}` {entry.summary} [Source: {entry.source}]{{.source}}",
            "Needs": ", ".join(entry.needs),
            "Cost": costs.get(entry.name, "not timed"),
        }
        for entry in METHODS.values()
    ]
    alignment = ["left", "left", "right"]
    return pd.DataFrame(rows).to_markdown(index=False, disable_numparse=True, colalign=alignment)


def cost_of_clip() -> str:
    clip = timings("methods").loc["clip"]
    return (
        f"{1000 * clip.seconds:.0f} ms an image with `{clip.backbone}` in {clip.precision}, on {clip.machine}"
    )


def meanings(method: type) -> dict[str, str]:
    """What the source says of each setting, in comments above it or at the end of its line."""
    fields = re.findall(
        r"(?m)((?:^    #.*\n)*)^    (\w+): ([^\n(]*\(\n[^)]*\).*|.*)", inspect.getsource(method)
    )
    texts = {name: " ".join(re.findall("# (.*)", above + rest)) for above, name, rest in fields}
    return {name: text[:1].upper() + text[1:] for name, text in texts.items()}


def settings_table(name: str) -> str:
    method = METHODS[name].load()
    rows = [
        {
            "Setting": f"`{field.name}`",
            "Default": f"`{field.default!r}`",
            "Meaning": meanings(method)[field.name],
        }
        for field in dataclasses.fields(method)
    ]
    return pd.DataFrame(rows).to_markdown(index=False)


def add_substitutions(app: Sphinx, config: Config) -> None:
    config.myst_substitutions |= {
        "method_table": method_table(),
        "cost_of_clip": cost_of_clip(),
        "ttl_settings": settings_table("ttl"),
        "ttr_settings": settings_table("ttr"),
        "version": ttlkit.__version__,
    }


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("config-inited", add_substitutions)
    return {"parallel_read_safe": True}
