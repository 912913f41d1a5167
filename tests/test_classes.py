import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ttlkit import data
from ttlkit.inputs.class_codes import plain_words
from ttlkit.inputs.class_files import MAX_FILE_BYTES, read_classes
from ttlkit.inputs.classes import MAX_CLASSES, fill, user_classes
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


@pytest.mark.parametrize(
    "names",
    [
        ["n01440764 red circle", "n01443537 blue square"],
        ["n01440764-red_circle", "n01443537-blue_square"],
        ["red circle (n01440764)", "blue_square.n.01"],
        ["/m/01g317,red circle", "/m/0k4j,blue square"],
        ["1 001.red_circle", "2 002.blue_square"],
        ["12 101.red_circle", "57 150.blue_square"],
        ["0 red circle", "1 blue square"],
        ["2_red_circle", "1_blue_square"],
        ["007-red circle", "113-blue square"],
        ["14) red circle", "3) blue square"],
        ["0,red circle", "1,blue square"],
        ["red circle 0", "blue square 1"],
        ["1 n01440764 red circle", "2 n01443537 blue square"],
        ["/r/red_circle 0", "/b/blue_square 7"],
        ["/c/circle/red", "/s/square/blue"],
        ["data/train/01_red_circle", "data/train/02_blue_square"],
        ["C:\\shapes\\red circle", "C:\\shapes\\blue square"],
        ["red_circle/", "blue_square/"],
    ],
)
def test_ids_numbering_and_paths_stay_out_of_prompts(tmp_path, names):
    classes = user_classes(names)
    assert classes.names == tuple(names) and classes.phrases == ("red circle", "blue square")
    assert user_classes(read(tmp_path, "\n".join(names))).prompts == classes.prompts


@pytest.mark.parametrize(
    "names",
    [
        ["737-200", "747-400", "A380", "777"],
        ["7 Up", "Sprite"],
        ["7 Up", "5 Alive", "3 Musketeers"],
        ["1 euro coin", "2 euro coin"],
        ["1 bedroom flat", "2 bedroom house"],
        ["1 star", "2 stars", "3 stars"],
        ["2 door coupe", "3 door hatchback", "4 door sedan"],
        ["2012 Acura RL Sedan", "2008 Audi RS 4"],
        ["0-2 years", "3-9 years"],
        ["1.5 litre bottle", "2.5 litre jug"],
        ["1. FC Köln", "1. FC Nürnberg"],
        ["digit 0", "digit 1"],
        ["Formula 1", "PlayStation 2"],
        ["F/A-18", "F/A-22"],
        ["AC/DC", "black/white"],
    ],
)
def test_real_names_keep_their_numbers_and_slashes(names):
    assert user_classes(names).phrases == tuple(names)


@pytest.mark.parametrize("name", data.names())
def test_no_benchmarks_class_names_are_taken_for_codes(name):
    names = list(data.describe(name).classes)
    assert plain_words(names) == names
    assert plain_words([f"{number} {name}" for number, name in enumerate(names, 1)]) == names


def test_descriptions_and_numbers_in_a_template_are_used_as_written():
    assert user_classes({"0": "1. cat", "n01440764": "2. dog_"}).phrases == ("1. cat", "2. dog_")
    assert user_classes(["0", "1"], "the digit {}").prompts == ("the digit 0", "the digit 1")


def test_classes_that_differ_only_in_their_codes_are_kept_with_a_warning():
    with pytest.warns(UserWarning, match="differ only in their codes"):
        assert user_classes(["n02012849 crane", "n03126707 crane"]).phrases == ("crane", "crane")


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
        (["n01440764", "n01443537"], "are ids"),
        (["cat", "n01443537"], "are ids"),
        (["/m/01g317", "/m/0k4j"], "are ids"),
        (["0", "1", "2"], "are ids"),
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
        ("a.csv", "label,name\n0,cat\n1,crème brûlée\n", PLAIN),
        ("a.csv", ",0\n0,cat\n1,crème brûlée\n", PLAIN),
        ("a.csv", "n01440764;cat\nn01443537;crème brûlée\n", PLAIN),
        ("a.txt", "cat\t0\ncrème brûlée\t1\n", PLAIN),
        ("a.txt", "Class names\ncat\ncrème brûlée\n", PLAIN),
        ("a.txt", "label\ncat\ncrème brûlée\n", PLAIN),
        ("a.txt", "Things to find:\ncat\ncrème brûlée\n", PLAIN),
        ("a.txt", "My classes\n==========\ncat\ncrème brûlée\n", PLAIN),
        ("a.txt", "Things\n- cat\n- crème brûlée\n", PLAIN),
        ("a.txt", "Pets:\n- cat\nFood:\n- crème brûlée\n", PLAIN),
        ("a.csv", "Survey 2024\n\nSpecies\ncat\ncrème brûlée\n", PLAIN),
        ("a.csv", "Table 1\ncat\ncrème brûlée\n", PLAIN),
        (
            "a.md",
            "| Label | Description |\n|---|---|\n| cat | small, furry pet |\n| dog | NaN |\n",
            DESCRIBED,
        ),
        ("a.txt", "cat: small, furry pet\ndog:\n", DESCRIBED),
        ("a.txt", "label: description\ncat:small, furry pet\ndog\n", DESCRIBED),
        ("a.txt", "cat\t\tsmall, furry pet\ndog\t\n", DESCRIBED),
        ("a.csv", 'label,description\ncat,"small, furry pet"\ndog,\n', DESCRIBED),
        ("a.csv", "Pets;;\n;;\nDescription;Class;Count\nsmall, furry pet;cat;3\n;dog;4\n", DESCRIBED),
        ("a.csv", '"cat: small, furry pet"\ndog\n', DESCRIBED),
        ("a.txt", "4:3 screen\ntench, a fish\n", {"4:3 screen": "", "tench, a fish": ""}),
        ("a.csv", "0,bottle\n1,label\n2,cap\n", {"bottle": "", "label": "", "cap": ""}),
        ("a.csv", "label,Remarks\ncat,check again\ncrème brûlée,\n", PLAIN),
        ("a.txt", "\x1b[01;34mcat\x1b[0m\n**crème brûlée**\n", PLAIN),
        ("a.txt", "Labrador\ncat\nPug\n", {"Labrador": "", "cat": "", "Pug": ""}),
        ("a.txt", "Sprite\n7 Up\n5 Alive\n", {"Sprite": "", "7 Up": "", "5 Alive": ""}),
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
        ("a.txt", "cat\t0\ndog\n", "line 1: the number 0"),
        ("a.txt", "cat\n#N/A\ndog\n", "line 2: the label is missing .#N/A"),
        ("a.csv", "id,name\n0,cat\n1,NaN\n2,dog\n", "line 3: the label is missing .NaN"),
        ("a.csv", "cap,a lid\nlabel,a tag\nbox,\ncork,\n", "line 1: there are several columns"),
        ("a.txt", "Pets\ncat\ndog\n", "may be a title or a class"),
        ("a.txt", "Animal\ncat\ndog\n", "may be a title or a class"),
        ("a.txt", "My Animals\nCat\nDog\n", "may be a title or a class"),
        ("a.csv", "Common name\nRobin\nWren\n", "may be a title or a class"),
        ("a.txt", "id name\n1 cat\n2 dog\n", "may be a title or a class"),
        ("a.txt", "Pets\n\ncat\ndog\n", "line 1: 'Pets' may be a title or a class"),
        ("a.txt", "mailing labels\nbox\ntape\n", "may be a title or a class"),
        ("a.csv", "Pets seen in 2024\ncat\ndog\n", "may be a title or a class"),
        ("a.txt", "bottle\nlabel\ncap\ncork\n", "line 2: 'label' may be a heading or a class"),
        ("a.txt", "cat\tdog\tbird\n", "3 columns"),
        ("a.txt", '["cat",\n"dog"]', "JSON"),
        ("a.txt", "cat\ndog\n".encode("utf-16"), "UTF-8"),
        ("a.txt", "cat\ndog\n".encode("utf-16-le"), "UTF-8"),
        ("a.txt", "cat\ncafé\n".encode("cp1252"), "UTF-8"),
        ("a.csv", "label,looks\ncat,a pet\ndog,\n", "line 1: it is unclear what the column 'looks'"),
        ("a.csv", "Animal,Notes\ncat,a pet\ndog,a pet\n", "no header"),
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


@pytest.mark.parametrize(
    "codes",
    [("c0 ", "c1 "), ("A01_", "A02_"), ("#1 ", "#2 "), ("class_0_", "class_1_")],
)
def test_numbering_with_letters_stays_out_of_prompts(codes):
    assert user_classes([codes[0] + "cat", codes[1] + "dog"]).phrases == ("cat", "dog")


@pytest.mark.parametrize(
    "names",
    [("M1 Abrams", "M2 Bradley"), ("A4 paper", "B5 envelope"), ("Class 37", "Class 66"), ("C4", "C1")],
)
def test_a_model_number_is_part_of_the_name(names):
    assert user_classes(names).phrases == names
