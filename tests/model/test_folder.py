import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from hybrid_tf import ModelError
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.model.manifest import Manifest, Seen
from hybrid_tf.training.recipes import PAPER


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    architecture = replace(PAPER, regions=("nose_small_grey",), hybrids=2).architecture
    manifest = Manifest(architecture, 0.5, {}, {}, {}, (Seen.of("family", ["Zoë_B"], ["ab" * 32]),))
    hybrids, folder = [Hybrid(architecture) for _ in range(2)], tmp_path_factory.mktemp("m") / "model"
    TrainedModel.of(manifest, hybrids).save(folder)
    return manifest, hybrids, folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved[2], tmp_path / "model")


def test_round_trip(saved, folder):
    (manifest, hybrids, _), loaded = saved, TrainedModel.load(folder)
    assert loaded.manifest == manifest
    for index, hybrid in enumerate(hybrids):
        stored = loaded.convnet_weights(index)[0] + loaded.heads(index).get_weights()
        for actual, expected in zip(stored, hybrid.get_weights(), strict=True):
            np.testing.assert_array_equal(actual, expected.astype(np.float16))


def test_names_are_stored_as_hashes_and_matched_loosely(folder):
    [seen] = Manifest.read(folder).seen
    assert "Zo" not in (folder / "model.json").read_text()
    assert seen.has_person("zoe\u0308 b") and not seen.has_person("Zoe_B")


@pytest.mark.parametrize("name", ["model.json", "weights.npz"])
@pytest.mark.parametrize("share_left", [None, 0, 0.5])
def test_a_missing_or_cut_file_is_named(folder, name, share_left):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if share_left is not None:
        (folder / name).write_bytes(content[: int(share_left * len(content))])
    with pytest.raises(ModelError, match=name):
        TrainedModel.load(folder)


def test_a_newer_format_is_refused(folder):
    (folder / "model.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(ModelError, match="newer format 2; upgrade"):
        TrainedModel.load(folder)


def test_loading_unpickles_nothing(folder, tmp_path):
    class LeavesAMark:
        def __reduce__(self):
            return (tmp_path / "mark").touch, ()

    np.savez(folder / "weights.npz", weight=np.array([LeavesAMark()]))
    with pytest.raises(ModelError):
        TrainedModel.load(folder)
    assert not (tmp_path / "mark").exists()


def test_one_changed_byte_among_the_weights_is_noticed(folder):
    content = bytearray((folder / "weights.npz").read_bytes())
    content[len(content) // 3] ^= 1
    (folder / "weights.npz").write_bytes(content)
    with pytest.raises(ModelError, match="damaged"):
        TrainedModel.load(folder)
