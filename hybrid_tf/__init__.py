"""Face verification with a hybrid ConvNet-RBM. Importing this package does not load TensorFlow."""

import importlib
import os
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from hybrid_tf.errors import (
    GalleryError,
    HybridTFError,
    ModelError,
    NoFaceError,
    NotEnrolledError,
    PhotoError,
    PoorFaceError,
    TemplateError,
    require_extra,
)
from hybrid_tf.verdict import Enrollment, Face, Identification, Result

if TYPE_CHECKING:
    from hybrid_tf.albums.checking import check
    from hybrid_tf.albums.grouping import group
    from hybrid_tf.data.faces import faces_dataset
    from hybrid_tf.data.pairs import pairs_dataset
    from hybrid_tf.encoders.face_encoder import FaceEncoder
    from hybrid_tf.gallery.gallery import Gallery
    from hybrid_tf.inference.template import Template
    from hybrid_tf.inference.verifier import Verifier
    from hybrid_tf.model.hybrid import Hybrid

# ONNX Runtime reports to its maker unless this is set before its import. No later call stops that.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.4.0"
__all__ = [
    "Enrollment",
    "Face",
    "FaceEncoder",
    "Gallery",
    "GalleryError",
    "Hybrid",
    "HybridTFError",
    "Identification",
    "ModelError",
    "NoFaceError",
    "NotEnrolledError",
    "PhotoError",
    "PoorFaceError",
    "Result",
    "Template",
    "TemplateError",
    "Verifier",
    "check",
    "faces_dataset",
    "group",
    "pairs_dataset",
]

# These are imported when they are first used.
_MODULES = {
    "FaceEncoder": "encoders.face_encoder",
    "Gallery": "gallery.gallery",
    "Hybrid": "model.hybrid",
    "Template": "inference.template",
    "Verifier": "inference.verifier",
    "check": "albums.checking",
    "faces_dataset": "data.faces",
    "group": "albums.grouping",
    "pairs_dataset": "data.pairs",
}
_NEED_KERAS = {
    "FaceEncoder": "keras",
    "Hybrid": "keras",
    "faces_dataset": "tensorflow",
    "pairs_dataset": "tensorflow",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in _NEED_KERAS:
        require_extra("tensorflow", _NEED_KERAS[name])
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    """Without what is not installed, so that `help` can go through it."""
    return sorted({*globals(), *__all__} - {x for x, module in _NEED_KERAS.items() if not find_spec(module)})
