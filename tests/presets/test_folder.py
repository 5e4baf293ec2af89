import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from hybrid_tf import Hybrid, ModelError, Verifier
from hybrid_tf.graph import read_graphs, write_graphs
from hybrid_tf.presets.folder import read_weights
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.names import BUNDLED_MODEL, model_folder
from hybrid_tf.presets.seen import Seen
from tests.recipes import PAPER


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    architecture = replace(PAPER, regions=("nose_small_grey",), hybrids=2).architecture
    info = ModelInfo(architecture, seen=(Seen.of("family", ["Zoë_B"], ["ab" * 32]),))
    model, folder = Hybrid(info, "he_normal"), tmp_path_factory.mktemp("m") / "model"
    model.save_to_preset(folder)
    return info, model, folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved[2], tmp_path / "model")


def test_round_trip(saved, folder):
    (info, model, _), loaded = saved, Hybrid.from_preset(folder)
    assert loaded.info == info and len(loaded.convnets) == len(loaded.heads) == 2
    for actual, expected in zip(loaded.get_weights(), model.get_weights(), strict=True):
        np.testing.assert_array_equal(actual, expected.astype(np.float16))


def test_a_preset_is_found_by_name_unless_a_folder_has_that_name(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    assert model_folder("lfw_distilled") == model_folder("bundled") == BUNDLED_MODEL
    folder.rename("bundled")
    assert len(Hybrid.from_preset("bundled").heads) == 2


def test_names_are_stored_as_hashes_and_matched_loosely(folder):
    [seen] = ModelInfo.read(folder).seen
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
        Verifier.load(folder)


def test_damaged_graphs_and_the_weights_of_another_model_are_named(folder):
    whole = (graphs := folder / "graphs.zip").read_bytes()
    graphs.write_bytes(whole[:-100])
    with pytest.raises(ModelError, match=r"graphs\.zip: damaged"):
        Verifier.load(folder)
    graphs.write_bytes(whole)
    np.savez(folder / "weights.npz", **{name: x[:1] for name, x in read_weights(folder).items()})
    for load in (Verifier.load, Hybrid.from_preset):
        with pytest.raises(ModelError, match=r"weights\.npz: .*another model"):
            load(folder)


def test_a_graph_reads_no_weights_from_a_file(folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "weights").write_bytes(bytes(1 << 22))
    graphs, key = read_graphs(folder / "graphs.zip")
    write_graphs(
        folder / "graphs.zip", {name: x._replace(weights=x.weights[1:]) for name, x in graphs.items()}, key
    )
    with pytest.raises(ModelError):
        Verifier.load(folder)


def test_a_newer_format_is_refused(folder):
    (folder / "model.json").write_text(json.dumps({"format_version": 5}))
    with pytest.raises(ModelError, match="newer format 5; upgrade"):
        Hybrid.from_preset(folder)


def test_loading_unpickles_nothing(folder, tmp_path):
    class LeavesAMark:
        def __reduce__(self):
            return (tmp_path / "mark").touch, ()

    np.savez(folder / "weights.npz", weight=np.array([LeavesAMark()]))
    with pytest.raises(ModelError):
        Hybrid.from_preset(folder)
    assert not (tmp_path / "mark").exists()


def test_one_changed_byte_among_the_weights_is_noticed(folder):
    content = bytearray((folder / "weights.npz").read_bytes())
    content[len(content) // 3] ^= 1
    (folder / "weights.npz").write_bytes(content)
    with pytest.raises(ModelError, match="damaged"):
        Hybrid.from_preset(folder)
