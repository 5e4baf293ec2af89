"""The classification RBM of section 3.3."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops


@keras.saving.register_keras_serializable("hybrid_tf")
class ClassificationRBM(keras.layers.Layer):
    """A restricted Boltzmann machine from features [B, K] to log p(y | x) [B, classes], by equation 5.

    >>> log_p = ClassificationRBM(hidden_units=8)(np.ones((1, 20)))
    >>> round(float(np.exp(log_p).sum()), 4)
    1.0

    The products of that equation overflow, so they are taken as sums of softplus. The outputs are valid
    logits: train with `SparseCategoricalCrossentropy(from_logits=True)`.

    Weights, with the paper's letters: `kernel` [K, J] is Wᵀ, `class_kernel` [classes, J] is Uᵀ,
    `hidden_bias` [J] is c and `class_bias` [classes] is d. The input bias b cancels out.
    """

    def __init__(self, hidden_units: int = 8, classes: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if hidden_units < 1 or classes < 2:
            raise ValueError(
                "Expected at least one hidden unit and two classes. "
                f"Received: hidden_units={hidden_units}, classes={classes}"
            )
        self.hidden_units = hidden_units
        self.classes = classes
        self.input_spec = keras.InputSpec(ndim=2)

    def build(self, input_shape: Sequence[Any]) -> None:
        self.kernel = self._matrix(input_shape[1], "kernel")
        self.class_kernel = self._matrix(self.classes, "class_kernel")
        self.hidden_bias = self.add_weight((self.hidden_units,), "zeros", name="hidden_bias")
        self.class_bias = self.add_weight((self.classes,), "zeros", name="class_bias")
        self.input_spec = keras.InputSpec(ndim=2, axes={1: input_shape[1]})

    def _matrix(self, rows: int, name: str) -> keras.Variable:
        limit = max(rows, self.hidden_units) ** -0.5
        initializer = keras.initializers.RandomUniform(-limit, limit)
        return self.add_weight((rows, self.hidden_units), initializer, name=name)

    def call(self, inputs: Any) -> Any:
        drive = ops.matmul(inputs, self.kernel) + self.hidden_bias
        by_class = ops.softplus(ops.expand_dims(drive, 1) + self.class_kernel)
        # What all classes share cancels. Left in, a large drive would round the class bias away.
        by_class -= ops.stop_gradient(ops.max(by_class, axis=1, keepdims=True))
        return ops.log_softmax(ops.sum(by_class, axis=2) + self.class_bias)

    def compute_output_shape(self, input_shape: Sequence[Any]) -> tuple[Any, ...]:
        return input_shape[0], self.classes

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"hidden_units": self.hidden_units, "classes": self.classes}
