"""The loss over all pairs of a batch's faces. Embeddings are [B, K, D]: albums of K photos of one person."""

import functools
from typing import Any

from keras import ops

from hybrid_tf.training.fitting import Objective

# Between embeddings of unit variance. Strangers lie about 1 apart.
_SAME_BELOW = 0.8
_EXCLUDED = 1e4


def contrastive(sharpness: float) -> Objective:
    """The labels are the albums' people. `sharpness` is the log-odds that a unit of distance costs."""
    return Objective(functools.partial(_loss, sharpness=sharpness), _accuracy)


def _compared(people: Any, embeddings: Any) -> tuple[Any, Any, Any]:
    """For every two faces: their distance, whether they share an album, and whether they are strangers."""
    _, photos, width = embeddings.shape
    faces, people = ops.reshape(embeddings, (-1, width)), ops.repeat(ops.reshape(people, (-1,)), photos)
    lengths = ops.sum(ops.square(faces), axis=1)
    squares = lengths[:, None] + lengths - 2 * ops.matmul(faces, ops.transpose(faces))
    numbers = ops.cumsum(ops.ones_like(people, "int32")) - 1
    genuine = (numbers[:, None] // photos == numbers // photos) & (numbers[:, None] != numbers)
    distances = ops.sqrt(squares / (2 * width) + 1e-3)
    return distances, ops.cast(genuine, "float32"), ops.cast(people[:, None] != people, "float32")


def _mean_by_album(values: Any, chosen: Any, photos: int) -> Any:
    by_face = ops.divide_no_nan(ops.sum(values * chosen, axis=1), ops.sum(chosen, axis=1))
    return ops.mean(ops.reshape(by_face, (-1, photos)), axis=1)


def _loss(people: Any, embeddings: Any, sharpness: float) -> Any:
    """A genuine pair must beat the hardest impostors of the whole batch, because one threshold serves all."""
    distances, genuine, impostors = _compared(people, embeddings)
    scores, faces = -sharpness * distances, ops.cast(ops.shape(distances)[0], "float32")
    rival = ops.logsumexp(scores - _EXCLUDED * (1 - impostors)) - ops.log(faces)
    return _mean_by_album(ops.softplus(rival - scores), genuine, embeddings.shape[1])


def _accuracy(people: Any, embeddings: Any) -> Any:
    """Genuine and impostor pairs count for half each."""
    distances, genuine, impostors = _compared(people, embeddings)
    same, photos = ops.cast(distances < _SAME_BELOW, "float32"), embeddings.shape[1]
    return (_mean_by_album(same, genuine, photos) + _mean_by_album(1 - same, impostors, photos)) / 2
