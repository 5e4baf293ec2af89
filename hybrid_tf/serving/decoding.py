"""Decoding a photo in the graph. A decoder's error fails the whole batch, so the header is checked first."""

import functools
from typing import NamedTuple

import tensorflow as tf

from hybrid_tf.faces.photos import MOST_BYTES, MOST_PIXELS, TOO_MANY_BYTES, TOO_MANY_PIXELS

_JPEG, _PNG = b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n"
# By name: where in the file its signature stands, and what that may be.
_OTHER_FORMATS = {
    "WebP": (8, [b"WEBP"]),
    "HEIC": (4, [b"ftyphei", b"ftyphev", b"ftypmif1"]),
    "AVIF": (4, [b"ftypavi"]),
    "TIFF": (0, [b"II*\0", b"MM\0*"]),
    "BMP": (0, [b"BM"]),
    "GIF": (0, [b"GIF8"]),
    "PGM": (0, [b"P2", b"P5"]),
    "PPM": (0, [b"P3", b"P6"]),
}
_START_OF_SCAN, _END_OF_JPEG, _END_OF_PNG = 0xDA, b"\xff\xd9", b"IEND\xaeB`\x82"
# Baseline, extended and progressive frames, with Huffman or arithmetic coding.
_FRAME_MARKERS = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)
_MOST_JPEG_SEGMENTS = 2_000
_ORIENTATION_TAG, _LONG_TYPE, _TAG_BYTES, _MOST_TAGS = 0x0112, 4, 12, 256


class _Header(NamedTuple):
    pixels: tf.Tensor  # 0 where the header is unusable
    is_whole: tf.Tensor
    exif: tf.Tensor  # from its byte order mark on; empty where there is none


def decode(encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns what is wrong with a file ("" for nothing), and its upright pixels (else one black one)."""
    is_jpeg, is_png = _has(encoded, 0, _JPEG), _has(encoded, 0, _PNG)
    faults = [(tf.strings.length(encoded) > MOST_BYTES, TOO_MANY_BYTES), (encoded == "", "empty file")]
    for name, (start, signatures) in _OTHER_FORMATS.items():
        matches = tf.reduce_any([_has(encoded, start, signature) for signature in signatures])
        faults.append((matches & ~is_jpeg, f"{name} is not supported; send JPEG or PNG"))
    fault = _first([*faults, (~is_jpeg & ~is_png, "not a JPEG or PNG image")])

    header = tf.cond(
        fault == "",
        lambda: tf.cond(is_jpeg, lambda: _jpeg_header(encoded), lambda: _png_header(encoded)),
        lambda: _Header(tf.constant(0.0, tf.float64), tf.constant(False), tf.constant("")),
    )
    fault = _first(
        [
            (fault != "", fault),
            (header.pixels > MOST_PIXELS, TOO_MANY_PIXELS),
            (~header.is_whole, "truncated file"),
            (header.pixels == 0, "corrupt or unsupported header"),
        ]
    )

    def pixels() -> tf.Tensor:
        stored = tf.cond(
            is_jpeg,
            # The accurate DCT gives the same pixels as Pillow, which the Verifier and training use.
            lambda: tf.io.decode_jpeg(encoded, channels=3, dct_method="INTEGER_ACCURATE"),
            lambda: tf.io.decode_png(encoded, channels=3),
        )
        return _upright(stored, _orientation(header.exif))

    return fault, tf.cond(fault == "", pixels, lambda: tf.zeros((1, 1, 3), tf.uint8))


def _first(faults: list[tuple[tf.Tensor, tf.Tensor | str]]) -> tf.Tensor:
    return functools.reduce(lambda rest, fault: tf.where(*fault, rest), reversed(faults), tf.constant(""))


def _jpeg_header(encoded: tf.Tensor) -> _Header:
    """Walks the segments up to the first scan, and so past any thumbnail, which is a JPEG of its own."""

    def before_the_scan(at: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        return (at < _length(encoded)) & ~_has(encoded, at, bytes([0xFF, _START_OF_SCAN]))

    def step(at: tf.Tensor, pixels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        head = _bytes(encoded, at, 9)
        is_segment = (head[0] == 0xFF) & (head[1] >= 0xC0) & (head[1] < 0xFF)
        is_frame = is_segment & tf.reduce_any(head[1] == _FRAME_MARKERS) & (head[4] == 8)
        area = tf.cast(_number(head[5:7]) * _number(head[7:9]), tf.float64)
        # Decoders skip stray bytes between segments.
        return at + tf.where(is_segment, 2 + _number(head[2:4]), 1), tf.where(is_frame, area, pixels)

    start = tf.constant(2, tf.int64), tf.constant(0, tf.float64)
    scan, pixels = tf.while_loop(before_the_scan, step, start, maximum_iterations=_MOST_JPEG_SEGMENTS)
    is_whole = _contains(_slice(encoded, scan, MOST_BYTES), _END_OF_JPEG)
    return _Header(pixels, is_whole, _after(_slice(encoded, 0, scan), b"Exif\0\0"))


def _png_header(encoded: tf.Tensor) -> _Header:
    sides = tf.cast(_number(tf.reshape(_bytes(encoded, 16, 8), (2, 4))), tf.float64)
    pixels = tf.reduce_prod(sides) * tf.cast(_has(encoded, 12, b"IHDR"), tf.float64)
    return _Header(pixels, _contains(encoded, _END_OF_PNG), _after(encoded, b"eXIf"))


def _orientation(exif: tf.Tensor) -> tf.Tensor:
    """From 1 to 8. Anything unreadable is 1, upright."""
    is_little_endian = _has(exif, 0, b"II")

    def number(digits: tf.Tensor) -> tf.Tensor:
        return _number(tf.where(is_little_endian, tf.reverse(digits, [-1]), digits))

    directory = number(_bytes(exif, 4, 4))
    tags = tf.reshape(_bytes(exif, directory + 2, _MOST_TAGS * _TAG_BYTES), (_MOST_TAGS, _TAG_BYTES))
    values = tf.where(number(tags[:, 2:4]) == _LONG_TYPE, number(tags[:, 8:]), number(tags[:, 8:10]))
    listed = tf.range(_MOST_TAGS, dtype=tf.int64) < number(_bytes(exif, directory, 2))
    valid = listed & (number(tags[:, :2]) == _ORIENTATION_TAG) & (values <= 8)
    valid &= number(_bytes(exif, 2, 2)) == 42  # TIFF's signature
    return tf.maximum(tf.reduce_max(tf.where(valid, values, 1)), 1)


def _upright(photo: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    """Orientations 5 to 8 are 1 to 4 transposed; those are plain, mirrored, upside down and both."""
    turned = tf.cond(orientation > 4, lambda: tf.transpose(photo, (1, 0, 2)), lambda: photo)
    kind = (orientation - 1) % 4
    axes = tf.cast(tf.where([kind >= 2, (kind == 1) | (kind == 2)])[:, 0], tf.int32)
    upright = tf.cond(kind > 0, lambda: tf.reverse(turned, axes), lambda: turned)
    return tf.ensure_shape(upright, (None, None, 3))


def _length(text: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.strings.length(text), tf.int64)


def _slice(text: tf.Tensor, start: tf.Tensor | int, count: tf.Tensor | int) -> tf.Tensor:
    """Shorter, or empty, where the text ends."""
    return tf.strings.substr(
        text, tf.minimum(tf.cast(start, tf.int64), _length(text)), tf.cast(count, tf.int64)
    )


def _has(text: tf.Tensor, start: tf.Tensor | int, expected: bytes) -> tf.Tensor:
    return _slice(text, start, len(expected)) == expected


def _bytes(text: tf.Tensor, start: tf.Tensor | int, count: int) -> tf.Tensor:
    """int64 [count], with zeros where the text ends."""
    return tf.cast(tf.io.decode_raw(_slice(text, start, count), tf.uint8, fixed_length=count), tf.int64)


def _number(digits: tf.Tensor) -> tf.Tensor:
    """Reads the last axis as a big-endian number."""
    return tf.reduce_sum(digits * [256**power for power in reversed(range(digits.shape[-1]))], axis=-1)


def _parts(text: tf.Tensor, separator: bytes) -> tf.Tensor:
    return tf.raw_ops.StringSplitV2(input=[text], sep=separator, maxsplit=1).values


def _contains(text: tf.Tensor, part: bytes) -> tf.Tensor:
    return tf.size(_parts(text, part)) == 2


def _after(text: tf.Tensor, part: bytes) -> tf.Tensor:
    """What follows the first `part`, or nothing."""
    return tf.concat([_parts(text, part), ["", ""]], 0)[1]
