import sys

from tests.support import ROOT, run

PYTEST_WITHOUT_TENSORFLOW = """
import sys
sys.modules["tensorflow"] = None
import keras, pytest
assert keras.backend.backend() == "jax"
tests = ["tests/layers", "tests/model/test_hybrid.py", "tests/model/test_identity.py"]
sys.exit(pytest.main(["--noconftest", "-q", *tests]))
"""


def test_layers_and_hybrid_pass_their_tests_on_jax_alone():
    done = run(sys.executable, "-c", PYTEST_WITHOUT_TENSORFLOW, cwd=ROOT, KERAS_BACKEND="jax")
    assert " passed" in done.stdout
