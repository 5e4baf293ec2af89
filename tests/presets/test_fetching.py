"""Downloads, from a server of the tests' own."""

import bz2
import hashlib
import http.server
import sys
import threading

import pytest

from benchmarks.dlib_pipeline import packaged_file
from hybrid_tf import ModelError, Verifier
from hybrid_tf.presets import dlib_file
from hybrid_tf.storage import cache_folder
from tests import onnx_graphs
from tests.support import in_this_process, on_a_full_disk, refusal, run


@pytest.fixture(scope="module")
def packed():
    return bz2.compress(packaged_file().read_bytes(), 1)


@pytest.fixture
def host(tmp_path, monkeypatch):
    """It answers every request with `content`, of which it withholds the last `cut` bytes."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.paths.append(self.path)
            self.send_response(200 if server.content else 404)
            self.send_header("Content-Length", len(server.content))
            self.send_header("ETag", hashlib.sha256(server.content).hexdigest())
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(server.content[: len(server.content) - server.cut])

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content, server.cut, server.paths = b"", 0, []
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HYBRID_TF_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(dlib_file, "ADDRESS", f"{server.address}/weights.dat.bz2")
        yield server
        server.shutdown()


def test_the_first_use_downloads_once_and_a_damaged_copy_is_replaced(host, packed):
    host.content = packed
    assert Verifier.load("dlib_resnet").name == "dlib_resnet"
    assert in_this_process("fetch", "dlib_resnet").stdout == f"{dlib_file.cached_path()}\n"
    assert len(host.paths) == 1 and list(cache_folder().iterdir()) == [dlib_file.cached_path()]
    dlib_file.cached_path().write_bytes(b"damaged")
    host.content = packaged_file().read_bytes()
    assert dlib_file.dlib_file() == dlib_file.cached_path().read_bytes() == host.content


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("other", "wrong checksum"),
        ("flipped", "wrong checksum"),
        ("cut", "IncompleteRead"),
        ("gone", "Not Found"),
    ],
)
def test_a_failed_download_says_what_to_do_and_leaves_no_file(host, packed, fault, cause):
    contents = {"other": bz2.compress(b"other"), "flipped": packed[:99] + b"?" + packed[100:], "cut": packed}
    host.content, host.cut = contents.get(fault, b""), 1000 * (fault == "cut")
    with pytest.raises(ModelError, match=rf"{cause}.*hybrid-tf fetch dlib_resnet --from FILE"):
        Verifier.load("dlib_resnet")
    assert not list(cache_folder().glob("*"))


def test_a_file_is_taken_only_whole_and_a_full_disk_leaves_none(host, tmp_path):
    (tmp_path / "half.dat").write_bytes(packaged_file().read_bytes()[:1000])
    assert "half.dat: has the wrong checksum" in refusal(
        "fetch", "dlib_resnet", "--from", tmp_path / "half.dat"
    )
    command = "fetch", "dlib_resnet", "--from", packaged_file()
    assert f"{dlib_file.cached_path()}: File too large" in on_a_full_disk(command, 1 << 20)
    assert not list(cache_folder().glob("*"))
    in_this_process(*command)
    assert dlib_file.dlib_file() == packaged_file().read_bytes() and not host.paths


def test_a_cache_that_cannot_be_written_names_the_setting_that_moves_it(host, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(ModelError, match="set HYBRID_TF_CACHE to a folder"):
        dlib_file.copy_dlib_file(packaged_file())


def test_an_onnx_file_comes_from_the_hub(host, tmp_path):
    host.content = onnx_graphs.iresnet().save(tmp_path / "net.onnx").read_bytes()
    script = (
        "from hybrid_tf.model.embedders.sources import *; read_embedder('hf://a/b@v2/e.onnx');"
        "print(read_embedder('hf://a/b/c/d.onnx')[0].sha256)"
    )
    done = run(sys.executable, "-c", script, HF_ENDPOINT=host.address, HF_HOME=str(tmp_path / "hub"))
    assert done.stdout.strip() == hashlib.sha256(host.content).hexdigest()
    assert {"/a/b/resolve/main/c/d.onnx", "/a/b/resolve/v2/e.onnx"} <= set(host.paths)
