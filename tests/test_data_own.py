"""Users' own benchmarks."""

import csv
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ttlkit.data import describe, label_table, load
from ttlkit.data.user_benchmarks import read_own
from ttlkit.support.errors import InputError

CLEAN = "image,label,group\na/1.jpg,cat,indoors\na/2.jpg,cat,outdoors\nb/1.jpg,café dog,indoors\n"
EXPECTED = [("a/1.jpg", "cat", "indoors"), ("a/2.jpg", "cat", "outdoors"), ("b/1.jpg", "café dog", "indoors")]


def touch(root, *files):
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def table(folder, text):
    touch(folder, "a/1.jpg", "a/2.jpg", "b/1.jpg")
    (folder / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / "labels.csv"


def rows(path):
    dataset = load(path, order="file")
    return [(e.id, dataset.benchmark.classes[e.label], e.group) for e in dataset.examples]


def test_a_folder_per_class(tmp_path):
    touch(
        tmp_path / "my.pets",
        "Tabby_cat/1.JPG",
        "dog/2019/1.heic",
        "dog/._1.jpg",
        "dog/notes.txt",
        "out/r.csv",
    )
    assert rows(tmp_path / "my.pets") == [
        ("Tabby_cat/1.JPG", "Tabby cat", ""),
        ("dog/2019/1.heic", "dog", ""),
    ]
    benchmark = describe(tmp_path / "my.pets")
    assert (benchmark.name, benchmark.total, benchmark.group_sizes) == ("my.pets", 2, {})
    assert benchmark.prompts == ("a photo of a dog.", "a photo of a Tabby cat.")


def test_folders_that_share_a_name_are_told_apart(tmp_path, monkeypatch):
    touch(tmp_path, "pets/cat/1.jpg", "pets/dog/1.jpg", "old/pets/cat/1.jpg", "old/pets/dog/1.jpg")
    monkeypatch.chdir(tmp_path)
    assert describe("pets").source == ""
    assert (
        describe("./pets").source == describe(tmp_path / "old/../pets").source != describe("old/pets").source
    )


@pytest.mark.parametrize(
    "files, message",
    [
        (["notes.txt"], "holds no photos"),
        (["cat/1.jpg", "dog/1.jpg", "2.jpg"], r"2\.jpg is in no class folder"),
        (["cat/1.jpg"], "only the class 'cat'"),
        (["train/cat/1.jpg", "test/cat/1.jpg"], "holds splits, not classes"),
        (["training_set/cat/1.jpg", "test_set/cat/1.jpg"], "holds splits, not classes"),
        (["seg_train/cat/1.jpg", "seg_test/cat/1.jpg", "seg_pred/1.jpg"], "holds splits, not classes"),
        (["TrainImages/cat/1.jpg", "val2017/cat/1.jpg"], "holds splits, not classes"),
        (["training_set/cat/1.jpg", "single_prediction/1.jpg"], "holds splits, not classes"),
        (["train/cat/1.jpg", "holdout/cat/1.jpg"], "holds splits, not classes"),
        (["c0/1.jpg", "c1/1.jpg"], "name them in words"),
        (["class_1/1.jpg", "class_2/1.jpg"], "name them in words"),
        (["0/1.jpg", "1/1.jpg"], "name them in words"),
        (["n01440764/1.jpg", "n01443537/1.jpg"], "name them in words"),
    ],
)
def test_folders_that_would_give_a_meaningless_score(tmp_path, files, message):
    touch(tmp_path, *files)
    with pytest.raises(InputError, match=message):
        load(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        "sep=,\nMy pets; 2024,,\n\n" + CLEAN.replace("image,label,group", " File Name ,LABEL,Group"),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        CLEAN.replace("a/", ".\\a\\").replace(",", " , "),
        CLEAN.replace("2.jpg,cat", "2.jpg,CAT ").replace("g,indoors", "g,Indoors.").replace("é", "e\u0301"),
        CLEAN + CLEAN,
        CLEAN.replace("a/", "A/").replace("b/1.jpg", "b/1.JPG"),
        "#,File,Label,ClassName,Group\n0,a/1.jpg,0,cat,indoors\n1,a/2.jpg,0,cat,outdoors\n"
        "2,b/1.jpg,1,café dog,indoors",
        "id,group,label,image\n1,indoors,cat,a/1.jpg\n2,outdoors,cat,a/2.jpg\n3,indoors,café_dog,b/1.jpg",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert rows(table(tmp_path, text)) == EXPECTED


def test_a_table_with_full_paths_and_missing_images(tmp_path):
    path = table(tmp_path, CLEAN.replace("a/", f"{tmp_path}{os.sep}a/") + "gone.jpg,fox,outdoors\n")
    with pytest.warns(UserWarning, match=r"1 of the 4 images .* are missing, such as .*gone\.jpg"):
        dataset = load(path)
    assert sorted(e.id for e in dataset.examples) == ["a/1.jpg", "a/2.jpg", "b/1.jpg"]
    assert (dataset.total, dataset.benchmark.name) == (4, "labels")
    assert dataset.benchmark.classes == ("café dog", "cat", "fox")
    assert dataset.benchmark.group_sizes == {"test": {"indoors": 2, "outdoors": 2}}


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "no header"),
        ("a/1.jpg,cat\nb/1.jpg,dog\n", "no header"),
        ("image,label\n", "no rows"),
        ("image,label,Label\na/1.jpg,cat,dog\n", "two columns are called 'label'"),
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        (CLEAN.encode("utf-16-le"), "CSV UTF-8"),
        (CLEAN + "a/1.jpg,dog,indoors\n", "line 5: a/1.jpg is listed before"),
        (CLEAN + "c.jpg,,indoors\n", "line 5: 'c.jpg' has no label"),
        (CLEAN + "c.jpg,#N/A,indoors\n", "line 5: 'c.jpg' has no label, only #N/A"),
        (CLEAN + "c.jpg,NaN,indoors\n", "line 5: 'c.jpg' has no label, only NaN"),
        (CLEAN + "c.jpg,dog,nan\n", "line 5: c.jpg has no group"),
        (CLEAN + "c.jpg,dog\n", "line 5: c.jpg has no group"),
        (CLEAN + "c.jpg,dog, large,indoors\n", "line 5: more columns"),
        (CLEAN + "Total,3,\n", "line 5: 'Total' is not a photo"),
        (CLEAN.replace("1.jpg,cat", '1.jpg,"cat'), "line 2: .*quotation marks"),
        ("image,label\na/1.jpg,0\nb/1.jpg,1.0\n", "name them in words"),
        ("image,label\nx.jpg,cat\ny.jpg,dog\n", "None of the images"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(table(tmp_path, text))


def test_a_table_past_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(label_table, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="at most"):
        load(table(tmp_path, CLEAN))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.from_regex(r"[a-z][a-z,;|\"'=é]{0,8}", fullmatch=True), min_size=1), st.sampled_from(",;\t|")
)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, labels, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    written = [(f"{i}.jpg", label) for i, label in enumerate(labels)]
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=delimiter).writerows([("Image", "Label"), *written])
    assert [(row.image, row.label) for row in label_table.read_rows(path)] == written


@pytest.mark.parametrize(
    "folders", [("001.red_circle", "002.blue_square"), ("n00000001-red_circle", "n00000002-blue_square")]
)
def test_codes_in_folder_names_stay_out_of_classes_and_prompts(tmp_path, folders):
    touch(tmp_path, *(f"{folder}/1.jpg" for folder in folders))
    assert [label for _, label, _ in rows(tmp_path)] == ["red circle", "blue square"]
    assert describe(tmp_path).prompts == ("a photo of a red circle.", "a photo of a blue square.")


def test_classes_may_be_called_train_and_test_tube(tmp_path):
    touch(tmp_path, "train/1.jpg", "test tube/1.jpg", "valley/1.jpg")
    assert describe(tmp_path).classes == ("test tube", "train", "valley")


def test_a_path_that_fits_two_files_is_refused(tmp_path):
    touch(tmp_path, "x.jpg", "X.jpg")
    if len(os.listdir(tmp_path)) == 1:
        pytest.skip("this file system ignores letter case")
    assert len(rows(table(tmp_path, "image,label\nx.jpg,cat\nX.jpg,dog\n"))) == 2
    with pytest.raises(InputError, match="line 2: 'x.JPG' may be"):
        load(table(tmp_path, "image,label\nx.JPG,cat\nX.jpg,dog\n"))


@pytest.mark.parametrize("folder", ["n00000002 sea lion", "Sea_Lion", "n00000002", "n00000002-sea_lion"])
def test_a_benchmark_can_be_scored_against_a_full_class_list(tmp_path, folder):
    touch(tmp_path, f"{folder}/1.jpg")
    given = {"n00000001 zebra": "", "n00000002 sea lion": "", "ant": "small ant"}
    found = read_own(tmp_path, given)
    assert found.benchmark.classes == tuple(given) and [example.label for example in found.present] == [1]
    assert found.benchmark.phrases == ("zebra", "sea lion", "small ant")
    assert found.benchmark.prompts[2] == "a photo of a small ant."


def test_numeric_labels_need_a_class_list_that_has_their_numbers(tmp_path):
    path = table(tmp_path, "image,label\na/1.jpg,2\nb/1.jpg,1\n")
    for listed in ({"1": "cat", "2": "dog"}, {"1 cat": "", "2 dog": ""}):
        assert [example.label for example in read_own(path, listed).present] == [1, 0]
    with pytest.raises(InputError, match="'1', which names none of the classes"):
        read_own(path, {"cat": "", "dog": "", "fox": ""})


@pytest.mark.parametrize("mark", ["-", "--", "?", "None"])
def test_a_typed_mark_for_no_label_is_no_class(tmp_path, mark):
    with pytest.raises(InputError, match=r"line 4.*has no label"):
        rows(table(tmp_path, f"image,label\na/1.jpg,cat\nb/1.jpg,dog\na/2.jpg,{mark}\n"))
