import pytest
from stream_methods import Window
from test_whole_sets import Centred

import ttlkit
from ttlkit.records import published as module


@pytest.fixture
def run(backbone, benchmark_folder, tmp_path, monkeypatch):
    """Runs whose records stand in for the book's."""
    monkeypatch.setattr(module, "bundled", lambda name: tmp_path / name)

    def run(methods, folder="a", **options):
        out = tmp_path / "results/records" / folder
        return ttlkit.evaluate(methods, benchmark_folder, out=out, backbone=backbone, **options)

    return run


def test_only_the_files_that_hold_the_keys_are_read(run, monkeypatch):
    first, _, last = run("clip", "a"), run(Window(), "b"), run(Centred, "c")
    read = []
    monkeypatch.setattr(
        module, "_read_once", lambda path: read.append(path.parent.name) or module.read_file(path)
    )
    found = ttlkit.published([last.key[0], first.key[0]], limit=4)
    assert found.created.tolist() == [*last.created[:4], *first.created[:4]] and read == ["a", "c"]
    assert len(ttlkit.published()) == 36


@pytest.mark.parametrize(
    "method, options", [(Centred(), {}), (Window(), {"seed": 1}), (Window(), {"order": "sorted"})]
)
def test_the_largest_published_set_within_the_limit_is_found(run, method, options):
    small, whole = run(method, limit=5, **options), run(method, **options)
    for limit, expected in (None, whole), (12, whole), (8, small), (4, small[:0]):
        assert (
            run(method, scale="published", limit=limit, **options).created.tolist()
            == expected.created.tolist()
        )
