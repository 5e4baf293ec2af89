import csv
import itertools
import shutil

import numpy as np
import pytest
import tensorflow_datasets as tfds

from beam_pipelines.runners import pipeline_options
from hybrid_tf import HybridTFError
from hybrid_tf.data import prepared
from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.faces.selection import faces_in
from hybrid_tf.storage import locked
from tests.people.test_sources import HEADER
from tests.support import IN_MEMORY, in_this_process
from tfds_builders.hybrid_manifest.hybrid_manifest_dataset_builder import Builder as ManifestBuilder

# Where LFW's faces roughly are.
LANDMARKS = "104 113 146 113 125 137 107 158 143 158"


def prepare(source, output, *options):
    return in_this_process("prepare", source, "--output", output, *options, "--", *IN_MEMORY)


def faces_by_split(data):
    splits = tfds.builder_from_directory(PreparedData.find(data).folder).as_dataset()
    return {name: list(split.as_numpy_iterator()) for name, split in splits.items()}


def rejects(data):
    return {row["name"]: row for row in csv.DictReader((data / "rejects.csv").read_text().splitlines())}


def is_private(data):
    folder = PreparedData.find(data).folder
    return not any(path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir()))


@pytest.fixture
def twelve_people(own_people, tmp_path):
    """Two photos each, under numbers."""
    for number, person in enumerate(sorted(own_people.glob("*_*/"))[:12]):
        (tmp_path / f"people/{number}").mkdir(parents=True)
        for index, photo in enumerate(sorted(person.glob("*_000[12].jpg"))):
            shutil.copy(photo, tmp_path / f"people/{number}/{number}-{index}.jpg")
    return tmp_path / "people"


def test_every_file_is_a_face_or_a_reject_and_nobody_is_in_two_splits(own_data, own_people):
    faces, left_out = faces_by_split(own_data), rejects(own_data)
    assert {name: row["kind"] for name, row in left_out.items()} == {
        "Zoë/broken.jpg": "unusable",
        "Zoë/wall.png": "unusable",
        "Zoë/trip/copy.jpg": "duplicate",
    }
    stored = {face["photo"].decode(): face for face in itertools.chain(*faces.values())}
    assert len(stored) == 60 and "no face found" in left_out["Zoë/wall.png"]["reason"]
    people = [{face["person"] for face in split} for split in faces.values()]
    assert sorted(map(len, people)) == [2, 3, 4, 11] and len(set().union(*people)) == 20
    name, face = stored.popitem()
    np.testing.assert_array_equal(face["image"], faces_in(own_people / name)[0].aligned.image)


def test_faces_read_from_their_files_are_those_in_memory(own_data, monkeypatch):
    data = PreparedData.find(own_data)
    held = data._faces("convnet")
    monkeypatch.setattr(prepared, "_MAX_FACES_IN_MEMORY", 5)
    streamed, rows = data._faces("convnet"), np.array([32, 0, 7, 7])
    assert not isinstance(streamed.images, np.ndarray) and list(streamed.people) == list(held.people)
    np.testing.assert_array_equal(streamed.images[rows], held.images[rows])
    np.testing.assert_array_equal(streamed.landmarks, held.landmarks)


def test_a_changed_source_is_rebuilt_and_a_failed_build_keeps_the_last(twelve_people, tmp_path):
    data = tmp_path / "data"
    prepare(twelve_people, data)
    first = PreparedData.find(data).provenance
    assert "Already prepared" in prepare(twelve_people, data).stderr and is_private(data)
    (twelve_people / "0/0-0.jpg").write_text("broken")
    with pytest.raises(HybridTFError, match=r"1 of 24 cannot be used.* 0/0-0.jpg: not an image"):
        prepare(twelve_people, data, "--most-rejected", 0)
    assert PreparedData.find(data).provenance == first and list(rejects(data)) == ["0/0-0.jpg"]
    assert "Left out: 1 unusable" in prepare(twelve_people, data).stderr
    assert PreparedData.find(data).provenance != first
    notes = PreparedData.find(data).folder / "notes.txt"
    notes.write_text("mine")
    with pytest.raises(HybridTFError, match=r"notes.txt: prepare did not write this"):
        prepare(twelve_people, data, "--seed", 1)
    with locked(data, "prepare"), pytest.raises(HybridTFError, match="another command is writing"):
        prepare(twelve_people, data)


def test_too_few_people_is_said_before_any_aligning(twelve_people, tmp_path):
    (tmp_path / "exclude.txt").write_text("0\n1\n2\n")
    with pytest.raises(HybridTFError, match=r"at least 10 people with two or more .* there are 9"):
        prepare(twelve_people, tmp_path / "data", "--exclude", tmp_path / "exclude.txt")


def test_celeba_with_an_exclusion_list_and_landmarks_that_miss(twelve_people, tmp_path):
    source, photos = tmp_path / "CelebA", sorted(twelve_people.glob("*/*"))
    (source / "img_align_celeba").mkdir(parents=True)
    for photo in photos:
        shutil.copy(photo, source / "img_align_celeba")
    (source / "identity_CelebA.txt").write_text(
        "".join(f"{each.name} {each.parent.name}\n" for each in photos)
    )
    places = [" ".join(["0.5"] * 10).replace("0.5", "1")] + [LANDMARKS] * 23
    lines = ["24", HEADER, *(f"{each.name} {place}" for each, place in zip(photos, places, strict=True))]
    (source / "list_landmarks_align_celeba.txt").write_text("\n".join(lines))
    (tmp_path / "exclude.txt").write_text("11\n")
    done = prepare(source, tmp_path / "data", "--exclude", tmp_path / "exclude.txt")
    assert "hybrid_celeba" in done.stdout and "2 excluded, 1 unusable" in done.stderr
    assert "Excluded 1 person with 2 photos" in done.stderr
    assert "no face at its landmarks" in rejects(tmp_path / "data")["0-0.jpg"]["reason"]
    assert PreparedData.find(tmp_path / "data").provenance["excluded_photos"] == 2
    face = faces_by_split(tmp_path / "data")["test"][0]
    detected = faces_in(source / "img_align_celeba" / face["photo"].decode())[0].aligned
    np.testing.assert_allclose(face["landmarks"], detected.landmarks, atol=3)


def test_plain_tfds_builds_a_manifest_from_an_align_jobs_output(twelve_people, tmp_path):
    rows = [
        f"{photo.parent.name}/{photo.name},{photo.parent.name}" for photo in sorted(twelve_people.glob("*/*"))
    ]
    (twelve_people / "manifest.csv").write_text("\n".join(rows))
    in_this_process(
        "beam", "align", twelve_people / "manifest.csv", "--output", tmp_path / "faces", "--", *IN_MEMORY
    )
    config = tfds.download.DownloadConfig(manual_dir=twelve_people, beam_options=pipeline_options(IN_MEMORY))
    builder = ManifestBuilder(aligned=str(tmp_path / "faces"), data_dir=tmp_path / "data")
    builder.download_and_prepare(download_config=config)
    assert builder.info.splits.total_num_examples == 24 and is_private(tmp_path / "data")
    with pytest.raises(HybridTFError, match="both the source and the output"):
        ManifestBuilder(data_dir=twelve_people).download_and_prepare(download_config=config)

    with (twelve_people / "0/0-0.jpg").open("ab") as file:
        file.write(b"changed")
    with pytest.raises(HybridTFError, match=r"0-0.jpg: was not aligned as it is now"):
        prepare(twelve_people / "manifest.csv", tmp_path / "data", "--aligned", tmp_path / "faces")
