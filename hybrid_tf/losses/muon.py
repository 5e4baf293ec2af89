"""The Muon optimizer (Jordan et al., 2024). Keras's own leaves every convolution's kernel to Adam."""

import math
from typing import Any

import keras
from keras import ops

# Of a polynomial that takes every singular value close to 1 in a few rounds.
_NEWTON_SCHULZ, _ROUNDS = (3.4445, -4.775, 2.0315), 4


@keras.saving.register_keras_serializable("hybrid_tf")
class Muon(keras.optimizers.Adam):
    """Steps as far in a kernel's weak directions as in its strong ones, cell by cell. Biases get Adam.

    >>> Muon.from_config(Muon(0.02, weight_decay=0.05).get_config()).weight_decay
    0.05

    Args:
        adam_share: The biases' learning rate, as a share of the kernels'.
        **kwargs: As for Adam. `beta_1` is the momentum, and `weight_decay` spares the biases.
    """

    def __init__(self, learning_rate: Any = 0.02, adam_share: float = 1.0, **kwargs: Any) -> None:
        super().__init__(learning_rate, **{"name": "muon"} | kwargs)
        self.adam_share = adam_share
        self.exclude_from_weight_decay(var_names=["bias", "beta"])

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        shape = tuple(variable.shape)
        if len(shape) not in (2, 4, 6):  # A dense kernel, a convolution's, or a locally shared one.
            super().update_step(gradient, variable, self.adam_share * learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        self.assign(momentum, self.beta_1 * momentum + gradient)
        by_cell = ops.reshape(gradient + self.beta_1 * momentum, (math.prod(shape[:-4]), -1, shape[-1]))
        self.assign_sub(variable, learning_rate * ops.reshape(orthogonalised(by_cell), shape))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"adam_share": self.adam_share}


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
