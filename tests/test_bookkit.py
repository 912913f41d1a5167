"""What the chapters share, against cases worked by hand."""

import pandas as pd
import pytest
from matplotlib.figure import Figure

import bookkit as bk
from bookkit import page
from ttlkit import InputError


def records(outcomes, backbone="ViT-B-16/openai"):
    """From {(dataset, method): text}, with a letter for each image: right, wrong or unreadable."""
    rows = [
        (dataset, f"{i}.jpg", method, {"r": 0, "w": 1, "u": -1}[letter], 0, backbone)
        for (dataset, method), letters in outcomes.items()
        for i, letter in enumerate(letters)
    ]
    return pd.DataFrame(rows, columns=["dataset", "image", "method", "prediction", "label", "backbone"])


TWO_DATASETS = {
    ("eurosat", "clip"): "rrrrrrrrwwww",  # the last four are CLIP's alone, and must not count
    ("eurosat", "ttl"): "rrrrrrww",
    ("ucf101", "clip"): "wwr",
    ("ucf101", "ttl"): "rru",
}


def test_gains_are_paired_and_datasets_count_equally():
    ttl = bk.gains(records(TWO_DATASETS)).loc["ttl"]
    assert ttl[["n", "accuracy", "baseline", "gain"]].T.to_dict("list") == {
        "eurosat": [8, 75, 100, -25],
        "ucf101": [2, 100, 0, 100],
        bk.MEAN: [10, 87.5, 50, 37.5],  # by image, the gain would be 0
    }
    assert ((ttl.low < ttl.gain) & (ttl.gain <= ttl.high)).all()


def test_the_papers_gain_is_on_the_same_datasets_and_backbone():
    assert list(bk.gains(records(TWO_DATASETS)).paper_gain) == pytest.approx([1.38, 5.83, 3.605])
    assert bk.gains(records(TWO_DATASETS, "RN50/openai")).paper_gain.isna().all()


def test_seeds_are_averaged_and_backbones_are_never_mixed():
    first, second = records(TWO_DATASETS), records({("ucf101", "ttl"): "rw"})
    row = bk.gains(pd.concat([first, second])).loc["ttl", "ucf101"]
    assert (row.n, row.gain) == (2, 75)
    with pytest.raises(ValueError, match="several backbones"):
        bk.gains(pd.concat([first, second.assign(backbone="RN50/openai")]))


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(page, "display", lambda output, metadata=None: outputs.append(output.data))
    return outputs


def test_prose_loses_its_indentation_and_only_numbers_get_a_minus(shown):
    bk.say("""
    ViT-B-16 gains -1.5 (-2.0 to **-1.0**) with `--limit`:
    - a list
    """)
    assert shown == ["ViT-B-16 gains −1.5 (−2.0 to **−1.0**) with `--limit`:\n- a list"]


def test_a_table_rounds_its_numbers_and_leaves_unknown_cells_empty(shown):
    table = pd.DataFrame({"n": [8100, 2], "gain": [-0.04, None]}, pd.Index(["a|b", "c"], name="set"))
    bk.show_table(table, key="The key.")
    rows = [line.replace(" ", "") for line in shown[0].splitlines()]
    assert rows[2:] == [r"|a\|b|8,100|0.0|", "|c|2||"] and shown[1] == "The key."


def test_the_chart_puts_each_gain_beside_its_label():
    axes = Figure().subplots()
    bk.plot_gains(axes, bk.gains(records(TWO_DATASETS)).loc["ttl"].rename(index=bk.title), "blue")
    labels = {label.get_position()[1]: label.get_text() for label in axes.get_yticklabels()}
    dots = {labels[y]: x for x, y in axes.collections[1].get_offsets()}
    assert dots == {"EuroSAT": -25, "UCF101": 100, "Mean": 37.5}


def test_a_rerun_needs_a_dataset(tmp_path, monkeypatch):
    monkeypatch.setenv("TTLKIT_DATA", str(tmp_path))
    assert bk.available(["dtd"], "published") == ["dtd"]
    with pytest.raises(InputError, match="ttlkit data download"):
        bk.available(["dtd"], "quick")


def test_some_methods_cost_a_measured_multiple_of_another(tmp_path, monkeypatch):
    tables = {
        "methods": "method,seconds\nclip,0.1\nttl,6.0\nttl-fast,5.0\n",
        "segmenters": "segmenter,seconds\ndetr,1\ndetr-sam,5\n",
        "ttl-fast": "dataset,seconds,ttl seconds\na,0.1,2\nb,0.3,2\n",
    }
    (tmp_path / "timings").mkdir()
    for suite, text in tables.items():
        (tmp_path / f"timings/{suite}.csv").write_text(text, encoding="utf-8")
    passes = "method,images,classes,passes\ntda,8000,102,1.5\ntda,8000,1000,2\ntda,80000,102,3\n"
    (tmp_path / "consensus-cost.csv").write_text(passes, encoding="utf-8")
    monkeypatch.setattr("bookkit.times.bundled", lambda name: tmp_path)
    assert bk.seconds().to_dict() == pytest.approx(
        {"clip": 0.1, "tda": 0.15, "ttl": 6, "ttl-fast": 0.6, "detr": 1, "detr-sam": 5}
    )
