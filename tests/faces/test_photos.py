import io
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from hybrid_tf import PhotoError
from hybrid_tf.faces.photos import read_photo
from tests.photo_kinds import JPEGS_AND_PNGS, OTHER_FORMATS, claiming, corrupt, encoded

PIXELS = np.random.default_rng(0).integers(256, size=(12, 9, 3), dtype=np.uint8)
KINDS = JPEGS_AND_PNGS | OTHER_FORMATS


def test_every_form_gives_the_same_pixels(tmp_path):
    image, path = Image.fromarray(PIXELS), tmp_path / "é, 写真.JPG"
    path.write_bytes(encoded(image))
    for photo in (path, str(path), encoded(image), image, PIXELS):
        np.testing.assert_array_equal(read_photo(photo, "photo"), PIXELS)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_file_gives_the_plain_photo(hopper, kind):
    expected = hopper.convert("L").convert("RGB") if "grey" in kind else hopper
    file = KINDS[kind](hopper)
    for photo in (file, Image.open(io.BytesIO(file))) if kind in JPEGS_AND_PNGS else (file,):
        assert np.abs(read_photo(photo, "photo").astype(int) - expected).mean() < 4


@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        ("missing.jpg", "no such file"),
        (".", "cannot be read"),
        (b"", "not an image"),
        (b"plain text", "not an image"),
        (encoded(Image.fromarray(PIXELS), "JPEG")[:-30], "truncated"),
        (encoded(Image.fromarray(PIXELS))[:-60], "Truncated"),
        (corrupt(Image.effect_noise((64, 64), 50)), "cannot be read"),
        (PIXELS / 255, "expected an RGB uint8 array"),
        (PIXELS.transpose(2, 0, 1), "expected an RGB uint8 array"),
        (Image.new("F", (9, 9)), "floating-point"),
        (Image.new("RGB", (0, 9)), "no pixels"),
        (np.broadcast_to(PIXELS[0, 0], (15_000, 10_001, 3)), "more than 150 megapixels"),
        (None, "expected a path"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_errors_name_the_photo_and_the_cause(photo, cause):
    with pytest.raises(PhotoError, match=f"^my photo: .*{cause}"):
        read_photo(photo, "my photo")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("image_format", ["JPEG", "PNG"])
@pytest.mark.parametrize("size", [(15_000, 10_001), (60_000, 60_000)])
def test_too_many_pixels_are_refused_from_the_header(size, image_format):
    with pytest.raises(PhotoError, match="more than 150 megapixels"):
        read_photo(claiming(*size, image_format), "photo")


def test_a_file_above_64_mib_is_refused_unread(tmp_path):
    with (tmp_path / "large.jpg").open("wb") as file:
        file.write(encoded(Image.fromarray(PIXELS), "JPEG"))
        file.truncate(64 << 20)
    assert read_photo(tmp_path / "large.jpg", "photo").shape == PIXELS.shape
    with (tmp_path / "large.jpg").open("ab") as file:
        file.write(b"\0")
    tracemalloc.start()
    with pytest.raises(PhotoError, match="larger than 64 MiB"):
        read_photo(tmp_path / "large.jpg", "photo")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6
