"""Writing and reading templates in the graph, in the format of `Template.to_bytes`."""

import itertools
from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from hybrid_tf.export.saved_model.binary import as_text, has, length, part
from hybrid_tf.export.saved_model.decoding import first_fault
from hybrid_tf.faces.settings import ALIGNMENT_VERSION
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.signatures import DAMAGED_TEMPLATE, FACE, LANDMARKS, NO_TEMPLATE, OTHER_TEMPLATE
from hybrid_tf.inference.template import ALIGNED_FIELDS, FACE_FIELDS, FORMAT_VERSION, HEADER, MAGIC, MAX_VALUE

_ADLER_MODULUS, _CHECKSUM_BYTES = 65_521, 4
_MAX_BYTES = 1 << 20


def pack(engine: Engine, side: Mapping[str, tf.Tensor], vector: tf.Tensor) -> tf.Tensor:
    """`side` is a clear face, as the graph found it in a file."""
    model = bytes.fromhex(engine.preset.encoder)
    header = HEADER.pack(MAGIC, FORMAT_VERSION, ALIGNMENT_VERSION, model, engine.dimensions)
    fields = [
        tf.constant(np.frombuffer(header, np.uint8)),
        vector,
        tf.cast(tf.round(side["box"]), tf.int32),
        side["count"],
        tf.round(10 * tf.cast(side["photo_landmarks"], tf.float64)) / 10,
        side["quality"],
        tf.io.decode_raw(side["weakness"], tf.uint8, fixed_length=FACE_FIELDS["weakness"].itemsize),
        tf.cast(side["confidence"], tf.float64),
        *((side["face"], side["landmarks"]) if engine.has_convnets else ()),
    ]
    content = tf.concat(list(map(_bytes_of, fields)), 0)
    return as_text(tf.concat([content, _adler32(content)], 0))


def unpack(engine: Engine, template: tf.Tensor) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
    """Returns what is wrong with it ("" for nothing), and its `vector`, `quality`, `face` and `landmarks`.

    It `is_foreign` where another model made it. As in `Engine.check`, its face must then be encoded again.
    """

    def read(start: tf.Tensor | int, count: int) -> tf.Tensor:
        return tf.io.decode_raw(part(template, start, count), tf.uint8, fixed_length=count)

    dimensions = tf.cast(tf.bitcast(read(HEADER.size - 4, 4), tf.uint32), tf.int64)
    sizes = [FACE_FIELDS.itemsize, *(ALIGNED_FIELDS[name].itemsize for name in ("image", "landmarks"))]
    described, face, landmarks = tf.split(read(HEADER.size + 4 * dimensions, sum(sizes)), sizes)
    after_vector = length(template) - HEADER.size - 4 * dimensions - _CHECKSUM_BYTES
    has_pixels = after_vector == sum(sizes)
    vector = read(HEADER.size, 4 * engine.dimensions + 4)[:-4]  # TensorFlow decodes no empty string.
    vector, landmarks = (tf.bitcast(tf.reshape(each, (-1, 4)), tf.float32) for each in (vector, landmarks))
    stored = tf.io.decode_raw(part(template, 0, _MAX_BYTES), tf.uint8)
    assert FACE_FIELDS.fields
    quality = tf.bitcast(described[FACE_FIELDS.fields["quality"][1] :][:8], tf.float64)
    versions = itertools.product(range(1, FORMAT_VERSION + 1), range(ALIGNMENT_VERSION + 1))
    is_known = tf.reduce_any([has(template, len(MAGIC), bytes(each)) for each in versions])
    models = map(bytes.fromhex, engine.preset.template_models)
    is_foreign = ~tf.reduce_any([has(template, len(MAGIC) + 2, each) for each in models])
    is_whole = has_pixels | ((after_vector == FACE_FIELDS.itemsize) & (not engine.has_convnets))
    is_whole &= (dimensions == engine.dimensions) & tf.reduce_all(tf.abs(vector) < MAX_VALUE)
    fault = first_fault(
        (~has(template, 0, MAGIC), NO_TEMPLATE),
        (
            as_text(stored[-_CHECKSUM_BYTES:]) != as_text(_adler32(stored[:-_CHECKSUM_BYTES])),
            DAMAGED_TEMPLATE,
        ),
        (~is_known | (is_foreign & ~has_pixels), OTHER_TEMPLATE),
        (~is_foreign & ~is_whole, DAMAGED_TEMPLATE),
    )
    pixels = {"face": tf.reshape(face, FACE.shape), "landmarks": tf.reshape(landmarks, LANDMARKS.shape)}
    return fault, {"vector": vector, "quality": quality, "is_foreign": is_foreign, **pixels}


def _bytes_of(values: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tf.bitcast(values, tf.uint8), [-1])


def _adler32(content: tf.Tensor) -> tf.Tensor:
    running = 1 + tf.cumsum(tf.cast(content, tf.int64))
    sums = tf.stack([1 + tf.reduce_sum(tf.cast(content, tf.int64)), tf.reduce_sum(running)])
    return _bytes_of(tf.cast(sums % _ADLER_MODULUS, tf.uint16))
