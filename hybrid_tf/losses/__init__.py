"""The losses and the optimizer that train a FaceEncoder. They run on any Keras back end."""

from hybrid_tf.errors import require_extra

require_extra("tensorflow", "keras")

from hybrid_tf.losses.contrastive import ContrastiveLoss  # noqa: E402
from hybrid_tf.losses.muon import Muon  # noqa: E402
from hybrid_tf.losses.teacher import TeacherLoss  # noqa: E402

__all__ = ["ContrastiveLoss", "Muon", "TeacherLoss"]
