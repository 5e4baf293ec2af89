import json
import shutil

import pytest

from hybrid_tf import Hybrid, HybridTFError, ModelError
from hybrid_tf.training import embedder_check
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
    path = onnx_graphs.dlib_resnet(dlib_weights).save(tmp_path / "net.onnx")
    moved = shutil.move(train("--embedder", path), tmp_path / "moved")
    with pytest.raises(HybridTFError, match=r"different settings \(embedder\)"):
        train("--embedder", onnx_graphs.iresnet().save(path))
    path.unlink()
    result = evaluation(own_people, moved)
    assert result["auc"] > 0.99 and result["accuracy"] > 0.85 and result["people_left_out"] == 16


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"order": slice(None, None, -1)}, "better with BGR from -1 to 1"),
        ({"scale": 1 / 127.5}, "better with RGB from 0 to 255"),
        (None, "give a face embedder"),
    ],
)
def test_a_file_that_is_fed_wrongly_is_refused(train, dlib_weights, tmp_path, monkeypatch, options, cause):
    monkeypatch.setattr(embedder_check, "_MAX_FACES", 24)
    writer = onnx_graphs.dlib_resnet(dlib_weights, **options) if options else onnx_graphs.iresnet()
    with pytest.raises(ModelError, match=cause):
        train("--embedder", writer.save(tmp_path / "net.onnx"))
    assert not (tmp_path / "run").exists()


def test_adapting_the_preset_keeps_its_network_and_offers_thresholds(train, dlib_verifier, own_people):
    folder = train("--from", "dlib_resnet", rate=0.002)
    adapted, parent = Hybrid.from_preset(folder), dlib_verifier.scorer.model.stored_weights()
    assert all(
        (array == parent[name]).all() for name, array in adapted.stored_weights().items() if "rbm" not in name
    )
    assert adapted.info.threshold_at(0.001) >= dlib_verifier.info.threshold_at(0.001) - 1e-3
    assert evaluation(own_people, folder)["accuracy"] > 0.95
