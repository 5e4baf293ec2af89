import pytest

from hybrid_tf import HybridTFError
from hybrid_tf.people.exclusions import exclude_people
from hybrid_tf.people.sources import read_collection
from tests.people.test_sources import labels, manifest, write


@pytest.fixture
def exclude(tmp_path):
    people = write(tmp_path / "all", ["Ann_Lee/1.jpg", "Ann_Lee/2.jpg", "Ng, Bo/1.jpg", "Cy/1.jpg"])

    def exclude(text, collection=None):
        (tmp_path / "list.csv").write_bytes(text.encode())
        return exclude_people(collection or read_collection(people), tmp_path / "list.csv")

    return exclude


@pytest.mark.parametrize(
    "text",
    [
        "ann lee\nNg, Bo\nAnn_Lee",
        '\ufeffName\r\n"Ann Lee",,\r\n,,\r\n\r\n"Ng, Bo",,\r\n',
        'sep=;\nNo;Person;Reason\n1;Ann Lee;"wrote:\nplease"\nNo;Person;Reason\n2;Ng, Bo;\n',
        ',name\n0,Ann Lee\n1,"Ng, Bo"\n',
    ],
)
def test_lists_as_people_and_spreadsheets_save_them(exclude, text):
    collection = exclude(text)
    assert labels(collection) == {"Cy/1.jpg": "Cy"}
    assert collection.notes[0].startswith("Excluded 2 people with 3 photos")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Cy\n\nAn Lee\nAnn_Lee/", "matches line 3 'An Lee', line 4 'Ann_Lee/';"),
        ("Cy\nAnn Lee,withdrew consent", "matches line 2 'Ann Lee,withdrew consent';"),
        ("name\nCy,Ann Lee", "matches line 2 'Cy,Ann Lee';"),
        ("Leavers\nname,why\nCy,asked\n,asked", "matches line 1 'Leavers', line 4 ',asked';"),
        ("x\n" * 25, "line 10 'x' and 15 more;"),
        ('name,why\nCy,"asked\nAn Lee,asked', "line 2 opens a quote"),
        ("name,identity\nx,y", "which column holds the person"),
        ("name\n", "names nobody"),
    ],
)
def test_no_line_is_passed_over(exclude, text, cause):
    with pytest.raises(HybridTFError, match=cause):
        exclude(text)


def test_a_person_with_no_usable_photo_still_matches(exclude, tmp_path):
    (tmp_path / "all/Di").mkdir()
    assert exclude("Di").notes[0].startswith("Excluded 1 person with 0 photos")
    assert labels(exclude("Di", manifest(tmp_path, "1.jpg,Cy\n,Di"))) == {"1.jpg": "Cy"}


def test_an_excluded_persons_file_is_not_kept_under_another_name(exclude, tmp_path):
    (tmp_path / "all/Cy/2.jpg").symlink_to("../Ann_Lee/1.jpg")
    kept, duplicates = exclude("Ann Lee").distinct()
    assert [photo.name for photo in kept] == ["Cy/1.jpg", "Ng, Bo/1.jpg"]
    assert [reject.name for reject in duplicates] == ["Cy/2.jpg"]
