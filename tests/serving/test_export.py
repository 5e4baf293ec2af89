import pytest
from PIL import Image
from tensorflow.core.protobuf import saved_model_pb2

from tests.support import call_saved_model, hybrid_tf


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The bundled model, exported beside older versions."""
    folder = tmp_path_factory.mktemp("served")
    for name in ("2", "10", "notes"):
        (folder / name).mkdir()
    done = hybrid_tf("export", folder)
    assert (done.stdout, done.stderr) == (f"{folder / '11'}\n", "")
    return folder / "11"


def test_agrees_with_the_verifier_and_reports_bad_rows(exported, verifier, portraits, tmp_path):
    Image.open(portraits / "hopper.jpg").convert("L").save(tmp_path / "grey.png")
    good = [
        ("collins.png", "hopper.jpg"),
        ("collins.png", "collins_altered.jpg"),
        (tmp_path / "grey.png", "hopper.jpg"),
    ]
    bad = [("wall.png", "hopper.jpg"), ("hopper.jpg", "notes.jpg")]
    pairs = [(portraits / a, portraits / b) for a, b in bad + good]
    answer, results = call_saved_model(exported, pairs), [verifier.verify(*pair) for pair in pairs[2:]]
    assert answer["status"] == [
        "image_a: no face found",
        "image_b: not a JPEG or PNG image",
        "ok",
        "ok",
        "ok",
    ]
    assert answer["probability"] == pytest.approx(
        [-1, -1, *(result.probability for result in results)], abs=0.001
    )
    assert answer["same"] == [False, False, False, True, True]


def test_agrees_with_the_verifier_on_lfw(lfw, exported, verifier):
    pairs = [pair.paths for pair in lfw.pairs("pairsDevTest.txt")[::40]]
    expected = [verifier.verify(*pair).probability for pair in pairs]
    # Scores near 0 or 1 would agree whatever the graph did to the photos.
    assert any(0.2 < probability < 0.8 for probability in expected)
    assert call_saved_model(exported, pairs)["probability"] == pytest.approx(expected, abs=0.001)


def test_holds_no_python_or_xla_and_carries_mtcnns_licence(exported):
    [graph] = saved_model_pb2.SavedModel.FromString((exported / "saved_model.pb").read_bytes()).meta_graphs
    functions = graph.graph_def.library.function
    ops = {node.op for function in functions for node in function.node_def}
    assert "NonMaxSuppressionV3" in ops and not any("PyFunc" in op or "Xla" in op for op in ops)
    assert not any(function.attr["_XlaMustCompile"].b for function in functions)
    assert "Iván de Paz Centeno" in (exported / "assets.extra/MTCNN_LICENSE").read_text(encoding="utf-8")
