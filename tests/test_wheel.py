import shutil
import sys

from tests.support import ROOT, run

WITHOUT_EXTRAS = """
import sys
extras = ["apache_beam", "tensorflow_datasets", "tensorboard", "fastapi", "uvicorn", "skimage", "jax"]
extras += ["onnx", "huggingface_hub", "dlib", "sklearn", "python_multipart"]
sys.modules.update(dict.fromkeys(extras))
from hybrid_tf.cli import main
from hybrid_tf.presets.names import BUNDLED_MODEL
assert BUNDLED_MODEL.parents[1].name == "installed"
a, b = sys.argv[1:]
for arguments in (["enroll", "g.db", "--name", "Ann", a, "--model", "dlib_resnet"], ["identify", "g.db", b]):
    assert not main.app(arguments, standalone_mode=False)
sys.argv[1:] = ["verify", a, b]
main.main()
"""


def test_the_wheel_verifies_and_identifies_outside_the_checkout(portraits, tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for package in ("hybrid_tf", "beam_pipelines", "tfds_builders", "saved_models"):
        shutil.copytree(ROOT / package, source / package)
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), installed, "zip")
    assert (installed / "tfds_builders/hybrid_lfw/checksums.tsv").exists()
    assert (installed / "hybrid_tf/serving/page/index.html").exists()
    assert (installed / "hybrid_tf/evaluation/report.html").exists()
    assert (installed / "hybrid_tf/model/recipes/fast.toml").exists()
    photos = portraits / "collins.png", portraits / "collins_altered.jpg"
    command = (sys.executable, "-c", WITHOUT_EXTRAS, *photos)
    output = run(*command, cwd=installed, ONEDNN_VERBOSE="1").stdout
    assert ": Ann (" in output and "\nsame (" in f"\n{output}" and ",convolution,ref" not in output
