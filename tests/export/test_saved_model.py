"""The export, as TensorFlow Serving loads it: through a session."""

import re
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import grpc
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf.json_format import MessageToDict
from PIL import Image
from tensorflow.python.framework import kernels, op_def_registry
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2, prediction_service_pb2_grpc

from benchmarks.crowds import group
from hybrid_tf import Template
from hybrid_tf.export.saved_model.writing import write_saved_model
from hybrid_tf.inference.signatures import signatures_of
from hybrid_tf.server.rest import MAX_ROWS
from hybrid_tf.server.serving_routes import signature_def
from tests.photo_kinds import STORED, corrupt, encoded, oriented, shrunk
from tests.support import ROOT, free_port, hybrid_tf, run


class Session:
    def __init__(self, export):
        self.session = tf.compat.v1.Session(graph=tf.Graph())
        with self.session.graph.as_default():
            self.meta_graph = tf.compat.v1.saved_model.load(self.session, ["serve"], str(export))

    def __call__(self, name="serving_default", **inputs):
        signature = self.meta_graph.signature_def[name]
        feeds = {signature.inputs[key].name: value for key, value in inputs.items()}
        return self.session.run({key: output.name for key, output in signature.outputs.items()}, feeds)

    def on_pairs(self, pairs, name="serving_default"):
        a, b = (
            [x if isinstance(x, bytes) else x.read_bytes() for x in side] for side in zip(*pairs, strict=True)
        )
        return self(name, image_a=a, image_b=b)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The bundled model at a false-accept rate of 1%, exported beside older versions."""
    folder = tmp_path_factory.mktemp("served")
    for name in ("2", "10", "notes"):
        (folder / name).mkdir()
    done = hybrid_tf("export", folder, "--far", 0.01)
    assert (done.stdout, done.stderr) == (f"{folder / '11'}\n", "")
    return folder / "11"


@pytest.fixture(scope="module")
def session(exported):
    return Session(exported)


def test_bad_rows_get_a_status_and_the_others_are_scored(session, verifier, portraits, hopper):
    photo, wall = portraits / "collins.png", portraits / "wall.png"
    bad = {
        "image_a: no face found": (wall, wall),
        "image_b: not a JPEG or PNG image": (photo, portraits / "notes.jpg"),
        "image_b: truncated file": (photo, encoded(hopper, "JPEG")[:9000]),
        "image_a: truncated file": (encoded(hopper)[:9000], photo),
        "image_a: corrupt file": (corrupt(hopper), photo),
        "image_a: empty file": (b"", photo),
        "image_b: face is too blurred": (photo, portraits / "hopper_blurred.png"),
        "image_b: WebP is not supported; send JPEG or PNG": (photo, encoded(hopper, "WEBP")),
    }
    good = [(photo, portraits / "hopper.jpg"), (photo, portraits / "collins_altered.jpg")]
    answer = session.on_pairs([*bad.values(), *good])
    assert [status.decode() for status in answer["status"]] == [*bad, "ok", "ok"]
    expected = [-1] * len(bad) + [verifier.verify(*pair).probability for pair in good]
    assert answer["probability"] == pytest.approx(expected, rel=0.02)
    assert list(answer["same"]) == [False] * (len(bad) + 1) + [True]


def test_a_corrupt_body_fails_its_batch_as_the_docs_say(session, hopper):
    png = encoded(hopper)
    with pytest.raises(tf.errors.InvalidArgumentError, match="PNG"):
        session.on_pairs([(png[:200] + bytes(100) + png[300:], png)])


def test_every_orientation_is_turned_upright_as_in_the_verifier(session, verifier, portraits, hopper):
    pairs = [(oriented(hopper, number), portraits / "collins_altered.jpg") for number in STORED]
    answer, results = session.on_pairs(pairs), [verifier.verify(*pair) for pair in pairs]
    assert answer["probability"] == pytest.approx([result.probability for result in results], rel=0.02)
    assert np.ptp([result.faces[0].box for result in results], axis=0).max() < 10


def test_agrees_with_the_verifier_on_lfw_at_the_exported_rate(lfw, session, verifier):
    pairs = [pair.paths for pair in lfw.pairs("pairsDevTest.txt")[:500:12]]
    expected, answer = [verifier.verify(*pair, far=0.01) for pair in pairs], session.on_pairs(pairs)
    # Scores near 0 or 1 would agree whatever the graph did to the photos, and whatever its threshold.
    assert any(0.5 < result.probability < result.threshold for result in expected)
    assert answer["probability"] == pytest.approx([result.probability for result in expected], abs=0.005)
    assert list(answer["same"]) == [result.same for result in expected]
    assert [each.decode() for each in answer["verdict"]] == [result.verdict for result in expected]


def test_a_poor_face_is_unsure_and_a_tiny_one_refused_as_in_the_verifier(
    session, verifier, portraits, hopper
):
    other = (portraits / "collins.png").read_bytes()
    small, tiny = (encoded(shrunk(verifier, hopper, pixels)) for pixels in (46, 28))
    answer = session.on_pairs([(other, encoded(hopper)), (other, small), (tiny, other)], "explain")
    assert list(answer["verdict"]) == [b"different", b"unsure", b""]
    assert list(answer["weaknesses"][1]) == [b"", b"too small"]
    assert answer["status"][2] == b"image_a: face is too small"
    a, b = session("encode", image=[other, small])["template_bytes"][:, None]
    assert session("compare", template_a=a, template_b=b)["verdict"] == b"unsure"
    assert "too small" in verifier.verify(other, Template.from_bytes(b[0])).reason


def test_a_profile_is_unsure_as_in_the_verifier(session, profile, portraits):
    answer = session.on_pairs([(portraits / "hopper.jpg", profile)], "explain")
    assert (answer["verdict"], list(answer["weaknesses"][0])) == (b"unsure", [b"", b"turned too far"])


@pytest.mark.parametrize("release", ["last_release", "former_default"])
def test_templates_of_the_former_default_are_encoded_again(release, session, verifier, request):
    folder = request.getfixturevalue(release) / "made_by"
    a, b, foreign = (
        (folder / f"{name}.template").read_bytes()
        for name in ("lfw_fast/collins", "lfw_fast/hopper", "dlib_resnet/hopper")
    )
    answer = session("compare", template_a=[a] * 3, template_b=[a, b, foreign])
    assert list(answer["verdict"]) == [b"same", b"different", b""]
    assert answer["status"][2] == b"template_b: another model's template"
    expected = verifier.verify(Template.from_bytes(a), Template.from_bytes(b)).probability
    assert answer["probability"][1] == pytest.approx(expected, rel=0.02)


def test_explain_has_the_verifiers_faces(session, verifier, group_photo, portraits):
    pair = encoded(group_photo), portraits / "hopper.jpg"
    answer, result = session.on_pairs([pair], "explain"), verifier.verify(*pair)
    assert answer["face_counts"].tolist() == [[2, 1]]
    np.testing.assert_allclose(answer["boxes"][0], [face.box for face in result.faces], atol=0.6)
    assert answer["region_names"].shape == answer["region_votes"].shape == (1, 0)
    assert answer["identity"][0, 0] > 0


def test_the_graph_finds_the_engines_faces_in_group_photos(session, verifier, heads):
    wide = Image.new("RGB", (2600, 700), "grey")
    wide.paste(group(heads[:8], (2600, 120), 64))
    wide.paste(heads[8].resize((500, 500)), (1000, 200))
    pair = encoded(wide), encoded(group(heads[:4], (720, 180), 160, (0, 60, -90, 180)))
    answer, faces = session.on_pairs([pair], "explain"), list(map(verifier.detect, pair))
    assert answer["face_counts"].tolist() == [list(map(len, faces))] == [[9, 4]]
    np.testing.assert_allclose(answer["boxes"][0], [each[0].box for each in faces], atol=0.6)


def test_the_embedded_server_describes_the_exports_signatures(session, verifier):
    def shapes(tensors):
        return {
            key: (x["dtype"], [y.get("size", "0") for y in x["tensor_shape"]["dim"]])
            for key, x in tensors.items()
        }

    for name, signature in signatures_of(verifier.info.architecture).items():
        theirs = MessageToDict(session.meta_graph.signature_def[name], preserving_proto_field_name=True)
        for side in ("inputs", "outputs"):
            assert shapes(signature_def(name, signature)[side]) == shapes(theirs[side])


def test_aligning_first_gives_the_same_probability(session, portraits):
    files = [(portraits / name).read_bytes() for name in ("collins.png", "hopper.jpg")]
    faces = session("align", image=files)
    a, b = (
        {f"{key}_{side}": faces[key][[row]] for key in ("face", "landmarks")} for row, side in enumerate("ab")
    )
    expected = session.on_pairs([files])["probability"]
    assert session("aligned", **a, **b)["probability"] == pytest.approx(expected, rel=1e-3)


def test_templates_are_the_same_in_the_graph_and_in_python(session, verifier, dlib_verifier, portraits):
    photos = [portraits / name for name in ("collins_altered.jpg", "hopper.jpg", "wall.png")]
    answer = session("encode", image=[photo.read_bytes() for photo in photos])
    (first, second, failed), ours = answer["template_bytes"], verifier.encode(photos[1])
    assert (failed, answer["status"][2]) == (b"", b"no face found")
    theirs = Template.from_bytes(second)
    assert (theirs.model, theirs.face.box, theirs.face.count) == (ours.model, ours.face.box, 1)
    np.testing.assert_allclose(theirs.face.landmarks, ours.face.landmarks, atol=0.11)
    assert theirs.quality == pytest.approx(ours.quality, abs=1e-3)

    others = {
        ours.to_bytes(): "ok",
        second: "ok",
        b"": "template_b: not a template",
        second[:9]: "template_b: damaged template",
        second[:100] + bytes([second[100] ^ 1]) + second[101:]: "template_b: damaged template",
        replace(ours, vector=ours.vector * np.nan).to_bytes(): "template_b: damaged template",
        replace(ours, vector=ours.vector * 1e30).to_bytes(): "template_b: damaged template",
        dlib_verifier.encode(photos[1]).to_bytes(): "template_b: another model's template",
    }
    # NumPy's own strings would lose zeros at their ends.
    compared = session(
        "compare", template_a=np.array([first] * 8, object), template_b=np.array([*others], object)
    )
    assert [status.decode() for status in compared["status"]] == list(others.values())
    expected = [verifier.verify(*photos[:2]).probability] * 2 + [-1] * 6
    assert compared["probability"] == pytest.approx(expected, rel=0.01)


def test_what_align_returns_for_a_failed_photo_is_never_the_same(session, portraits):
    faces = session("align", image=[(portraits / name).read_bytes() for name in ("wall.png", "hopper.jpg")])
    sides = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
    inputs = {f"{key}_{x}": faces[key][rows] for x, rows in sides.items() for key in ("face", "landmarks")}
    answer = session("aligned", **inputs)
    assert list(answer["status"]) == [b"face_a: blank face"] * 2 + [b"face_b: blank face", b"ok"]
    assert list(answer["probability"][:3]) == [-1] * 3 and list(answer["same"]) == [False] * 3 + [True]


def test_warm_up_scores_a_face_through_every_signature(exported, session):
    records = tf.data.TFRecordDataset(
        exported / "assets.extra/tf_serving_warmup_requests"
    ).as_numpy_iterator()
    logged = (prediction_log_pb2.PredictionLog.FromString(each).predict_log.request for each in records)
    requests = {
        each.model_spec.signature_name: {name: tf.make_ndarray(value) for name, value in each.inputs.items()}
        for each in logged
    }
    assert set(requests) == set(session.meta_graph.signature_def) - {"__saved_model_init_op"}
    for name, inputs in requests.items():
        answer = session(name, **inputs)
        assert answer["status"] == b"ok" and answer.get("probability", 0) >= 0


def test_every_op_is_a_stock_cpu_op(session):
    """TensorFlow Serving links TensorFlow's own CPU kernels, and has neither Python nor XLA."""
    graph = session.meta_graph.graph_def
    functions = graph.library.function
    ops = {node.op for nodes in (graph.node, *(each.node_def for each in functions)) for node in nodes}
    assert {"NonMaxSuppressionV3", "DecodeJpeg"} <= ops
    for op in ops:
        assert op_def_registry.get(op) and not any(
            word in op for word in ("PyFunc", "Xla", ">", "Dataset")
        ), op
        devices = {kernel.device_type for kernel in kernels.get_registered_kernels_for_op(op).kernel}
        assert devices & {"CPU", "DEFAULT"}, op
    assert not any(function.attr["_XlaMustCompile"].b for function in functions)


def test_the_detector_and_the_scorer_are_stored_once(session):
    names = [function.signature.name for function in session.meta_graph.graph_def.library.function]
    assert [sum(step in name for name in names) for step in ("_detect_faces_", "_compare_faces_")] == [1, 1]


def test_carries_mtcnns_licence(exported):
    assert "Iván de Paz Centeno" in (exported / "assets.extra/MTCNN_LICENSE").read_text(encoding="utf-8")


def test_the_grpc_client_against_a_service_over_the_session(session, portraits):
    class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            assert request.model_spec.name == "hybrid_tf"
            outputs = session(**{name: tf.make_ndarray(each) for name, each in request.inputs.items()})
            return predict_pb2.PredictResponse(
                outputs={name: tf.make_tensor_proto(each) for name, each in outputs.items()}
            )

    server = grpc.server(ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Service(), server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    photos = portraits / "collins.png", portraits / "collins_altered.jpg"
    done = run(sys.executable, ROOT / "examples/grpc_client.py", address, *photos)
    server.stop(None)
    assert "'same': True" in done.stdout


@pytest.mark.skipif(
    not shutil.which("tensorflow_model_server"), reason="needs tensorflow_model_server on PATH"
)
def test_both_clients_against_tensorflow_serving(exported, portraits):
    rest_port, grpc_port = free_port(), free_port()
    flags = [f"--port={grpc_port}", f"--rest_api_port={rest_port}", "--model_name=hybrid_tf"]
    flags += [f"--model_base_path={exported.parent}", "--enable_batching"]
    flags += [f"--batching_parameters_file={ROOT / 'examples/batching.config'}"]
    with subprocess.Popen(["tensorflow_model_server", *flags]) as process:
        try:
            while process.poll() is None and not is_listening(rest_port):
                time.sleep(0.5)
            photos = portraits / "collins.png", portraits / "collins_altered.jpg"
            for client, address in (
                ("rest", f"http://127.0.0.1:{rest_port}"),
                ("grpc", f"127.0.0.1:{grpc_port}"),
            ):
                done = run(sys.executable, ROOT / f"examples/{client}_client.py", address, *photos)
                assert "'same': True" in done.stdout
        finally:
            process.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.slow
def test_a_model_with_convnets_is_exported(tiny_model, tiny_verifier, portraits, tmp_path):
    pair = portraits / "collins.png", portraits / "collins_altered.jpg"
    write_saved_model(tiny_model.as_stored(), tmp_path, threshold=0.5)
    answer = Session(tmp_path).on_pairs([pair], "explain")
    assert answer["probability"] == pytest.approx([tiny_verifier.verify(*pair).probability], abs=1e-3)
    assert answer["region_names"].tolist() == [[b"face_large_colour"]] and answer["region_votes"] > 0


def test_the_batching_file_splits_the_largest_request_that_the_embedded_server_takes():
    settings = dict(
        re.findall(r"^(\w+) { value: (\w+) }", (ROOT / "examples/batching.config").read_text(), re.M)
    )
    assert settings["enable_large_batch_splitting"] == "true" and int(settings["max_batch_size"]) == MAX_ROWS
    assert int(settings["max_enqueued_batches"]) * int(settings["max_execution_batch_size"]) >= MAX_ROWS
