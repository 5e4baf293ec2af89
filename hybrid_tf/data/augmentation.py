"""Augmented copies of a split's faces, and pairs of them. A copy is painted whenever it is asked for."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from hybrid_tf.data.conditions import under_condition
from hybrid_tf.data.split import FaceSplit
from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.geometry import CANVAS_HEIGHT, CANVAS_WIDTH
from hybrid_tf.people.sampling import Pairs, joined, shuffled_albums

# The condition of a copy that is only jittered.
CLEAN = -1
# Standard deviations of the shift in pixels, of the log of the scale, and of the tilt in radians.
_JITTER = np.array([1.0, 1.0, 0.02, 0.02])
# Landmarks are found less precisely on a poor face.
_POOR_JITTER = 1.7
# One condition is shared by this many people, with up to this many photos each.
_PEOPLE_PER_CONDITION, _PHOTOS_PER_CONDITION = 4, 4
# Of the pairs that are not clean, the share whose two faces have the same condition.
_SHARED_SHARE = 0.7


class Mix(NamedTuple):
    """What pairs are drawn.

    Attributes:
        poor_share: The share that have poor faces.
        poor_genuine_share: The share of those that are genuine. Of clean pairs it is half.
        photos_counted: Nobody is drawn more often than a person with this many photos.
    """

    poor_share: float = 0.5
    poor_genuine_share: float = 0.5
    photos_counted: float = np.inf


class AugmentedSplit(FaceSplit):
    """`clean` jittered copies of each of a split's `faces`, and `poor` copies under poor conditions.

    Attributes:
        sources: The face of `split` that each copy shows.
        conditions: The number of each copy's condition, or CLEAN.
    """

    def __init__(
        self,
        split: FaceSplit,
        faces: np.ndarray,
        clean: int,
        poor: int,
        rng: np.random.Generator,
        mix: Mix | None = None,
    ) -> None:
        self.mix = mix or Mix()
        self.sources = np.tile(faces, clean + poor)
        self.conditions = np.concatenate(
            [np.full(clean * len(faces), CLEAN)]
            + [copy * len(faces) + _condition_groups(split.people[faces], rng) for copy in range(poor)]
        )
        spread = np.where(self.conditions == CLEAN, 1, _POOR_JITTER)
        spread[: len(faces) if clean else 0] = 0  # The first clean copy is the face itself.
        self._jitter = _similarities(rng.normal(size=(len(spread), 4)) * _JITTER * spread[:, None])
        self._split, self._seed = split, int(rng.integers(2**63))
        moved = split.landmarks[self.sources] @ self._jitter[:, :2, :2].mT + self._jitter[:, None, :2, 2]
        super().__init__(split.people[self.sources], self, moved.astype(np.float32))

    def __getitem__(self, copies: np.ndarray) -> np.ndarray:
        originals = self._split.images[self.sources[copies]]
        return np.stack([self._painted(*each) for each in zip(copies, originals, strict=True)])

    def _painted(self, copy: int, original: np.ndarray) -> np.ndarray:
        face = Image.fromarray(original)
        if (condition := self.conditions[copy]) != CLEAN:
            shared, own = (np.random.default_rng([self._seed, *key]) for key in ((0, condition), (1, copy)))
            face = under_condition(face, shared, own)
        backward = np.linalg.inv(self._jitter[copy])[:2].ravel().tolist()
        return np.asarray(
            face.transform(face.size, Image.Transform.AFFINE, backward, Image.Resampling.BILINEAR)
        )

    def draw(self, count: int, rng: np.random.Generator, mix: Mix | None = None) -> Pairs:
        """Clean pairs, pairs that share a condition, and other poor pairs, shuffled."""
        poor_share, genuine_share, photos_counted = mix or self.mix
        poor = int(count * poor_share)
        shared, is_clean = int(poor * _SHARED_SHARE), self.conditions == CLEAN
        _, people, copies = np.unique(self.people, return_inverse=True, return_counts=True)
        photos = copies * len(np.unique(self.sources)) / self.size
        weights = np.minimum(1, photos_counted / photos)[people]
        parts = [
            _draw_within(groups, people, self.sources, weights * among, np.arange(size) < share * size, rng)
            for groups, among, size, share in (
                (self.conditions, is_clean, count - poor, 0.5),
                (self.conditions, ~is_clean, shared, genuine_share),
                (np.zeros_like(people), ~is_clean, poor - shared, genuine_share),
            )
            if size
        ]
        return joined(parts).take(rng.permutation(count))


def _condition_groups(people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Numbers the faces so that each number has a few photos each of a few people."""
    albums = shuffled_albums(people, rng)
    parts = [x for album in albums for x in np.array_split(album, -(-len(album) // _PHOTOS_PER_CONDITION))]
    groups = np.empty(len(people), int)
    for place, part in enumerate(rng.permutation(len(parts))):
        groups[parts[part]] = place // _PEOPLE_PER_CONDITION
    return groups


def _similarities(moves: np.ndarray) -> np.ndarray:
    """Matrices [N, 3, 3] that scale and turn about the canvas's centre, and shift."""
    turns, centre = np.exp(moves[:, 2] + 1j * moves[:, 3]), complex(CANVAS_WIDTH, CANVAS_HEIGHT) / 2
    shifts, zeros = centre * (1 - turns) + moves[:, 0] + 1j * moves[:, 1], np.zeros(len(moves))
    rows = (
        (turns.real, -turns.imag, shifts.real),
        (turns.imag, turns.real, shifts.imag),
        (zeros, zeros, zeros + 1),
    )
    return np.moveaxis(np.array(rows), 2, 0)


def _draw_within(
    groups: np.ndarray,
    people: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    same: np.ndarray,
    rng: np.random.Generator,
) -> Pairs:
    """Pairs that are genuine where `same` says so, each within one group. `weights` choose its first face."""
    # In this order each group is one run, and so is each of its people, and each of their photos.
    order = np.lexsort((sources, people, groups))
    keys = np.stack([groups, people, sources], axis=1)[order]
    group, person, photo = (_runs(keys[:, :depth]) for depth in (1, 2, 3))
    a, b = np.empty((2, len(same)), int)
    for rows, (start, size), (inner_start, inner_size) in ((same, person, photo), (~same, group, person)):
        if not rows.any():
            continue
        chances = weights[order] * (size > inner_size)
        if not chances.any():
            raise HybridTFError("pairs need two people, and two photos of one of them; add more photos")
        a[rows] = first = rng.choice(len(order), rows.sum(), p=chances / chances.sum())
        # Anywhere in the outer run but the inner one.
        beyond = (inner_start + inner_size - start)[first] + rng.integers((size - inner_size)[first])
        b[rows] = start[first] + beyond % size[first]
    return Pairs(order[a], order[b], same)


def _runs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of sorted keys, the start and the length of its run of equal rows."""
    run = np.cumsum(np.append(False, (keys[1:] != keys[:-1]).any(axis=1)))
    sizes = np.bincount(run)
    return (np.cumsum(sizes) - sizes)[run], sizes[run]
