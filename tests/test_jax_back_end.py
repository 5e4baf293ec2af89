import sys

from tests.support import ROOT, run

PYTEST_WITHOUT_TENSORFLOW = """
import sys
sys.modules["tensorflow"] = None
import keras, pytest
assert keras.backend.backend() == "jax"
tests = ["tests/layers", *(f"tests/model/test_{name}.py" for name in ("hybrid", "pooled_conv"))]
# JAX compiles anew for every shape, so one network's will do.
only = "not plain_networks or structure0"
sys.exit(pytest.main(["--noconftest", "-q", "-k", only, *tests]))
"""


def test_layers_and_hybrid_pass_their_tests_on_jax_alone():
    quickly = {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
    done = run(sys.executable, "-c", PYTEST_WITHOUT_TENSORFLOW, cwd=ROOT, KERAS_BACKEND="jax", **quickly)
    assert " passed" in done.stdout
