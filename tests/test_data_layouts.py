"""Each loader on a small tree in its dataset's true layout. No image is opened, so the files are empty."""

import io
import json
import subprocess
import sys
import tarfile
from hashlib import blake2b

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from ttlkit.data import data_root, describe, load
from ttlkit.support.errors import InputError
from ttlkit.support.locations import cache_folder


def tree(root, *files):
    for name in files:
        write(root / name, "")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def named(dataset):
    return {e.id: (e.label, dataset.benchmark.classes[e.label]) for e in dataset.examples}


# name, CoOp's folder, TPT's or TTL's folder, JSON name, a row
COOP = [
    ("flowers102", "oxford_flowers/jpg", "flower102/jpg", "OxfordFlowers", ["image_1.jpg", 73, "rose"]),
    ("dtd", "dtd/images", "DTD/images", "DescribableTextures", ["zigzagged/8.jpg", 46, "zigzagged"]),
    ("pets", "oxford_pets/images", "OxfordPets", "OxfordPets", ["Bengal_1.jpg", 5, "bengal"]),
    ("ucf101", "ucf101/UCF-101-midframes", "UCF101", "UCF101", ["Hammer_Throw/v.jpg", 35, "Hammer_Throw"]),
    ("caltech101", "caltech-101/101_ObjectCategories", "Caltech101", "Caltech101", ["ant/1.jpg", 6, "ant"]),
    ("eurosat", "eurosat/2750", "eurosat", "EuroSAT", ["SeaLake/SeaLake_1.jpg", 9, "Sea or Lake"]),
    ("cars", "stanford_cars", "StanfordCars", "StanfordCars", ["cars_test/1.jpg", 1, "2012 Acura RL Sedan"]),
    ("food101", "food-101/images", "Food101/images", "Food101", ["cheese_plate/1.jpg", 16, "cheese_plate"]),
    ("sun397", "sun397/SUN397", "SUN397", "SUN397", ["a/apse/indoor/sun_a.jpg", 9, "indoor apse"]),
]  # fmt: skip


@pytest.mark.parametrize("name, ours, theirs, stem, row", COOP, ids=[case[0] for case in COOP])
@pytest.mark.parametrize("codebase", ["coop", "ttl"])
def test_coop_splits_in_both_codebases_layouts(
    tmp_path, monkeypatch, codebase, name, ours, theirs, stem, row
):
    data = tmp_path / "datasets"
    images = ours if codebase == "coop" else theirs
    lists = data / ours.split("/")[0] if codebase == "coop" else tmp_path / "data/data_splits"
    split = {"test": [row, ["absent.jpg", *row[1:]]], "train": [["train.jpg", *row[1:]]], "val": []}
    write(lists / f"split_zhou_{stem}.json", json.dumps(split))
    tree(data / images, row[0], "train.jpg", "BACKGROUND_Google/unlisted.jpg")
    monkeypatch.chdir(tmp_path)
    dataset = load(name, data)
    assert named(dataset) == {row[0]: (row[1], row[2].replace("_", " "))}
    assert dataset.examples[0].path == data / images / row[0]
    assert dataset.total == describe(name).total
    assert [e.id for e in load(name, data, "train").examples] == ["train.jpg"]


def test_pets_as_cats_and_dogs(tmp_path):
    rows = "#Image CLASS-ID SPECIES BREED ID\nAbyssinian_100 1 1 1\nboxer_1 9 2 5\n"
    write(tmp_path / "oxford_pets/annotations/list.txt", rows)
    tree(tmp_path / "oxford_pets/images", "Abyssinian_100.jpg", "boxer_1.jpg")
    expected = {"Abyssinian_100.jpg": (0, "cat"), "boxer_1.jpg": (1, "dog")}
    assert named(load("cats-and-dogs", tmp_path)) == expected


def test_a_list_in_another_class_order_still_pairs_images_with_their_prompts(tmp_path):
    write(tmp_path / "food-101/split_zhou_Food101.json", '{"test": [["cheesecake/1.jpg", 16, "cheesecake"]]}')
    tree(tmp_path, "food-101/images/cheesecake/1.jpg")
    assert named(load("food101", tmp_path)) == {"cheesecake/1.jpg": (17, "cheesecake")}


@pytest.mark.parametrize(
    "text", ["<html>Quota</html>", '{"test": [["a.jpg", 0, "banded"]]}', "[]", '{"test": [1]}']
)
def test_a_damaged_or_foreign_list_is_named(tmp_path, text):
    write(tmp_path / "eurosat/split_zhou_EuroSAT.json", text)
    tree(tmp_path, "eurosat/2750/a.jpg")
    with pytest.raises(InputError, match=r"split_zhou_EuroSAT\.json is damaged"):
        load("eurosat", tmp_path)


def test_what_is_absent_is_named_with_its_place_and_the_fix(tmp_path):
    with pytest.raises(InputError, match=r"No test images of eurosat .*2750.*ttlkit data download eurosat"):
        load("eurosat", tmp_path)
    with pytest.raises(InputError, match=r"Accept the terms.*ILSVRC2012_img_val\.tar"):
        load("imagenet", tmp_path)
    tree(tmp_path, "eurosat/2750/Forest/Forest_1.jpg")
    with pytest.raises(InputError, match=r"split_zhou_EuroSAT\.json, which labels the images, is not in"):
        load("eurosat", tmp_path)


@pytest.mark.parametrize(
    "name, options, message",
    [
        ("Flower102", {}, "did you mean 'flowers102'"),
        ("", {}, "no benchmark called"),
        ("no/such/folder", {}, "does not exist"),
        ("imagenet-a", {"split": "train"}, "no 'train' split"),
        ("eurosat", {"order": "random"}, "Unknown order"),
    ],
)
def test_bad_arguments(tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        load(name, tmp_path, **options)


@pytest.mark.parametrize(
    "name, folder",
    [
        ("imagenet", "imagenet/images/val"),
        ("imagenet", "ImageNet/val"),
        ("imagenet-sketch", "imagenet-sketch/images"),
        ("imagenet-sketch", "ImageNet-Sketch"),
    ],
)
def test_wnids_are_looked_up_among_all_classes_and_repeated_names_stay_apart(tmp_path, name, folder):
    tree(
        tmp_path / folder, "n03773504/a.JPEG", "n04008634/b.JPEG", "n04008634/._b.JPEG", "n04008634/Thumbs.db"
    )
    assert named(load(name, tmp_path)) == {
        "n03773504/a.JPEG": (657, "missile"),
        "n04008634/b.JPEG": (744, "missile"),
    }


def test_flat_imagenet_is_labelled_through_the_devkits_wnids(tmp_path):
    tree(tmp_path / "imagenet/images/val", "ILSVRC2012_val_00000001.JPEG", "ILSVRC2012_val_00000003.JPEG")
    with pytest.raises(InputError, match="devkit"):
        load("imagenet", tmp_path)
    synsets = np.array([(1, "n02119789"), (2, "n01440764")], dtype=[("ILSVRC2012_ID", "O"), ("WNID", "O")])
    savemat(meta := io.BytesIO(), {"synsets": synsets})
    with tarfile.open(tmp_path / "imagenet/ILSVRC2012_devkit_t12.tar.gz", "w:gz") as devkit:
        for name, data in {
            "meta.mat": meta.getvalue(),
            "ILSVRC2012_validation_ground_truth.txt": b"1\n1\n2\n",
        }.items():
            member = tarfile.TarInfo(f"ILSVRC2012_devkit_t12/data/{name}")
            member.size = len(data)
            devkit.addfile(member, io.BytesIO(data))
    dataset = load("imagenet", tmp_path)
    assert named(dataset) == {
        "n02119789/ILSVRC2012_val_00000001.JPEG": (278, "kit fox"),
        "n01440764/ILSVRC2012_val_00000003.JPEG": (0, "tench"),
    }
    assert all(e.path.is_file() for e in dataset.examples)


@pytest.mark.parametrize("top", ["imagenetv2", "."])
def test_imagenet_v2_folders_are_numbers_not_text(tmp_path, top):
    tree(tmp_path / top / "imagenetv2-matched-frequency-format-val", "1/a.jpeg", "10/b.jpeg", "2/c.jpeg")
    assert {e.id: e.label for e in load("imagenet-v2", tmp_path).examples} == {
        "1/a.jpeg": 1,
        "10/b.jpeg": 10,
        "2/c.jpeg": 2,
    }


def test_imagenet_a_and_r_have_their_own_200_classes(tmp_path):
    tree(
        tmp_path / "imagenet-adversarial/imagenet-a",
        "n01498041/0.000116_digital clock _ clock.jpg",
        "README.txt",
    )
    tree(tmp_path / "imagenet-r", "n01498041/art_0.jpg", "n01443537/art_0.jpg")
    assert list(named(load("imagenet-a", tmp_path)).values()) == [(0, "stingray")]
    assert sorted(named(load("imagenet-r", tmp_path)).values()) == [(0, "goldfish"), (3, "stingray")]
    tree(tmp_path, "imagenet-adversarial/imagenet-a/n01443537/a.jpg")
    with pytest.raises(InputError, match="n01443537 is not one of the 200 classes of ImageNet-A"):
        load("imagenet-a", tmp_path)


@pytest.mark.parametrize("top", ["fgvc_aircraft", "fgvc-aircraft-2013b/data"])
def test_aircraft_keeps_leading_zeros_and_spaces(tmp_path, top):
    write(tmp_path / top / "images_variant_test.txt", "0747566 707-320\r\n1514522 Cessna 172\r\n\r\n")
    tree(tmp_path / top / "images", "0747566.jpg", "1514522.jpg")
    assert named(load("aircraft", tmp_path)) == {
        "0747566.jpg": (0, "707-320"),
        "1514522.jpg": (47, "Cessna 172"),
    }


def grouped(dataset):
    return [(e.id, e.label, e.attribute, e.group) for e in dataset.examples]


def test_waterbirds_develops_on_its_validation_images(tmp_path):
    top = tmp_path / "waterbird_complete95_forest2water2"
    rows = ["1,b/1.jpg,1,2,0,p", "2,a/2.jpg,0,2,1,p", "3,a/3.jpg,0,1,0,p", "4,a/4.jpg,1,0,1,p"]
    write(top / "metadata.csv", "\n".join(["img_id,img_filename,y,split,place,place_filename", *rows]))
    tree(top, "b/1.jpg", "a/2.jpg", "a/3.jpg", "a/4.jpg")
    test, development = (
        load("waterbirds", tmp_path, order="file"),
        load("waterbirds", tmp_path, "development"),
    )
    assert grouped(test) == [("b/1.jpg", 1, 0, "waterbird on land"), ("a/2.jpg", 0, 1, "landbird on water")]
    assert grouped(development) == [("a/3.jpg", 0, 0, "landbird on land")]
    assert (test.total, development.total, test.development_ids) == (5794, 1199, frozenset())
    assert load("waterbirds", top, order="file").examples == test.examples  # --data names the dataset itself


def test_celeba_reads_signed_attributes_under_a_header_that_is_one_short(tmp_path):
    rows = "000001.jpg -1  1 -1\n000002.jpg  1 -1  1\n000003.jpg  1  1  1\n"
    write(tmp_path / "celeba/list_attr_celeba.txt", f"3\nBald Blond_Hair Male \n{rows}")
    write(tmp_path / "celeba/list_eval_partition.txt", "000001.jpg 2\n000002.jpg 2\n000003.jpg 0\n")
    tree(tmp_path / "celeba/img_align_celeba", "000001.jpg", "000002.jpg", "000003.jpg")
    expected = [("000001.jpg", 1, 0, "blond woman"), ("000002.jpg", 0, 1, "dark-haired man")]
    assert grouped(load("celeba", tmp_path, order="file")) == expected


def test_metashift_groups_are_its_classes(tmp_path):
    files = ["test/cat/cat(shelf)/1.jpg", "test/dog/dog(shelf)/1.jpg", "train/dog/dog(bike)/2.jpg"]
    tree(tmp_path / "metashifts/MetaDatasetCatDog", *files, "train/dog/dog(water)/3.jpg")
    assert grouped(load("metashift", tmp_path, order="file")) == [
        (files[0], 0, -1, "cat"),
        (files[1], 1, -1, "dog"),
    ]
    assert grouped(load("metashift", tmp_path, "train")) == [(files[2], 1, -1, "dog")]


def test_urbancars_skips_masks_and_ignores_the_object(tmp_path):
    folders = [f"obj-urban_bg-country_co_occur_obj-{side}" for side in ("urban", "country")]
    files = [f"{folder}/{name}" for folder in folders for name in ("000.jpg", "000_mask.png")]
    tree(tmp_path / "urbancars/bg-0.5_co_occur_obj-0.5/test", *files)
    expected = [(f"{folder}/000.jpg", 0, 1, "urban car in the country") for folder in folders]
    assert grouped(load("urbancars", tmp_path, order="file")) == expected


def test_isic_keeps_the_notebooks_80_percent_in_its_order(tmp_path):
    rows = [f"{i},ISIC_{i}.jpg,{int(i == 4)},{float(i == 9)}" for i in range(10)]
    write(tmp_path / "isic/trap-sets/isic_annotated_test1.csv", "\n".join([",image,label,patches", *rows]))
    tree(tmp_path / "isic/ISIC2018_Task1-2_Training_Input", *(f"ISIC_{i}.jpg" for i in range(10)))
    order = [f"ISIC_{i}.jpg" for i in np.random.RandomState(0).permutation(10)]
    test = load("isic", tmp_path, order="file")
    assert [e.id for e in test.examples] == order[:8]
    assert [e.id for e in load("isic", tmp_path, "validation", "file").examples] == order[8:]
    assert grouped(test)[2:4] == [
        ("ISIC_4.jpg", 1, 0, "malignant without patch"),
        ("ISIC_9.jpg", 0, 1, "benign with patch"),
    ]


@pytest.mark.parametrize("table", ["Data_Entry_2017.csv", "Data_Entry_2017_v2020.csv"])
def test_cxr_finds_pneumothorax_among_several_findings(tmp_path, table):
    rows = "1.png,Effusion|Pneumothorax,0\n2.png,Pneumonia,0\n3.png,Pneumothorax,0\n"
    write(tmp_path / "cxr" / table, f"Image Index,Finding Labels,Follow-up #\n{rows}")
    write(tmp_path / "cxr/test_list.txt", "1.png\n2.png")
    tree(tmp_path / "cxr/images", "1.png", "2.png", "3.png")
    expected = [("1.png", 1, -1, "pneumothorax"), ("2.png", 0, -1, "no pneumothorax")]
    assert grouped(load("cxr", tmp_path, order="file")) == expected


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.sets(st.integers(0, 39), min_size=4))
def test_any_partial_copy_follows_the_full_shuffle_and_develops_on_its_last_quarter(tmp_path_factory, kept):
    data = tmp_path_factory.mktemp("copy")
    ids = [f"n01440764/{i}.JPEG" for i in range(40)]
    tree(data / "ImageNet/val", *(ids[i] for i in kept))
    full = sorted(ids, key=lambda id: blake2b(b"0:" + id.encode()).hexdigest())
    expected = [id for id in full if ids.index(id) in kept]
    quarter = expected[-(len(kept) // 4) :]
    test = load("imagenet", data)
    assert [e.id for e in test.examples] == expected
    assert [e.id for e in load("imagenet", data, "development").examples] == quarter
    assert [e.id for e in load("imagenet", data, "development", "file").examples] == sorted(quarter)
    assert test.development_ids == load("imagenet", data, order="file").development_ids == set(quarter)


def test_data_folder_is_the_argument_then_the_variable_then_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TTLKIT_DATA", str(tmp_path / "variable"))
    assert (data_root(tmp_path), data_root()) == (tmp_path, tmp_path / "variable")
    monkeypatch.setenv("TTLKIT_DATA", "")
    assert data_root() == cache_folder() / "data"


def test_the_data_layer_needs_no_torch():
    modules = "ttlkit.data.user_benchmarks, ttlkit.data.downloading, ttlkit.data.verifying"
    subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; assert 'torch' not in sys.modules"], check=True
    )
