import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pandas as pd
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from ttlkit.backbone import Backbone
from ttlkit.bench.inputs import class_names, write_random_weights
from ttlkit.bench.methods import all_methods
from ttlkit.bench.operations import operations
from ttlkit.bench.timing import interleave, per_photo
from ttlkit.cli import main
from ttlkit.cli.bench import GPU_CHECKS
from ttlkit.inputs.classes import user_classes
from ttlkit.support.errors import InputError


def test_contenders_take_turns_and_get_their_median(monkeypatch):
    clock, order = iter([0, 1, 0, 5, 0, 9, 0, 6, 0, 2, 0, 7]), []
    monkeypatch.setattr("ttlkit.bench.timing.time", type("Clock", (), {"perf_counter": lambda: next(clock)}))
    times = interleave({name: lambda name=name: order.append(name) for name in "ab"}, 3, torch.device("cpu"))
    assert order == list("ababab") and times == {"a": 2, "b": 6}


@pytest.mark.parametrize(("device", "ours", "plain"), [("cpu", 1, 1), ("cuda", 6, 4)])
def test_times_are_divided_by_the_photos_of_a_turn(monkeypatch, device, ours, plain):
    monkeypatch.setattr("ttlkit.bench.timing.seconds", lambda work, _: 12 + work())
    times = per_photo({"ours": len}, {"plain": len}, list("abcdef"), 2, torch.device(device))
    assert times == {"ours": 1 + 12 / ours, "plain": 1 + 12 / plain}


def test_random_weights_are_seeded_and_say_what_they_are(tmp_path, monkeypatch, capsys):
    from conftest import TINY_TEXT, TINY_VISION
    from open_clip import factory

    config = {"embed_dim": 24, "vision_cfg": TINY_VISION, "text_cfg": TINY_TEXT}
    monkeypatch.setitem(factory._MODEL_CONFIGS, "ViT-B-16", config)
    state = torch.get_rng_state()
    backbone = Backbone(write_random_weights("ViT-B-16/openai", tmp_path), "cpu")
    assert torch.equal(state, torch.get_rng_state()) and backbone.scale == pytest.approx(100)
    assert type(backbone.model.visual.transformer.resblocks[0].mlp.gelu).__name__ == "QuickGELU"
    torch.rand(1)
    assert main(["bench", "--method", "clip", "--random-weights", "--rounds", "1"]) == 0
    assert "random-weights" in backbone.name and backbone.name in capsys.readouterr().out
    with pytest.raises(InputError, match="names no architecture"):
        write_random_weights("hf-hub:a/b", tmp_path)


def test_the_count_of_operations_is_a_little_below_what_torch_counts():
    from conftest import make_photo, tiny_clip

    import ttlkit

    # In fp16 the layers are ones that the counter knows. It also sees LoRA and the class token's MLP.
    backbone = Backbone(tiny_clip(width=256, head_width=64, patch_size=4), "cpu", "fp16")
    model = ttlkit.TTL(["cat", "dog"], backbone=backbone, views=2, rank=1)
    model.adapt(make_photo(0))
    with (
        torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH),
        FlopCounterMode(display=False) as count,
    ):
        model.adapt(make_photo(0))
    with FlopCounterMode(display=False) as last_pass:
        backbone.vision.run(torch.zeros(1, 65, 256).half(), 1)
    counted = operations(backbone)
    assert (
        0.93
        < 2 * (counted.forward + counted.backward) / (count.get_total_flops() - last_pass.get_total_flops())
        < 1
    )


def test_a_thousand_class_names_are_distinct():
    assert len(user_classes(class_names(1000)).prompts) == 1000


def test_the_command_times_every_method(tiny_weights, tmp_path, monkeypatch):
    monkeypatch.setattr("ttlkit.bench.ttl.matmul_rates", lambda *_: {"torch": 1e9, "best": 2e9})
    monkeypatch.setattr("ttlkit.bench.methods.CLASSES", 3)
    options = ["--backbone", tiny_weights, "--classes", "4", "--rounds", "1", "--out", str(tmp_path)]
    assert main(["bench", "ttl", "ttr", "methods", *options]) == 0
    assert pd.read_csv(tmp_path / "methods.csv").method.tolist() == [method.name for method in all_methods()]
    (row,) = pd.read_csv(tmp_path / "ttl.csv").to_dict("records")
    assert row["classes"] == 4 and row["% of torch.matmul"] == pytest.approx(
        2 * row["% of best matmul"], rel=0.01
    )


def test_ttl_fast_is_timed_on_a_datasets_photos(
    tiny_weights, benchmark_folder, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("ttlkit.bench.ttl_fast.seconds", lambda work, _: work() or 6)
    options = ["--backbone", tiny_weights, "--limit", "5", "--rounds", "2", "--out", str(tmp_path)]
    assert main(["bench", "ttl-fast", "--device", "cpu", "--dataset", str(benchmark_folder), *options]) == 0
    (row,) = pd.read_csv(tmp_path / "ttl-fast.csv").to_dict("records")
    assert (row["images"], row["seconds"], row["ttl seconds"], row["x ttl"]) == (5, 2.4, 6, 2.5)
    assert main(["bench", "ttl-fast"]) != 0 and "--dataset" in capsys.readouterr().err


def test_the_summary_has_every_row_and_outlives_a_failure(
    tiny_weights, benchmark_folder, tmp_path, monkeypatch
):
    monkeypatch.setattr("ttlkit.bench.summary.matmul_rates", lambda *_: {"best": 1e9})
    monkeypatch.setattr("ttlkit.bench.summary.seconds", lambda work, _: (work(), 48)[1])
    monkeypatch.setattr("ttlkit.baselines.tpt_augmix.mixed", lambda *_: 1 / 0)
    options = ["--backbone", tiny_weights, "--device", "cpu", "--rounds", "1", "--out", str(tmp_path)]
    assert main(["bench", "--dataset", str(benchmark_folder), *options]) == 1
    table = pd.read_csv(tmp_path / "summary.csv", index_col="task")
    assert table.error.dropna().to_dict() == {
        "TPT with AugMix": "seconds: ZeroDivisionError: division by zero"
    }
    assert table.seconds.dropna().tolist() == [48, 48, 48, 2, 3, 3, 48] and set(table.classes) == {3}
    assert table["plain seconds"].dropna().to_dict() == {"TTL": 48, "Zero-shot": 3, "TTR": 12, "TPT": 48}
    limits = table["limit seconds"]
    assert limits["TPT"] == pytest.approx(64 * limits["Zero-shot"], rel=0.01) and limits.notna().all()


def test_the_checks_of_a_gpu_find_the_cpu_equal_to_itself(tiny_weights, tmp_path, monkeypatch):
    monkeypatch.setattr("ttlkit.bench.checks.MANY_CLASSES", 3)
    monkeypatch.setattr("ttlkit.bench.checks.SIGN_IMAGES", 1)
    monkeypatch.setattr("ttlkit.bench.checks.gc.collect", lambda: 0)
    options = ["--backbone", tiny_weights, "--device", "cpu", "--method", "ttl,tie", "--out", str(tmp_path)]
    assert main(["bench", "signs", "memory", "agreement", *options]) == 0
    signs, memory, agreement = (pd.read_csv(tmp_path / f"{name}.csv") for name in GPU_CHECKS)
    assert len(signs) == 4 and signs["% same sign"].between(90, 99.999).all()
    assert len(memory) == 9 and (memory["peak GB"] > 0.1).all()
    assert (
        agreement["same label"].tolist() == [4, 4]
        and agreement["largest gap in log probability"].max() < 1e-4
    )


def test_no_script_hides_an_installed_package():
    # A script's folder comes first on the path: a scripts/cuda.py would stop torch from importing.
    root = Path(__file__).parent.parent
    scripts = {path.stem for path in (root / "scripts").rglob("*.py")}
    assert scripts and scripts.isdisjoint({*packages_distributions(), *sys.stdlib_module_names})
