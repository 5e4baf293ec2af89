"""The graph's decoding against Pillow's."""

import struct
import zlib

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from hybrid_tf.export.saved_model import decoding
from hybrid_tf.faces.photos import read_photo
from hybrid_tf.faces.pixels import BACKDROP
from tests.photo_kinds import (
    JPEGS_AND_PNGS,
    ODD_JPEGS_AND_PNGS,
    OTHER_FORMATS,
    claiming,
    deep_png,
    encoded,
    oriented,
    with_thumbnail,
)

decode = tf.function(decoding.decode, [tf.TensorSpec([], tf.string)], autograph=False)
NOISE = Image.fromarray(np.random.default_rng(0).integers(256, size=(24, 16, 3), dtype=np.uint8))
WHOLE = [with_thumbnail(oriented(NOISE, 6)), encoded(NOISE, "JPEG", progressive=True), encoded(NOISE)]


def fault(file):
    return decode(file)[0].numpy().decode()


def assert_read_as_by_pillow(file, atol=0):
    problem, pixels = decode(file)
    assert problem == ""
    np.testing.assert_allclose(pixels.numpy().astype(int), read_photo(file), atol=atol)


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def png_with(*chunks):
    """They follow the pixels."""
    png = encoded(NOISE)
    return png[:-12] + b"".join(chunk(*each) for each in chunks) + png[-12:]


def jpeg_with(*segments):
    jpeg = encoded(NOISE, "JPEG")
    return (
        jpeg[:2] + b"".join(struct.pack(">HH", marker, len(x) + 2) + x for marker, x in segments) + jpeg[2:]
    )


def tiff(value, kind=3, layout="H", count=1, endian=">", tag=0x0112):
    """EXIF with one tag."""
    data = struct.pack(endian + layout, *np.atleast_1d(value))
    field = data if len(data) <= 4 else struct.pack(endian + "I", 26)
    order = b"MM" if endian == ">" else b"II"
    return order + struct.pack(endian + "HIHHHI4sI", 42, 8, 1, tag, kind, count, field, 0) + data


def after_a_bad_tag(size, offset):
    return struct.pack(">2sHIH HHII HHIHH I", b"MM", 42, 8, 2, 271, 2, size, offset, 0x0112, 3, 1, 6, 0, 0)


def raw_profile(exif):
    return f"\nexif\n{len(exif):8}\n{exif[:9].hex().upper()}\n{exif[9:].hex()}\n".encode()


def with_alpha(mode):
    image = NOISE.convert(mode)
    image.putalpha(Image.fromarray(np.arange(24 * 16).reshape(24, 16).astype(np.uint8)))
    return image


def packed_grey(bits, key):
    """Pillow writes no grey of 2 or 4 bits."""
    header, rows = struct.pack(">IIBBBBB", 16 // bits, 2, bits, 0, 0, 0, 0), b"\0\x1b\x12" * 2
    chunks = (
        (b"IHDR", header),
        (b"tRNS", struct.pack(">H", key)),
        (b"IDAT", zlib.compress(rows)),
        (b"IEND", b""),
    )
    return encoded(NOISE)[:8] + b"".join(chunk(*each) for each in chunks)


EXIF, XMP_SEGMENT = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0"
XMP = '<?xpacket begin="\ufeff"?>\n<tiff:Orientation>8</tiff:Orientation>\n'.encode()
XMP_KEY, PROFILE_KEY = b"XML:com.adobe.xmp\0", b"Raw profile type exif\0"
DEEP = np.random.default_rng(0).integers(1 << 16, size=(24, 16, 4), dtype=np.uint16)
EDGE_CASES = {
    "XMP as an element": jpeg_with((0xFFE1, XMP_SEGMENT + b"\xff" + XMP)),
    "EXIF before XMP": jpeg_with((0xFFE1, XMP_SEGMENT + XMP), (0xFFE1, EXIF + tiff(1))),
    "XMP where EXIF has no orientation": jpeg_with(
        (0xFFE1, EXIF + tiff(3, tag=296)), (0xFFE1, XMP_SEGMENT + XMP)
    ),
    "XMP after damaged EXIF": jpeg_with((0xFFE1, EXIF + b"rubbish, and more"), (0xFFE1, XMP_SEGMENT + XMP)),
    "EXIF in two segments": jpeg_with((0xFFE1, EXIF + tiff(6)[:12]), (0xFFE1, EXIF + tiff(6)[12:])),
    "a thumbnail's own orientation": jpeg_with((0xFFE2, oriented(NOISE, 6))),
    "a comment that quotes XMP": jpeg_with((0xFFFE, XMP_SEGMENT + XMP)),
    "after an oversized tag": png_with((b"eXIf", after_a_bad_tag(9_999, 8))),
    "after a tag beyond the end": png_with((b"eXIf", after_a_bad_tag(8, 9_999))),
    "EXIF after the pixels": png_with((b"eXIf", tiff(6))),
    "EXIF as text": png_with((b"tEXt", b"exif\0" + tiff(6))),
    "a comment that quotes EXIF": png_with((b"tEXt", b"Comment\0eXIf" + tiff(6))),
    "EXIF before a raw profile": png_with((b"eXIf", tiff(3)), (b"tEXt", PROFILE_KEY + raw_profile(tiff(6)))),
    "a raw profile in iTXt": png_with((b"iTXt", PROFILE_KEY + b"\0\0en\0\0" + raw_profile(tiff(6)))),
    "XMP in compressed iTXt": png_with((b"iTXt", XMP_KEY + b"\1\0\0\0" + zlib.compress(XMP))),
    "XMP in zTXt": png_with((b"zTXt", XMP_KEY + b"\0" + zlib.compress(XMP))),
    **{
        f"orientation of type {kind}, {endian}": jpeg_with(
            (0xFFE1, EXIF + tiff(value, kind, layout, count, endian))
        )
        for value, kind, layout, count in [
            (6, 1, "B", 1),
            (b"6", 2, "2s", 2),
            ((6, 1, 1), 3, "3H", 3),
            (6, 4, "I", 1),
            ((6, 1), 10, "2i", 99),
            ((12, 2), 5, "2I", 1),
            (6, 6, "b", 1),
            (6, 7, "B", 1),
            (6, 8, "h", 1),
            (6, 9, "i", 1),
            (6, 11, "f", 1),
            (6, 12, "d", 1),
            (6, 99, "H", 1),
        ]
        for endian in "<>"
    },
    "alpha": encoded(with_alpha("RGB")),
    "grey alpha": encoded(with_alpha("L")),
    "palette alpha": encoded(NOISE.quantize(), transparency=bytes(range(0, 256, 2))),
    "a clear palette entry of 2 bits": encoded(NOISE.quantize(4), transparency=1, bits=2),
    "a colour key": encoded(NOISE, transparency=NOISE.getpixel((0, 0))),
    "a grey key": encoded(NOISE.getchannel(0), transparency=NOISE.getpixel((0, 0))[0]),
    "a key of 1 bit": packed_grey(1, 1),
    "1 bit": encoded(NOISE.convert("1")),
    "16-bit alpha": deep_png(DEEP),
    "16-bit grey alpha": deep_png(DEEP[..., :2]),
    "a 16-bit colour key": deep_png(DEEP[..., :3], (b"tRNS", DEEP[0, 0, :3].astype(">u2").tobytes())),
    "a 16-bit grey key": deep_png(DEEP[..., :1], (b"tRNS", DEEP[0, 0, :1].astype(">u2").tobytes())),
    "gamma": deep_png(DEEP[..., :3], (b"gAMA", struct.pack(">I", 100_000))),
}


@pytest.mark.parametrize("kind", JPEGS_AND_PNGS | ODD_JPEGS_AND_PNGS)
def test_pixels_equal_pillows(hopper, kind):
    file = (JPEGS_AND_PNGS | ODD_JPEGS_AND_PNGS)[kind](hopper.reduce(4))
    assert_read_as_by_pillow(file, atol=int("CMYK" in kind))  # The two round inks differently.


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("case", EDGE_CASES)
def test_rare_metadata_and_transparency_are_read_as_by_pillow(case):
    assert_read_as_by_pillow(EDGE_CASES[case])


def test_a_grey_key_of_few_bits_shows_the_backdrop():
    assert decode(packed_grey(2, 1))[1][0, :4, 0].numpy().tolist() == [0, BACKDROP, 170, 255]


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
        (b"/9j/4AAQSkZJRg", "base64 text is not supported; send JPEG or PNG"),
        (png_with((b"zTXt", PROFILE_KEY + b"\0not zlib")), "corrupt or unsupported header"),
        (jpeg_with(*[(0xFFFE, b"")] * 2_000, (0xFFE1, EXIF + tiff(6))), "corrupt or unsupported header"),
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
