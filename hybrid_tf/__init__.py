"""Face verification with a hybrid ConvNet-RBM. Importing this package does not load TensorFlow."""

from typing import TYPE_CHECKING, Any

from hybrid_tf.errors import HybridTFError, ModelError, NoFaceError, PhotoError
from hybrid_tf.verdict import Face, Result

if TYPE_CHECKING:
    from hybrid_tf.verifier import Verifier

__version__ = "0.2.0"
__all__ = ["Face", "HybridTFError", "ModelError", "NoFaceError", "PhotoError", "Result", "Verifier"]


def __getattr__(name: str) -> Any:
    if name == "Verifier":
        from hybrid_tf.verifier import Verifier

        return Verifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
