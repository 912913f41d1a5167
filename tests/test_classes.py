import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ttlkit.inputs.class_files import MAX_FILE_BYTES
from ttlkit.inputs.classes import MAX_CLASSES, fill, read_classes, user_classes
from ttlkit.support.errors import InputError

PLAIN = {"cat": "", "crème brûlée": ""}
DESCRIBED = {"cat": "small, furry pet", "dog": ""}


def read(folder, content, name="classes.txt"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_classes(folder / name)


def test_prompts_use_the_description_or_the_name_in_plain_words():
    classes = user_classes({" sea_lion ": "", "": "", "n02": " tabby_cat "}, "a {class}, outdoors")
    assert classes.names == ("sea_lion", "n02")
    assert classes.phrases == ("sea lion", "tabby_cat")
    assert classes.prompts == ("a sea lion, outdoors", "a tabby_cat, outdoors")


def test_braces_and_backslashes_stay_text():
    assert fill("{0} {} {x.y}", r"{class} \1") == r"{0} {class} \1 {x.y}"


@pytest.mark.parametrize(
    ("classes", "cause"),
    [
        ("cat,dog", "must be a list"),
        (None, "must be a list"),
        ([], "At least two"),
        (["cat", " "], "only 'cat'"),
        (["cat", 3], "must be text"),
        (["cat", "dog", "cat"], "'cat' is repeated"),
        (["sea lion", "sea_lion"], "same prompt"),
        ({"a": "a pet", "b": "A pet"}, "same prompt"),
        ({"a": "", "b": "", " ": "a pet"}, "no class name"),
        ([str(n) for n in range(MAX_CLASSES + 1)], "limit"),
    ],
)
def test_unusable_lists_name_the_cause(classes, cause):
    with pytest.raises(InputError, match=cause):
        user_classes(classes)


def test_a_template_needs_a_placeholder():
    with pytest.raises(InputError, match="no place for the class"):
        user_classes(["cat", "dog"], "a photo of a {label}")


def test_classes_are_repeats_exactly_when_the_tokenizer_cannot_tell_them_apart():
    from open_clip import tokenize

    pairs = [("Cat", "cat"), ("a  b", "a b"), ("café", "cafe\u0301"), ("café", "cafe"), ("t-rex", "t - rex")]
    pairs += [("t-rex", "t rex"), ("r&b", "r&amp;b"), ("ｃａｔ", "cat"), ("f16", "f 16"), ("c", "c++")]
    for pair in pairs:
        first, second = tokenize(list(pair)).tolist()
        if first == second:
            with pytest.raises(InputError, match="repeated"):
                user_classes(pair)
        else:
            assert user_classes(pair).names == pair


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "\ufeff cat \r\n\r\n\t\r\ncrème\u00a0 brûlée", PLAIN),
        ("a.txt", "cat\rcrème brûlée\r", PLAIN),
        ("a.txt", "# my classes\n- cat\n- crème brûlée\n", PLAIN),
        ("a.txt", "Classes:\ncat\ncrème brûlée\n", PLAIN),
        ("a.txt", "1. cat\n2. crème brûlée\n", PLAIN),
        ("a.txt", '"cat",\n"crème brûlée"\n', PLAIN),
        ("a.CSV", "Label\ncat,\n,\ncrème brûlée,\n", PLAIN),
        ("a.csv", "id,name\n0,cat\n1,crème brûlée\n", PLAIN),
        ("a.txt", "cat: small, furry pet\ndog:\n", DESCRIBED),
        ("a.txt", "label: description\ncat:small, furry pet\ndog\n", DESCRIBED),
        ("a.txt", "cat\t\tsmall, furry pet\ndog\t\n", DESCRIBED),
        ("a.csv", 'label,description\ncat,"small, furry pet"\ndog,\n', DESCRIBED),
        ("a.csv", "Pets;;\n;;\nDescription;Class;Count\nsmall, furry pet;cat;3\n;dog;4\n", DESCRIBED),
        ("a.csv", '"cat: small, furry pet"\ndog\n', DESCRIBED),
        ("a.txt", "4:3 screen\ntench, a fish\n", {"4:3 screen": "", "tench, a fish": ""}),
        ("a.txt", "label\n=tag\n", {"label": "", "=tag": ""}),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content, expected):
    assert list(read(tmp_path, content, name).items()) == list(expected.items())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "\n", "no classes"),
        ("a.txt", "cat, dog, bird\n", "only one class.*one class a line"),
        ("a.txt", "cat: a pet\n\ndog\nCat: a lion\n", "line 4.*repeated from line 1"),
        ("a.txt", "cat\n: a pet\n", "line 2: the label is missing"),
        ("a.txt", "cat\t0\ndog\t1\n", "line 1: the number 0"),
        ("a.txt", "cat\tdog\tbird\n", "3 columns"),
        ("a.txt", '["cat",\n"dog"]', "JSON"),
        ("a.txt", "cat\ndog\n".encode("utf-16"), "UTF-8"),
        ("a.txt", "cat\ndog\n".encode("utf-16-le"), "UTF-8"),
        ("a.txt", "cat\ncafé\n".encode("cp1252"), "UTF-8"),
        ("a.csv", "label,name\n0,cat\n1,dog\n", "line 2: it is unclear what the column 'name'"),
        ("a.csv", "Species,Notes\ncat,a pet\ndog,a pet\n", "no header"),
        ("a.csv", "label,description\ncat,small, furry\ndog,\n", "line 2: more columns"),
        ("a.csv", 'label,description\ncat,"small\ndog,\nbird,\n', "quotation marks"),
        pytest.param("a.txt", "x" * (MAX_FILE_BYTES + 1), "limit", id="too large"),
    ],
)
def test_unusable_files_name_the_file_and_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause) as error:
        read(tmp_path, content, name)
    assert name in str(error.value) and "\n" not in str(error.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="absent.txt"):
        read_classes(tmp_path / "absent.txt")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text('aé猫,;:"={', max_size=8), min_size=2, max_size=5), st.sampled_from(",;\t"))
def test_any_table_from_the_csv_module_reads_back(tmp_path_factory, texts, delimiter):
    expected = {f"{index}{text}": text for index, text in enumerate(texts)}
    path = tmp_path_factory.getbasetemp() / "table.csv"
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("label", "description"), *expected.items()])
    assert read_classes(path) == expected
