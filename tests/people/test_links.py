import pytest

from hybrid_tf import HybridTFError
from hybrid_tf.people.folders import photos_under, read_folders
from tests.people.test_sources import labels, write

PHOTOS = {"Ann/1.jpg": "Ann", "Bo/1.jpg": "Bo", "Bo/trip/2.jpg": "Bo"}


@pytest.fixture
def people(tmp_path):
    write(tmp_path, ["store/cy/1.jpg", "store/2.jpg"])
    return write(tmp_path / "people", list(PHOTOS))


@pytest.mark.parametrize(
    ("link", "target", "note"),
    [
        ("Ann/friend", "../Bo", "its photos are read as"),
        ("Ann/friend", "../Bo/trip", "its photos are read as"),
        ("Al", "Bo", "its photos are read as"),
        ("Zed", "Bo", "its photos are read as"),
        ("Ann/up", "..", "a folder above it"),
        ("Ann/up", "../..", "a folder above it"),
        ("Al", "Al", "links to nothing"),
        ("Al", "../unmounted", "links to nothing"),
    ],
)
def test_a_link_takes_nobodys_photos_and_is_named(people, link, target, note):
    before = read_folders(people).fingerprint
    (people / link).symlink_to(target)
    collection = read_folders(people)
    assert labels(collection) == PHOTOS and collection.people == {"Ann", "Bo"}
    assert collection.fingerprint == before
    [said] = collection.notes
    assert str(people / link) in said and note in said
    assert photos_under(people).photos == [people / name for name in PHOTOS]


def test_an_outside_folder_belongs_to_the_person_who_links_to_it_most_directly(people):
    (people / "Cy").symlink_to("../store/cy")
    (people / "Ann/friend").symlink_to("../Cy")
    (people / "Ann/all").symlink_to("../../store")
    assert labels(read_folders(people)) == PHOTOS | {"Cy/1.jpg": "Cy", "Ann/all/2.jpg": "Ann"}


@pytest.mark.parametrize("target", ["../store/cy", "Bo/trip"])
def test_photos_that_links_give_to_two_people_are_refused(people, target):
    (people / "Cy").symlink_to("../store/cy")
    (people / "Al").symlink_to(target)
    with pytest.raises(HybridTFError, match="as another person; remove one"):
        read_folders(people)


def test_a_link_to_another_persons_photo_is_named_and_a_duplicate(people):
    (people / "Ann/2.jpg").symlink_to("../Bo/1.jpg")
    collection = read_folders(people)
    assert "two people have one photo" in collection.notes[0]
    assert [reject.name for reject in collection.distinct()[1]] == ["Ann/2.jpg", "Bo/1.jpg"]
