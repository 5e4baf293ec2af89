import pytest

from hybrid_tf import HybridTFError
from hybrid_tf.people.pair_lists import read_labelled_list, read_pair_list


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


def test_a_first_pair_spoiled_to_one_cell_is_reported_and_a_repeated_header_is_not(read):
    assert [(pair.line, pair.fold) for pair in read("2,1\n#REF!\nA,1,B,2\nC,1,2\n")] == [
        (2, 1),
        (3, 1),
        (4, 2),
    ]
    assert [pair.line for pair in read("name,n1,n2\nA,1,2\nname,n1,n2\nA,1,B,2\n")] == [2, 4]


@pytest.mark.parametrize(
    "top",
    [
        "a,b,same,fold,group\npath,path,0/1,-,text",
        "Trial 3\nPhotos,,Facts,,\nA,B,Is same?,Fold (1-10),GROUP:\n,,(yes or no),,",
        "a,b,same,fold,group\nfirst photo,second photo,1 if one person,,",
        "Group,Lab 3\na,b,result,fold,group",
    ],
)
def test_titles_units_and_repeated_headers_cost_no_column(read, top):
    header = next(line for line in top.splitlines() if "fold" in line.lower())
    pairs = read(f"{top}\nx\\1.jpg,x\\2.jpg,1,1,old\n{header.upper()}\nx/1.jpg,y/1.jpg,0,2,new\nTotal,,1\n")
    assert [(pair.a, pair.b, pair.same, pair.fold, pair.group) for pair in pairs[:2]] == [
        ("x/1.jpg", "x/2.jpg", True, 1, "old"),
        ("x/1.jpg", "y/1.jpg", False, 2, "new"),
    ]
    assert [bool(pair.error) for pair in pairs] == [False, False, True]


def test_a_header_of_unknown_headings_may_repeat(read):
    assert [pair.line for pair in read("one,two\na.jpg,b.jpg,1\none,two\nc.jpg,d.jpg,0\n")] == [2, 4]


def test_a_spoiled_row_under_the_header_is_not_taken_for_units(read):
    pairs = read("a,b,same,fold\n,,1,1\na.jpg,b.jpg,1,2\n")
    assert [(bool(pair.error), pair.fold) for pair in pairs] == [(True, 1), (False, 2)]


def labelled(tmp_path, header, label=None, rows=("0,1", "1,0")):
    (tmp_path / "pairs.csv").write_text("\n".join([header, *(f"a.jpg,b.jpg,{row}" for row in rows)]))
    listed = read_labelled_list(tmp_path / "pairs.csv", label=label)
    return listed.label_column, [pair.same for pair in listed.pairs]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("a,b,glasses,same_person", "glasses", "same_person"),
        ("a,b,same,Label", "same", "Label"),
        ("", "3", "4"),
    ],
)
def test_of_two_possible_label_columns_one_must_be_chosen(tmp_path, header, first, second):
    with pytest.raises(HybridTFError, match=f"could be column '{first}' or '{second}'; choose with --label"):
        labelled(tmp_path, header)
    assert [(pair.same, pair.error) for pair in read_pair_list(tmp_path / "pairs.csv")] == [(None, None)] * 2
    assert labelled(tmp_path, header, second.upper()) == (second, [True, False])
    with pytest.raises(HybridTFError, match=f"no column 'x' for --label; .* '{first}', '{second}'"):
        labelled(tmp_path, header, "x")


@pytest.mark.parametrize(
    ("header", "rows", "column"),
    [
        ("a,b,glasses,same", ("0,1", "1,0"), "same"),
        ("a,b,label,same", ("Ann,1", "Bo,0"), "same"),
        ("a,b,truth,fold", ("1,1", "0,1"), "truth"),
        ("", ("yes,0.7", "no,1"), "3"),
    ],
)
def test_the_only_possible_label_column_is_used_and_named(tmp_path, header, rows, column):
    assert labelled(tmp_path, header, rows=rows) == (column, [True, False])
