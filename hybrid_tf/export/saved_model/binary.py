"""Reading bytes and numbers from a string tensor. Nothing here fails where the string ends too soon."""

from typing import TypeAlias

import tensorflow as tf

Offset: TypeAlias = tf.Tensor | int


def length(text: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.strings.length(text), tf.int64)


def part(text: tf.Tensor, start: Offset, count: Offset = 2**31 - 1) -> tf.Tensor:
    """Shorter, or empty, where the text ends. Either `text` or `start` may be a vector."""
    start = tf.minimum(tf.cast(start, tf.int64), length(text))
    return tf.strings.substr(text, start, tf.cast(count, tf.int64) + tf.zeros_like(start))


def has(text: tf.Tensor, start: Offset, expected: bytes) -> tf.Tensor:
    return part(text, start, len(expected)) == expected


def byte_values(text: tf.Tensor, start: Offset, count: int) -> tf.Tensor:
    """int64 [..., count], with zeros where the text ends."""
    return tf.cast(tf.io.decode_raw(part(text, start, count), tf.uint8, fixed_length=count), tf.int64)


def number(digits: tf.Tensor) -> tf.Tensor:
    """Reads the last axis as a big-endian number."""
    return tf.reduce_sum(digits * [256**power for power in reversed(range(digits.shape[-1]))], axis=-1)


def contains(text: tf.Tensor, expected: bytes) -> tf.Tensor:
    return tf.size(tf.raw_ops.StringSplitV2(input=[text], sep=expected, maxsplit=1).values) == 2


def last(texts: tf.Tensor) -> tf.Tensor:
    """Empty where there is none."""
    return tf.concat([[""], texts], 0)[-1]


def from_hex(text: tf.Tensor) -> tf.Tensor:
    """The bytes that hexadecimal digits spell. Other characters are skipped."""
    codes = tf.cast(tf.io.decode_raw(tf.strings.regex_replace(text, "[^0-9a-fA-F]", ""), tf.uint8), tf.int32)
    digits = codes % 16 + 9 * (codes // 64)
    pairs = tf.reshape(digits[: tf.size(digits) // 2 * 2], (-1, 2))
    return as_text(16 * pairs[:, 0] + pairs[:, 1])


def as_text(values: tf.Tensor) -> tf.Tensor:
    """The string of a vector of byte values."""
    every_byte = [bytes([value]) for value in range(256)]
    return tf.strings.reduce_join(tf.gather(every_byte, tf.cast(values, tf.int32)), axis=0)
