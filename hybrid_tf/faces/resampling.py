"""Shrinking, warping and cutting images, with the results of TensorFlow's operations.

An image is three planes [3, H, W]. Points are (x, y) in its continuous pixels.
"""

import functools
import math
from typing import Any

import numpy as np

# Shrinking multiplies by a banded matrix, this many results at a time. Larger products would wake the
# threads of NumPy's BLAS, which then spin on the cores that ours need.
_BAND, _STRIP, _BANDS_AT_ONCE = 8, 1_536, 8


def as_planes(photo: np.ndarray) -> np.ndarray:
    """A view of a photo [H, W, 3]."""
    return photo.transpose(2, 0, 1)


def extent(image: np.ndarray) -> np.ndarray:
    """The image's (width, height) as floats."""
    return np.array(image.shape[:0:-1], np.float32)


def turned(image: np.ndarray, quarter_turns: int) -> np.ndarray:
    """A view of an image, or of a batch of them, turned anticlockwise."""
    return np.rot90(image, quarter_turns, axes=(-2, -1))


def rotation(angle: Any) -> np.ndarray:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin], [sin, cos]], np.float32)


def shrink(image: np.ndarray, factor: Any) -> tuple[np.ndarray, np.ndarray]:
    """Averages areas. Returns float planes, and the (x, y) factors that rounding to whole pixels left."""
    size = np.maximum(np.round(extent(image) * np.float32(min(factor, 1))), 1)
    (width, height), factors = map(int, size), size / extent(image)
    if (height, width) == image.shape[1:]:
        return np.ascontiguousarray(image, np.float32), factors
    if image.dtype == np.uint8:
        return _shrunk_photo(image.transpose(1, 2, 0), width, height), factors
    return np.ascontiguousarray(_columns(_columns(image, height), width)), factors


def _columns(planes: np.ndarray, size: int) -> np.ndarray:
    """Shrinks [C, H, W] down its columns, and transposes it: [C, W, size]."""
    rows, bands = _bands(planes.shape[1], size)
    out = np.empty((len(planes), planes.shape[2], *bands.shape[::2]), np.float32)
    for plane, part in zip(planes, out, strict=True):
        np.matmul(plane[rows].mT, bands, out=part.swapaxes(0, 1))
    return out.reshape(*out.shape[:2], -1)[..., :size]


def _shrunk_photo(photo: np.ndarray, width: int, height: int) -> np.ndarray:
    """For a photo [H, W, 3]. It goes down the rows once, and holds only a few of them as floats."""
    (rows, bands), parts = _bands(len(photo), height), []
    for first in range(0, len(bands), _BANDS_AT_ONCE):
        some = slice(first, first + _BANDS_AT_ONCE)
        shrunk = np.empty((len(bands[some]), bands.shape[2], photo[0].size), np.float32)
        for read, band, out in zip(rows[some], bands[some], shrunk, strict=True):
            samples = photo[read[0] : read[-1] + 1].reshape(len(read), -1)
            for left in range(0, samples.shape[1], _STRIP):
                strip = np.s_[:, left : left + _STRIP]
                np.matmul(band.T, samples[strip].astype(np.float32), out=out[strip])
        by_column = np.ascontiguousarray(shrunk.transpose(2, 0, 1)).reshape(1, photo.shape[1], -1)
        parts.append(_columns(by_column, width).reshape(3, -1, width))
    return np.ascontiguousarray(np.concatenate(parts, axis=1)[:, :height])


@functools.lru_cache(maxsize=128)
def _bands(length: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The pixels [bands, inputs] that each band reads, and its weights [bands, inputs, outputs]."""
    step = length / size
    outputs = _BAND if step < 4 else 4
    inputs, firsts = min(math.ceil(outputs * step) + 1, length), np.arange(0, size, outputs)
    starts = np.minimum((firsts * step).astype(int), length - inputs)
    edges = (firsts[:, None] + np.arange(outputs + 1)) * step - starts[:, None]
    covered = np.clip(edges[..., None] - np.arange(inputs), 0, 1)
    weights = (np.diff(covered, axis=1) / step).mT.astype(np.float32, order="C")
    return starts[:, None] + np.arange(inputs), weights


def transformed(
    image: np.ndarray, matrix: np.ndarray, shift: np.ndarray, size: Any, is_mirrored: bool = False
) -> np.ndarray:
    """An image of `size` (width, height) whose point p shows `image` at matrix × p + shift.

    Beyond `image` lies black, or else its mirror image.
    """
    if not is_mirrored:
        image, shift = np.pad(image, ((0, 0), (1, 1), (1, 1))), shift + 1
    across, down = (np.arange(int(side), dtype=np.float32) + 0.5 for side in size)
    indices = []
    for (by_x, by_y), offset, length in zip(matrix, shift, extent(image), strict=True):
        places = (by_x * across + offset) + by_y * down[:, None]
        if is_mirrored and not 0 <= places.min() <= places.max() <= length:
            places = length - np.abs(places % (2 * length) - length)
        indices.append(np.clip(places - 0.5, 0, length - 1))
    return _sampled(image, *indices)


def patches(image: np.ndarray, boxes: np.ndarray, side: int) -> np.ndarray:
    """The boxes' contents [N, 3, side, side]. Beyond the image they are black."""
    shares = (np.arange(side, dtype=np.float32) + 0.5) / side
    places = boxes[:, :2, None] + (boxes[:, 2:] - boxes[:, :2])[..., None] * shares - 0.5
    inside = np.clip(places, 0, extent(image)[:, None] - 1)
    samples = _sampled(image, inside[:, 0, None, :], inside[:, 1, :, None])
    if not (is_shown := inside == places).all():
        samples *= is_shown[:, 0, None, :] & is_shown[:, 1, :, None]
    return samples.swapaxes(0, 1)


def _sampled(image: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Bilinearly, at indices that lie within the image."""
    flat, width = image.reshape(3, -1), image.shape[2]
    left, top = np.floor(xs), np.floor(ys)
    across, down, corners = xs - left, ys - top, top.astype(np.intp) * width + left.astype(np.intp)

    def row(starts: np.ndarray) -> np.ndarray:
        # A neighbour beyond the edge has no weight.
        return _between(flat.take(starts, 1, mode="clip"), flat.take(starts + 1, 1, mode="clip"), across)

    return _between(row(corners), row(corners + width), down)


def _between(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    second -= first
    second *= share
    second += first
    return second
