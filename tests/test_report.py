import json
import subprocess
import sys
import warnings
from argparse import ArgumentParser

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pytest import approx
from scipy import stats

import ttlkit
from ttlkit.cli import report as command
from ttlkit.records.format import SCHEMA
from ttlkit.records.store import Store
from ttlkit.reporting.export import Report, as_terminal
from ttlkit.reporting.summary import NearChanceWarning, pooled, report
from ttlkit.reporting.variants import variants_of
from ttlkit.support.errors import InputError

SIZES = json.dumps({"test": {"a": 900, "b": 100}, "train": {"a": 10, "b": 30}})


def made(method, correct, first=0, **columns):
    """Records of one method: 1 is right, 0 wrong, -1 unreadable."""
    correct = np.asarray(correct)
    blank = {field.name: "" if "string" in str(field.type) else 0 for field in SCHEMA}
    usual = {
        "dataset": "eurosat",
        "image": [f"{i}.jpg" for i in range(first, first + len(correct))],
        "method": method,
        "name": method.partition(":")[0],
        "prediction": correct,
        "label": 1,
        "confidence": 0.75,
        "version": "1",
        "settings": "{}",
        "backbone": "ViT-B-16/openai",
        "prompts": "p",
        "created": pd.Timestamp("2025-01-01", tz="UTC"),
        "split": "test",
        "classes": 10,
        "total": 8100,
    }
    return pd.DataFrame(blank | usual | columns)


def runs(*counts):
    """runs(3, 2, 1) is three right, two wrong, one right."""
    return [1 - i % 2 for i, count in enumerate(counts) for _ in range(count)]


def both(*frames):
    return pd.concat(frames)


def by_method(*frames, **options):
    return report(both(*frames), **options).set_index("method")


def grouped(method, a, b, **columns):
    columns = {"dataset": "birds", "classes": 2, "group_sizes": SIZES} | columns
    return made(method, a + b, group=["a"] * len(a) + ["b"] * len(b), **columns)


def test_accuracy_and_paired_difference_of_a_hand_worked_case():
    table = by_method(made("clip", runs(60, 40)), made("ttl", runs(0, 2, 68, 30)))
    ttl, wilson = table.loc["ttl"], stats.binomtest(68, 100).proportion_ci(method="wilson")
    assert (ttl.n, ttl.total, ttl.paired_n, ttl.fixed, ttl.broken) == (100, 8100, 100, 10, 2)
    assert [ttl.accuracy, ttl.accuracy_low, ttl.accuracy_high] == approx([68, *np.multiply(wilson, 100)])
    assert (ttl.difference, ttl.p) == approx((8, stats.binomtest(2, 12).pvalue))
    assert ttl.calibration_error == approx(7)
    assert np.isnan(table.loc["clip", "difference"]) and np.isnan(ttl.worst_group)


def test_each_row_has_its_own_images_and_each_difference_the_shared_ones():
    frames = made("clip", runs(50, 50)), made("ttl", runs(20, 10), first=40)
    table = by_method(*frames)
    assert list(table.n) == [100, 30]
    assert (table.accuracy["clip"], table.paired_n["ttl"]) == (50, 30)
    assert table.difference["ttl"] == approx(100 / 3)
    shared = by_method(*frames, common=True)
    assert list(shared.n) == [30, 30]
    assert shared.accuracy["clip"] == approx(100 / 3)


def test_methods_without_a_shared_image_have_no_difference():
    frames = made("clip", runs(5)), made("ttl", runs(5), first=5)
    assert np.isnan(by_method(*frames).difference["ttl"])
    assert "0 of 8100" in as_terminal(both(*frames), common=True)


def test_unreadable_images_are_counted_and_not_scored():
    table = by_method(made("clip", [1, 1, 0, -1]), made("ttl", [-1] * 4))
    assert (list(table.n), list(table.unreadable)) == ([3, 0], [1, 4])
    assert ["clip", "1", "of", "8100", "2"] in map(
        str.split, as_terminal(made("clip", [1, -1, -1])).split("\n")
    )
    assert table.accuracy["clip"] == approx(200 / 3) and np.isnan(table.accuracy["ttl"])


def test_the_newest_of_duplicate_rows_counts():
    newer = made("clip", [1, 1], created=pd.Timestamp("2025-06-01", tz="UTC"))
    clip = by_method(newer, made("clip", [0, -1, 1]), newer).loc["clip"]
    assert (clip.n, clip.accuracy, clip.unreadable) == (3, 100, 0)


def test_two_spellings_of_one_method_are_one_row():
    table = by_method(made("ttl:steps=1", runs(3)), made("ttl", runs(4), first=2))
    assert table.n.to_dict() == {"ttl": 6}


@pytest.mark.parametrize(
    "other",
    [{c: "x"} for c in ("version", "backbone", "prompts", "stream", "source", "split", "name")]
    + [{"settings": '{"steps": 3}'}],
)
def test_rows_that_differ_are_neither_merged_nor_shown_alike(other):
    records = both(made("ttl", runs(8, 2)), made("ttl", runs(6, 4), **other))
    table = report(records)
    assert sorted(table.accuracy) == [60, 80]
    assert not table.duplicated(["dataset", "backbone", "method", "variant"]).any()


def test_the_baseline_has_the_same_backbone_and_prompts():
    table = report(
        both(
            made("clip", runs(5, 5)),
            made("clip", runs(7, 3), prompts="q"),
            made("ttl", runs(8, 2)),
            made("ttl", runs(8, 2), prompts="q"),
            made("ttl", runs(8, 2), backbone="other"),
        )
    ).query("method == 'ttl'")
    assert list(table.difference) == approx([30, 10, np.nan], nan_ok=True)
    assert list(table.baseline) == ["clip (prompts p)", "clip (prompts q)", ""]


def test_any_method_can_be_the_baseline_but_a_typo_is_refused():
    frames = made("clip", runs(5, 5)), made("ttl:steps=3", runs(8, 2), settings='{"steps": 3}')
    assert by_method(*frames, baseline="ttl:steps=3").difference["clip"] == approx(-30)
    with pytest.raises(InputError, match="clip, ttl:steps=3"):
        by_method(*frames, baseline="ttl")


def test_seeds_never_count_as_more_images():
    clip = made("clip", runs(60, 40))
    once = by_method(clip, made("ttl", runs(70, 30))).loc["ttl"]
    thrice = by_method(clip, *(made("ttl", runs(70, 30), seed=seed) for seed in range(3))).loc["ttl"]
    same = ["n", "paired_n", "accuracy_low", "accuracy_high", "difference_low", "difference_high", "p"]
    assert list(thrice[same]) == approx(list(once[same]))
    assert (thrice.seeds, thrice.seed_spread) == (3, 0)


def test_the_spread_over_seeds_is_on_the_images_that_all_seeds_ran():
    ttl = by_method(made("ttl", runs(6, 4, 90)), made("ttl", runs(8, 2), seed=1)).loc["ttl"]
    assert (ttl.n, ttl.accuracy, ttl.seed_n) == approx((100, 97, 10))
    assert (ttl.seed_mean, ttl.seed_spread) == approx((70, 200**0.5))


def test_a_balanced_sample_is_weighted_to_the_full_sets():
    frames = grouped("clip", runs(45, 5), runs(20, 30)), grouped("ttr", runs(40, 10), runs(35, 15))
    ttr = by_method(*frames).loc["ttr"]
    assert (ttr.accuracy, ttr.test_weighted, ttr.train_weighted) == approx((75, 79, 72.5))
    assert (ttr.worst_group, ttr.worst_group_name, ttr.gap) == approx((70, "b", 9))
    assert (ttr.difference, ttr.worst_group_difference) == approx((-6, 30))  # unweighted, it would be +10
    assert ttr.test_weighted_low < 79 < ttr.test_weighted_high
    assert 0 < ttr.worst_group_difference_low < 30 < ttr.worst_group_difference_high


def test_groups_of_unknown_size_use_the_plain_average():
    ttr = by_method(grouped("ttr", runs(8, 2), runs(6, 4), group_sizes="")).loc["ttr"]
    assert (ttr.worst_group, ttr.gap) == approx((60, 10)) and np.isnan(ttr.test_weighted)


def test_a_group_without_images_leaves_weighted_figures_unknown():
    records = both(grouped("clip", runs(8, 2), []), grouped("ttr", runs(9, 1), []))
    ttr = report(records).iloc[1]
    assert ttr[["test_weighted", "difference", "gap"]].isna().all()
    assert (ttr.worst_group_low, ttr.missing_groups) == (0, "b")
    assert "need an image of: b" in as_terminal(records)


def test_pooling_weights_datasets_equally_and_names_them():
    records = both(
        *(made("clip", runs(500, 500)), made("ttl", runs(600, 400))),
        *(grouped("clip", runs(45, 5), runs(20, 30)), grouped("ttl", runs(40, 10), runs(35, 15))),
    )
    (ttl,) = pooled(records).itertuples()
    assert (ttl.datasets, ttl.n, ttl.total) == ("birds, eurosat", 1100, 16200)
    assert (ttl.difference, ttl.accuracy, ttl.baseline_accuracy) == approx((2, 69.5, 67.5))
    assert "equal weight over birds, eurosat" in as_terminal(records)


def test_pooling_counts_no_image_twice():
    frames = [made(method, runs(6, 4), dataset=d) for method in ("clip", "ttr") for d in "xyz"]
    (ttr,) = pooled(both(*frames, made("ttr", runs(6, 4), dataset="z", stream="other"))).itertuples()
    assert (ttr.datasets, ttr.left_out, ttr.n) == ("x, y", "z", 20)


def test_pooling_looks_past_the_settings_that_a_manifest_gives():
    frames = [made("clip", runs(6, 4), dataset=dataset) for dataset in ("waterbirds", "celeba")]
    frames += [made("ttr", runs(6, 4), dataset="waterbirds", settings='{"queue": 28}')]
    frames += [made("ttr", runs(6, 4), dataset="celeba", settings='{"queue": 12}')]
    assert list(pooled(both(*frames)).dataset_count) == [2]


def test_accuracy_near_chance_raises_an_alarm_unless_another_method_works():
    guessing = made("clip", runs(30, 270))
    with pytest.warns(NearChanceWarning, match="eurosat.*class names"):
        assert report(guessing).near_chance.all()
    assert "ALARM" in as_terminal(guessing)
    with warnings.catch_warnings(action="error"):
        assert not by_method(guessing, made("ttl", runs(130, 170))).near_chance.any()


@pytest.mark.parametrize(
    ("method", "columns", "paper"),
    [
        ("ttl", {}, 42.02),
        ("ttl:weighted=false", {"settings": '{"weighted": false}'}, 42.07),
        ("ttl", {"settings": '{"steps": 3}'}, np.nan),
        ("ttl", {"backbone": "ViT-B-32/openai"}, np.nan),
        ("ttl", {"source": "own folder"}, np.nan),
        ("ttl", {"split": "train"}, np.nan),
        ("ttl", {"template": "a satellite photo of {}."}, np.nan),
        ("calip", {}, np.nan),
        ("ttr", {"dataset": "waterbirds", "backbone": "ViT-L-14/openai"}, np.nan),
        ("ttr", {"dataset": "waterbirds", "backbone": "ViT-L-14/laion2b_s32b_b82k"}, 87.21),
    ],
)
def test_a_papers_value_stands_only_beside_the_same_experiment(method, columns, paper):
    assert report(made(method, runs(3), **columns)).paper[0] == approx(paper, nan_ok=True)


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.lists(st.sampled_from([-1, 0, 1, 1]), min_size=12, max_size=12), st.integers(0, 99))
def test_row_order_duplicates_and_categories_change_nothing(correct, seed):
    records = both(grouped("clip", correct[:3], correct[3:6]), grouped("ttr", correct[6:9], correct[9:]))
    stored = pa.Table.from_pandas(
        both(records, made("unused", [1])), SCHEMA, preserve_index=False
    ).to_pandas()
    stored = stored[stored.method != "unused"]
    shuffled = both(stored, stored).sample(frac=1, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=NearChanceWarning):
        pd.testing.assert_frame_equal(report(shuffled), report(records))


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        (made("clip", []), "empty"),
        (made("clip", [1], label=-1), "no labels"),
        (made("clip", [1]).drop(columns="seed"), "lack seed"),
    ],
)
def test_unusable_records_are_refused(records, cause):
    with pytest.raises(InputError, match=cause):
        ttlkit.report(records)


def test_the_terminal_text_says_n_of_n_and_needs_no_baseline():
    text = as_terminal(made("ttl", runs(8, 2)), baseline="zero")
    assert "10 of 8100" in text and "80.0 (49.0, 94.3)" in text and "42.02" in text
    assert "nan" not in text and "ifference" not in text


AWKWARD = "=é|<b>*a*_b_ [x](y) $1 & 5% #\\input{z} `c`"


@pytest.fixture
def awkward():
    records = both(made("clip", runs(8, 2), dataset=AWKWARD), made(AWKWARD, runs(6, 4), dataset=AWKWARD))
    return Report.of(variants_of(records), "clip")


def test_csv_defuses_formulas_and_keeps_numbers(awkward, tmp_path):
    awkward.save(tmp_path / "r.CSV")
    assert (tmp_path / "r.CSV").read_bytes().startswith(b"\xef\xbb\xbfdataset,")
    row = pd.read_csv(tmp_path / "r.CSV").iloc[1]
    assert (row.dataset, row.method, row.difference) == ("'" + AWKWARD, "'" + AWKWARD, approx(-20))


def test_markdown_renders_users_text_as_text(awkward):
    tokens = MarkdownIt("commonmark").enable("table").parse(awkward.markdown())
    inline = [token.children for token in tokens if token.children]
    assert {child.type for children in inline for child in children} == {"text"}
    assert {AWKWARD, "10 of 8100"} <= {children[0].content for children in inline}


def test_latex_escapes_users_text(awkward):
    text = awkward.latex()
    assert r"\$1 \& 5\% \#\textbackslash{}input\{z\}" in text and r"\input" not in text
    assert "10 of 8100" in text


def test_control_characters_do_not_reach_the_terminal():
    assert "\x1b" not in as_terminal(made("a\x1b[2J", runs(3), dataset="b\x1b[2J"))


def test_a_file_that_cannot_be_written_is_named(awkward, tmp_path):
    (tmp_path / "r.md").mkdir()
    with pytest.raises(InputError, match=r"r\.md cannot be written"):
        awkward.save(tmp_path / "r.md")


def run_command(*arguments):
    parser = ArgumentParser()
    command.add_arguments(parser)
    return command.run(parser.parse_args([str(argument) for argument in arguments]))


def test_the_command_reports_on_a_folder(tmp_path, capsys):
    with Store(tmp_path) as store:
        records = both(made("clip", runs(8, 2), key="1"), made("ttl", runs(3, 2), key="2"))
        store.add(records.to_dict("records"))
    assert list(report(tmp_path).accuracy) == [80, 60]
    assert run_command(tmp_path, "--common", "--baseline", "ttl", "--out", tmp_path / "new" / "r.csv") == 0
    assert capsys.readouterr().out.count(" 5 of 8100") == 2
    assert list(pd.read_csv(tmp_path / "new" / "r.csv").difference) == approx([np.nan, 40], nan_ok=True)
    with pytest.raises(InputError, match="'tll' is not in the records"):
        run_command(tmp_path, "--baseline", "tll")


def test_the_command_refuses_an_unknown_format(tmp_path):
    with pytest.raises(InputError, match=r"\.csv, \.md or \.tex"):
        run_command(tmp_path, "--out", tmp_path / "r.xlsx")


def test_reporting_imports_no_torch_and_the_command_nothing_heavy():
    code = (
        "import sys, ttlkit.cli.report; assert 'pandas' not in sys.modules\n"
        "import ttlkit.reporting.export, ttlkit.reporting.gains; assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("suffix", [".csv", ".md", ".tex"])
def test_notes_in_an_earlier_report_are_never_lost(awkward, tmp_path, suffix):
    path = tmp_path / f"r{suffix}"
    Report.of(variants_of(made("clip", runs(3))), "clip").save(path)
    awkward.save(path)
    path.write_bytes(noted := path.read_bytes() + b"my note\n")
    with pytest.raises(InputError, match="was edited"):
        awkward.save(path)
    assert path.read_bytes() == noted
