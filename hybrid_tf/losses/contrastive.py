"""The loss over all pairs of a batch's faces, for learning from people's labels."""

import itertools
from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

# Between embeddings of unit variance. Strangers lie about 1 apart.
_SAME_BELOW = 0.8
_EXCLUDED = 1e4


@keras.saving.register_keras_serializable("hybrid_tf")
class ContrastiveLoss(keras.losses.Loss):
    """Asks each genuine pair to beat the hardest impostors of the whole batch, as one threshold serves all.

    It is the unified loss of Sun et al., "Circle Loss" (CVPR 2020, equation 1), on distances. It takes
    people's numbers [B, 1] and embeddings [B, D], which it scales to unit variance. It also takes embeddings
    [B, K, D] of K photos of each person, which have that variance already.

    >>> people, close = np.array([[0], [0], [1], [1]]), np.array([[1, 0], [1, 0.1], [-1, 0], [-1, 0.1]])
    >>> float(ContrastiveLoss()(people, close)) < 0.01 < float(ContrastiveLoss()(people, close[[0, 2, 1, 3]]))
    True

    Args:
        sharpness: The log-odds that a unit of distance costs.
        parts: The widths of the parts of an embedding that each have to tell people apart alone.
    """

    def __init__(self, sharpness: float = 16.0, parts: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sharpness, self.parts = sharpness, tuple(parts)

    def call(self, people: Any, embeddings: Any) -> Any:
        losses = [self._of_one_part(people, part) for part in split_into(self.parts, embeddings)]
        return sum(losses) / len(losses)

    def _of_one_part(self, people: Any, embeddings: Any) -> Any:
        distances, genuine, impostors = _compared(people, embeddings)
        scores, faces = -self.sharpness * distances, ops.cast(ops.shape(distances)[0], "float32")
        rival = ops.logsumexp(scores - _EXCLUDED * (1 - impostors)) - ops.log(faces)
        return _mean_by_row(ops.softplus(rival - scores), genuine, embeddings)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"sharpness": self.sharpness, "parts": self.parts}


def pair_accuracy(people: Any, embeddings: Any) -> Any:
    """Of all pairs, for what ContrastiveLoss takes. Genuine and impostor pairs count for half each."""
    distances, genuine, impostors = _compared(people, embeddings)
    same = ops.cast(distances < _SAME_BELOW, "float32")
    return (_mean_by_row(same, genuine, embeddings) + _mean_by_row(1 - same, impostors, embeddings)) / 2


def split_into(parts: Sequence[int], embeddings: Any) -> list[Any]:
    if len(parts) < 2:
        return [embeddings]
    return ops.split(embeddings, list(itertools.accumulate(parts[:-1])), axis=-1)


def _photos_in_a_row(embeddings: Any) -> int:
    return embeddings.shape[1] if len(embeddings.shape) == 3 else 1


def _compared(people: Any, embeddings: Any) -> tuple[Any, Any, Any]:
    """For every two faces: their distance, whether they are a genuine pair, and whether strangers."""
    photos, width = _photos_in_a_row(embeddings), embeddings.shape[-1]
    faces, people = ops.reshape(embeddings, (-1, width)), ops.repeat(ops.reshape(people, (-1,)), photos)
    numbers = ops.cumsum(ops.ones_like(people, "int32")) - 1
    owners = numbers // photos
    if photos == 1:
        faces, owners = faces * ops.rsqrt(ops.mean(ops.var(faces, axis=0)) + 1e-9), people
    lengths = ops.sum(ops.square(faces), axis=1)
    squares = lengths[:, None] + lengths - 2 * ops.matmul(faces, ops.transpose(faces))
    genuine = (owners[:, None] == owners) & (numbers[:, None] != numbers)
    distances = ops.sqrt(ops.relu(squares) / (2 * width) + 1e-3)
    return distances, ops.cast(genuine, "float32"), ops.cast(people[:, None] != people, "float32")


def _mean_by_row(values: Any, chosen: Any, embeddings: Any) -> Any:
    by_face = ops.divide_no_nan(ops.sum(values * chosen, axis=1), ops.sum(chosen, axis=1))
    return ops.mean(ops.reshape(by_face, (-1, _photos_in_a_row(embeddings))), axis=1)
