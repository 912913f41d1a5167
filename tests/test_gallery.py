import base64
import io
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from conftest import make_photo
from PIL import Image

import ttlkit
from ttlkit.classifier.overview import true_labels
from ttlkit.cli import main
from ttlkit.inputs.items import Item
from ttlkit.methods.clip import CLIP
from ttlkit.support.errors import InputError

AWKWARD = '<b>$\\a$ & "b"'


class Opposite(ttlkit.Method):
    def scores(self, batch, task):
        return -CLIP().scores(batch, task)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.sections = set(), [], {}
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "section":
            self.sections[dict(attributes)["id"]] = self.sources = []
        if tag == "img":
            self.sources.append(dict(attributes)["src"])
        if tag == "i":
            self.sources.append(dict(attributes)["style"].removeprefix("background-image:url(")[:-1])

    def handle_data(self, text):
        self.texts.append(text)


def mean_colour(source):
    return np.mean(Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))), (0, 1))


def test_the_page_shows_the_doubtful_first_and_keeps_names_as_text(backbone, tmp_path):
    photos, path = [make_photo(seed) for seed in range(6)], tmp_path / "g.html"
    classes = [AWKWARD, f"<script>{AWKWARD}"]
    table = ttlkit.Classifier(classes, Opposite, backbone=backbone).predict(photos, gallery=path)
    page = Page(path)
    assert "script" not in page.tags and f"CLIP: {table.clip_label[0]}" in page.texts
    expected = [np.mean(photos[i], (0, 1)) for i in table.confidence.argsort()]
    np.testing.assert_allclose(list(map(mean_colour, page.sections["unlike-clip"])), expected, atol=2)
    assert len(page.sections["label-0"]) == table.label.value_counts().max()


def test_beyond_the_limit_the_page_points_to_the_files(backbone, benchmark_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("ttlkit.classifier.gallery.MOST_THUMBNAILS", 3)
    folder = benchmark_folder.rename(tmp_path / "a (#%é)")
    ttlkit.ZeroShot(["car", "bus"], backbone=backbone).predict(folder, gallery=tmp_path / "g.html")
    sources = [source for section in Page(tmp_path / "g.html").sections.values() for source in section]
    files = [source for source in sources if not source.startswith("data:")]
    assert (len(sources), len(files)) == (12, 9) and all((tmp_path / unquote(f)).is_file() for f in files)


def test_confusions_come_from_class_folders_or_a_table(tiny_weights, benchmark_folder, tmp_path):
    photos = sorted(benchmark_folder.glob("*/*"))
    table = ttlkit.ZeroShot(["Cat", "dog", "bird"], backbone=tiny_weights).predict(photos)
    command = ["predict", str(benchmark_folder), "--classes", "Cat,dog,bird", "--method", "clip"]
    command += ["--backbone", tiny_weights, "--gallery", str(tmp_path / "g.html")]
    shifted = {"cat": "dog", "dog": "bird", "bird": "cat"}
    rows = [f"{photo.relative_to(tmp_path)},{shifted[photo.parent.name]}" for photo in photos]
    (tmp_path / "true.csv").write_text("\n".join(["image,label", *rows]))
    for extra, truth in (([], str), (["--labels", str(tmp_path / "true.csv")], shifted.get)):
        assert main(command + extra) == 0
        pairs = [(truth(p.parent.name).replace("cat", "Cat"), a) for p, a in zip(photos, table.label)]
        expected = {f"{t} taken for {a} ({pairs.count((t, a))})" for t, a in pairs if t != a}
        assert expected == {text for text in Page(tmp_path / "g.html").texts if "taken for" in text}


def test_somebody_elses_page_is_refused_before_any_work(backbone, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match="not replaced"):
        ttlkit.ZeroShot(["a", "b"], backbone=backbone).predict("missing", gallery=tmp_path / "index.html")


@pytest.mark.parametrize("kind", [ttlkit.ZeroShot, ttlkit.TTL])
def test_every_model_plots_photos_or_their_table(backbone, benchmark_folder, kind):
    model = kind([AWKWARD, "dog"], backbone=backbone, **({"views": 2} if kind is ttlkit.TTL else {}))
    photos = sorted((benchmark_folder / "cat").iterdir())
    table = model.predict(photos)
    for given in (table, photos):
        figure = model.plot(given, labels=["fox"] * 4)
        figure.draw_without_rendering()
        first, count = table.label.value_counts().idxmax(), table.label.value_counts().max()
        assert figure.subfigs[0].get_suptitle() == f"fox taken for {first} ({count})"
        assert sum(len(axes.images) for axes in figure.subfigs[0].axes) == count


@pytest.mark.parametrize("label", ["tench", "Tench", "n01440764", "n01440764-tench"])
def test_true_labels_find_their_class_with_or_without_its_code(label):
    names, items = ["n01443537 goldfish", "n01440764 tench"], [Item("a.jpg", Path(label, "a.jpg"))]
    assert true_labels(items, names, None) == true_labels(items, names, [label]) == ["n01440764 tench"]
