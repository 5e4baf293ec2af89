"""The plain install, outside the checkout."""

import shutil
import sys

import pytest

from hybrid_tf import Verifier
from tests.support import ROOT, hybrid_tf, run

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(
    "tensorflow keras tf2onnx onnx scipy sklearn skimage jax dlib apache_beam tensorflow_datasets "
    "tensorboard huggingface_hub fastapi uvicorn python_multipart".split()
))
from hybrid_tf.presets.names import BUNDLED_MODEL
assert BUNDLED_MODEL.parents[1].name == "installed"
"""
COMMAND = f"{WITHOUT_EXTRAS}from hybrid_tf.cli.main import main; main()"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    for package in ("hybrid_tf", "beam_pipelines", "tfds_builders", "saved_models"):
        shutil.copytree(ROOT / package, folder / "source" / package)
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder / "source")
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, folder / "source")
    shutil.unpack_archive(next(folder.glob("*.whl")), folder / "installed", "zip")
    return folder / "installed"


def test_it_runs_every_model_with_no_tensorflow_and_names_the_extra_for_the_rest(
    installed, portraits, tiny_folder, last_release, tmp_path
):
    def plain(*arguments, **options):
        return run(sys.executable, "-c", COMMAND, *arguments, cwd=installed, **options)

    for name in (
        "tfds_builders/hybrid_lfw/checksums.tsv",
        "hybrid_tf/server/page/index.html",
        "hybrid_tf/recipes/fast.toml",
    ):
        assert (installed / name).exists()
    a, b, stranger = (portraits / name for name in ("collins.png", "collins_altered.jpg", "hopper.jpg"))
    plain("enroll", tmp_path / "g.db", "--name", "Ann", a, "--model", "dlib_resnet")
    assert ": Ann (" in plain("identify", tmp_path / "g.db", b).stdout
    no_cache = {"HYBRID_TF_CACHE": str(tmp_path / "cache")}
    assert plain("verify", a, b, "--model", tiny_folder, **no_cache).stdout.startswith("same (")
    (tmp_path / "pairs.csv").write_text(f"{a},{b},1\n{a},{stranger},0\n")
    assert (
        "100" in plain("evaluate", "--pairs", tmp_path / "pairs.csv", "--report", tmp_path / "r.html").stdout
    )
    [line] = plain("export", tmp_path / "served", expect=2).stderr.splitlines()
    assert "its tensorflow extra" in line
    for names in ("hybrid_tf import Hybrid", "hybrid_tf.layers import ClassificationRBM"):
        done = run(sys.executable, "-c", f"{WITHOUT_EXTRAS}from {names}", cwd=installed, expect=1)
        assert "its tensorflow extra" in done.stderr.splitlines()[-1]


def test_an_older_folder_is_converted_once_and_is_not_written_to(installed, tiny_folder, portraits, tmp_path):
    old = shutil.copytree(tiny_folder, tmp_path / "old", ignore=shutil.ignore_patterns("graphs.zip"))
    old.chmod(0o555)
    photos = portraits / "collins.png", portraits / "collins_altered.jpg"
    arguments, cache = ("verify", *photos, "--model", old), {"HYBRID_TF_CACHE": str(tmp_path / "cache")}
    refused = run(sys.executable, "-c", COMMAND, *arguments, cwd=installed, expect=2, **cache)
    assert "must be converted once" in refused.stderr and "tensorflow extra" in refused.stderr
    first = hybrid_tf(*arguments, **cache).stdout
    assert run(sys.executable, "-c", COMMAND, *arguments, cwd=installed, **cache).stdout == first
    assert f"{Verifier.load(tiny_folder).verify(*photos).probability:.4f}" in first
    assert len(list(old.iterdir())) == 2
