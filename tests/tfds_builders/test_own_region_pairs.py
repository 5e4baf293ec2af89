"""The `region_pairs` config of a user's own photos, checked against their `faces` config."""

import itertools
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tensorflow_datasets as tfds

from beam_pipelines import align
from beam_pipelines.runners import pipeline_options
from hybrid_tf import HybridTFError, Verifier
from hybrid_tf.convnets.regions import crop_regions
from hybrid_tf.faces.geometry import REGIONS
from tests.recipes import TINY_FAST, recipe_file
from tests.support import IN_MEMORY, in_this_process
from tfds_builders.hybrid_folders.hybrid_folders_dataset_builder import Builder

pytestmark = pytest.mark.xdist_group("own_region_pairs")
ONLY_PAIRS = ("--only", "region_pairs", "--sample-pairs")


def prepare(source, output, *options):
    return in_this_process("prepare", source, "--output", output, *options, "--", *IN_MEMORY)


def load(data, config):
    [folder] = data.glob(f"*/{config}/1.0.0")
    splits = tfds.builder_from_directory(folder).as_dataset()
    return {name: list(split.as_numpy_iterator()) for name, split in splits.items()}


def sizes(pairs):
    return [len(pairs[split]) for split in ("convnet", "rbm", "validation", "test")]


def assert_cut_from(faces, pairs):
    """Each side is a face of the same split, and has that face's crops."""
    for split, records in pairs.items():
        stored = {face["photo"]: face for face in faces[split]}
        assert sorted(pair["index"] for pair in records) == list(range(len(records)))
        assert 2 * sum(pair["same"] for pair in records) == len(records)
        for pair in records:
            assert pair["same"] == (pair["a"]["person"] == pair["b"]["person"])
            assert pair["a"]["photo"] != pair["b"]["photo"]
            for side, key in itertools.product((pair["a"], pair["b"]), ("person", "sha256", "landmarks")):
                np.testing.assert_array_equal(side[key], stored[side["photo"]][key])
        for side in (records[0]["a"], records[-1]["b"]):
            face = stored[side["photo"]]
            for name, crop in crop_regions(
                face["image"][None], face["landmarks"][None], REGIONS.values()
            ).items():
                np.testing.assert_allclose(side["regions"][name].astype(int), crop[0], atol=1)


@pytest.fixture
def aligned_photos(monkeypatch):
    """The paths of the photos that align jobs read from here on."""
    names, read = [], align.photo_bytes
    monkeypatch.setattr(align, "photo_bytes", lambda path: names.append(path) or read(path))
    return names


@pytest.fixture(scope="module")
def pairs_data(own_people, tmp_path_factory):
    data = tmp_path_factory.mktemp("own_pairs")
    assert prepare(own_people, data, *ONLY_PAIRS, 20).stdout == f"{data}/hybrid_folders/region_pairs/1.0.0\n"
    return data


def test_pairs_are_crops_of_the_faces_and_nobody_is_in_two_splits(pairs_data, own_data):
    pairs = load(pairs_data, "region_pairs")
    assert sizes(pairs) == [12, 6, 2, 10] and len(pairs) == 4
    assert_cut_from(load(own_data, "faces"), pairs)
    people = [{pair[side]["person"] for pair in records for side in "ab"} for records in pairs.values()]
    assert all(a.isdisjoint(b) for a, b in itertools.combinations(people, 2))
    assert len({frozenset(pair[side]["photo"] for side in "ab") for pair in pairs["test"]}) == 10
    assert (pairs_data / "rejects.csv").read_text() == (own_data / "rejects.csv").read_text()
    [folder] = pairs_data.glob("*/*/1.0.0")
    assert not any(path.is_dir() or path.stat().st_mode & 0o077 for path in folder.iterdir())
    assert not folder.stat().st_mode & 0o077
    assert not list(own_data.glob("*/region_pairs"))


@pytest.mark.slow
def test_training_from_region_pairs_sees_only_their_training_people(pairs_data, own_people, tmp_path):
    # More dimensions than one region's descriptors can fill.
    recipe = replace(TINY_FAST, heads=1, identity=replace(TINY_FAST.identity, dimensions=200))
    in_this_process(
        "train", pairs_data, "--output", tmp_path / "run", "--recipe", recipe_file(recipe, tmp_path)
    )
    pairs = load(pairs_data, "region_pairs")
    del pairs["test"]
    trained_on = {
        pair[side]["sha256"][:16].decode() for some in pairs.values() for pair in some for side in "ab"
    }
    [seen] = json.loads((tmp_path / "run/model/model.json").read_bytes())["seen"]
    assert set(seen["photos"]) == trained_on
    a, b = own_people / "Zoë/1.JPG", own_people / "Zoë/2.jpg"
    assert Verifier.load(tmp_path / "run/model").verify(a, b).threshold == 0.9


def test_each_photo_is_aligned_once_and_only_what_changed_is_rebuilt(own_people, tmp_path, aligned_photos):
    source, data = tmp_path / "photos", tmp_path / "data"
    people = [shutil.copytree(each, source / each.name) for each in sorted(own_people.glob("*_*/"))[:11]]
    rows = [
        f"{person.name}/{photo.name},{person.name}"
        for person in people
        for photo in sorted(person.iterdir())[:2]
    ]
    # One photo is listed twice.
    (source / "manifest.csv").write_text("\n".join([*rows, rows[0]]))
    (tmp_path / "exclude.txt").write_text(people[-1].name)
    command = (source / "manifest.csv", data, "--exclude", tmp_path / "exclude.txt", "--seed", 3)

    prepare(*command, *ONLY_PAIRS, 10, "--only", "faces")
    assert sorted(aligned_photos) == sorted(str(source / row.split(",")[0]) for row in rows[:20])
    assert "Already prepared" in prepare(*command, *ONLY_PAIRS, 10).stderr
    rejects, done = (data / "rejects.csv").read_text(), prepare(*command, *ONLY_PAIRS, 20, "--only", "faces")
    assert "Building faces" not in done.stderr and len(aligned_photos) == 20
    assert (data / "rejects.csv").read_text() == rejects and "2 excluded, 1 duplicate" in done.stderr
    pairs = load(data, "region_pairs")
    # Two test people with two photos each have only two genuine pairs.
    assert sizes(pairs) == [12, 6, 2, 4]
    assert_cut_from(load(data, "faces"), pairs)

    with (source / rows[0].split(",")[0]).open("ab") as file:
        file.write(b"changed")
    assert "Building region_pairs" in prepare(*command, *ONLY_PAIRS, 20).stderr
    assert len(aligned_photos) == 40


def test_plain_tfds_cuts_the_same_pairs_from_built_faces(
    pairs_data, own_data, own_people, tmp_path, aligned_photos
):
    data = shutil.copytree(own_data, tmp_path / "data")
    config = tfds.download.DownloadConfig(manual_dir=own_people, beam_options=pipeline_options(IN_MEMORY))
    Builder(config="region_pairs", sample_pairs=20, data_dir=data).download_and_prepare(
        download_config=config
    )
    assert not aligned_photos
    np.testing.assert_equal(load(data, "region_pairs"), load(pairs_data, "region_pairs"))


def test_pairs_are_cut_from_an_align_jobs_output(pairs_data, own_people, tmp_path, aligned_photos):
    in_this_process("beam", "align", own_people, "--output", tmp_path / "faces", "--", *IN_MEMORY)
    aligned_photos.clear()
    prepare(own_people, tmp_path / "data", *ONLY_PAIRS, 20, "--aligned", tmp_path / "faces")
    assert not aligned_photos
    np.testing.assert_equal(load(tmp_path / "data", "region_pairs"), load(pairs_data, "region_pairs"))


def test_only_lfw_has_benchmark_pairs(own_people, tmp_path):
    with pytest.raises(
        HybridTFError, match=r"benchmark_pairs: no such config; choose from faces, region_pairs$"
    ):
        prepare(own_people, tmp_path, "--only", "benchmark_pairs")
