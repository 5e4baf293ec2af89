"""The served graph: encoded photos to verdicts, in stock TensorFlow ops."""

import tensorflow as tf

from hybrid_tf.faces.alignment import AlignedFace, align_photo, blank_face
from hybrid_tf.model.scoring import PairScorer

_JPEG_SIGNATURE, _PNG_SIGNATURE = b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n"


def _starts_with(encoded: tf.Tensor, signature: bytes) -> tf.Tensor:
    return tf.equal(tf.strings.substr(encoded, 0, len(signature)), signature)


@tf.function(input_signature=[tf.TensorSpec([], tf.string)], autograph=False)
def _face_in(encoded: tf.Tensor) -> tuple[tf.Tensor, AlignedFace]:
    """Returns what is wrong with a photo ("" for nothing), and its face."""
    is_jpeg = _starts_with(encoded, _JPEG_SIGNATURE)

    def decode_and_align() -> tuple[tf.Tensor, AlignedFace]:
        photo = tf.cond(
            is_jpeg,
            # The accurate DCT gives the same pixels as Pillow, which the Verifier and training use.
            lambda: tf.io.decode_jpeg(encoded, channels=3, dct_method="INTEGER_ACCURATE"),
            lambda: tf.io.decode_png(encoded, channels=3),
        )
        found, face = align_photo(photo)
        return tf.where(found, "", "no face found"), face

    return tf.cond(
        is_jpeg | _starts_with(encoded, _PNG_SIGNATURE),
        decode_and_align,
        lambda: (tf.constant("not a JPEG or PNG image"), blank_face()),
    )


def serving_function(scorer: PairScorer, threshold: float) -> tf.types.experimental.PolymorphicFunction:
    """A row whose status is not "ok" has probability -1 and `same` false. JSON has no NaN to offer."""

    def verify_row(photos: tuple[tf.Tensor, tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
        (fault_a, a), (fault_b, b) = map(_face_in, photos)
        status = tf.where(
            fault_a != "", "image_a: " + fault_a, tf.where(fault_b != "", "image_b: " + fault_b, "ok")
        )
        probability = scorer.score(
            a.image[None], a.landmarks[None], b.image[None], b.landmarks[None]
        ).probability[0]
        return tf.where(status == "ok", probability, -1.0), status

    photos = [tf.TensorSpec([None], tf.string, name) for name in ("image_a", "image_b")]

    @tf.function(input_signature=photos, autograph=False)
    def serve(image_a: tf.Tensor, image_b: tf.Tensor) -> dict[str, tf.Tensor]:
        check = tf.debugging.assert_equal(
            tf.size(image_a), tf.size(image_b), "image_a and image_b must hold as many photos"
        )
        # Row by row, so that memory does not grow with the request.
        with tf.control_dependencies([check]):
            probability, status = tf.map_fn(
                verify_row,
                (image_a, image_b),
                fn_output_signature=(tf.float32, tf.string),
                parallel_iterations=2,
            )
        return {"probability": probability, "same": probability > threshold, "status": status}

    return serve
