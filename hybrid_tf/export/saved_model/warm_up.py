"""Requests that a server runs before its first client's, so that it has optimised every signature."""

import io
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image, ImageDraw, ImageFilter
from tensorflow_serving.apis import prediction_log_pb2

from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.signatures import MODEL_NAME
from hybrid_tf.inference.subjects import encoded

_FILE = "assets.extra/tf_serving_warmup_requests"

# A signature's name, and its inputs.
Request = tuple[str, dict[str, np.ndarray]]


def drawn_face() -> Image.Image:
    """It is nobody's photo, and the detector takes it for a face, so it is scored."""
    image = Image.new("RGB", (250, 250), (120, 130, 140))
    draw = ImageDraw.Draw(image)
    draw.ellipse((72, 45, 178, 150), (50, 35, 25))
    draw.ellipse((80, 65, 170, 190), (215, 170, 145))
    for x in (105, 145):
        draw.ellipse((x - 12, 100, x + 12, 105), (90, 60, 45))
        draw.ellipse((x - 9, 110, x + 9, 119), (60, 45, 40))
    draw.ellipse((115, 136, 135, 144), (160, 110, 95))
    draw.ellipse((107, 156, 143, 165), (150, 70, 70))
    return image.filter(ImageFilter.GaussianBlur(2))


def _as_batch(image: Image.Image, image_format: str) -> np.ndarray:
    file = io.BytesIO()
    image.save(file, image_format)
    return np.array([file.getvalue()], object)


def _requests(engine: Engine) -> list[Request]:
    image = drawn_face()
    photos = {"image_a": _as_batch(image, "JPEG"), "image_b": _as_batch(image, "PNG")}
    [template], [found] = encoded(engine, image)
    face, landmarks = (part[None] for part in found.aligned or ())
    stored = np.array([template.to_bytes()], object)
    return [
        ("encode", {"image": photos["image_a"]}),
        ("compare", {"template_a": stored, "template_b": stored}),
        ("explain", photos),
        ("align", {"image": photos["image_a"]}),
        ("aligned", {"face_a": face, "landmarks_a": landmarks, "face_b": face, "landmarks_b": landmarks}),
        ("serving_default", photos),
    ]


def write_warm_up(export: Path, engine: Engine) -> None:
    with tf.io.TFRecordWriter(str(export / _FILE)) as writer:
        for signature, inputs in _requests(engine):
            log = prediction_log_pb2.PredictionLog()
            request = log.predict_log.request
            request.model_spec.name, request.model_spec.signature_name = MODEL_NAME, signature
            for name, values in inputs.items():
                request.inputs[name].CopyFrom(tf.make_tensor_proto(values))
            writer.write(log.SerializeToString())
