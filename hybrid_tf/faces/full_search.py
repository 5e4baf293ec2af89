"""The full search: every face that is large enough to compare, at any tilt, whatever else the photo shows."""

import itertools
import math
from collections.abc import Callable, Iterator
from operator import call
from typing import NamedTuple

import numpy as np

from hybrid_tf.errors import PhotoError
from hybrid_tf.faces.alignment import AlignedFace, align_box
from hybrid_tf.faces.cascade import detect_faces, pyramid, survivors
from hybrid_tf.faces.detector import by_prominence, turned_back, turned_boxes
from hybrid_tf.faces.resampling import extent, shrink, turned
from hybrid_tf.faces.settings import (
    FACE_OVERLAP,
    FULL_SCALE,
    MAX_FACES,
    NEXT_SCALE,
    SURE,
    SURER,
    TILE,
    TILE_CANDIDATES,
    TILE_MARGIN,
    TILE_OVERLAP,
)
from hybrid_tf.threads import map_in_threads

TOO_MANY_FACES = f"shows more than {MAX_FACES:,} faces"


class _Tile(NamedTuple):
    """Part of a shrunk photo. It answers for the faces whose centre lies in its `own` box."""

    pyramid: list[np.ndarray]
    start: np.ndarray
    own: np.ndarray
    factors: np.ndarray


def full_search(photo: np.ndarray, quick_faces: Callable[[], list[AlignedFace]]) -> list[AlignedFace]:
    """Takes planes, and the quick search, which runs beside it. That one's first face stays the first."""
    quick, (boxes, confidence, turns) = map_in_threads(call, (quick_faces, lambda: _candidates(photo)))
    kept = _beside(quick[:1], boxes, confidence)

    def aligned(number: int) -> AlignedFace:
        upright = turned(photo, turn := turns[number])
        [box] = turned_boxes(boxes[[number]], turn, extent(photo))
        return turned_back(align_box(upright, box), turn, upright)

    # The quick search takes some sideways faces for upright ones. Found in their own turn, they are surer.
    others = [*quick[1:], *(face for face in map_in_threads(aligned, kept) if face.confidence >= SURER)]
    found = np.array([(*face.box, face.confidence) for face in others], np.float32).reshape(-1, 5)
    kept = _beside(quick[:1], found[:, :4], found[:, 4])
    return [*quick[:1], *(others[number] for number in kept[by_prominence(found[kept, :4], photo)])]


def _beside(first: list[AlignedFace], boxes: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """The number of the surest box of each face but the `first`."""
    boxes = np.vstack([*(face.box for face in first), boxes])
    confidence = np.concatenate([np.full(len(first), 2, np.float32), confidence])
    if len(kept := survivors(boxes, confidence, 0, FACE_OVERLAP, MAX_FACES + 1)) > MAX_FACES:
        raise PhotoError(TOO_MANY_FACES, "cut it into parts", "too_many_faces")
    return kept[len(first) :] - len(first)


def _candidates(photo: np.ndarray) -> list[np.ndarray]:
    """Boxes in the photo, their confidence, and the quarter turns that make each upright."""
    found = map_in_threads(lambda job: _search(*job), ((x, turn) for x in _tiles(photo) for turn in range(4)))
    return list(map(np.concatenate, zip(*found, strict=True)))


def _search(tile: _Tile, turn: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    boxes, confidence = detect_faces(upright := [turned(x, turn) for x in tile.pyramid], TILE_CANDIDATES)
    boxes = turned_boxes(boxes, -turn, extent(upright[0])) + np.tile(tile.start, 2)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    is_own = ((tile.own[:2] <= centres) & (centres <= tile.own[2:])).all(axis=1) & (confidence >= SURE)
    return boxes[is_own] / np.tile(tile.factors, 2), confidence[is_own], np.full(is_own.sum(), turn)


def _tiles(photo: np.ndarray) -> Iterator[_Tile]:
    image, _ = shrink(photo, FULL_SCALE)
    while True:
        for (left, right, *across), (top, bottom, *down) in itertools.product(*map(_spans, extent(image))):
            part = image[:, int(top) : int(bottom), int(left) : int(right)]
            own = np.transpose([across, down]).ravel()
            yield _Tile(pyramid(part), np.array([left, top], np.float32), own, extent(image) / extent(photo))
        if extent(image).max() <= TILE:
            return
        image, _ = shrink(image, NEXT_SCALE)


def _spans(length: float) -> Iterator[tuple[float, ...]]:
    """Along one side: where each tile starts and stops, and where its own part does."""
    count = max(math.ceil((length - TILE_OVERLAP) / (TILE - TILE_OVERLAP)), 1)
    step = math.ceil((length - TILE_OVERLAP) / count)
    for number in range(count):
        start, stop = number * step, (number + 1) * step + TILE_OVERLAP
        yield start, stop, start + TILE_MARGIN * (number > 0), stop - TILE_MARGIN * (number < count - 1)
