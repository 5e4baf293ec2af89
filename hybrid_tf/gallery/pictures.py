"""The aligned face that a gallery keeps of a photo: its ten landmark coordinates, and then a JPEG."""

import io

import numpy as np
from PIL import Image

from hybrid_tf.verdict import Aligned

PICTURE_START = 40
# About 10 KB.
_JPEG_QUALITY = 94


def pack_picture(face: Aligned) -> bytes:
    Image.fromarray(face.image).save(file := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY, optimize=True)
    return face.landmarks.astype("<f4").tobytes() + file.getvalue()


def unpack_picture(packed: bytes) -> Aligned:
    image = Image.open(io.BytesIO(packed[PICTURE_START:]), formats=["JPEG"])
    return Aligned(np.asarray(image), np.frombuffer(packed[:PICTURE_START], "<f4").reshape(5, 2))
