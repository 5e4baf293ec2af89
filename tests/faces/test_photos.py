import base64
import io
import os
import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image
from skimage.color import rgb2xyz

from hybrid_tf import PhotoError
from hybrid_tf.errors import errors_about
from hybrid_tf.faces.photos import photo_name, read_photo
from hybrid_tf.faces.pixels import BACKDROP
from tests.photo_kinds import (
    JPEGS_AND_PNGS,
    ODD_JPEGS_AND_PNGS,
    OTHER_FORMATS,
    claiming,
    corrupt,
    deep_png,
    encoded,
    png,
)

PIXELS = np.random.default_rng(0).integers(256, size=(12, 9, 3), dtype=np.uint8)
KINDS = JPEGS_AND_PNGS | ODD_JPEGS_AND_PNGS | OTHER_FORMATS


def test_every_form_gives_the_same_pixels(tmp_path):
    image, path = Image.fromarray(PIXELS), tmp_path / "é, 写真.JPG"
    path.write_bytes(encoded(image))
    content, written = encoded(image), io.BytesIO()
    image.save(written, "PNG")
    reading_end, writing_end = os.pipe()
    os.write(writing_end, content)
    os.close(writing_end)
    with path.open("rb") as file, os.fdopen(reading_end, "rb", buffering=0) as pipe:
        files = path, str(path), content, bytearray(content), memoryview(content), written, file, file, pipe
        arrays = PIXELS, np.dstack([PIXELS, np.full((12, 9), 255, np.uint8)]), PIXELS.astype(np.uint16) * 257
        for photo in (*files, image, *arrays):
            np.testing.assert_array_equal(read_photo(photo), PIXELS)
        assert not file.closed


@pytest.mark.parametrize("grey", [PIXELS[..., 0], PIXELS[..., :1]], ids=["plane", "one channel"])
def test_grey_arrays_are_read(grey):
    np.testing.assert_array_equal(read_photo(grey), PIXELS[..., [0, 0, 0]])


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_file_gives_the_plain_photo(hopper, kind, tmp_path):
    expected = hopper.convert("L").convert("RGB") if "grey" in kind else hopper
    path = tmp_path / "photo.jpg"
    path.write_bytes(KINDS[kind](hopper))
    for photo in (path, path.read_bytes(), *([] if "mif1" in kind else [Image.open(path)])):
        assert np.abs(read_photo(photo).astype(int) - expected).mean() < 4


def test_a_transparent_level_of_four_bit_grey_is_not_read():
    file = png(2, 1, 4, [b"\x3c"], 0, [(b"tRNS", b"\0\3")])
    assert read_photo(file).tolist() == [[[BACKDROP] * 3, [204] * 3]]


def test_only_what_is_visible_is_read():
    alpha = np.random.default_rng(1).choice(np.array([0, 70, 255], np.uint8), (12, 9, 1))
    cut_out = np.dstack([PIXELS, alpha])
    files = [encoded(Image.fromarray(cut_out), kind, lossless=True) for kind in ("PNG", "TIFF", "WEBP")]
    for photo in (cut_out, Image.fromarray(cut_out), deep_png(cut_out.astype(np.uint16) * 257), *files):
        expected = np.round(alpha / 255 * PIXELS + (1 - alpha / 255) * BACKDROP)
        np.testing.assert_array_equal(read_photo(photo), expected)


@pytest.mark.parametrize(
    "file",
    [
        encoded(Image.fromarray(np.uint8([[7, 200]])), transparency=7),
        encoded(Image.fromarray(np.uint8([[7, 200]])).convert("RGB"), transparency=(7, 7, 7)),
        encoded(Image.fromarray(np.uint8([[7, 200]])).convert("P"), "GIF", transparency=7),
        deep_png(np.uint16([[[51_201], [51_200]]]), (b"tRNS", struct.pack(">H", 51_201))),
        deep_png(np.uint16([[[51_201] * 3, [51_200] * 3]]), (b"tRNS", struct.pack(">H", 51_201) * 3)),
    ],
    ids=["grey", "colour", "palette", "16-bit grey", "16-bit colour"],
)
def test_a_transparent_colour_is_not_read(file):
    assert read_photo(file).tolist() == [[[BACKDROP] * 3, [200] * 3]]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_damage_anywhere_gives_pixels_or_a_photo_error(kind):
    whole, rng = np.frombuffer(KINDS[kind](Image.fromarray(PIXELS)), np.uint8), np.random.default_rng(0)
    for _ in range(20):
        damaged = whole.copy()
        damaged[rng.integers(min(len(whole), 300))] = rng.integers(16)
        try:
            assert read_photo(damaged.tobytes()).shape[2] == 3
        except PhotoError as error:
            assert str(error).startswith("the photo ") and error.advice


BASE64 = base64.b64encode(encoded(Image.effect_noise((99, 99), 50))).decode()


@pytest.mark.parametrize(
    "form", [str, Path, lambda text: Path("lists", text)], ids=["text", "path", "listed"]
)
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("https://photos.example/ann.jpg", "is a URL"),
        (f"data:image/png;base64,{BASE64}", "is a data URI"),
        (BASE64, "if this is base64"),
    ],
    ids=["URL", "data URI", "base64"],
)
def test_text_that_is_no_path_gets_a_short_message(text, cause, form):
    with pytest.raises(PhotoError, match=cause) as raised:
        read_photo(form(text))
    assert len(str(raised.value.about(photo_name(form(text))))) < 160


@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        ("missing.jpg", "no such file"),
        (".", "cannot be read"),
        (b"", "not an image"),
        (b"plain text", "not an image"),
        (encoded(Image.fromarray(PIXELS), "JPEG")[:-30], "truncated"),
        (encoded(Image.fromarray(PIXELS))[:-60], "is truncated"),
        (corrupt(Image.effect_noise((64, 64), 50)), "cannot be read"),
        (PIXELS / 255, "give uint8 or uint16"),
        (PIXELS.transpose(2, 0, 1), "give uint8 or uint16"),
        (Image.new("F", (9, 9)), "floating-point"),
        (Image.new("RGB", (0, 9)), "no pixels"),
        (np.broadcast_to(PIXELS[0, 0], (15_000, 10_001, 3)), "more than 150 megapixels"),
        (None, "give a path"),
        (io.StringIO(), "open as text"),
        (io.BytesIO(bytes((64 << 20) + 1)), "larger than 64 MiB"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_errors_name_the_photo_and_the_cause(photo, cause):
    with pytest.raises(PhotoError, match=f"^my photo: .*{cause}"), errors_about("my photo"):
        read_photo(photo)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("image_format", ["JPEG", "PNG"])
@pytest.mark.parametrize("size", [(15_000, 10_001), (60_000, 60_000)])
def test_too_many_pixels_are_refused_from_the_header(size, image_format):
    with pytest.raises(PhotoError, match="more than 150 megapixels"):
        read_photo(claiming(*size, image_format))


def test_a_file_above_64_mib_is_refused_unread(tmp_path):
    with (tmp_path / "large.jpg").open("wb") as file:
        file.write(encoded(Image.fromarray(PIXELS), "JPEG"))
        file.truncate(64 << 20)
    assert read_photo(tmp_path / "large.jpg").shape == PIXELS.shape
    with (tmp_path / "large.jpg").open("ab") as file:
        file.write(b"\0")
    tracemalloc.start()
    with pytest.raises(PhotoError, match="larger than 64 MiB"):
        read_photo(tmp_path / "large.jpg")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


@pytest.mark.parametrize("tags", [{50706: b"\1\4\0\0"}, {254: 1}], ids=["DNG", "a maker's own"])
def test_a_raw_file_is_refused_and_not_read_as_its_preview(hopper, tags, tmp_path):
    hopper.resize((160, 120)).save(tmp_path / "raw", "TIFF", tiffinfo=tags)
    for photo in (tmp_path / "raw", Image.open(tmp_path / "raw")):
        with pytest.raises(PhotoError, match=r"RAW file.*export it as a JPEG"):
            read_photo(photo)


def test_canons_raw_file_is_refused_too(hopper):
    tiff = bytearray(encoded(hopper.resize((160, 120)), "TIFF"))
    [start] = struct.unpack_from("<I", tiff, 4)
    [count] = struct.unpack_from("<H", tiff, start)
    # Its mark follows the header, where Pillow writes the directory.
    raw = tiff + tiff[start : start + 12 * count + 6]
    raw[4:12] = struct.pack("<I", len(tiff)) + b"CR\2\0"
    with pytest.raises(PhotoError, match="RAW file"):
        read_photo(bytes(raw))


@pytest.mark.parametrize("curve", ["PQ", "HLG"])
def test_an_hdr_photo_looks_as_its_ordinary_copy_does(curve, hopper):
    ordinary = np.array(hopper.reduce(4))
    xyz_to_bt2020 = [[1.7167, -0.3557, -0.2534], [-0.6667, 1.6165, 0.0158], [0.0176, -0.0428, 0.9421]]
    nits = 203 * (rgb2xyz(ordinary) @ np.transpose(xyz_to_bt2020)).clip(0)
    if curve == "PQ":
        power = (nits / 10_000) ** (2610 / 16384)
        signal = ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    else:
        scene = (nits / 1000) ** (1 / 1.2)
        bright = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    heif = pillow_heif.from_bytes("RGB;16", ordinary.shape[1::-1], (signal * 65535).astype("<u2").tobytes())
    profile = {"color_primaries": 9, "transfer_characteristics": {"PQ": 16, "HLG": 18}[curve]}
    heif.save(file := io.BytesIO(), quality=95, chroma=444, matrix_coefficients=9, **profile)
    avif = encoded(
        Image.fromarray(np.round(255 * signal).astype(np.uint8)), "AVIF", quality=95, subsampling="4:4:4"
    )
    start = avif.index(b"colrnclx") + 8
    avif = avif[:start] + struct.pack(">2H", *profile.values()) + avif[start + 4 :]
    for photo in (file, avif):
        assert np.abs(read_photo(photo).astype(int) - ordinary).mean() < 3
