"""Turning a photo upright in the graph, by the metadata that Pillow goes by: EXIF, and else XMP."""

import tensorflow as tf

from hybrid_tf.export.saved_model.binary import byte_values, has, length, number

_ORIENTATION_TAG, _TAG_BYTES = 0x0112, 12
# The bytes in one value of each TIFF type, by the type's number.
_TYPE_BYTES = (0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8)
# \C is any byte, where a dot would stop at one that is not UTF-8.
_IN_XMP = r'^\C*?tiff:Orientation(?:="|>)([0-9])\C*'


def orientation(exif: tf.Tensor, xmp: tf.Tensor) -> tf.Tensor:
    """From 1 to 8. Anything unreadable is 1, upright."""
    is_tagged, tagged = _in_exif(tf.strings.regex_replace(exif, r"^(Exif\x00\x00)+", ""))
    digit = tf.strings.regex_replace(xmp, _IN_XMP, r"\1")
    matches = tf.where(is_tagged, tagged == tf.range(1, 9, dtype=tf.float64), digit == list("12345678"))
    return tf.reduce_max(tf.where(matches, tf.range(1, 9), 1))


def upright(photo: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    """Orientations 5 to 8 are 1 to 4 transposed; those are plain, mirrored, upside down and both."""
    turned = tf.cond(orientation > 4, lambda: tf.transpose(photo, (1, 0, 2)), lambda: photo)
    kind = (orientation - 1) % 4
    axes = tf.cast(tf.where([kind >= 2, (kind == 1) | (kind == 2)])[:, 0], tf.int32)
    return tf.ensure_shape(
        tf.cond(kind > 0, lambda: tf.reverse(turned, axes), lambda: turned), (None, None, 3)
    )


def _in_exif(exif: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Whether EXIF decides, and the tag's value. It should be a short integer, but editors write any type."""
    is_little_endian = has(exif, 0, b"II")

    def integer(digits: tf.Tensor) -> tf.Tensor:
        return number(tf.where(is_little_endian, tf.reverse(digits, [-1]), digits))

    directory = integer(byte_values(exif, 4, 4))
    is_tiff = (
        has(exif, 0, b"II*\0") | has(exif, 0, b"MM\0*") | has(exif, 0, b"II\0*") | has(exif, 0, b"MM*\0")
    )
    count = integer(byte_values(exif, directory, 2)) * tf.cast(is_tiff, tf.int64)
    # Row 0 is no tag, and stands for a missing one.
    starts = tf.concat([[2**32], directory + 2 + _TAG_BYTES * tf.range(count)], 0)
    tags = byte_values(exif, starts, _TAG_BYTES)
    kinds, counts = integer(tags[:, 2:4]), integer(tags[:, 4:8])
    sizes = counts * tf.gather(
        tf.constant(_TYPE_BYTES, tf.int64), tf.where(kinds < len(_TYPE_BYTES), kinds, 0)
    )
    values = tf.where(sizes > 4, integer(tags[:, 8:]), starts + 8)
    # Pillow skips a tag that reaches beyond the end.
    is_read = (sizes > 0) & (values + tf.maximum(sizes, 4) <= length(exif))
    row = tf.reduce_max(
        tf.where(is_read & (integer(tags[:, :2]) == _ORIENTATION_TAG), tf.range(count + 1), 0)
    )

    data = byte_values(exif, values[row], 8)
    byte, short, long, denominator = (
        tf.cast(integer(x), tf.float64) for x in (data[:1], data[:2], data[:4], data[4:])
    )
    single = tf.cast(tf.bitcast(tf.cast(integer(data[:4]), tf.int32), tf.float32), tf.float64)
    double, ratio = tf.bitcast(integer(data), tf.float64), long / denominator
    text = (byte - ord("0")) * tf.cast((sizes[row] == 1) | (data[1] == 0), tf.float64)
    by_type = [text, text, text, short, long, ratio, byte, text, short, long, ratio, single, double]
    # Pillow does not go on to XMP after EXIF that it cannot open.
    return (row > 0) | ((exif != "") & ~is_tiff), tf.floor(tf.gather(by_type, kinds[row]))
