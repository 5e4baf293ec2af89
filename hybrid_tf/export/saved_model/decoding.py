"""Decoding a photo in the graph, to the pixels that `read_photo` gives.

A decoder's error fails the whole batch, so the header is checked first.
"""

import functools

import tensorflow as tf

from hybrid_tf.export.saved_model.binary import has, length, part
from hybrid_tf.export.saved_model.headers import JPEG, PNG, Header, blank_header, jpeg_header, png_header
from hybrid_tf.export.saved_model.orientation import orientation, upright
from hybrid_tf.faces.photos import MAX_BYTES, MAX_PIXELS, TOO_MANY_BYTES, TOO_MANY_PIXELS
from hybrid_tf.faces.pixels import BACKDROP, BIT_DEPTHS
from hybrid_tf.inference.signatures import CORRUPT, EMPTY, TRUNCATED

FILE_SPEC = tf.TensorSpec([], tf.string)

# By name: how a file starts, as a pattern for its first bytes. AVIF may share its major brand with HEIC.
_OTHER_FORMATS = {
    "WebP": r"RIFF\C{4}WEBP",
    "AVIF": r"\C{4}ftyp(\C{4})*avi[fs]",
    "HEIC": r"\C{4}ftyp(he[iv]|m[is]f1)",
    "TIFF": r"II[*+]\x00|MM\x00[*+]",
    "BMP": "BM",
    "GIF": "GIF8",
    "PBM": "P[14]",
    "PGM": "P[25]",
    "PPM": "P[36]",
    "base64 text": "/9j/|iVBORw0K|data:",
}
_SIGNATURE_BYTES = 48
# Says that CMYK is stored inverted, which Pillow always assumes. A file's own marker comes later, and wins.
_ADOBE_MARKER = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\0"


def decode(encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns what is wrong with a file ("" for nothing), and its upright pixels (else one black one)."""
    fault, header = check_file(encoded)

    def pixels() -> tf.Tensor:
        stored = tf.cond(has(encoded, 0, JPEG), lambda: _jpeg(encoded, header), lambda: _png(encoded, header))
        return upright(stored, orientation(header.exif, header.xmp))

    return fault, tf.cond(fault == "", pixels, lambda: tf.zeros((1, 1, 3), tf.uint8))


@tf.function(input_signature=[FILE_SPEC], autograph=False)
def check_file(encoded: tf.Tensor) -> tuple[tf.Tensor, Header]:
    """Returns what can be seen to be wrong without decoding ("" for nothing), and the header."""
    is_jpeg, start = has(encoded, 0, JPEG), part(encoded, 0, _SIGNATURE_BYTES)
    fault = first_fault(
        (length(encoded) > MAX_BYTES, TOO_MANY_BYTES),
        (is_jpeg | has(encoded, 0, PNG), ""),
        (encoded == "", EMPTY),
        *(
            (
                tf.strings.regex_full_match(start, rf"({pattern})\C*"),
                f"{name} is not supported; send JPEG or PNG",
            )
            for name, pattern in _OTHER_FORMATS.items()
        ),
        (True, "not a JPEG or PNG image"),
    )
    header = tf.cond(
        fault == "",
        lambda: tf.cond(is_jpeg, lambda: jpeg_header(encoded), lambda: png_header(encoded)),
        blank_header,
    )
    fault = first_fault(
        (fault != "", fault),
        (header.pixels > MAX_PIXELS, TOO_MANY_PIXELS),
        (~header.is_whole, TRUNCATED),
        (header.is_corrupt, CORRUPT),
        (header.pixels == 0, "corrupt or unsupported header"),
    )
    return fault, header


def first_fault(*faults: tuple[tf.Tensor | bool, tf.Tensor | str]) -> tf.Tensor:
    """The message of the first condition that holds, or ""."""
    return functools.reduce(lambda rest, fault: tf.where(*fault, rest), reversed(faults), tf.constant(""))


def _jpeg(encoded: tf.Tensor, header: Header) -> tf.Tensor:
    marked = tf.cond(header.is_cmyk, lambda: JPEG[:2] + _ADOBE_MARKER + part(encoded, 2), lambda: encoded)
    # The accurate DCT gives the same pixels as Pillow, which the Verifier and training use.
    return tf.io.decode_jpeg(marked, channels=3, dct_method="INTEGER_ACCURATE")


def _png(encoded: tf.Tensor, header: Header) -> tf.Tensor:
    def samples(channels: int) -> tf.Tensor:
        return tf.cond(
            header.has_16_bits,
            lambda: _to_8_bits(tf.io.decode_png(encoded, channels, tf.uint16)),
            lambda: tf.io.decode_png(encoded, channels),
        )

    return tf.cond(header.has_transparency, lambda: _on_backdrop(samples(4)), lambda: samples(3))


def _to_8_bits(samples: tf.Tensor) -> tf.Tensor:
    """Cameras store 10, 12 or 14 bits in 16 without scaling them. Alpha always has the full range."""
    depths, largest = tf.constant(BIT_DEPTHS), tf.cast(tf.reduce_max(samples[..., :3]), tf.int32)
    depth = tf.reduce_min(tf.where(largest < 2**depths, depths, 16))
    shifts = tf.stack([depth, depth, depth, 16])[: samples.shape[-1]] - 8
    return tf.cast(tf.bitwise.right_shift(samples, tf.cast(shifts, tf.uint16)), tf.uint8)


def _on_backdrop(rgba: tf.Tensor) -> tf.Tensor:
    # The sum fits 16 bits, which take half the memory of floats.
    colour, alpha = tf.cast(rgba[..., :3], tf.uint16), tf.cast(rgba[..., 3:], tf.uint16)
    return tf.cast((alpha * colour + ((255 - alpha) * BACKDROP + 127)) // 255, tf.uint8)
