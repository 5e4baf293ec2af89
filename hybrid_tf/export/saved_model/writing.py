"""Writing the SavedModel."""

from importlib import metadata
from pathlib import Path

import tensorflow as tf

from hybrid_tf.export.saved_model.served import Served
from hybrid_tf.export.saved_model.warm_up import write_warm_up
from hybrid_tf.inference.engine import Engine
from hybrid_tf.presets.folder import Preset


def write_saved_model(preset: Preset, folder: Path, threshold: float) -> None:
    root = Served(engine := Engine(preset), threshold)
    options = tf.saved_model.SaveOptions(namespace_whitelist=[], experimental_custom_gradients=False)
    tf.saved_model.save(root, str(folder), root.signature_functions(), options)
    # The graph holds MTCNN's weights.
    licence = metadata.distribution("mtcnn").read_text("LICENSE") or ""
    (folder / "assets.extra").mkdir()
    (folder / "assets.extra" / "MTCNN_LICENSE").write_text(licence, encoding="utf-8")
    write_warm_up(folder, engine)
