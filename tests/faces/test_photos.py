import io

import numpy as np
import pytest
from PIL import Image

from hybrid_tf import PhotoError
from hybrid_tf.faces.photos import read_photo

PIXELS = np.random.default_rng(0).integers(256, size=(12, 9, 3), dtype=np.uint8)


def encoded(image, image_format="PNG", **options):
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file.getvalue()


def test_every_form_gives_the_same_pixels(tmp_path):
    image, path = Image.fromarray(PIXELS), tmp_path / "é, 写真.JPG"
    path.write_bytes(encoded(image))
    for photo in (path, str(path), encoded(image), encoded(image.convert("RGBA")), image, PIXELS):
        np.testing.assert_array_equal(read_photo(photo, "photo"), PIXELS)


def test_a_rotated_phone_photo_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    np.testing.assert_array_equal(
        read_photo(encoded(Image.fromarray(np.rot90(PIXELS)), exif=exif), "photo"), PIXELS
    )


def test_sixteen_bit_grey_is_scaled():
    deep = Image.fromarray(PIXELS[:, :, 0].astype(np.uint16) * 257)
    np.testing.assert_array_equal(read_photo(encoded(deep), "photo")[:, :, 2], PIXELS[:, :, 0])


@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        ("missing.jpg", "no such file"),
        (".", "cannot be read"),
        (b"", "not an image"),
        (b"plain text", "not an image"),
        (encoded(Image.fromarray(PIXELS), "JPEG")[:-30], "truncated"),
        (PIXELS / 255, "expected an RGB uint8 array"),
        (PIXELS.transpose(2, 0, 1), "expected an RGB uint8 array"),
        (None, "expected a path"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_errors_name_the_photo_and_the_cause(photo, cause):
    with pytest.raises(PhotoError, match=f"^my photo: .*{cause}"):
        read_photo(photo, "my photo")
