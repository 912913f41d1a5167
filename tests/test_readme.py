"""The README's figures against the records, and the length of the book's front page."""

import re

import pandas as pd
import pytest
from pages import ROOT, cells_of, markdown_of

import bookkit as bk
import ttlkit
from ttlkit.reporting.reported import reported

BACKBONES = ["ViT-B-32/openai", "ViT-B-16/openai", "ViT-L-14/openai"]
NUMBER = re.compile(r"(?<![\w/.,])\d+(?:[.,]\d+)*")  # leaves out names such as ViT-B/32 and x86


@pytest.fixture(scope="module")
def findings():
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    return " ".join(text[text.index("## What we found") : text.index("## The book")].split())


@pytest.fixture(scope="module")
def phrases():
    """What the README must say. The front page asserts the conclusions that are drawn from these numbers."""
    objects = ttlkit.evaluate(["clip", "ensemble", "ttl"], bk.TTL_DATASETS, scale="published")
    gains = bk.gains(objects)
    on_photos = bk.gains(objects[objects.dataset != "eurosat"]).loc["ttl", bk.MEAN]
    methods = ["clip", "ttr", "ttr-plus"]
    birds = [ttlkit.evaluate(methods, "waterbirds", backbone=each, scale="published") for each in BACKBONES]
    worst = bk.worst_groups(pd.concat(birds))
    small, _, large = worst.loc["ttr"].gain[BACKBONES]
    table_7 = reported().query("table == 'Table 7' and dataset == 'waterbirds' and metric == 'worst_group'")
    claimed = table_7.set_index("method").value
    seconds, speed = bk.seconds(), bk.timings("summary").loc["TTL"]
    return [
        f"photos it gains {on_photos.gain:.1f} points, where its paper has {on_photos.paper_gain:.1f}.",
        f"On EuroSAT it loses {-gains.gain['ttl', 'eurosat']:.1f} points",
        f"gains {small:.0f} points with ViT-B/32 and {large:.0f} with ViT-L/14",
        f"supplement has {claimed['ttr'] - claimed['clip']:.0f} for ViT-B/32",
        f"many prompts, and gains {gains.gain['ensemble', bk.MEAN]:.1f} points",
        f"gain, and is {seconds['ttl'] / seconds['ttl-fast']:.0f} times as fast",
        f"worst group to at least {worst.loc['ttr-plus'].worst.min():.0f}%",
        f"runs TTL {speed['plain seconds'] / speed['seconds']:.1f} times as fast",
        f"with {gains.loc['ttl'].n.min():,} images of each",
        f"TTR on {worst.loc['ttr'].n.min():,} images",
    ]


def test_the_readme_gives_the_figures_of_the_records(findings, phrases):
    assert [phrase for phrase in phrases if phrase not in findings] == []


def test_the_readme_gives_no_figure_that_is_not_checked(findings, phrases):
    for phrase in phrases:
        findings = findings.replace(phrase, "")
    assert NUMBER.findall(findings) == []


def test_the_readme_links_only_to_files_that_exist():
    links = re.findall(r"\]\(([^)#]+)", markdown_of(ROOT / "README.md"))
    assert links and [link for link in links if not (ROOT / link).exists()] == []


def test_the_front_page_has_at_most_600_words_and_one_figure():
    page = ROOT / "notebooks/index.ipynb"
    outputs = [output["data"] for cell in cells_of(page) for output in cell.get("outputs", [])]
    assert len(markdown_of(page).split()) <= 600
    assert sum("image/png" in data for data in outputs) == 1
