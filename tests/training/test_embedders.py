import json
import shutil

import numpy as np
import pytest

from benchmarks.aligning import aligned_photos
from hybrid_tf import Hybrid, HybridTFError, ModelError
from hybrid_tf.data.split import FaceSplit
from hybrid_tf.model.embedders.sources import read_embedder
from hybrid_tf.training.embedder_check import check_input
from tests import onnx_graphs
from tests.support import in_this_process

SHORT = """base = "embedder"
heads = 1
validation_pairs = 40
calibration_pairs = 400
augmentation.poor_copies = 1
feature_pool = { pairs = 400, look_alikes = 10 }
rbm = { pairs = 6_000, batch_size = 32, learning_rate = %s }
"""


@pytest.fixture
def train(own_data, tmp_path):
    def with_options(*options, rate=0.05):
        (tmp_path / "short.toml").write_text(SHORT % rate)
        in_this_process(
            "train", own_data, "--output", tmp_path / "run", "--recipe", tmp_path / "short.toml", *options
        )
        return tmp_path / "run/model"

    return with_options


def evaluation(people, model):
    return json.loads(in_this_process("evaluate", people, "--model", model, "--json").stdout)


def test_an_onnx_file_makes_a_model_folder_that_needs_nothing_else(train, dlib_weights, own_people, tmp_path):
    path = onnx_graphs.dlib_resnet(dlib_weights, order=slice(None, None, -1)).save(tmp_path / "net.onnx")
    moved = shutil.move(
        train("--embedder", path, "--channels", "bgr", "--pixel-range=-1..1"), tmp_path / "moved"
    )
    with pytest.raises(HybridTFError, match=r"different settings \(embedder\)"):
        train("--embedder", onnx_graphs.iresnet().save(path))
    path.unlink()
    result = evaluation(own_people, moved)
    assert result["auc"] > 0.99 and result["accuracy"] > 0.85 and result["people_left_out"] == 16


@pytest.mark.parametrize("is_face_network", [True, False])
def test_a_file_that_is_fed_wrongly_is_refused(train, dlib_weights, tmp_path, is_face_network):
    writer = (
        onnx_graphs.dlib_resnet(dlib_weights, scale=1 / 127.5) if is_face_network else onnx_graphs.iresnet()
    )
    with pytest.raises(
        ModelError, match="better with .* 0 to 255" if is_face_network else "give a face embedder"
    ):
        train("--embedder", writer.save(tmp_path / "net.onnx"))
    assert not (tmp_path / "run").exists()


def test_enough_people_show_the_wrong_channel_order(lfw, dlib_weights, tmp_path):
    photos = [photo for album in lfw.photos.values() if len(album) == 2 for photo in album][:160]
    split = FaceSplit(np.array([photo.parent.name for photo in photos]), *aligned_photos(photos)[1:])
    path = onnx_graphs.dlib_resnet(dlib_weights, order=slice(None, None, -1)).save(tmp_path / "net.onnx")
    with pytest.raises(ModelError, match=r"better with BGR from -1 to 1.*pass --channels bgr"):
        check_input(read_embedder(str(path)), split, "net.onnx")


def test_adapting_the_preset_keeps_its_network_and_offers_thresholds(train, dlib_verifier, own_people):
    folder = train("--from", "dlib_resnet", rate=0.002)
    adapted, parent = Hybrid.from_preset(folder), dlib_verifier.engine.preset.weights
    assert all(
        (array == parent[name]).all() for name, array in adapted.stored_weights().items() if "rbm" not in name
    )
    assert adapted.info.threshold_at(0.001) >= dlib_verifier.info.threshold_at(0.001) - 1e-3
    assert adapted.info.rescaling == dlib_verifier.info.rescaling
    assert evaluation(own_people, folder)["accuracy"] > 0.95
