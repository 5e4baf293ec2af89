"""The routes that take uploaded files, and the token."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from hybrid_tf import HybridTFError
from hybrid_tf.server.access import Access
from tests.photo_kinds import encoded
from tests.server.client import MODEL, TOKEN, b64
from tests.support import ROOT, refusal, run


@pytest.fixture
def call(gallery_server):
    def as_a_client(method, path, token=TOKEN, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return requests.request(method, gallery_server + path.lstrip("/"), headers=headers, **options)

    return as_a_client


def test_two_uploaded_files_get_the_verifiers_result(call, dlib_verifier, group_photo, portraits):
    files = {"a": encoded(group_photo), "b": (portraits / "collins_altered.jpg").read_bytes()}
    answer, expected = call("POST", "v1/verify", files=files).json(), dlib_verifier.verify(*files.values())
    assert answer["probability"] == pytest.approx(expected.probability, rel=0.01) and not answer["same"]
    picked = call("POST", "v1/verify", files=files, data={"face_a": 1, "far": 0.001}).json()
    assert picked["same"] and picked["threshold"] == dlib_verifier.info.threshold_at(0.001)
    strict = call("POST", "v1/verify", files=files, data={"face_a": 1, "threshold": 1}).json()
    assert (strict["verdict"], strict["same"]) == ("unsure", False) and "cannot tell" in strict["reason"]
    row = {"image_a": b64(files["a"]), "image_b": b64(files["b"])}
    [served] = call(
        "POST", f"{MODEL}:predict", json={"instances": [row], "signature_name": "explain"}
    ).json()["predictions"]
    assert (served["probability"], served["model"]) == (pytest.approx(answer["probability"]), answer["model"])


@pytest.mark.parametrize(
    ("names", "fields", "cause"),
    [
        (["hopper.jpg"], {}, "b: Field required"),
        (["hopper.jpg", "wall.png"], {}, "wall.png: no face found"),
        (["notes.jpg", "hopper.jpg"], {}, "notes.jpg: not an image"),
        (["hopper.jpg"] * 2, {"face_b": 3}, "has no face number 3"),
        (["hopper.jpg"] * 2, {"far": "often"}, "far: Input should be a valid number"),
        (["hopper.jpg"] * 2, {"far": "nan"}, "between 0 and 1"),
        (["hopper.jpg"] * 2, {"threshold": 2}, "from 0 to 1"),
    ],
)
def test_a_bad_upload_is_named(call, portraits, names, fields, cause):
    files = {field: (name, (portraits / name).read_bytes()) for field, name in zip("ab", names, strict=False)}
    answer = call("POST", "v1/verify", files=files, data=fields)
    assert answer.status_code == 400 and cause in answer.json()["error"]


def test_clients_enroll_identify_and_forget_at_once(call, own_people):
    albums = {f"../{x.name} 李?": sorted(x.glob("*.jpg")) for x in sorted(own_people.glob("*_*/"))[:8]}

    def client(name):
        photos = [("photos", photo.read_bytes()) for photo in albums[name][:2]]
        outcomes = call("POST", "v1/people", data={"name": name}, files=photos).json()["photos"]
        assert [each["status"] for each in outcomes] == ["enrolled"] * 2
        return call("POST", "v1/identify", files={"photo": photos[0][1]}).json()["faces"][0]["person"]

    assert call("POST", "v1/people", data={"name": "Ann"}, files={"photos": b"text"}).status_code == 400
    with ThreadPoolExecutor(8) as clients:
        assert list(clients.map(client, albums)) == list(albums)
    assert call("GET", "v1/people").json()["people"] == [
        {"person": name, "photos": 2, "id": None} for name in albums
    ]
    forgetting = [call("DELETE", "v1/people", params={"name": name}).status_code for name in [*albums, "Ann"]]
    assert forgetting == [204] * 8 + [404] and call("GET", "v1/people").json()["people"] == []


def test_a_client_corrects_its_mistakes_and_logs_someone_in(call, albums):
    ann, bob = ([photo.read_bytes() for photo in each] for each in list(albums.values())[:2])

    def enroll(photo, **fields):
        return call("POST", "v1/people", data=fields, files={"photos": ("a.jpg", photo)})

    assert enroll(ann[0], name="Anne", id="a/1?").ok and enroll(ann[1], name="Ann").ok
    [rejected] = (answer := enroll(bob[0], name="Anne")).json()["photos"]
    assert answer.status_code == 400 and rejected["can_force"]
    [forced] = enroll(bob[0], name="Anne", force=True).json()["photos"]
    listed = call("GET", "v1/photos", params={"id": "a/1?"}).json()["photos"]
    assert [(x["source"], x["picture"][:15]) for x in listed] == [("a.jpg", "data:image/jpeg")] * 2
    removals = [call("DELETE", "v1/photos", params={"photo": forced["photo_id"]}) for _ in range(2)]
    assert [each.status_code for each in removals] == [204, 404]
    renaming = {"name": "Anne", "new_name": "Ann"}
    assert call("PATCH", "v1/people", data=renaming | {"merge": True}).status_code == 204
    assert call("GET", "v1/people").json()["people"] == [{"person": "Ann", "photos": 2, "id": "a/1?"}]
    answers = [
        call("POST", "v1/people/verify", data={"name": "ann"}, files={"photo": x}) for x in (ann[2], bob[1])
    ]
    assert [each.json()["verdict"] for each in answers] == ["same", "different"]
    assert enroll(bob[0], name="Bob").ok and enroll(bob[1], name="Rob").ok
    assert call("PATCH", "v1/people", data={"name": "Rob", "new_name": "bob"}).status_code == 409
    for whom in ({"id": "a/1?"}, {"name": "Bob"}, {"name": "Rob"}):
        assert call("DELETE", "v1/people", params=whom).status_code == 204


@pytest.mark.parametrize("token", [None, TOKEN[:-1], TOKEN + "é"])
def test_every_described_route_needs_the_token(call, token):
    paths = call("GET", "openapi.json", token=None).json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    assert {"/v1/verify", "/v1/people", "/v1/photos", "/v1/people/verify"} < set(paths) and len(routes) == 10
    for method, path in [*routes, ("post", f"{MODEL}:predict")]:
        assert call(method, path, token).status_code == 401


def test_the_rest_client_sends_the_token(gallery_server, portraits):
    command = (
        sys.executable,
        ROOT / "examples/rest_client.py",
        gallery_server,
        *[portraits / "hopper.jpg"] * 2,
    )
    assert "'same': True" in run(*command, HYBRID_TF_TOKEN=TOKEN).stdout


@pytest.mark.parametrize(
    ("host", "proxies"), [("0.0.0.0", []), ("", []), ("::", []), ("127.0.0.1", ["proxy"])]
)
def test_a_gallery_beyond_loopback_needs_a_token(host, proxies):
    with pytest.raises(HybridTFError, match="HYBRID_TF_TOKEN"):
        Access(host, proxies, None, has_gallery=True)
    assert Access(host, proxies, None, has_gallery=False).refusal("/v1/verify", None, None, "") is None


def test_serve_refuses_to_start_without_a_good_token(tmp_path):
    command = "serve", "--gallery", tmp_path / "club.db", "--host", "0.0.0.0"
    assert "HYBRID_TF_TOKEN" in refusal(*command) and "16 or more" in refusal(*command, "--token", "short")
    assert not list(tmp_path.iterdir())
