"""The paper's table and the figure of gains."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from test_report import AWKWARD, both, grouped, made, run_command, runs

from ttlkit.records.store import Store
from ttlkit.reporting.export import PaperReport, Report
from ttlkit.reporting.gains import plot_gains
from ttlkit.reporting.grid import Grid
from ttlkit.reporting.paper import PaperTable
from ttlkit.reporting.summary import pooled, report
from ttlkit.reporting.variants import variants_of
from ttlkit.support.errors import InputError


def grid_of(*frames, **names):
    return Grid.of(variants_of(both(*frames)), "clip", names)


def paper(*frames, **names):
    return PaperReport(PaperTable.of(grid_of(*frames, **names)))


def cells(report):
    lines = report.markdown().partition("\n\n")[0].splitlines()
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines[:1] + lines[2:]]


def seeds(method, dataset, *right):
    return both(*(made(method, runs(n, 10 - n), dataset=dataset, seed=s) for s, n in enumerate(right)))


def test_a_hand_worked_table():
    frames = (
        seeds("clip", "a", 7),
        seeds("clip", "b", 5),
        seeds("ttl", "a", 5, 6, 7),
        seeds("ttl", "b", 9, 8, 7),
    )
    assert cells(paper(*frames, seeds("zero", "a", 7), ttl="Ours", b="B")) == [
        ["Method", "B", "a", "Average"],
        ["clip", "50.0", "**70.0**", "60.0"],
        ["Ours", "**80.0** ± 10.0", "60.0 ± 10.0", "**70.0** ± 0.0"],
        ["zero", "not run", "**70.0**", "not run"],
    ]


def test_a_result_on_fewer_images_is_marked_and_never_best():
    table = paper(made("clip", runs(5, 5)), made("ttl", runs(3)))
    assert cells(table)[1:] == [["clip", "**50.0**"], ["ttl", "100.0†"]]
    assert "10 of 8,100" in table.table.caption and list(table.table.frame().on_other_images) == [False, True]


def test_groups_are_weighted_and_the_worst_has_a_column():
    assert cells(paper(grouped("ttr", runs(8, 2), runs(7, 3))))[1] == ["ttr", "**79.0**", "**70.0**"]


def test_runs_of_one_method_that_differ_get_a_row_each():
    frames = made("tda", runs(8, 2), stream="shuffled"), made("tda", runs(2, 8), stream="sorted, 10 images")
    assert [row[0] for row in cells(paper(*frames))[1:]] == ["tda (shuffled)", "tda (sorted)"]


@pytest.mark.parametrize(
    ("names", "cause"), [({"tll": "X"}, "not in the records"), ({"ttl": "clip"}, "same")]
)
def test_a_name_that_cannot_be_given_is_refused(names, cause):
    with pytest.raises(InputError, match=cause):
        paper(made("clip", runs(5)), made("ttl", runs(5)), **names)


def test_of_two_streams_under_one_seed_the_longer_counts():
    newer = made("tda", runs(0, 4), key="short", created=pd.Timestamp("2025-06-01", tz="UTC"))
    records = both(made("tda", runs(6), key="long"), newer).assign(stream="shuffled")
    assert report(records).accuracy.tolist() == [100]


def test_streams_of_two_lengths_are_never_averaged_as_seeds():
    frames = [
        made("tda", correct, seed=seed, key=str(seed), stream="shuffled")
        for seed, correct in enumerate([runs(8, 2), runs(6, 4), runs(0, 4)])
    ]
    table = report(both(*frames))[["stream", "seeds", "n", "accuracy"]]
    assert table.to_numpy().tolist() == [["shuffled", 2, 10, 70], ["shuffled, 4 images", 1, 4, 0]]
    assert cells(paper(*frames))[1:] == [["tda", "**70.0** ± 14.1"]]


def test_a_trial_with_more_seeds_does_not_shrink_the_table():
    assert cells(paper(seeds("ttl", "a", 6, 8), made("ttl", runs(3), dataset="a", seed=2)))[1:] == [
        ["ttl", "**70.0** ± 14.1"]
    ]


def test_the_images_of_a_sweep_are_not_in_the_average():
    sweep = made("ttl", runs(10), dataset="a", split="validation")
    header, row = cells(paper(seeds("ttl", "a", 6), seeds("ttl", "b", 8), sweep))
    assert dict(zip(header, row))["Average"] == "**70.0**"


def test_a_trial_of_a_whole_set_method_gives_way_to_the_full_run():
    frames = [made("clip", runs(5, 5), dataset=name) for name in "ab"]
    frames += [made("stata", runs(8, 2), dataset=name, stream="shuffled, 10 images") for name in "ab"]
    frames += [made("stata", runs(0, 4), dataset="a", stream="shuffled, 4 images")]
    assert cells(paper(*frames))[2:] == [["stata", "**80.0**", "**80.0**", "**80.0**"]]
    assert pooled(both(*frames))[["datasets", "difference"]].to_numpy().tolist() == [["a, b", approx(30)]]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(("datasets", "rivals"), [(2, 0), (4, 0), (9, 0), (15, 0), (15, 10), (1, 40)])
def test_latex_compiles_and_fits_a_two_column_page(tmp_path, datasets, rivals):
    methods = "clip", AWKWARD.replace("$", ""), "MMMM-WWWW:" + "long_setting=0.001:" * 3, "TTL (ρ=1)"
    frames = [seeds(m, f"ImageNet-{d}", 10, 2 + i) for i, m in enumerate(methods) for d in range(datasets)]
    frames += [seeds(f"rival-{i}:setting=0.001:other_setting=0.5", "ImageNet-0", 5) for i in range(rivals)]
    full = Report.of(variants_of(both(*frames, grouped("clip", runs(4, 4), runs(2, 2)))), "clip")
    body = f"{paper(*frames).latex()}\n{full.latex()}"
    page = f"\\documentclass[twocolumn]{{article}}\\begin{{document}}\n{body}\n\\end{{document}}"
    (tmp_path / "page.tex").write_text(page, encoding="utf-8")
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and b"Overfull" not in done.stdout, done.stdout
    assert b"Float too large" not in done.stdout


def test_the_figure_draws_the_reports_intervals_and_a_sweep_as_a_curve():
    frames = [made("clip", runs(50, 50)), made("zero", runs(60, 40))]
    for lr, right in ((0.05, 40), (0.0005, 55), (0.005, 70)):
        settings = json.dumps({} if lr == 0.005 else {"lr": lr})
        frames.append(made(f"ttl:lr={lr}", runs(right, 100 - right), settings=settings))
    gains, sweep = plot_gains(grid_of(*frames, zero="ZERO"), "clip").axes
    zero = report(both(*frames)).set_index("method").loc["zero"]
    ((point, _, (bar,)),) = gains.containers
    assert [label.get_text() for label in gains.get_yticklabels()] == ["ZERO"] and point.get_xdata() == [10]
    assert bar.get_segments()[0][:, 0] == approx([zero.difference_low, zero.difference_high])
    np.testing.assert_allclose(sweep.containers[0][0].get_xydata(), [[0.0005, 5], [0.005, 20], [0.05, -10]])
    assert (sweep.get_xlabel(), sweep.get_xscale()) == ("lr", "log")


def test_the_command_saves_the_table_and_the_figure(tmp_path, capsys):
    with Store(tmp_path) as store:
        store.add(
            both(made("clip", runs(8, 2), key="1"), made("ttl", runs(9, 1), key="2")).to_dict("records")
        )
    for name in ("t.csv", "g.pdf", "g.pdf"):
        assert run_command(tmp_path, "--paper", "--name", "ttl", "=$\\bad$", "--out", tmp_path / name) == 0
    assert "*90.0*" in capsys.readouterr().out and (tmp_path / "g.pdf").read_bytes().startswith(b"%PDF")
    assert pd.read_csv(tmp_path / "t.csv")[["method", "eurosat"]].values.tolist()[1] == ["'=$\\bad$", 90]
