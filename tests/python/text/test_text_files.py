"""Files of texts, as people save them."""

import numpy as np
import pytest

import octavo

TEXTS = ["a cat, a dog", '"far" flew the bird', "déjà vu; again"]
LABELS = [1, 0, 1]
CSV = '"a cat, a dog",1\n"""far"" flew the bird",0\ndéjà vu; again,1\n'
TSV = "".join(f"{text}\t{label}\n" for text, label in zip(TEXTS, LABELS, strict=True))


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return octavo.TextSet(path, **options)

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV),
        ("a.tsv", TSV),
        ("a.txt", TSV),
        ("a.csv", TSV),
        ("a.tsv", CSV),
        ("A.CSV", "\ufeffText,LABEL\r\n" + CSV.replace("\n", "\r\n")),
        ("a.csv", "My reviews\n\nwhat was said,stars\n" + CSV + ",\n\n"),
        ("a.csv", "My reviews,\n,\ntext,label\n" + CSV),
        ("a.csv", 'sep=;\na cat, a dog;1\n"""far"" flew the bird";0\n"déjà vu; again";1'),
        ("a.csv", 'a cat, a dog;1,0\n"""far"" flew the bird";0,0\n"déjà vu; again";1,0'),
        ("a.csv", ",text,label\n" + "".join(f"{i},{r}\n" for i, r in enumerate(CSV.splitlines()))),
        ("a.tsv", TSV.replace('"far" flew the bird', '"""far"" flew the bird"')),
        ("a.tsv", TSV.replace("\t1", "\tPositive").replace("\t0", "\tnegative")),
        ("a.tsv", TSV.replace("\t0", "\t-1").replace("\n", "\t\r")),
        ("a.tsv", "".join(f"{y}\t{x}\n" for x, y in zip(TEXTS, LABELS, strict=True))),
    ],
)
def test_a_table_gives_texts_and_labels(read, name, content):
    found = read(name, content)
    assert (found.texts, found.labels.tolist()) == (TEXTS, LABELS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\n".join(TEXTS)),
        ("a.txt", "\ufeff" + " \r\n\r\n".join(TEXTS) + "\r\n"),
        ("a.tsv", "sentence\n" + "\n".join(TEXTS)),
        ("a.csv", "text\n" + CSV.replace(",1", "").replace(",0", "")),
    ],
)
def test_a_list_has_no_labels(read, name, content):
    found = read(name, content)
    assert (found.texts, found.labels) == (TEXTS, None)


def test_pairs_with_similarities(read):
    found = read("a.csv", 'a cat sat,the cat sat,4.75\n"a dog\nran",a bird flew,0\n')
    assert found.texts == [("a cat sat", "the cat sat"), ("a dog\nran", "a bird flew")]
    np.testing.assert_array_equal(found.labels, [4.75, 0])


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#DIV/0!"])
def test_a_missing_label_loses_no_text(read, cell):
    found = read("a.csv", f"a cat,{cell}\na dog,1\na bird,0\n")
    assert (found.texts, found.labels.tolist()) == (["a cat", "a dog", "a bird"], [-1, 1, 0])


def test_a_lone_quotation_mark_swallows_no_line(read):
    assert read("a.tsv", '"a cat\t0\nthe dog"\t1\n').texts == ['"a cat', 'the dog"']


def test_columns_and_classes_can_be_named(read):
    content = "one,two,three,mood\na b,c d,e f,sad\ng h,i j,k l,glad\n"
    with pytest.raises(octavo.Error, match="unclear which .* columns="):
        read("a.csv", content)
    found = read("a.csv", content, columns=["Three", 1], labels="mood", classes=["sad", "glad"])
    assert (found.texts, found.labels.tolist()) == ([("e f", "a b"), ("k l", "g h")], [0, 1])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "\n \n", "holds no texts"),
        ("a.csv", "text,label\n", "a header and no texts"),
        ("a.txt", "a\ndéjà".encode("cp1252"), "line 2 is not UTF-8"),
        ("a.txt", "a cat".encode("utf-16-le"), "not UTF-8"),
        ("a.csv", "a cat,1\na cat, a dog,0\na dog,1\n", "line 2 has 3 cells"),
        ("a.csv", 'a cat,1\na dog,1\n"a bird,0\na mat,1\n', "line 4"),
        ("a.csv", "a cat,1,2\na dog,0,3\n", "holds the labels"),
        ("a.csv", "a cat,1\na dog,about 2\na mat,0\n", "line 2 has the label 'about 2'"),
        ("a.json", "[]", "expected a .txt"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_cause(read, name, content, cause):
    with pytest.raises(octavo.Error, match=f"{name}: .*{cause}"):
        read(name, content)
