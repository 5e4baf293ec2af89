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


def test_no_other_file_is_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.load(onnx_graphs.iresnet().save("whole.onnx"))
    onnx.save(model, "split.onnx", save_as_external_data=True, location="weights.bin")
    with pytest.raises(ModelError, match="keeps weights in other files"):
        read_embedder("split.onnx")


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_cut_file_is_refused(share, tmp_path):
    path = onnx_graphs.iresnet().save(tmp_path / "net.onnx")
    path.write_bytes((content := path.read_bytes())[: int(share * len(content))])
    with pytest.raises(ModelError, match="not an ONNX file"):
        read_embedder(str(path))
