import functools
import http.server
import itertools
import re
import shutil
import sys
import tarfile
import threading

import numpy as np
import pytest
import tensorflow_datasets as tfds
from apache_beam.options.pipeline_options import PipelineOptions

from hybrid_tf import HybridTFError
from hybrid_tf.convnets.regions import crop_regions
from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.faces.alignment import align_box
from hybrid_tf.faces.geometry import REGIONS
from hybrid_tf.faces.photos import photo_hash, read_photo
from hybrid_tf.faces.resampling import as_planes
from hybrid_tf.people.lfw import FACE_BOX, PAIR_LISTS, Lfw
from tests.support import IN_MEMORY, ROOT, in_this_process, run
from tfds_builders.hybrid_lfw.hybrid_lfw_dataset_builder import Builder


def load(data, config):
    splits = tfds.load(f"hybrid_lfw/{config}", data_dir=data, download=False)
    return {name: list(split.as_numpy_iterator()) for name, split in splits.items()}


def listed_photos(records):
    ordered = sorted(records, key=lambda record: record["index"])
    return [
        (record["a"]["photo"].decode(), record["b"]["photo"].decode(), record["same"]) for record in ordered
    ]


def test_every_photo_is_one_face_and_no_person_is_in_two_splits(built_data, small_lfw):
    lfw, faces, pairs = Lfw.in_folder(small_lfw), load(built_data, "faces"), load(built_data, "region_pairs")
    people = {split: {face["person"] for face in records} for split, records in faces.items()}
    assert people.keys() == {"convnet", "rbm", "validation", "calibration", "test"}
    assert all(a.isdisjoint(b) for a, b in itertools.combinations(people.values(), 2))
    assert all(
        pair[side]["person"] in people[split] for split in pairs for pair in pairs[split] for side in "ab"
    )

    stored = sorted((face["sha256"].decode(), face["fold"]) for face in itertools.chain(*faces.values()))
    folds = lfw.folds()
    assert stored == sorted(
        (photo_hash(path), folds.get(name, 0)) for name in lfw.photos for path in lfw.photos[name]
    )
    assert PreparedData.find(built_data).provenance["split_source"] == "pairsDevTest.txt"


def test_region_pairs_equal_crops_made_on_the_fly(built_data, small_lfw):
    pairs = load(built_data, "region_pairs")
    assert {split: len(records) for split, records in pairs.items()} == {
        "convnet": 36,
        "rbm": 18,
        "validation": 6,
        "test": 8,
    }
    listed = Lfw.in_folder(small_lfw).pairs("pairsDevTest.txt")
    assert listed_photos(pairs["test"]) == [(pair.a, pair.b, pair.same) for pair in listed]
    for stored in (pair[side] for records in pairs.values() for pair in records[:3] for side in "ab"):
        face = align_box(
            as_planes(read_photo(small_lfw / "lfw" / stored["photo"].decode())), np.float32(FACE_BOX)
        )
        np.testing.assert_allclose(stored["landmarks"], face.landmarks, atol=0.01)
        for name, crop in crop_regions(face.image[None], face.landmarks[None], REGIONS.values()).items():
            np.testing.assert_allclose(stored["regions"][name].astype(int), crop[0], atol=1)


@pytest.mark.slow
def test_the_fit_script_in_the_docs_runs(built_data, tmp_path):
    *_, script = re.findall(r"```python\n(.*?)```", (ROOT / "docs/keras.md").read_text(), re.DOTALL)
    (tmp_path / "data").symlink_to(built_data)
    assert "val_accuracy" in run(sys.executable, "-c", script, cwd=tmp_path).stdout
    assert (tmp_path / "convnet_rbm.keras").exists()


def test_prepare_states_its_need_then_reuses_or_rebuilds(small_lfw, tmp_path):
    source, data = shutil.copytree(small_lfw, tmp_path / "source"), tmp_path / "data"
    command = ("prepare", source, "--output", data, "--only", "benchmark_pairs", "--", *IN_MEMORY)
    first = in_this_process(*command)
    assert first.stderr.startswith("This needs about 3 MB of disk")
    assert first.stdout == f"{data / 'hybrid_lfw/benchmark_pairs/1.0.0'}\n"
    listed = [(pair.a, pair.b, pair.same) for pair in Lfw.in_folder(source).pairs("pairs.txt")]
    assert listed_photos(load(data, "benchmark_pairs")["fold_2"]) == listed[4:]
    assert "Already prepared" in in_this_process(*command).stderr

    shutil.copyfile(source / "pairsDevTest.txt", source / "pairsDevTrain.txt")
    assert "dev_train 8" in in_this_process(*command).stderr


def test_prepare_names_a_broken_photo(small_lfw, tmp_path):
    source = shutil.copytree(small_lfw, tmp_path / "source")
    photo = min(source.glob("lfw/*/*.jpg"))
    photo.write_text("broken")
    with pytest.raises(HybridTFError, match=f"{photo}: not an image"):
        in_this_process("prepare", source, "--output", tmp_path / "data", "--only", "faces")


def test_a_build_that_loses_a_record_fails(small_lfw, tmp_path, monkeypatch):
    generate = Builder._generate_examples
    monkeypatch.setattr(
        Builder, "_generate_examples", lambda self, aligned, photos: generate(self, aligned, photos[1:])
    )
    builder = Builder(config="faces", data_dir=tmp_path)
    config = tfds.download.DownloadConfig(manual_dir=small_lfw, beam_options=PipelineOptions(IN_MEMORY))
    with pytest.raises(RuntimeError, match=r"wrote \d+ of the \d+ records of convnet"):
        builder.download_and_prepare(download_config=config)
    assert not builder.is_prepared()


def test_prepare_names_what_a_folder_lacks(tmp_path):
    (tmp_path / "pairsDevTest.txt").touch()
    with pytest.raises(HybridTFError, match=r"has no lfw, pairs.txt"):
        in_this_process("prepare", tmp_path, "--output", tmp_path / "data")


def test_damaged_records_are_reported(built_data, tmp_path):
    data = PreparedData.find(shutil.copytree(built_data / "hybrid_lfw/faces", tmp_path / "faces"))
    [shard] = data.folder.glob("*-rbm.tfrecord*")
    shard.write_bytes(shard.read_bytes()[:50_000])
    with pytest.raises(HybridTFError, match="records of rbm are missing or damaged"):
        data.split("rbm")


def test_checksums_match_the_real_lists(lfw):
    checksums = {info.filename: info.checksum for info in Builder.url_infos.values()}
    assert all(checksums[name] == photo_hash(lfw.lists[name]) for name in PAIR_LISTS)


@pytest.fixture
def mirror(small_lfw, tmp_path, monkeypatch):
    """Points the builder's checksums at a server on this machine, and returns the folder that it serves."""
    folder = shutil.copytree(small_lfw, tmp_path / "mirror")
    with tarfile.open(folder / "lfw.tgz", "w:gz") as archive:
        archive.add(folder / "lfw", "lfw")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url_infos = {
            f"http://127.0.0.1:{server.server_port}/{name}": tfds.download.checksums.UrlInfo(
                size=(folder / name).stat().st_size, checksum=photo_hash(folder / name), filename=name
            )
            for name in ("lfw.tgz", *PAIR_LISTS)
        }
        monkeypatch.setattr(Builder, "url_infos", url_infos)
        yield folder
        server.shutdown()


def test_builds_by_download(mirror, built_data, tmp_path):
    Builder(config="faces", data_dir=tmp_path / "data").download_and_prepare(
        download_config=tfds.download.DownloadConfig(beam_options=PipelineOptions(IN_MEMORY))
    )
    assert PreparedData.find(tmp_path / "data").provenance == PreparedData.find(built_data).provenance


def test_a_changed_download_is_refused(mirror, tmp_path):
    (mirror / "pairs.txt").write_text("changed")
    with pytest.raises(tfds.download.download_manager.NonMatchingChecksumError):
        Builder(config="faces", data_dir=tmp_path / "data").download_and_prepare()
