"""The graph's decoding against Pillow's."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from hybrid_tf.faces.photos import read_photo
from hybrid_tf.serving import decoding
from tests.photo_kinds import JPEGS_AND_PNGS, OTHER_FORMATS, claiming, encoded, oriented, with_thumbnail

decode = tf.function(decoding.decode, [tf.TensorSpec([], tf.string)], autograph=False)
NOISE = Image.fromarray(np.random.default_rng(0).integers(256, size=(24, 16, 3), dtype=np.uint8))
WHOLE = [with_thumbnail(oriented(NOISE, 6)), encoded(NOISE, "JPEG", progressive=True), encoded(NOISE)]


def fault(file):
    return decode(file)[0].numpy().decode()


@pytest.mark.parametrize("kind", JPEGS_AND_PNGS)
def test_pixels_equal_pillows(hopper, kind):
    file = JPEGS_AND_PNGS[kind](hopper)
    assert fault(file) == ""
    np.testing.assert_allclose(decode(file)[1].numpy().astype(int), read_photo(file, "photo"), atol=1)


@pytest.mark.parametrize("kind", OTHER_FORMATS)
def test_other_formats_are_named(kind):
    assert fault(OTHER_FORMATS[kind](NOISE)) == f"{kind.split(',')[0]} is not supported; send JPEG or PNG"


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (b"", "empty file"),
        (b"text", "not a JPEG or PNG image"),
        (claiming(15_000, 10_001, "JPEG"), "more than 150 megapixels"),
        (with_thumbnail(claiming(65_535, 65_535, "JPEG")), "more than 150 megapixels"),
        (claiming(15_000, 10_001, "PNG"), "more than 150 megapixels"),
        (claiming(0, 8, "JPEG"), "corrupt or unsupported header"),
        (claiming(0, 8, "PNG"), "corrupt or unsupported header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_found_before_decoding(file, expected):
    assert fault(file) == expected


def test_a_file_above_64_mib_is_refused():
    assert fault(WHOLE[0] + bytes(64 << 20)) == "larger than 64 MiB"


@pytest.mark.parametrize("file", WHOLE, ids=["JPEG", "progressive", "PNG"])
def test_a_file_cut_anywhere_is_truncated(file):
    assert {fault(file[:length]) for length in [*range(8, len(file), 7), len(file) - 1]} == {"truncated file"}


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.sampled_from([b"", b"II*\0", b"MM\0*", b"MM\0*\0\0\0\x08"]), st.binary(max_size=40))
def test_damaged_exif_does_not_stop_decoding(start, rest):
    problem, pixels = decode(encoded(NOISE, "JPEG", exif=b"Exif\0\0" + start + rest))
    assert problem == "" and pixels.shape == (24, 16, 3)
