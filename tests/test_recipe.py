"""The recipe of experiments, and the script that fills it."""

import json
import runpy
import shutil
from pathlib import Path

import pytest
import yaml
from conftest import make_photo

import ttlkit
from ttlkit.data import names
from ttlkit.evaluation.specs import parse_methods

SCRIPT = runpy.run_path(str(Path(__file__).parent.parent / "scripts/make_records.py"))
RECIPE = yaml.safe_load(SCRIPT["RECIPE"].read_text(encoding="utf-8"))


@pytest.mark.parametrize("experiment", RECIPE["published"] + RECIPE["not_run"], ids=lambda e: e["name"])
def test_every_experiment_names_real_datasets_methods_and_options(experiment):
    assert set(experiment["datasets"]) <= set(names())
    assert parse_methods(experiment["methods"])
    _, part = next(SCRIPT["parts"]([experiment]))
    assert "prediction" in ttlkit.evaluate(**part, scale="published")


@pytest.fixture
def make(tmp_path, tiny_weights, capsys):
    def run(*experiments, details=()):
        listed = [{"name": "trial", "backbones": [tiny_weights]} | experiment for experiment in experiments]
        recipe = {"published": listed, "not_run": [], "details": list(details)}
        (tmp_path / "recipe.yaml").write_text(json.dumps(recipe), encoding="utf-8")
        status = SCRIPT["main"](["--recipe", str(tmp_path / "recipe.yaml"), "--root", str(tmp_path)])
        return status, capsys.readouterr(), ttlkit.read_records(tmp_path / "results/records")

    return run


@pytest.fixture
def eurosat(tmp_path, monkeypatch):
    folder = tmp_path / "data/eurosat"
    (folder / "2750/Forest").mkdir(parents=True)
    for i in range(6):
        make_photo(i).save(folder / f"2750/Forest/{i}.jpg")
    rows = [[f"Forest/{i}.jpg", 1, "Forest"] for i in range(6)]
    (folder / "split_zhou_EuroSAT.json").write_text(json.dumps({"test": rows}), encoding="utf-8")
    monkeypatch.setenv("TTLKIT_DATA", str(tmp_path / "data"))


def test_only_missing_rows_are_computed_and_missing_data_is_passed_over(make, eurosat, tmp_path):
    status, said, first = make({"datasets": ["dtd", "eurosat"], "methods": ["clip"], "limit": 4})
    assert status == 1 and "trial on dtd" in said.err and len(first) == 4
    shutil.rmtree(tmp_path / "unfinished-records")
    status, said, second = make({"datasets": ["eurosat"], "methods": ["clip"]})
    assert status == 0 and "4 rows reused, 2 to compute" in said.err and "2 new rows" in said.out
    assert list(second.position) == list(range(6)) and second.created[:4].equals(first.created)
    assert (second.created[4:] >= first.created.max()).all()


def test_bulky_details_are_kept_for_the_first_images_of_the_first_rule_that_fits(make, eurosat):
    rules = [{"field": "mask", "images": 2, "where": "seed == 0"}, {"field": "mask", "images": 0}]
    experiment = {"datasets": ["eurosat"], "methods": ["ttr:general=land"], "seeds": [0, 1]}
    *_, rows = make(experiment, details=rules)
    with_mask = rows[rows.details.str.contains("mask")]
    assert list(zip(with_mask.seed, with_mask.position)) == [(0, 0), (0, 1)]
    assert len(rows) == 12 and rows.details.str.contains("area").all()


@pytest.mark.parametrize("experiment", RECIPE["published"], ids=lambda e: e["name"])
def test_every_published_experiment_has_the_records_of_all_its_methods(experiment):
    methods = parse_methods(experiment["methods"])
    for _, part in SCRIPT["parts"]([experiment]):
        rows = ttlkit.evaluate(**part, scale="published")
        sizes = rows.groupby("key", observed=True).size()
        wanted = part.get("limit", rows.total.max())
        assert len(sizes) == len(methods) and (rows.prediction >= 0).all()
        # A tuned method skips a quarter, and our copy of EuroSAT lacks two images.
        assert sizes.min() >= (0.75 if any(method.tuned for method in methods) else 1) * (wanted - 2)


def test_the_results_stay_small_enough_for_git_and_the_wheel():
    sizes = [path.stat().st_size for path in (SCRIPT["ROOT"] / "results").rglob("*") if path.is_file()]
    assert max(sizes) < 3e6 and sum(sizes) < 25e6
