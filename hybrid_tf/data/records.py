"""The two kinds of TFRecord that a prepared dataset holds, as TFDS features."""

import functools
import math
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds

from hybrid_tf.faces.geometry import CANVAS_HEIGHT, CANVAS_WIDTH, REGIONS

FORMAT_VERSION = "1.0.0"
FACES, REGION_PAIRS = "faces", "region_pairs"

# As a PNG, measured over LFW.
FACE_BYTES = 43_000
REGION_PAIR_BYTES = 2 * sum(math.prod(region.shape) for region in REGIONS.values())


def _common_features() -> dict[str, tfds.features.FeatureConnector]:
    return {
        "person": tfds.features.Text(),
        "photo": tfds.features.Text(doc="The photo's path within its collection."),
        "sha256": tfds.features.Text(doc="Of the photo's file."),
        "landmarks": tfds.features.Tensor(shape=(5, 2), dtype=np.float32, doc="(x, y) on the aligned face."),
    }


@functools.cache
def face_features() -> tfds.features.FeaturesDict:
    return tfds.features.FeaturesDict(
        {
            **_common_features(),
            "image": tfds.features.Image(shape=(CANVAS_HEIGHT, CANVAS_WIDTH, 3), encoding_format="png"),
            "confidence": tfds.features.Scalar(np.float32, doc="O-Net's, that this is a face."),
            "fold": tfds.features.Scalar(np.int32, doc="The person's test fold from 1, or 0 for none."),
        }
    )


def parse_face(serialized: bytes) -> dict[str, Any]:
    """A face record, with its texts as bytes and its image still a PNG."""
    features = tf.train.Example.FromString(serialized).features.feature
    return {
        **{name: features[name].bytes_list.value[0] for name in ("person", "photo", "sha256", "image")},
        "landmarks": np.array(features["landmarks"].float_list.value, np.float32).reshape(5, 2),
        "confidence": features["confidence"].float_list.value[0],
        "fold": features["fold"].int64_list.value[0],
    }


@functools.cache
def region_pair_features() -> tfds.features.FeaturesDict:
    def side() -> dict[str, object]:
        crops = {
            name: tfds.features.Tensor(shape=region.shape, dtype=np.uint8, encoding="bytes")
            for name, region in REGIONS.items()
        }
        return {**_common_features(), "regions": crops}

    return tfds.features.FeaturesDict(
        {
            "a": side(),
            "b": side(),
            "same": np.bool_,
            "index": tfds.features.Scalar(np.int32, doc="The pair's place in its split's list, from 0."),
        }
    )
