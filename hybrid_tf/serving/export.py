"""Writing a model as the next version in a TensorFlow Serving model folder."""

from pathlib import Path

import tensorflow as tf

from hybrid_tf.faces import mtcnn
from hybrid_tf.inference.scorer import Scorer
from hybrid_tf.inference.thresholds import threshold_for_pair
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.serving.graph import Served
from hybrid_tf.serving.warm_up import write_warm_up
from hybrid_tf.storage import staged


def export(model: Hybrid, folder: Path, threshold: float | None = None) -> Path:
    """Returns `folder/<next integer>`. It appears whole, since a server loads it as soon as it does."""
    versions = [int(path.name) for path in folder.glob("*") if path.name.isdecimal()]
    target = folder / str(max(versions, default=0) + 1)
    with staged(target) as draft:
        scorer = Scorer(model)
        root = Served(scorer, threshold_for_pair(scorer.info, None, threshold))
        options = tf.saved_model.SaveOptions(namespace_whitelist=[], experimental_custom_gradients=False)
        tf.saved_model.save(root, str(draft), root.signature_functions(), options)
        # The graph holds MTCNN's weights.
        (draft / "assets.extra").mkdir()
        (draft / "assets.extra" / "MTCNN_LICENSE").write_text(mtcnn.licence(), encoding="utf-8")
        write_warm_up(draft, scorer)
    return target
