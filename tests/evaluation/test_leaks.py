import shutil

from hybrid_tf.evaluation.leaks import seen_people, seen_photos
from hybrid_tf.people.sources import read_collection
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.names import BUNDLED_MODEL
from hybrid_tf.presets.seen import Seen
from tests.people.test_sources import write


def test_the_bundled_model_has_seen_no_test_person(lfw):
    test_photos = [photo for person in lfw.splits(seed=0)["test"] for photo in lfw.photos[person]]
    assert not seen_photos(test_photos, ModelInfo.read(BUNDLED_MODEL).seen)


def test_a_seen_person_is_known_by_folder_and_a_renamed_photo_by_hash(lfw, portraits, tmp_path):
    seen = ModelInfo.read(BUNDLED_MODEL).seen
    person = next(person for person in lfw.photos if seen[0].has_person(person))
    (tmp_path / person).mkdir()
    new_photo = shutil.copyfile(portraits / "hopper.jpg", tmp_path / person / "new.jpg")
    renamed = shutil.copyfile(lfw.photos[person][0], tmp_path / "renamed.jpg")
    assert seen_photos([new_photo, renamed, portraits / "hopper.jpg"], seen) == {new_photo, renamed}


def test_a_numbered_person_counts_only_within_their_collection(tmp_path):
    files = {"1/a.jpg": "one", "2/a.jpg": "two", "3/a.jpg": "three"}
    trained = read_collection(write(tmp_path / "trained", files))
    seen = [Seen.of("folders", "123", trained.hashes.values())]

    other = write(
        tmp_path / "other", {"1/a.jpg": "x", "2/a.jpg": "y", "9/renamed.jpg": "one", "9/b.jpg": "z"}
    )
    assert seen_people(read_collection(other), seen) == {"9"}
    assert seen_photos(other.glob("*/*"), seen) == {other / "9/renamed.jpg"}
    grown = write(tmp_path / "grown", files | {"3/a.jpg": "a new photo", "4/a.jpg": "four"})
    assert seen_people(read_collection(grown), seen) == {"1", "2", "3"}
