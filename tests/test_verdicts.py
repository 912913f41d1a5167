import re
from math import isnan, nan

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pytest import approx
from test_report import SIZES, made

from bookkit import cells, claims, costs, plots
from bookkit.claims import Claim, judge
from bookkit.verdicts import Evidence, Gain, paper_gain, same_images, verdict
from ttlkit.evaluation.specs import parse_method, spec_of
from ttlkit.support.errors import InputError
from ttlkit.support.locations import bundled

B16 = "ViT-B-16/openai"


def pair(dataset, won, lost, tied, **columns):
    """TTL and CLIP on one dataset; both are right on the tied images."""
    ttl, clip = [1] * won + [0] * lost + [1] * tied, [0] * won + [1] * lost + [1] * tied
    return pd.concat(
        [made("ttl", ttl, dataset=dataset, **columns), made("clip", clip, dataset=dataset, **columns)]
    )


def gain_of(value, low, high, paper=nan, method="ttl"):
    return Gain(method, "clip", value, low, high, 100, ("eurosat",), 50, paper)


@pytest.mark.parametrize(
    ("interval", "paper", "expected"),
    [
        ((3, 1, 5), 4, "reproduced"),
        ((3, 1, 5), nan, "reproduced"),
        ((3, 1, 5), 0.5, "reproduced"),
        ((3, 1, 5), 6, "reproduced, but smaller"),
        ((-3, -5, -1), nan, "not reproduced"),
        ((0, -2, 2), 3, "not reproduced"),
        ((0.5, -2, 3), 3, "inconclusive: could show gains from 2.5"),
        ((2, 0, 4), nan, "inconclusive: could show gains from 2.0"),
        ((nan, nan, nan), 3, "not run"),
    ],
)
def test_the_rule(interval, paper, expected):
    assert verdict(gain_of(*interval, paper)) == expected


@given(st.floats(-50, 50), st.floats(0.1, 50), st.floats(0.1, 20))
def test_a_stand_in_never_confirms_or_refutes_and_words_follow_the_interval(value, margin, paper):
    gain = gain_of(value, value - margin, value + margin, paper)
    assert "reproduced" not in verdict(gain, stand_in=True)
    assert ("ahead" in cells.say(gain)) == verdict(gain).startswith("reproduced") == (gain.low > 0)
    assert ("behind" in cells.say(gain)) == (gain.high < 0)


def test_a_gain_is_paired_and_weighs_datasets_equally():
    unshared = made("clip", [0] * 50, first=100, dataset="ucf101")
    records = pd.concat([pair("eurosat", 3, 1, 6), pair("ucf101", 0, 10, 90), unshared])
    gain = Evidence(records).gain("ttl")
    assert (gain.value, gain.score, gain.n) == approx(((20 - 10) / 2, (90 + 90) / 2, 110))
    assert gain.paper == approx((1.38 + 5.83) / 2)  # as Table 3 prints them
    assert Evidence(records).gain("ttl", "clip", "eurosat").value == approx(20)
    assert Evidence(records).gain("clip", "ttl").value == approx(-5)


def test_the_spread_names_the_lowest_and_highest_dataset():
    parts = [pair("eurosat", 0, 1, 9), pair("dtd", 2, 0, 8), pair("pets", 1, 0, 9)]
    assert (
        cells.spread(Evidence(pd.concat(parts)), "ttl", "It")
        == "It runs from −10.0 on EuroSAT to +20.0 on DTD."
    )
    assert cells.spread(Evidence(parts[0]), "ttl", "It") == ""


def test_worst_group_gain_uses_only_shared_images():
    columns = {"dataset": "waterbirds", "group_sizes": SIZES}
    groups = list("aaaabbbb")
    ttr = made("ttr", [1, 1, 1, 1, 1, 1, 1, 0], group=groups, **columns)
    clip = made("clip", [1, 1, 0, 0, 1, 1, 1, 1, 0, 0], group=[*groups, "a", "a"], **columns)
    gain = Evidence(pd.concat([ttr, clip])).gain("ttr", metric="worst_group")
    assert (gain.score, gain.value, gain.n) == approx((75, 25, 8))
    one_group = Evidence(pd.concat([ttr[:4], clip]))
    assert not one_group.gain("ttr", metric="worst_group") and not one_group.gain("ttr")


@pytest.mark.parametrize(
    "records",
    [
        made("clip", []),
        made("clip", [1, 0]),
        pd.concat([made("clip", [1, 0]), made("ttl", [1, 1], first=2)]),
        pd.concat([made("clip", [1, 0]), made("ttl", [1, 1], backbone="ViT-B-32/openai")]),
        pd.concat([made("clip", [1, 0]), made("ttl", [-1, -1])]),
    ],
)
def test_without_shared_images_everything_says_not_run(records):
    evidence = Evidence(records)
    gain = evidence.gain("ttl")
    assert cells.say(gain) == "TTL against CLIP was not run."
    assert cells.gain_table({"TTL": gain}).to_dict("index") == {"TTL": {"Gain": "not run"}}
    assert "--method clip,ttl" in cells.fill([gain], ["eurosat"])
    assert [text.get_text() for text in plots.plot_gains({"TTL": gain}).axes[0].texts] == ["not run"]
    assert plots.plot_curves({"ttl": {"1": gain}}, "steps").axes[0].get_title() == "not run"
    assert plots.plot_against({"TTL": gain}, {"TTL": 1}, "s", "gain").axes[1].get_title() == "not run"
    assert {f.verdict for f in claims.findings(evidence, "ttl") if not f.claim.measure} == {"not run"}


def test_same_images_leaves_alone_a_dataset_that_the_method_lacks():
    parts = [made("clip", [1] * 5), made("ttl", [1] * 2), made("clip", [1] * 3, dataset="dtd")]
    kept = same_images(pd.concat(parts), "ttl")  # the index has repeats
    assert kept.groupby(["dataset", "method"]).size().tolist() == [3, 2, 2]


def test_an_average_needs_all_its_datasets():
    evidence = Evidence(pd.concat([pair("eurosat", 0, 5, 5), pair("dtd", 0, 0, 30)]))
    averages = {"All": ("average", cells.CROSS), "Two": ("average", ["eurosat", "dtd"])}
    column = cells.paper_table(evidence, ["ttl"], ["eurosat", "pets"], averages).TTL
    assert column["EuroSAT"] == "*42.02*<br>**50.0**<br>(24–76)<br>n=10"
    assert column["Pets"] == "*88.72*<br>not run"
    assert column["All"] == "*65.39*<br>not run"
    assert re.search(r"\*\*75\.0\*\*<br>\(\d+–\d+\)<br>n=40", column["Two"])


def test_the_papers_gains_match_its_text():
    assert paper_gain("ttl", "clip", cells.SHIFTS, "accuracy", B16) == approx(7.49, abs=0.01)
    assert paper_gain("ttl", "tpt", cells.CROSS, "accuracy", B16) == approx(1.40, abs=0.01)
    assert paper_gain("ttl", "ttl:weighted=false", cells.CROSS, "accuracy", B16) == approx(0.87, abs=0.01)
    assert isnan(paper_gain("ttl", "calip", cells.CROSS, "accuracy", B16))


@pytest.mark.parametrize(
    ("dataset", "claimed", "stand_in", "expected"),
    [
        ("eurosat", ["eurosat"], {}, "reproduced"),
        ("eurosat", cells.CROSS, {}, "reproduced"),  # the paper prints this cell
        ("aircraft", cells.CROSS, {}, "on a stand-in: ahead"),  # where the paper itself shows a loss
        ("eurosat", ["imagenet-a"], {}, "not run"),
        ("eurosat", ["imagenet-a"], {"datasets": ["eurosat"]}, "on a stand-in: ahead"),
        ("imagenet-a", ["imagenet-a"], {"datasets": ["eurosat"]}, "reproduced"),
    ],
)
def test_what_counts_as_a_stand_in(dataset, claimed, stand_in, expected):
    claim = Claim("TTL beats {}", "Table 1", method="ttl", datasets=claimed, stand_in=stand_in)
    (found,) = judge(claim, Evidence(pair(dataset, 30, 0, 70)))
    assert found.verdict == expected


def test_other_weights_are_a_stand_in_and_are_named():
    claim = Claim(
        "", "", method="ttl", datasets=["dtd"], backbone="ViT-B-32/unstated", stand_in={"backbone": B16}
    )
    (found,) = judge(claim, Evidence(pair("dtd", 0, 30, 70)))
    assert found.verdict == "on a stand-in: behind" and B16 in found.evidence


def test_advice_needs_a_clear_gain_and_prefers_the_surest():
    lucky, sure = gain_of(9, 0.5, 18, method="zero"), gain_of(4, 3, 5, method="mta")
    unclear = gain_of(20, -1, 41)
    assert claims.advice([unclear, Gain("tpt", "clip")]).startswith("plain CLIP. None of the 1 ")
    text = claims.advice([lucky, unclear, sure])
    assert text.startswith("`mta`") and "`zero`" in text and "`ttl`" not in text


@pytest.mark.parametrize("claim", claims.claims("ttl") + claims.claims("ttr"), ids=lambda claim: claim.source)
def test_claims_name_real_methods_and_pages(claim):
    """A method that is spelt otherwise than in the records would read "not run" for ever."""
    for method in filter(None, [claim.method, *claim.baselines, *claim.stand_in.get("methods", {}).values()]):
        assert spec_of(parse_method(method)) == method
    assert not claim.page or (bundled("notebooks") / f"{claim.page}.ipynb").exists()


def test_tuned_numbers_match_the_methods(task):
    """The formulas, at the tiny model's widths, against the tensors that the methods really tune."""
    counts = costs.parameters(task.backbone.vision.width, task.backbone.text.width)
    lora = parse_method("ttl").initial(task)
    assert counts.pop("ttl") == (lora.a.numel() + lora.b.numel()) * 2 // 3  # it also holds an unused K
    assert (
        counts.pop("text-lora")
        == sum(p.numel() for p in parse_method("text-lora").learner(task).start) * 2 // 3
    )
    for method, count in counts.items():
        assert count == sum(p.numel() for p in parse_method(method).learner(task).start)


def test_timings_are_read_or_said_to_be_missing(tmp_path, monkeypatch):
    monkeypatch.setattr(costs, "bundled", lambda name: tmp_path)
    assert costs.cost("ttl") == "not timed" and costs.added_latency().empty
    (tmp_path / "timings").mkdir()
    (tmp_path / "timings/methods.csv").write_text("method,seconds\nclip,0.1\nttl,6\n", encoding="utf-8")
    stages = "segmenter,join queue,reduce,cluster,identify,classify\npca-kmeans,0.06,0.01,0.02,0.01,0.5\n"
    (tmp_path / "timings/segmenters.csv").write_text(stages, encoding="utf-8")
    assert costs.cost("ttl") == "60 times CLIP's time"
    (found,) = judge(Claim("", "", measure="latency"), None)
    assert found.verdict == "on a stand-in: 60%"


def test_a_plot_shows_the_interval_and_the_papers_gain():
    axes = plots.plot_gains({"missing": Gain("tpt", "clip"), "TTL": gain_of(3, 1, 6, paper=4)}).axes[0]
    bars, paper = axes.collections
    np.testing.assert_allclose(bars.get_segments(), [[[1, 1], [6, 1]]])
    np.testing.assert_allclose(paper.get_offsets(), [[4, 1]])


def test_tables_render_as_markdown_with_their_digits():
    table = cells.gain_table({"TTL": gain_of(-0.01, -0.04, 2)})
    html = MarkdownIt().enable("table").render(cells.show("Text.", "", table).data)
    assert "<table>" in html and ">50.0<" in html and "+0.0 (−0.0 to +2.0)" in html


def test_a_rerun_needs_a_dataset(tmp_path, monkeypatch):
    monkeypatch.setenv("TTLKIT_DATA", str(tmp_path))
    assert cells.available(["dtd"], "published") == ["dtd"]
    with pytest.raises(InputError, match="ttlkit data download"):
        cells.available(["dtd"], "quick")
