import shutil
from itertools import groupby

import pytest
from conftest import make_photo
from hypothesis import given
from hypothesis import strategies as st
from stream_methods import Window
from test_whole_sets import Centred

import ttlkit
from ttlkit.cli import main
from ttlkit.data.loading import tuning_split
from ttlkit.evaluation.orders import CLUMP, arrival
from ttlkit.inputs.items import Item
from ttlkit.support.errors import InputError


@pytest.fixture
def run(backbone, benchmark_folder, tmp_path):
    def run(methods, out="out", **options):
        return ttlkit.evaluate(methods, benchmark_folder, out=tmp_path / out, backbone=backbone, **options)

    return run


def test_seeds_above_0_reorder_the_same_images_for_streams_alone(run, tmp_path, backbone, benchmark_folder):
    records = run(["clip", Window()], seed=[0, 1, 2], limit=9)
    met = records.groupby(["name", "seed"], observed=True).image.agg(tuple)
    assert met["clip", 0] == met["clip", 1] == met["clip", 2] == met["Window", 0]
    assert len(set(met["Window"])) == 3 and len(set(map(frozenset, met["Window"]))) == 1
    assert ttlkit.report(tmp_path / "out").seeds.tolist() == [3, 3]

    last = records[(records.name == "Window") & (records.seed == 2)]
    model = ttlkit.Classifier(["bird", "cat", "dog"], Window(), backbone=backbone)
    table = model.predict([benchmark_folder / image for image in last.image])
    assert table.confidence.tolist() == pytest.approx(last.confidence.tolist(), abs=1e-5)


def test_a_shorter_reordered_stream_leaves_the_longer_one_whole(run):
    longer = run(Window(None), seed=1)
    assert len(run(Window(None), seed=1, limit=5)) == 5
    assert run(Window(None), seed=1).equals(longer)


def test_the_tail_of_a_stream_leaves_the_report_while_an_earlier_photo_is_changed(
    run, tmp_path, benchmark_folder
):
    path = benchmark_folder / run(Window(None)).image[2]
    original = path.read_bytes()
    make_photo(99).save(path)
    run(Window(None), limit=5)
    assert ttlkit.report(tmp_path / "out").n.tolist() == [5]
    path.write_bytes(original)
    run(Window(None), limit=5)
    assert ttlkit.report(tmp_path / "out").n.tolist() == [12]


def test_a_deleted_class_takes_the_rows_of_an_earlier_sweep_out_too(run, tmp_path, benchmark_folder):
    run("view-mean", sweep="views=2,3")
    shutil.rmtree(benchmark_folder / "bird")
    run("clip")
    assert ttlkit.report(tmp_path / "out").method.tolist() == ["clip"]


def test_a_sorted_stream_holds_the_shuffles_images_class_by_class(run):
    shuffled = run(["clip", Centred()], limit=9)
    records = run(["clip", Centred(), Window()], limit=9, order="sorted")
    stream = records[records.name == "Window"]
    assert set(stream.image) == set(shuffled.image) and set(stream.stream) == {"sorted, 9 images"}
    assert len(list(groupby(stream.label))) == 3
    assert records.created[:18].tolist() == shuffled.created.tolist()


@given(st.lists(st.integers(0, 2), min_size=1, max_size=120), st.integers(0, 5))
def test_every_order_is_a_permutation_of_its_kind(labels, seed):
    items = [Item(f"{i}.png", None, label) for i, label in enumerate(labels)]
    runs = {}
    for order in "shuffled", "file", "sorted", "clumped":
        indices = arrival(items, order, seed)
        assert sorted(indices) == list(range(len(items)))
        runs[order] = len(list(groupby(labels[i] for i in indices)))
    assert arrival(items, "file", seed) == arrival(items, "shuffled", 0) == list(range(len(items)))
    assert len(set(labels)) == runs["sorted"] <= runs["clumped"] <= len(labels) // CLUMP + 3


def test_a_clumped_stream_returns_to_a_class():
    items = [Item(str(i), None, i % 2) for i in range(20 * CLUMP)]
    lengths = [len(list(run)) for _, run in groupby(i % 2 for i in arrival(items, "clumped", 0))]
    assert len(lengths) > 2 and all(length % CLUMP == 0 for length in lengths)


def test_one_argument_sweeps_the_methods_that_have_the_setting(
    tiny_weights, benchmark_folder, tmp_path, capsys
):
    command = [
        "run",
        "--dataset",
        str(benchmark_folder),
        "--backbone",
        tiny_weights,
        "--out",
        str(tmp_path / "o"),
    ]
    assert main([*command, "--method", "clip,zero:views=4", "--sweep", "rho=0.3,1", "--seed", "0,1"]) == 0
    records = ttlkit.read_records(tmp_path / "o")
    assert set(records.method) == {"clip", "zero:views=4:rho=0.3", "zero:views=4:rho=1"}
    assert len(records) == 3 * 2 * 3 and set(records.split) == {"development"}
    assert "no validation split" in capsys.readouterr().err


def test_a_sweep_uses_the_validation_split_unless_that_is_the_test_set():
    assert [tuning_split(name) for name in ("eurosat", "waterbirds")] == ["validation"] * 2
    assert [tuning_split(name) for name in ("imagenet", "isic")] == ["development"] * 2


def test_a_sweep_keeps_a_named_split_and_reuses_plain_rows(run):
    plain = run(Centred)
    swept = run(Centred, sweep={"share": [1, 0.5]}, split="test")
    assert swept.created[:12].tolist() == plain.created.tolist() and len(swept) == 24
    assert swept.method.unique().tolist() == ["Centred:share=1", "Centred:share=0.5"]


@pytest.mark.parametrize(
    "method, sweep, message",
    [
        ("clip", "lr=1,2", "None of the methods"),
        ("ttl", "lr", "list of values"),
        ("ttl", {"lr": 0.1}, "list of values"),
        ("ttl", "lr=0.1,fast", "lr=fast is not valid"),
        ("ttl:lr=0.3", "lr=0.1,0.2", "also swept"),
    ],
)
def test_a_sweep_that_cannot_work_is_refused(run, method, sweep, message):
    with pytest.raises(InputError, match=message):
        run(method, sweep=sweep)
