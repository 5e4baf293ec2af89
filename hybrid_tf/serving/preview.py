"""The page's picture of a photo. A browser cannot show every format, and turns some photos another way."""

import io

from fastapi import HTTPException, Response
from PIL import Image

from hybrid_tf.errors import PhotoError
from hybrid_tf.faces.photos import read_photo

_MAX_SIDE = 900


def preview(file: bytes) -> Response:
    """A small JPEG of the pixels that are compared. `Photo-Width` is their width, to scale boxes by."""
    try:
        image = Image.fromarray(read_photo(file, "photo"))
    except PhotoError as error:
        raise HTTPException(400, str(error)) from None
    headers, jpeg = {"Photo-Width": str(image.width), "Cache-Control": "no-store"}, io.BytesIO()
    image.thumbnail((_MAX_SIDE, _MAX_SIDE))
    image.save(jpeg, "JPEG", quality=90)
    return Response(jpeg.getvalue(), headers=headers, media_type="image/jpeg")
