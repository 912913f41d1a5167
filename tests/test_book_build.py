"""One chapter, built with the book's own configuration."""

import re
import shutil
import subprocess
import sys

import pytest
import yaml
from pages import ROOT

CHAPTER = "notebooks/how-ttr-works"


def build(source, address):
    for folder in ("book/_ext", "book/_static"):
        shutil.copytree(ROOT / folder, source / folder)
    (source / "notebooks").mkdir()
    shutil.copy(ROOT / f"{CHAPTER}.ipynb", source / "notebooks")
    (source / "index.md").write_text("# Front\n\n[The groups](#waterbirds-groups)\n")
    (source / "_toc.yml").write_text(f"format: jb-book\nroot: index\nchapters:\n- file: {CHAPTER}\n")
    config = yaml.safe_load((ROOT / "_config.yml").read_text(encoding="utf-8"))
    config["repository"]["url"] = address
    del config["sphinx"]["local_extensions"]["package_facts"]  # it would load torch
    (source / "_config.yml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build", source, "-q"]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    assert "index:waterbirds-groups" not in done.stderr, "a sound link gave a warning"
    return [(source / f"_build/html/{page}.html").read_text(encoding="utf-8") for page in ("index", CHAPTER)]


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    return build(tmp_path_factory.mktemp("book"), "https://github.com/owner/repo")


def test_the_colab_button_opens_the_chapter(published):
    button = f"https://colab.research.google.com/github/owner/repo/blob/main/{CHAPTER}.ipynb"
    assert re.findall(r'href="(https://colab[^"]*)"', published[1]) == [button]


def test_without_an_address_there_is_no_dead_button(tmp_path):
    assert "https://colab" not in build(tmp_path, "")[1]


def test_the_answer_and_its_figure_come_before_the_first_section(published):
    article = published[1].partition("<article")[2]
    assert article.index("<strong>") < article.index('<img alt="An espresso alone') < article.index("<h2>")


def test_a_link_from_another_page_lands_on_the_figure(published):
    front, chapter = published
    assert f'href="{CHAPTER}.html#waterbirds-groups"' in front
    assert re.search(r'<img alt="Four drawings[^>]* id="waterbirds-groups"', chapter)
