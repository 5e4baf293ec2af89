"""The Muon optimizer (Jordan et al., 2024). Keras's own leaves every convolution's kernel to Adam."""

import math
from typing import Any

import keras
from keras import ops

# Of a polynomial that takes every singular value close to 1 in a few rounds.
_NEWTON_SCHULZ, _ROUNDS = (3.4445, -4.775, 2.0315), 4


class Muon(keras.optimizers.Adam):
    """Steps as far in a kernel's weak directions as in its strong ones, cell by cell. Biases get Adam."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        shape = tuple(variable.shape)
        if len(shape) not in (2, 6):  # A dense kernel, or a locally shared one.
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        self.assign(momentum, self.beta_1 * momentum + gradient)
        by_cell = ops.reshape(gradient + self.beta_1 * momentum, (math.prod(shape[:-4]), -1, shape[-1]))
        self.assign_sub(variable, learning_rate * ops.reshape(orthogonalised(by_cell), shape))


def orthogonalised(matrices: Any) -> Any:
    """[N, rows, columns] with the same singular vectors, and singular values near 1."""
    matrices /= ops.sqrt(ops.sum(ops.square(matrices), axis=(1, 2), keepdims=True)) + 1e-9
    gram = ops.matmul(ops.transpose(matrices, (0, 2, 1)), matrices)
    (a, b, c), identity = _NEWTON_SCHULZ, ops.eye(matrices.shape[2])
    factor = identity
    # On the small Gram matrix, so that the tall one is multiplied only once.
    for _ in range(_ROUNDS):
        step = a * identity + b * gram + c * ops.matmul(gram, gram)
        factor, gram = ops.matmul(factor, step), ops.matmul(step, ops.matmul(gram, step))
    return ops.matmul(matrices, factor)
