"""Face verification with a hybrid ConvNet-RBM. Importing this package does not load TensorFlow."""

from typing import TYPE_CHECKING, Any

from hybrid_tf.errors import HybridTFError, ModelError, NoFaceError, PhotoError

if TYPE_CHECKING:
    from hybrid_tf.verifier import Result, Verifier

__all__ = ["HybridTFError", "ModelError", "NoFaceError", "PhotoError", "Result", "Verifier"]


def __getattr__(name: str) -> Any:
    if name in ("Result", "Verifier"):
        from hybrid_tf import verifier

        return getattr(verifier, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
