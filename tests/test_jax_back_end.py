import sys

import pytest

from tests.support import ROOT, run

PYTEST_WITHOUT_TENSORFLOW = """
import sys
sys.modules["tensorflow"] = None
import keras, pytest
assert keras.backend.backend() == "jax"
# JAX compiles anew for every shape, so one network's will do.
sys.exit(pytest.main(["--noconftest", "-q", "-k", "not plain_networks or structure0", *sys.argv[1:]]))
"""
HYBRID = "tests/model/test_hybrid.py tests/model/test_pooled_conv.py"


@pytest.mark.parametrize("tests", ["tests/layers", pytest.param(HYBRID, marks=pytest.mark.slow)])
def test_layers_and_hybrid_pass_their_tests_on_jax_alone(tests):
    settings = {"KERAS_BACKEND": "jax", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
    done = run(sys.executable, "-c", PYTEST_WITHOUT_TENSORFLOW, *tests.split(), cwd=ROOT, **settings)
    assert " passed" in done.stdout
