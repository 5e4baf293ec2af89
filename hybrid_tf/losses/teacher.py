"""The loss of a student against its teacher's embeddings."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from hybrid_tf.losses.contrastive import split_into


@keras.saving.register_keras_serializable("hybrid_tf")
class TeacherLoss(keras.losses.Loss):
    """One less the cosine between each face's target [B, 128] and its embedding.

    Learning a teacher's embeddings of made-up faces follows Otroshi Shahreza et al., "SynthDistill" (2023).

    >>> round(float(TeacherLoss()(np.array([[0.6, 0.8]]), np.array([[5.0, 0.0]]))), 2)
    0.4

    Args:
        parts: The widths of the parts of an embedding that each have to learn alone. A part of width W has
            unit variance, and learns the first W columns of the targets at that variance.
    """

    def __init__(self, parts: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.parts = tuple(parts)

    def call(self, targets: Any, embeddings: Any) -> Any:
        if self.parts:
            targets /= ops.std(targets, axis=0) + 1e-3
        cosines = [
            ops.sum(ops.normalize(targets[:, : part.shape[1]]) * ops.normalize(part), axis=1)
            for part in split_into(self.parts, embeddings)
        ]
        return 1 - sum(cosines) / len(cosines)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"parts": self.parts}
