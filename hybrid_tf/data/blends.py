"""Faces of nobody, blended from three people each. A teacher can label any number of them."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from hybrid_tf.data.split import FaceSplit
from hybrid_tf.faces.geometry import CANVAS_HEIGHT, CANVAS_WIDTH, LANDMARKS, MIRRORED_LANDMARKS

Rng = np.random.Generator
_SIZE = CANVAS_WIDTH, CANVAS_HEIGHT
_SKIN = (50, 60, 110, 130)
_REAL_SHARE = 1 / 8
# A face is blended with two of this share of all faces, which are the nearest to it.
_NEIGHBOUR_SHARE, _NEIGHBOURS = 0.025, (20, 200)
# How much cosine a difference in yaw costs. Faces that are turned unequally would give two noses.
_YAW_COST = 2.0
# The densest faces are drawn about three times as often as the sparsest.
_DENSITY_POWER = 0.3
_ROWS_AT_ONCE = 512
# The warp moves the corners of so many cells, by up to this deviation in pixels.
_WARP_CELLS, _WARP_PIXELS = (4, 4), 3.0


class BlendPlan(NamedTuple):
    """`chances` [N] that a blend starts from each face, and the `neighbours` [N, K] that it may add."""

    chances: np.ndarray
    neighbours: np.ndarray

    @classmethod
    def of(cls, faces: FaceSplit, embeddings: np.ndarray) -> "BlendPlan":
        """`embeddings` are the teacher's, of unit length."""
        _, people, photos = np.unique(faces.people, return_inverse=True, return_counts=True)
        yaws = np.abs(_yaw(faces.landmarks))
        count = int(np.clip(_NEIGHBOUR_SHARE * faces.size, *_NEIGHBOURS))
        count = min(count, faces.size - photos.max())
        neighbours, densities = [], []
        for rows in faces.in_batches(_ROWS_AT_ONCE):
            cosines = embeddings[rows] @ embeddings.T
            # The penalty keeps a person with many photos from being everyone's neighbour.
            nearness = cosines - _YAW_COST * np.abs(yaws[rows, None] - yaws) - 0.03 * np.log(photos[people])
            nearness[people[rows, None] == people] = -np.inf
            nearest = np.argpartition(-nearness, count - 1, axis=1)[:, :count]
            neighbours.append(nearest)
            densities.append(np.take_along_axis(cosines, nearest, axis=1).mean(axis=1))
        density = np.concatenate(densities)
        density = np.clip((density - density.mean()) / (density.std() + 1e-6), -2, 2)
        chances = np.exp(_DENSITY_POWER * density) / photos[people] ** 0.7
        return cls(chances / chances.sum(), np.concatenate(neighbours).astype(np.int32))

    def draw(self, count: int, rng: Rng) -> list[np.ndarray]:
        """The faces that make up each blend. A few are one real face alone."""
        return [
            np.append(first, rng.choice(self.neighbours[first], 0 if rng.random() < _REAL_SHARE else 2))
            for first in rng.choice(len(self.chances), count, p=self.chances)
        ]


def blend(images: np.ndarray, landmarks: np.ndarray, rng: Rng) -> tuple[Image.Image, np.ndarray]:
    """Mixes aligned faces part by part, so the eyes may be one person's and the jaw another's."""
    turned = [_turned_right(Image.fromarray(x), marks) for x, marks in zip(images, landmarks, strict=True)]
    faces, marks = zip(*turned, strict=True)
    face, skin = faces[0], _skin_colour(faces[0])
    if len(faces) == 1:
        return _warped(face, rng, 0.0), marks[0]
    for count, other in enumerate(faces[1:], start=2):
        matched = _recoloured(other, skin / _skin_colour(other))
        face = Image.composite(matched, face, _mixing_weights(1 / count, rng))
    face = _warped(face, rng, rng.uniform(0.3, 1) * _WARP_PIXELS)
    gains = np.exp(rng.normal(-0.05, 0.1) + rng.normal(0, 0.03, 3))
    return _recoloured(face, gains, np.exp(rng.normal(0, 0.15))), np.mean(marks, axis=0)


def _yaw(landmarks: np.ndarray) -> np.ndarray:
    """How far the nose is to the right of the face's middle, as a share of the canvas's half."""
    return landmarks[..., LANDMARKS.index("nose"), 0] / (CANVAS_WIDTH / 2) - 1


def _turned_right(face: Image.Image, landmarks: np.ndarray) -> tuple[Image.Image, np.ndarray]:
    if _yaw(landmarks) >= 0:
        return face, landmarks
    return ImageOps.mirror(face), landmarks[list(MIRRORED_LANDMARKS)] * (-1, 1) + (CANVAS_WIDTH, 0)


def _skin_colour(face: Image.Image) -> np.ndarray:
    return np.array(face.resize((1, 1), Image.Resampling.BOX, _SKIN).getpixel((0, 0))) + 1.0


def _recoloured(face: Image.Image, gains: np.ndarray, gamma: float = 1.0) -> Image.Image:
    curves = np.clip(255 * gains[:, None] * np.linspace(0, 1, 256) ** gamma, 0, 255)
    return face.point(curves.round().astype(int).ravel().tolist())


def _mixing_weights(share: float, rng: Rng) -> Image.Image:
    """A smooth mask with mirror symmetry, which lets through about `share` of a face."""
    half = rng.normal(size=(rng.integers(4, 8), rng.integers(2, 4)))
    field = Image.fromarray(np.hstack([half, half[:, -2::-1]]).astype(np.float32))
    smooth = np.asarray(field.resize((CANVAS_WIDTH // 4, CANVAS_HEIGHT // 4), Image.Resampling.BICUBIC))
    log_odds = rng.uniform(2, 7) * (smooth + 0.5 * np.log(share / (1 - share)))
    mask = Image.fromarray((255 / (1 + np.exp(-log_odds))).astype(np.uint8))
    return mask.resize(_SIZE, Image.Resampling.BILINEAR)


def _warped(face: Image.Image, rng: Rng, pixels: float) -> Image.Image:
    """Changes the face's shape, with mirror symmetry, and moves it as far as alignment errs."""
    rows, columns = _WARP_CELLS
    ys, xs = (
        np.linspace(0, CANVAS_HEIGHT, rows + 1, dtype=int),
        np.linspace(0, CANVAS_WIDTH, columns + 1, dtype=int),
    )
    corners = xs + 1j * ys[:, None]
    moves = rng.normal(0, pixels / np.sqrt(2), (*corners.shape, 2)) @ (1, 1j)
    moves -= np.conj(moves[:, ::-1])
    centre = complex(*_SIZE) / 2
    turn, shift = np.exp(rng.normal(0, 0.02, 2) @ (1, 1j)), rng.normal(0, 1, 2) @ (1, 1j)
    sources = (corners + moves - centre) * turn + centre + shift
    sources = np.stack([sources.real.clip(0, CANVAS_WIDTH), sources.imag.clip(0, CANVAS_HEIGHT)], axis=2)
    quads = np.concatenate([sources[:-1, :-1], sources[1:, :-1], sources[1:, 1:], sources[:-1, 1:]], axis=2)
    mesh = [
        ((xs[column], ys[row], xs[column + 1], ys[row + 1]), quads[row, column].tolist())
        for row, column in np.ndindex(rows, columns)
    ]
    return face.transform(_SIZE, Image.Transform.MESH, mesh, Image.Resampling.BILINEAR)
