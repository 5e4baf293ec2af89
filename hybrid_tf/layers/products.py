"""A product along the last axis, for tensors whose only unknown size is the batch's."""

from typing import Any

from keras import ops


def times(x: Any, matrix: Any) -> Any:
    """As `ops.matmul`, which would add a dozen operations on shapes to an exported graph."""
    product = ops.matmul(ops.reshape(x, (-1, x.shape[-1])), matrix)
    return ops.reshape(product, (-1, *x.shape[1:-1], matrix.shape[1]))
