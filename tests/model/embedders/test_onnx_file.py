import numpy as np
import onnx
import onnxruntime
import pytest

from hybrid_tf import ModelError
from hybrid_tf.model.embedders.network import EmbedderNetwork
from hybrid_tf.model.embedders.sources import read_embedder
from tests import onnx_graphs


@pytest.mark.parametrize("shape", ["iresnet", "mobilefacenet", "dlib_resnet"])
def test_embeddings_equal_onnxruntimes(shape, dlib_weights, tmp_path):
    writer = getattr(onnx_graphs, shape)(*[dlib_weights] * (shape == "dlib_resnet"))
    pretrained = read_embedder(path := str(writer.save(tmp_path / "net.onnx")))
    chips = np.random.default_rng(0).integers(256, size=(2, writer.side, writer.side, 3), dtype=np.uint8)
    fed = chips.transpose(0, 3, 1, 2).astype(np.float32)
    [expected] = onnxruntime.InferenceSession(path).run(
        None, {"chips": fed if shape == "mobilefacenet" else fed / 127.5 - 1}
    )
    actual, _ = EmbedderNetwork(pretrained.embedder).with_weights(pretrained.weights)(chips)
    assert np.ptp(expected, axis=0).mean() > 1e-3
    np.testing.assert_allclose(actual, expected, atol=1e-5 * np.abs(expected).max() + 1e-5)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda add, x: add("Erf", add("Softplus", x)), "not supported: Erf, Softplus"),
        (lambda add, x: add("Relu", x, domain="com.example"), "not supported: Relu"),
        (lambda add, x: add("Sub", [1.0], x), "Sub is not supported with a computed second input"),
        (lambda add, x: add.conv("chips", 3, 4, dilations=[2, 2]), "Conv is not supported with dilations"),
        (lambda add, x: add("Add", "chips", np.ones(112)), r"a constant of shape \[112\]"),
        (lambda add, x: add.conv("chips", 3, 4), "its output is no embedding"),
        (lambda add, x: add.conv("chips", 5, 4), "does not fit its input"),
        (lambda add, x: add("Mul", x, [np.nan]), "not finite"),
        (lambda add, x: add("Relu", "missing"), "malformed"),
        (lambda add, x: setattr(add, "side", 4000), r"one input such as \[N, 3, 112, 112\]"),
    ],
)
def test_what_is_not_covered_is_named(spoil, cause, tmp_path):
    writer = onnx_graphs.iresnet()
    spoil(writer, writer.nodes[-1].output[0])
    with pytest.raises(ModelError, match=rf"net\.onnx: .*{cause}"):
        read_embedder(str(writer.save(tmp_path / "net.onnx")))


def assert_points_as_onnxruntimes(path, fed=lambda chips: chips / 127.5 - 1, **options):
    chips = np.random.default_rng(0).integers(256, size=(2, 112, 112, 3), dtype=np.uint8)
    inputs = {"chips": fed(chips.transpose(0, 3, 1, 2).astype(np.float32))}
    expected = onnxruntime.InferenceSession(path).run(None, inputs)[-1]
    pretrained = read_embedder(str(path), **options)
    actual, _ = EmbedderNetwork(pretrained.embedder).with_weights(pretrained.weights)(chips)
    ours, theirs = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (actual, expected))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


ENDINGS = {
    "one operator": lambda add, x: add("LpNormalization", x),
    "PyTorch's": lambda add, x: add(
        "Div", x, add("Expand", add("Clip", add("ReduceL2", x, axes=[1]), 1e-12), add("Shape", x))
    ),
    "TensorFlow's": lambda add, x: add(
        "Mul", x, add("Reciprocal", add("Sqrt", add("Max", add("ReduceSum", add("Mul", x, x), [1]), 1e-12)))
    ),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_final_normalisation_is_taken(ending, tmp_path):
    add = onnx_graphs.iresnet()
    ENDINGS[ending](add, add.nodes[-1].output[0])
    assert_points_as_onnxruntimes(add.save(tmp_path / "net.onnx"))


def test_a_second_output_may_be_the_length_and_nothing_else(tmp_path):
    add = onnx_graphs.iresnet()
    other = add("Relu", x := add.nodes[-1].output[0])
    add("Div", x, length := add("ReduceL2", x, axes=[1]))
    assert_points_as_onnxruntimes(add.save(tmp_path / "net.onnx", also=[length]))
    with pytest.raises(ModelError, match="2 outputs that could be the embedding"):
        read_embedder(str(add.save(tmp_path / "net.onnx", also=[other])))


@pytest.mark.parametrize("shape", ["iresnet", "mobilefacenet"])
def test_the_channel_order_and_the_range_can_be_chosen(shape, tmp_path):
    path = getattr(onnx_graphs, shape)().save(tmp_path / "net.onnx")
    assert_points_as_onnxruntimes(path, lambda x: x[:, ::-1] / 255, channels="bgr", pixel_range="0..1")
    assert read_embedder(str(path)).embedder.sha256 != read_embedder(str(path), "bgr").embedder.sha256


def test_weights_are_read_only_from_a_plain_file_in_the_same_folder(tmp_path):
    model, path = onnx.load(onnx_graphs.iresnet().save(tmp_path / "whole.onnx")), tmp_path / "net.onnx"
    onnx.save(model, path, save_as_external_data=True, location="net.onnx.data")
    assert_points_as_onnxruntimes(path)

    moved = (data := tmp_path / "net.onnx.data").rename(tmp_path / "private")
    data.write_bytes(moved.read_bytes()[:-1])
    with pytest.raises(ModelError, match=r"net\.onnx\.data is not whole"):
        read_embedder(str(path))
    data.unlink()
    data.symlink_to(moved)
    with pytest.raises(ModelError, match="put that file itself in the same folder"):
        read_embedder(str(path))
    for location in (str(moved), f"../{tmp_path.name}/private", "..\\private"):
        next(x for x in model.graph.initializer if x.external_data).external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(ModelError, match="outside its own folder"):
            read_embedder(str(path))


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_cut_file_is_refused(share, tmp_path):
    path = onnx_graphs.iresnet().save(tmp_path / "net.onnx")
    path.write_bytes((content := path.read_bytes())[: int(share * len(content))])
    with pytest.raises(ModelError, match="not an ONNX file"):
        read_embedder(str(path))
