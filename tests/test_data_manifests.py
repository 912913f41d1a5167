"""The manifests against independent sources: other libraries' lists, the papers, and real samples."""

import os
from collections import Counter
from importlib.metadata import distribution

import pytest

from ttlkit.data import describe, load, names
from ttlkit.data.inventory import NoImages
from ttlkit.data.loading import inventory
from ttlkit.data.manifests import read_manifest
from ttlkit.data.readers import READERS
from ttlkit.data.verifying import fingerprint

CLASSES = {
    "imagenet": 1000, "imagenet-a": 200, "imagenet-v2": 1000, "imagenet-r": 200, "imagenet-sketch": 1000,
    "flowers102": 102, "dtd": 47, "pets": 37, "ucf101": 101, "caltech101": 100, "aircraft": 100,
    "eurosat": 10, "cars": 196, "food101": 101, "sun397": 397,
    "waterbirds": 2, "celeba": 2, "metashift": 2, "urbancars": 2, "isic": 2, "cxr": 2, "cats-and-dogs": 2,
}  # fmt: skip


def test_every_benchmark_of_both_papers_has_a_manifest():
    counts = {name: len(describe(name).classes) for name in names() if not read_manifest(name).shrunk_from}
    assert counts == CLASSES


@pytest.mark.parametrize("name", CLASSES)
def test_a_manifest_agrees_with_itself(name):
    manifest, benchmark = read_manifest(name), describe(name)
    assert manifest.reader in READERS
    assert len(set(manifest.keys)) == len(benchmark.prompts) == len(benchmark.classes)
    for label, prompt in zip(benchmark.classes, benchmark.prompts, strict=True):
        assert label in prompt and "_" not in prompt
    for split, sizes in benchmark.group_sizes.items():
        assert sum(sizes.values()) == manifest.sizes[split]
        assert set(sizes) <= {group for row in manifest.groups for group in row}
    by_hand = [item.file for item in manifest.downloads if not item.url]
    assert all(file in manifest.manual for file in by_hand)
    assert bool(manifest.manual) == bool(by_hand or not manifest.downloads)
    for item in manifest.downloads:
        algorithm, _, digest = item.checksum.partition(":")
        assert len(digest) == {"": 0, "md5": 32, "sha256": 64}[algorithm]
        assert item.gives == ("images" if item.unpack else "list")


def test_imagenet_classes_are_open_clips_in_timms_order():
    from open_clip import IMAGENET_CLASSNAMES

    def timm_list(stem):
        return distribution("timm").locate_file(f"timm/data/_info/{stem}.txt").read_text("utf-8").split()

    assert describe("imagenet").classes == describe("imagenet-v2").classes == IMAGENET_CLASSNAMES
    assert read_manifest("imagenet-sketch").keys == timm_list("imagenet_synsets")
    for subset in "ar":
        expected = tuple(IMAGENET_CLASSNAMES[int(i)] for i in timm_list(f"imagenet_{subset}_indices"))
        assert describe(f"imagenet-{subset}").classes == expected


@pytest.mark.skipif(not os.environ.get("TTLKIT_DATA"), reason="needs real images in TTLKIT_DATA")
@pytest.mark.parametrize("name", ["flowers102", "ucf101", "caltech101", "eurosat", "waterbirds"])
def test_real_lists_match_their_manifests(name):
    try:
        found = inventory(name)
    except NoImages:
        pytest.skip(f"no {name} in TTLKIT_DATA")
    assert len(found.listed) == found.benchmark.total
    assert fingerprint(found.listed) == read_manifest(name).fingerprint
    assert Counter(e.group for e in found.listed if e.group) == found.benchmark.group_sizes.get("test", {})
    assert {e.id for e in load(name).examples} == {e.id for e in found.listed if e.path.is_file()}


def test_sun397_is_not_fetched_from_its_dead_address():
    manifest = read_manifest("sun397")
    (archive,) = (item for item in manifest.downloads if item.gives == "images")
    assert not archive.url and archive.checksum and archive.file in manifest.manual
