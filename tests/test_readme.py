"""The README's figures against the records, and the length of the book's front page."""

import re

import pandas as pd
import pytest
from pages import ROOT, cells_of, markdown_of, shell_blocks

import bookkit as bk
import ttlkit
from ttlkit.methods.ttl import TTL
from ttlkit.reporting.reported import reported

BACKBONES = ["ViT-B-32/openai", "ViT-B-16/openai", "ViT-L-14/openai"]
NUMBER = re.compile(r"(?<![\w/.,])\d+(?:[.,]\d+)*")  # leaves out names such as ViT-B/32 and x86


@pytest.fixture(scope="module")
def findings():
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    return " ".join(text[text.index("## What the papers claim") : text.index("## The book")].split())


@pytest.fixture(scope="module")
def by_backbone():
    """The mean accuracy of `consensus` with each model that has all four datasets."""
    datasets = ["flowers102", "ucf101", "caltech101", "eurosat"]
    records = pd.concat(
        ttlkit.evaluate("consensus", datasets, backbone=each, limit=1000, scale="published")
        for each in [*BACKBONES, "ViT-B-16-SigLIP/webli"]
    )
    return ttlkit.report(records).pivot_table("accuracy", "backbone", "dataset").dropna().mean(axis=1)


@pytest.fixture(scope="module")
def phrases(by_backbone):
    """What the README must say. The front page asserts the conclusions that are drawn from these numbers."""
    objects = ttlkit.evaluate(["clip", "consensus", "ttl"], bk.TTL_DATASETS, scale="published")
    gains = bk.gains(objects)
    on_photos = bk.gains(objects[objects.dataset != "eurosat"]).xs(bk.MEAN, level="dataset")
    methods = ["clip", "ttr", "ttr-plus"]
    birds = [ttlkit.evaluate(methods, "waterbirds", backbone=each, scale="published") for each in BACKBONES]
    worst = bk.worst_groups(pd.concat(birds))
    small, _, large = worst.loc["ttr"].gain[BACKBONES]
    table_7 = reported().query("table == 'Table 7' and dataset == 'waterbirds' and metric == 'worst_group'")
    claimed = table_7.set_index("method").value
    speed, ttl = bk.timings("cuda/summary").loc["TTL"], on_photos.loc["ttl"]
    assert (gains.paper_gain["ttl"] > 0).all()
    return [
        f"one training step on {TTL().views} crops",
        f"photos it gains {ttl.gain:.1f} points, where its paper has {ttl.paper_gain:.1f}.",
        f"On EuroSAT it loses {-gains.gain['ttl', 'eurosat']:.1f} points",
        f"supplement claims {claimed['ttr'] - claimed['clip']:.0f} points",
        f"gains {small:.0f} points with ViT-B/32 and {large:.0f} with ViT-L/14",
        f"It gains {on_photos.gain['consensus']:.1f} points on the four sets of photos",
        f"and {gains.gain['consensus', 'eurosat']:.0f} on EuroSAT",
        f"add `--backbone {by_backbone.idxmax()}`",
        f"from {by_backbone['ViT-B-16/openai']:.0f}% to {by_backbone.max():.0f}%",
        f"worst group above {worst.loc['ttr-plus'].worst.min() // 10 * 10:.0f}%",
        f"TTL on {1 / speed['seconds']:.0f} photos a second",
        f"which is {speed['plain seconds'] / speed['seconds']:.0f} times as fast",
        f"and {gains.n['ttl', 'imagenet']:,} images of ImageNet",
    ]


def test_the_readme_gives_the_figures_of_the_records(findings, phrases):
    assert [phrase for phrase in phrases if phrase not in findings] == []


def test_the_readme_gives_no_figure_that_is_not_checked(findings, phrases):
    for phrase in phrases:
        findings = findings.replace(phrase, "")
    assert NUMBER.findall(findings) == []


def test_the_first_example_uses_the_most_accurate_model(by_backbone):
    assert f"--backbone {by_backbone.idxmax()} " in shell_blocks(ROOT / "README.md")[0]


def test_the_readme_links_only_to_files_that_exist():
    links = re.findall(r"\]\(([^)#]+)", markdown_of(ROOT / "README.md"))
    assert links and [link for link in links if not (ROOT / link).exists()] == []


def test_the_front_page_has_at_most_600_words_and_one_figure():
    page = ROOT / "notebooks/index.ipynb"
    outputs = [output["data"] for cell in cells_of(page) for output in cell.get("outputs", [])]
    assert len(markdown_of(page).split()) <= 600
    assert sum("image/png" in data for data in outputs) == 1
