"""What a JPEG or PNG file says of itself, read in the graph without decoding its pixels."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from hybrid_tf.export.saved_model.binary import (
    byte_values,
    contains,
    from_hex,
    has,
    last,
    length,
    number,
    part,
)

JPEG, PNG = b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n"

_START_OF_SCAN, _END_OF_JPEG, _END_OF_PNG = b"\xff\xda", b"\xff\xd9", b"IEND\xaeB`\x82"
# Baseline, extended and progressive frames, with Huffman or arithmetic coding.
_FRAME_MARKERS, _APP1 = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA), 0xE1
_EXIF, _XMP = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0"
_MAX_JPEG_SEGMENTS, _MAX_PNG_CHUNKS = 2_000, 50_000
# Inflating cannot be stopped, and may give a thousand times as much.
_MAX_COMPRESSED_TEXT = 128 << 10


class Header(NamedTuple):
    pixels: tf.Tensor  # 0 where the header is unusable
    is_whole: tf.Tensor
    is_corrupt: tf.Tensor
    is_cmyk: tf.Tensor
    has_16_bits: tf.Tensor
    has_transparency: tf.Tensor
    exif: tf.Tensor  # empty where there is none, as is `xmp`
    xmp: tf.Tensor


def blank_header() -> Header:
    no, nothing = tf.constant(False), tf.constant("")
    return Header(tf.constant(0, tf.float64), no, no, no, no, no, nothing, nothing)


def jpeg_header(encoded: tf.Tensor) -> Header:
    """Walks the segments up to the first scan, and so past any thumbnail, which is a JPEG of its own."""

    def is_segment(heads: tf.Tensor) -> tf.Tensor:
        # Restart markers, from 0xD0 to 0xD7, have no length.
        return (
            (heads[..., 0] == 0xFF)
            & (heads[..., 1] >= 0xC0)
            & (heads[..., 1] < 0xFF)
            & (heads[..., 1] // 8 != 0xD0 // 8)
        )

    def size(at: tf.Tensor) -> tf.Tensor:
        head = byte_values(encoded, at, 4)
        return tf.where(is_segment(head), 2 + number(head[2:]), 1)  # Decoders skip stray bytes.

    starts, ended = _walk(encoded, 2, size, lambda at: has(encoded, at, _START_OF_SCAN), _MAX_JPEG_SEGMENTS)
    heads = byte_values(encoded, starts, 10)
    markers = tf.where(is_segment(heads), heads[:, 1], 0)
    is_frame = tf.reduce_any(markers[:, None] == _FRAME_MARKERS, axis=1) & (heads[:, 4] == 8)
    areas = number(heads[:, 5:7]) * number(heads[:, 7:9]) * tf.cast(is_frame & ended, tf.int64)
    contents = part(
        encoded, starts + 4, tf.where(markers == _APP1, tf.maximum(number(heads[:, 2:4]) - 2, 0), 0)
    )
    return blank_header()._replace(
        pixels=tf.cast(tf.reduce_max(areas), tf.float64),
        is_whole=contains(part(encoded, starts[-1]), _END_OF_JPEG),
        is_cmyk=tf.reduce_any(is_frame & (heads[:, 9] == 4)),
        exif=tf.strings.reduce_join(_after(contents, _EXIF), axis=0),
        xmp=last(_after(contents, _XMP)),
    )


def png_header(encoded: tf.Tensor) -> Header:
    """Walks the chunks up to the end, or to an animation's second frame: metadata may follow the pixels."""

    def is_chunk(at: tf.Tensor) -> tf.Tensor:
        return tf.strings.regex_full_match(part(encoded, at + 4, 4), "[A-Za-z]{4}")

    def is_last(at: tf.Tensor) -> tf.Tensor:
        return tf.reduce_any(part(encoded, at + 4, 4) == [b"IEND", b"fdAT"]) | ~is_chunk(at)

    starts, ended = _walk(
        encoded, len(PNG), lambda at: 12 + number(byte_values(encoded, at, 4)), is_last, _MAX_PNG_CHUNKS
    )
    kinds, sizes = part(encoded, starts + 4, 4), number(byte_values(encoded, starts, 4))
    chunks = part(encoded, starts + 4, tf.where(kinds == b"IDAT", tf.zeros_like(sizes), 4 + sizes))
    profile, profile_is_read = _png_text(chunks, b"Raw profile type exif")
    xmp, xmp_is_read = _png_text(chunks, b"XML:com.adobe.xmp")
    exif = last(tf.concat([_after(chunks, b"tEXtexif\0"), _after(chunks, b"eXIf")], 0))
    # ImageMagick's raw profile is three lines of heading, and then hexadecimal.
    profile = from_hex(tf.strings.regex_replace(profile, r"^([^\n]*\n){3}", "", replace_global=False))

    head = byte_values(encoded, 16, 10)
    is_usable = ended & has(encoded, 12, b"IHDR") & profile_is_read & xmp_is_read
    sides = tf.cast(number(tf.reshape(head[:8], (2, 4))), tf.float64)
    return blank_header()._replace(
        pixels=tf.reduce_prod(sides) * tf.cast(is_usable, tf.float64),
        is_whole=contains(encoded, _END_OF_PNG),
        is_corrupt=~is_chunk(starts[-1]),
        has_16_bits=head[8] == 16,
        has_transparency=(head[9] >= 4) | tf.reduce_any(kinds == b"tRNS"),
        exif=tf.where(exif != "", exif, profile),
        xmp=xmp,
    )


def _walk(
    encoded: tf.Tensor,
    first: int,
    size: Callable[[tf.Tensor], tf.Tensor],
    is_last: Callable[[tf.Tensor], tf.Tensor],
    limit: int,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns where each block starts, and whether the last block was reached within `limit` steps."""
    at, starts = tf.while_loop(
        lambda at, _: (at < length(encoded)) & ~is_last(at),
        lambda at, starts: (at + size(at), starts.write(starts.size(), at)),
        (tf.constant(first, tf.int64), tf.TensorArray(tf.int64, 0, dynamic_size=True, element_shape=())),
        maximum_iterations=limit,
    )
    return starts.write(starts.size(), at).stack(), is_last(at)


def _after(blocks: tf.Tensor, prefix: bytes) -> tf.Tensor:
    """The rest of each block that starts with `prefix`."""
    return tf.gather(part(blocks, len(prefix)), tf.where(has(blocks, 0, prefix))[:, 0])


def _png_text(chunks: tf.Tensor, keyword: bytes) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the text under a keyword (empty where there is none), and whether it could be read."""
    chunk = last(tf.gather(chunks, tf.where(has(chunks, 4, keyword + b"\0"))[:, 0]))
    rest, is_ztxt, is_itxt = part(chunk, 5 + len(keyword)), has(chunk, 0, b"zTXt"), has(chunk, 0, b"iTXt")
    # zTXt starts with a method. iTXt starts with a flag, a method, a language and a translated keyword.
    international = tf.strings.regex_replace(part(rest, 2), r"^([^\x00]*\x00){2}", "", replace_global=False)
    text = tf.where(is_ztxt, part(rest, 1), tf.where(is_itxt, international, rest))
    is_compressed = is_ztxt | (is_itxt & ~has(rest, 0, b"\0"))
    head = byte_values(text, 0, 2)
    is_zlib = (head[0] % 16 == 8) & (number(head) % 31 == 0)
    inflates = is_compressed & is_zlib & (length(text) <= _MAX_COMPRESSED_TEXT)
    return tf.cond(
        inflates, lambda: tf.io.decode_compressed(text, "ZLIB"), lambda: text
    ), inflates | ~is_compressed
