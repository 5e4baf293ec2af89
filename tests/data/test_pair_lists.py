import pytest

from hybrid_tf import HybridTFError
from hybrid_tf.data.pair_lists import read_pair_list


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", root=None):
        (tmp_path / "pairs.csv").write_bytes(text.encode(encoding))
        return read_pair_list(tmp_path / "pairs.csv", root)

    return read


@pytest.mark.parametrize(
    "text",
    [
        'é 1.jpg,"b,2.JPG",1\nc.png,d.png,0\n',
        "é 1.jpg;b,2.JPG;1,0\nc.png;d.png;0,0\n",
        '\ufeffa,b,same\r\né 1.jpg,"b,2.JPG",TRUE\r\nc.png,d.png,False',
        "sep=;\nMy pairs, March;;\n\nA;B;Same\né 1.jpg;b,2.JPG;yes\n;;\nc.png;d.png;no\n",
        "é 1.jpg\tb,2.JPG\t1\rc.png\td.png\t0\r",
        'Label, id, first, second, note\n1, 7, é 1.jpg, "b,2.JPG", 0\n0, 8, c.png , d.png, 1\n',
    ],
)
def test_tables_as_people_save_them(read, text):
    rows = [(pair.a, pair.b, pair.same, pair.error) for pair in read(text)]
    assert rows == [("é 1.jpg", "b,2.JPG", True, None), ("c.png", "d.png", False, None)]


def test_bad_rows_keep_their_place(read):
    pairs = read("a,b\nlonely.jpg\na.jpg,b.jpg\n,c.jpg\nno_suffix,d.jpg\n")
    assert [pair.line for pair in pairs] == [2, 3, 4, 5]
    assert [pair.error is None for pair in pairs] == [False, True, False, True]


def test_paths_are_relative_to_the_root_else_the_list(read, tmp_path):
    assert read("a.jpg,b.jpg")[0].paths[0] == tmp_path / "a.jpg"
    assert read("a.jpg,b.jpg", root=tmp_path / "photos")[0].paths[1] == tmp_path / "photos" / "b.jpg"


def test_lfw_lists(read, tmp_path):
    (tmp_path / "lfw").mkdir()
    pairs = read("2\t1\nA\t1\t12\nA\t1\tB\t2\nC\t1\t2\nC\t1\tD\t1\n")
    assert [(pair.same, pair.fold) for pair in pairs] == [(True, 1), (False, 1), (True, 2), (False, 2)]
    assert pairs[0].paths == (tmp_path / "lfw/A/A_0001.jpg", tmp_path / "lfw/A/A_0012.jpg")


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [("", "utf-8", "no row names two photos"), ("a.jpg,b.jpg", "utf-16", "save it as CSV UTF-8")],
)
def test_unreadable_lists_name_the_file_and_cause(read, text, encoding, cause):
    with pytest.raises(HybridTFError, match=f"pairs.csv: .*{cause}"):
        read(text, encoding)


def test_an_lfw_list_saved_by_a_spreadsheet(read):
    pairs = read("name,n1,n2,\nA,1.0,2.0,\nA,1,B,2.0\nA,1,,2\n")
    assert [pair.b for pair in pairs[:2]] == ["A/A_0002.jpg", "B/B_0002.jpg"]
    assert pairs[2].error.startswith("line 4: expected")


@pytest.mark.parametrize("spoiled", ["A,n/a,2", "A,1,#REF!", "A,,B,2", ",1,2"])
def test_a_spoiled_first_pair_is_reported_and_keeps_the_folds_in_step(read, spoiled):
    pairs = read(f"LFW pairs,2007\n2,1\n{spoiled}\nA,1,B,2\nC,1,2\nC,1,D,1\n")
    assert [(bool(pair.error), pair.fold) for pair in pairs] == [
        (True, 1),
        (False, 1),
        (False, 2),
        (False, 2),
    ]


def test_kaggles_lfw_list_has_no_folds(read):
    pairs = read("name,imagenum1,imagenum2,\r\nA,1,4,\r\nA,1,B,2\r\n")
    assert [(pair.a, pair.b, pair.same, pair.fold) for pair in pairs] == [
        ("A/A_0001.jpg", "A/A_0004.jpg", True, None),
        ("A/A_0001.jpg", "B/B_0002.jpg", False, None),
    ]
