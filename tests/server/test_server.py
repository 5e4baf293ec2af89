import base64
import contextlib
import math
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
import requests

from hybrid_tf import Template, Verifier
from hybrid_tf.faces.selection import faces_in
from tests.photo_kinds import OTHER_FORMATS, claiming, corrupt, encoded
from tests.server.client import MODEL, ask, b64, eventually
from tests.support import ROOT, refusal, run


def predict(server, pairs):
    rows = [{"image_a": b64(a), "image_b": b64(b)} for a, b in pairs]
    status, answer = ask(server, f"{MODEL}:predict", {"instances": rows})
    assert status == 200, answer
    return answer["predictions"]


@pytest.fixture(scope="module")
def files(portraits):
    return [(portraits / name).read_bytes() for name in ("collins_altered.jpg", "hopper.jpg")]


def test_it_listens_on_this_machine_only(server):
    assert urlsplit(server).hostname == "127.0.0.1"


def test_rows_and_columns_give_the_verifiers_result(server, tiny_folder, files):
    probability = pytest.approx(Verifier.load(tiny_folder).verify(*files).probability, rel=0.01)
    assert predict(server, [files]) == [
        {"probability": probability, "verdict": "different", "same": False, "status": "ok"}
    ]
    columns = {"image_a": [b64(files[0])], "image_b": [{"b64": base64.encodebytes(files[1]).decode()}]}
    assert ask(server, f"{MODEL}/versions/1:predict", {"inputs": columns}) == (
        200,
        {
            "outputs": {
                "probability": [probability],
                "verdict": ["different"],
                "same": [False],
                "status": ["ok"],
            }
        },
    )


@pytest.mark.parametrize("kind", OTHER_FORMATS)
def test_every_format_gives_the_verifiers_face(server, hopper, kind):
    file = OTHER_FORMATS[kind](hopper.reduce(3))
    [answer] = ask(server, f"{MODEL}:predict", {"signature_name": "align", "instances": [b64(file)]})[1][
        "predictions"
    ]
    assert answer["status"] == "ok"
    np.testing.assert_allclose(answer["face"], faces_in(file)[0].aligned.image, atol=1)


def test_an_unreadable_file_of_any_format_gets_a_short_status(server, hopper):
    png = encoded(hopper.reduce(4))
    causes = {
        b"text": "not an image",
        png[:200] + bytes(100) + png[300:]: "corrupt file",
        encoded(hopper, "BMP")[:9000]: "truncated file",
        encoded(hopper.reduce(8).convert("F"), "TIFF"): "has floating-point pixels",
        claiming(15_000, 10_001, "PNG"): "more than 150 megapixels",
    }
    rows = predict(server, [(file, b"") for file in causes])
    assert [row["status"] for row in rows] == [f"image_a: {cause}" for cause in causes.values()]


def test_aligned_faces_go_through_json(server, files):
    request = {"signature_name": "align", "instances": list(map(b64, files))}
    faces = ask(server, f"{MODEL}:predict", request)[1]["predictions"]
    row = {
        f"{key}_{side}": face[key]
        for side, face in zip("ab", faces, strict=True)
        for key in ("face", "landmarks")
    }
    [answer] = ask(server, f"{MODEL}:predict", {"signature_name": "aligned", "instances": [row]})[1][
        "predictions"
    ]
    assert answer["probability"] == pytest.approx(predict(server, [files])[0]["probability"], rel=0.01)
    row["landmarks_b"][2][0] = math.nan
    assert ask(server, f"{MODEL}:predict", {"signature_name": "aligned", "instances": [row]})[1] == {
        "predictions": [
            {"probability": -1, "verdict": "", "same": False, "status": "face_b: impossible landmarks"}
        ]
    }
    row["face_a"][0][0][0] = 256
    assert ask(server, f"{MODEL}:predict", {"signature_name": "aligned", "instances": [row]}) == (
        400,
        {"error": "face_a: expected each row as uint8 [176, 160, 3]"},
    )


def test_status_and_metadata(server):
    ok = {"error_code": "OK", "error_message": ""}
    expected = {"model_version_status": [{"version": "1", "state": "AVAILABLE", "status": ok}]}
    assert (
        ask(server, MODEL)
        == ask(server, f"{MODEL}/versions/1")
        == ask(server, f"{MODEL}/labels/stable")
        == (200, expected)
    )
    signatures = ask(server, f"{MODEL}/metadata")[1]["metadata"]["signature_def"]["signature_def"]
    image = signatures["serving_default"]["inputs"]["image_a"]
    assert (image["dtype"], image["tensor_shape"]["dim"][0]["size"]) == ("DT_STRING", "-1")


def test_a_corrupt_or_truncated_file_fails_only_its_own_row(server, files, hopper):
    good, broken = files[0], corrupt(hopper)
    rows = predict(
        server, [(good, broken), (good, good), (files[1][:9000], good), (b"", broken), (broken, b"")]
    )
    assert [row["status"] for row in rows] == [
        "image_b: corrupt file",
        "ok",
        "image_a: truncated file",
        "image_a: empty file",
        "image_a: corrupt file",
    ]
    assert [row["same"] for row in rows] == [False, True, False, False, False]


def test_clients_at_once_get_their_own_answers(server, files, hopper):
    pairs = [files, (files[0], corrupt(hopper)), (files[1], encoded(hopper.reduce(2))), (b"?", b"?")]
    alone = [predict(server, [pair]) for pair in pairs]
    with ThreadPoolExecutor(3) as clients:
        assert list(clients.map(lambda pair: predict(server, [pair]), pairs * 3)) == alone * 3


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/models/other", None, 404, "no such model"),
        (f"{MODEL}/versions/2:predict", {}, 404, "no such model"),
        ("/elsewhere", None, 404, "Not Found"),
        (None, b"\xff{", 400, "not JSON"),
        (None, [], 400, "either 'instances' or 'inputs'"),
        (None, {"instances": []}, 400, "at least one row"),
        (None, {"instances": [{"image_a": ""}]}, 400, "exactly the inputs image_a, image_b"),
        (None, {"instances": [{"image_a": {"b64": "?"}, "image_b": ""}]}, 400, "image_a: character 1 is not"),
        (None, {"instances": [{"image_a": "", "image_b": [1]}]}, 400, "image_b: expected each row"),
        (None, {"inputs": {"image_a": ["", ""], "image_b": [""]}}, 400, "as many rows"),
        (None, {"inputs": {}, "signature_name": "other"}, 400, "choose from align, aligned, compare"),
        (None, {"inputs": {"image_a": [""] * 257, "image_b": [""] * 257}}, 413, "more than 256 rows"),
        pytest.param(None, bytes(5 << 20), 413, "larger than 4 MiB", id="large"),
        pytest.param(None, (bytes(1 << 20),) * 5, 413, "larger than 4 MiB", id="large, in chunks"),
    ],
)
def test_bad_requests_get_an_error_in_tensorflow_servings_form(server, path, body, status, cause):
    actual, answer = ask(server, path or f"{MODEL}:predict", body)
    assert actual == status and cause in answer["error"]


def test_a_full_queue_answers_503_and_recovers_when_its_clients_leave(server):
    def status():
        return ask(server, f"{MODEL}:predict", {})[0]

    with contextlib.ExitStack() as stalled:
        for _ in range(4):
            client = stalled.enter_context(socket.create_connection(("127.0.0.1", urlsplit(server).port)))
            client.sendall(
                f"POST {MODEL}:predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n".encode()
            )
        assert eventually(lambda: status() == 503)
        assert ask(server, MODEL)[0] == 200
    assert eventually(lambda: status() == 400)


@pytest.mark.parametrize("header", ["Host", "Origin"])
@pytest.mark.parametrize(
    "path", ["/", "/page/page.js", "/v1/verify", MODEL, f"{MODEL}:predict", "/elsewhere"]
)
def test_every_route_refuses_other_sites(server, path, header):
    headers = {header: "other.example" if header == "Host" else "http://other.example", "Connection": "close"}
    status, answer = ask(
        server, path, bytes(3 << 20) if path.endswith(("predict", "verify")) else None, headers
    )
    assert status == 403 and "--allow-host other.example" in answer["error"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Content-Type": "application/x-www-form-urlencoded"},
        {"Content-Type": "text/plain", "Host": "localhost"},
        {"Origin": "https://faces.example"},
        {"Origin": "https://faces.example", "Host": "faces.example"},
    ],
)
def test_rest_clients_and_the_named_proxy_are_answered(server, headers):
    body = {"instances": [{"image_a": "", "image_b": ""}]}
    assert ask(server, f"{MODEL}:predict", body, headers)[0] == 200


def test_templates_go_through_json(server, tiny_verifier, files):
    request = {"signature_name": "encode", "instances": [*map(b64, files), b64(b"text")]}
    a, b, failed = ask(server, f"{MODEL}:predict", request)[1]["predictions"]
    assert failed == {"status": "not an image", "template_bytes": {"b64": ""}}
    stored = base64.b64decode(b["template_bytes"]["b64"])
    assert Template.from_bytes(stored).face.box == tiny_verifier.encode(files[1]).face.box
    rows = [{"template_a": a["template_bytes"], "template_b": b64(x)} for x in (stored, stored[:-1], b"")]
    good, *bad = ask(server, f"{MODEL}:predict", {"signature_name": "compare", "instances": rows})[1][
        "predictions"
    ]
    assert good == predict(server, [files])[0]
    assert [row["status"] for row in bad] == ["template_b: damaged template", "template_b: not a template"]


def test_the_rest_client(server, portraits):
    photos = portraits / "collins.png", portraits / "collins_altered.jpg"
    client = sys.executable, ROOT / "examples/rest_client.py", server
    assert "'same': True" in run(*client, *photos).stdout
    assert run(*client, photos[0], portraits / "wall.png", expect=1).stderr == "image_b: no face found\n"


def test_a_taken_port_is_named(server):
    assert "choose another --port" in refusal("serve", "--port", urlsplit(server).port)


def test_a_large_upload_needs_no_disk(server, hopper):
    [process] = (child for child in psutil.Process().children() if "--max-body" in child.cmdline())
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, usual[1]))
    try:
        answer = requests.post(
            f"{server}v1/detect", files={"photo": encoded(hopper.resize((768, 900)), "BMP")}
        )
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, usual)
    assert len(answer.json()["faces"]) == 1
