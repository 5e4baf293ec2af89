import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from hybrid_tf.layers import ClassificationRBM


def enumerate_hidden_states(x, kernel, class_kernel, hidden_bias, class_bias):
    """log p(y | x), by summing e^-E(y, x, h) over every binary h."""
    states = np.array(list(itertools.product((0.0, 1.0), repeat=len(hidden_bias))))
    negative_energy = [
        [
            [h @ kernel.T @ row + h @ class_kernel[y] + h @ hidden_bias + bias for h in states]
            for y, bias in enumerate(class_bias)
        ]
        for row in x
    ]
    by_class = logsumexp(negative_energy, axis=2)
    return by_class - logsumexp(by_class, axis=1, keepdims=True)


# At a scale of 300 the products of equation 5 overflow even float64.
@pytest.mark.parametrize(("hidden_units", "classes", "scale"), [(1, 2, 1), (8, 2, 1), (4, 3, 1), (8, 2, 300)])
def test_equals_enumeration_of_its_hidden_states(hidden_units, classes, scale):
    rng = np.random.default_rng(0)
    rbm = ClassificationRBM(hidden_units, classes)
    rbm.build((None, 6))
    rbm.set_weights([rng.normal(size=weight.shape) for weight in rbm.weights])
    x = (scale * rng.normal(size=(5, 6))).astype(np.float32)
    expected = enumerate_hidden_states(x, *rbm.get_weights())
    np.testing.assert_allclose(rbm(x), expected, atol=1e-5 * scale)


def test_starts_as_in_the_paper():
    rbm = ClassificationRBM(8)
    rbm.build((None, 38_400))
    kernel, class_kernel, hidden_bias, class_bias = rbm.get_weights()
    assert np.abs(kernel).max() == pytest.approx(38_400**-0.5, rel=0.01)
    assert 0 < np.abs(class_kernel).max() <= 8**-0.5
    assert not hidden_bias.any() and not class_bias.any()
