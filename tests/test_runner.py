import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd
import pytest
from conftest import make_photo
from hypothesis import given
from hypothesis import strategies as st
from stream_methods import Window

import ttlkit
from ttlkit.cli import main
from ttlkit.evaluation.jobs import Setup, make_jobs
from ttlkit.evaluation.specs import configure, parse_method, parse_methods, settings_of, spec_of
from ttlkit.evaluation.streams import StreamMemory
from ttlkit.evaluation.work import Work
from ttlkit.inputs.items import Item
from ttlkit.methods.ttl import TTL
from ttlkit.records.store import Store
from ttlkit.support.errors import InputError

METHODS = ["clip", "ttl:views=8", Window(), Window(None)]
FILE = Path(__file__).with_name("stream_methods.py")


@pytest.fixture
def run(backbone, benchmark_folder, tmp_path):
    def run(methods=METHODS, out="out", **options):
        return ttlkit.evaluate(methods, benchmark_folder, out=tmp_path / out, backbone=backbone, **options)

    return run


def assert_same(*frames):
    plain = [
        f.drop(columns="created").astype(dict.fromkeys(f.select_dtypes("category"), str)) for f in frames
    ]
    # Another number of threads rounds differently, and a step along the gradient's sign magnifies that.
    pd.testing.assert_frame_equal(*plain, atol=1e-3)


def test_records_hold_the_answers_of_predict(run, backbone, benchmark_folder):
    records = run("view-mean:views=10")
    model = ttlkit.Classifier(["bird", "cat", "dog"], "view-mean", backbone=backbone, views=10)
    table = model.predict([benchmark_folder / image for image in records.image])
    assert [model.classes.names[i] for i in records.prediction] == table.label.tolist()
    assert [model.classes.names[i] for i in records.label] == [image.split("/")[0] for image in records.image]
    assert records.confidence.tolist() == pytest.approx(table.confidence.tolist())
    assert not records.label.is_monotonic_increasing


def test_a_larger_limit_extends_a_smaller_one(run, tmp_path, capsys):
    first = run(limit=5)
    extended = run()
    assert "20 rows reused, 28 to compute" in capsys.readouterr().err
    assert set(first.created) < set(extended.created)
    assert_same(extended, run(out="unbroken"))
    assert len(list((tmp_path / "out").glob("[!.]*"))) == 1
    assert len(pd.read_parquet(tmp_path / "out")) == 48


def test_a_stream_with_unbounded_history_resumes_from_its_saved_state(run, monkeypatch):
    run(Window(None), limit=9)
    monkeypatch.setattr(ttlkit.Streaming, "replay", lambda *_: pytest.fail("replayed"))
    assert_same(run(Window(None)), run(Window(None), out="unbroken"))


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"template": "a {}"}, {"methods": "ttl:views=9"}, {"split": "development"}]
)
def test_other_settings_reuse_nothing(run, change):
    before = run("ttl:views=8")
    assert run(**{"methods": "ttl:views=8"} | change).created.min() > before.created.max()


def test_a_default_spelled_out_reuses_everything_and_a_named_precision_must_match(
    tiny_weights, benchmark_folder
):
    options = {"dataset": benchmark_folder, "backbone": tiny_weights, "limit": 2}
    for stored, other in ("fp32", "bf16"), ("bf16", "fp32"):
        options["out"] = benchmark_folder.parent / stored
        before = ttlkit.evaluate("ttl:views=4", precision=stored, **options)
        for precision in stored, None:
            assert ttlkit.evaluate(TTL(views=4, alpha=32), precision=precision, **options).equals(before)
        with pytest.raises(
            InputError, match=f"2 rows of ttl:views=4 .* in {stored}, not {other}; write to another"
        ):
            ttlkit.evaluate("ttl:views=4", precision=other, **options)


def test_a_row_that_was_retried_in_fp32_belongs_to_its_run(tiny_weights, benchmark_folder):
    class Overflows(ttlkit.Method):
        def scores(self, batch, task):
            return task.logits(batch.embeddings()) / (task.backbone.precision == "fp32")

    options = {"dataset": benchmark_folder, "backbone": tiny_weights, "limit": 2, "precision": "bf16"}
    first = ttlkit.evaluate(Overflows, **options)
    assert set(first.precision) == {"fp32"} and ttlkit.evaluate(Overflows, **options).equals(first)


def test_rows_of_a_deleted_class_list_are_not_reported(run, benchmark_folder, tmp_path):
    run("clip")
    run("zero:views=2", template="a {}")
    before = ttlkit.report(tmp_path / "out")
    (benchmark_folder / "dog").rename(tmp_path / "dog")
    run("clip")
    assert ttlkit.report(tmp_path / "out")[["method", "n", "classes"]].to_numpy().tolist() == [["clip", 8, 2]]
    (tmp_path / "dog").rename(benchmark_folder / "dog")
    run("clip")
    assert ttlkit.report(tmp_path / "out").equals(before)


def test_a_class_file_adds_the_classes_that_have_no_photo(tiny_weights, benchmark_folder, tmp_path):
    names, file, out = ["fish", "dog", "horse", "cat", "bird"], tmp_path / "classes.txt", tmp_path / "out"
    command = ["run", "--dataset", str(benchmark_folder), "--method", "clip", "--backbone", tiny_weights]
    command += ["--precision", "fp32", "--out", str(out)]
    assert main(command) == 0
    for listed in [*names, "cow"], names:  # editing the file withdraws its earlier rows, and no others
        file.write_text("\n".join(listed))
        assert main([*command, "--classes-file", str(file)]) == 0
    assert sorted(ttlkit.report(out).classes) == [3, 5]
    options = {"backbone": tiny_weights, "precision": "fp32"}
    records = ttlkit.evaluate("clip", benchmark_folder, classes=names, **options)
    table = ttlkit.ZeroShot(names, **options).predict([benchmark_folder / image for image in records.image])
    assert [names[i] for i in records.prediction] == table.label.tolist()
    assert [names[i] for i in records.label] == [image.split("/")[0] for image in records.image]
    with pytest.raises(InputError, match="its own classes"):
        ttlkit.evaluate("clip", "eurosat", classes=names)


@pytest.mark.filterwarnings("always")
def test_a_command_shows_a_warning_once_as_one_line(monkeypatch, capsys):
    monkeypatch.setattr(
        "ttlkit.cli.methods.run", lambda _: [warnings.warn("a\nb", stacklevel=1) for _ in "12"]
    )
    main(["methods"])
    assert capsys.readouterr().err == "ttlkit: warning: a\\nb\n"


def test_every_dataset_and_method_is_checked_before_the_first_image(backbone, benchmark_folder, tmp_path):
    class Picky(ttlkit.Method):
        def check(self, task):
            self.require(len(task.classes.names) == 3, "it needs three classes")

        def scores(self, batch, task):
            return task.logits(batch.embeddings())

    shutil.copytree(benchmark_folder, tmp_path / "two", ignore=shutil.ignore_patterns("dog"))
    with pytest.raises(InputError, match="three classes"):
        ttlkit.evaluate(Picky, [benchmark_folder, tmp_path / "two"], backbone=backbone, out=tmp_path / "out")
    assert not list((tmp_path / "out").glob("*.parquet"))


@pytest.mark.parametrize("kept", [0, 10, 900])
def test_cut_state_and_digest_files_are_computed_again(run, tmp_path, kept):
    run(Window(None), limit=9)
    for pattern in ".state-*", ".digests.json":
        (path,) = (tmp_path / "out").glob(pattern)
        path.write_bytes(path.read_bytes()[:kept])
    assert_same(run(Window(None)), run(Window(None), out="unbroken"))


@pytest.mark.parametrize("length", [3, None])
@pytest.mark.parametrize("stored", [False, True])
def test_a_memory_joins_calls_into_one_stream(task, benchmark_folder, tmp_path, length, stored):
    items = [Item(path.name, path) for path in sorted(benchmark_folder.glob("*/*"))]
    jobs = make_jobs([Window(length)], Setup("photos", task.classes, task.backbone.name))

    def confidences(items, memory=None):
        with Store(tmp_path / "out" if stored else None) as store:
            work = Work(jobs, items, store, memory=memory)
            work.compute(task, progress=False)
            return work.rows()["confidence"].to_pylist()

    unbroken, memory = confidences(items), StreamMemory()
    confidences(items[7:])  # stored rows of a stream that starts there must not be reused
    parts = [confidences(part, memory) for part in (items[:5], items[5:7], items[7:])]
    assert sum(parts, []) == pytest.approx(unbroken, abs=1e-5)


def test_a_changed_image_is_redone_and_so_is_the_stream_after_it(run, benchmark_folder, tmp_path):
    before = run()
    path = benchmark_folder / before.image[4]
    times = path.stat()
    make_photo(99).save(path)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    (benchmark_folder / before.image[0]).touch()
    after = run()
    redone = after[after.created != before.created].groupby("method", observed=True).position.agg(list)
    assert redone["clip"] == redone["ttl:views=8"] == [4] and redone["Window:length=none"] == redone[
        "Window"
    ] == list(range(4, 12))
    assert_same(after, run(out="unbroken"))
    assert len(ttlkit.read_records(tmp_path / "out")) == 48


def test_an_unreadable_image_is_counted_and_stays_out_of_streams(run, benchmark_folder):
    broken = benchmark_folder / run("clip", out="order").image[3]
    broken.write_bytes(b"junk")
    run(limit=5)
    resumed = run()
    assert (
        (resumed.error != "").tolist()
        == (resumed.prediction < 0).tolist()
        == (resumed.position == 3).tolist()
    )
    broken.unlink()
    assert resumed.confidence.dropna().tolist() == pytest.approx(
        run(out="without").confidence.tolist(), abs=1e-5
    )


def test_a_full_disk_is_named_and_loses_no_saved_row(run, tmp_path, monkeypatch):
    saved = run(limit=4)
    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space.*out.+records-"):

        def full(table, file, **_):
            file.write(b"PAR1")
            raise OSError(28, "No space left on device")

        patch.setattr("pyarrow.parquet.write_table", full)
        run()
    assert set(ttlkit.read_records(tmp_path / "out").created) == set(saved.created)
    assert_same(run(), run(out="unbroken"))


def test_cached_view_embeddings_save_the_second_pass(run, tmp_path, monkeypatch):
    class Last(ttlkit.Method):
        def scores(self, batch, task):
            return task.logits(batch.per_image("last", lambda b: b[0].embeddings(8)[-1:]))

        views = 8

    expected = run(Last, out="plain")
    run("ttl:views=4", cache=tmp_path / "views")  # too few, so the next run must add to them
    run("ttl:views=8", cache=tmp_path / "views")
    monkeypatch.setattr("ttlkit.backbone.towers.Vision.embed", lambda *_: pytest.fail("a second pass"))
    assert_same(run(Last, cache=tmp_path / "views"), expected)


def test_two_processes_one_killed_and_a_resume_give_the_records_of_one(
    tiny_weights, benchmark_folder, tmp_path
):
    methods = f"clip,ttl:views=8,{FILE}:Window,{FILE}:Window:length=none,{FILE}:Mortal"
    command = ["run", "--dataset", str(benchmark_folder), "--method", methods, "--backbone", tiny_weights]
    command += ["--precision", "fp32", "--device", "cpu", "--out"]

    def records(name):
        return ttlkit.read_records(tmp_path / name).sort_values(
            ["position", "key"], key=lambda c: c.astype(str)
        )

    assert main([*command, str(tmp_path / "one")]) == 0
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    launch += ["--local-addr=127.0.0.1", "--master-port=29617", "-m", "ttlkit", *command]
    environment = os.environ | {"USE_LIBUV": "0"} if os.name == "nt" else os.environ
    subprocess.run([*launch, tmp_path / "two"], env=environment, check=True)
    assert subprocess.run([*launch, tmp_path / "killed"], env=environment | {"DYING_RANK": "1"}).returncode
    survivors = records("killed")
    assert 0 < len(survivors) < 60
    assert main([*command, str(tmp_path / "killed")]) == 0
    assert set(survivors.created) < set(records("killed").created)
    for name in ("two", "killed"):
        assert_same(records(name).reset_index(drop=True), records("one").reset_index(drop=True))


def test_published_records_need_no_dataset_and_never_enter_a_run(tmp_path, monkeypatch):
    monkeypatch.setenv("TTLKIT_DATA", str(tmp_path))
    records = ttlkit.evaluate(["ttl", "clip"], ["eurosat", "ucf101"], limit=10, scale="published")
    assert records.groupby(["dataset", "method"], observed=True).size().tolist() == [10] * 4
    assert ttlkit.evaluate("ttl:rank=3", "eurosat", scale="published").empty
    with pytest.raises(InputError, match="eurosat"):
        ttlkit.evaluate("clip", "eurosat")


@pytest.mark.weights
def test_a_quick_rerun_agrees_with_the_book(real_data):
    fresh, book = (
        ttlkit.evaluate("clip", "caltech101", scale=s, data=real_data) for s in ("quick", "published")
    )
    pairs = fresh.merge(book, on="image")
    assert len(pairs) == 24 and (pairs.prediction_x == pairs.prediction_y).sum() >= 23
    assert fresh.created.min() > book.created.max()


@given(
    st.integers(8, 99), st.floats(0.01, 1), st.booleans(), st.none() | st.tuples(*[st.integers(1, 12)] * 2)
)
def test_a_methods_text_gives_the_method_back(views, rho, weighted, blocks):
    method = TTL(views=views, rho=rho, weighted=weighted, blocks=blocks)
    assert parse_method(spec_of(method)) == method


def test_lists_of_methods_and_settings():
    found = parse_methods("CLIP,ttl:steps=3,rank=8,ttl:projections=VQ:blocks=9-10")
    assert [settings_of(method) for method in found] == [{}, {"steps": 3, "rank": 8}, {"blocks": [9, 10]}]
    assert len(parse_methods("clip, ttl")) == 2
    assert TTL(blocks=(9,)) == configure(TTL(), {"blocks": 9})


def test_a_report_follows_edits_to_an_own_benchmark(run, benchmark_folder, tmp_path, capsys):
    def reported(out="out"):
        return ttlkit.report(tmp_path / out).set_index("method")[["n", "total", "accuracy"]]

    run(["clip", "ttl:views=2"])
    before = reported()
    (benchmark_folder / "cat/0.png").rename(benchmark_folder / "dog/0.png")
    (benchmark_folder / "cat/3.png").rename(tmp_path / "3.png")
    make_photo(99).save(benchmark_folder / "cat/6.png")
    run("clip")
    run("clip", out="fresh")
    assert reported().loc[["clip"]].equals(reported("fresh"))
    assert reported().loc["ttl:views=2", ["n", "total"]].tolist() == [9, 11]

    (benchmark_folder / "dog/0.png").rename(benchmark_folder / "cat/0.png")
    (tmp_path / "3.png").rename(benchmark_folder / "cat/3.png")
    make_photo(6).save(benchmark_folder / "cat/6.png")
    run("clip")
    assert "11 rows reused, 1 to compute" in capsys.readouterr().err
    assert reported().equals(before)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_that_is_not_unicode_is_scored(run, benchmark_folder):
    make_photo(50).save(benchmark_folder / "cat" / os.fsdecode(b"caf\xe9.png"))
    first = run("clip")
    assert first.prediction.ge(0).sum() == 13 and run("clip").equals(first)


def test_a_tilde_is_the_home_folder(backbone, benchmark_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(benchmark_folder)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    ttlkit.evaluate("zero", "~/animals", limit=2, backbone=backbone, out="~/out", cache="~/views")
    assert len(ttlkit.read_records("~/out")) == len(list((tmp_path / "views").iterdir())) == 2
    make_photo(0).save("~copy.png")
    model = ttlkit.ZeroShot(["a", "b"], backbone=backbone)
    model.predict(["~copy.png", "~/animals/cat/0.png"], out="~/a.csv")
    assert pd.read_csv(tmp_path / "a.csv").label.count() == 2
    assert model.sample("~/animals/cat/0.png").image.size == (80, 60)


@pytest.mark.parametrize("options", [{"seed": []}, {"seed": None}, {"limit": 1e3}, {"dataset": []}])
def test_an_argument_of_the_wrong_kind_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        ttlkit.evaluate("clip", **{"dataset": "eurosat"} | options)


@pytest.mark.parametrize("name", ["a.csv", "a.md", "a.tex"])
def test_a_report_replaces_only_a_report(run, tmp_path, name):
    command = ["report", str(tmp_path / "out"), "--out", str(tmp_path / name)]
    versions = []
    for limit in (3, 4):
        run("clip", limit=limit)
        assert main(command) == 0
        versions.append((tmp_path / name).read_bytes())
    assert versions[0] != versions[1]
    (tmp_path / name).write_text("### my notes")
    assert main(command) == 2 and (tmp_path / name).read_text() == "### my notes"
