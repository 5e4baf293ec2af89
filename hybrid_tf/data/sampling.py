"""Seeded splits of people and draws of pairs, as in section 4.1 of the paper."""

import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hybrid_tf.errors import HybridTFError

TRAINING_SPLITS = ("convnet", "rbm", "validation")
# How many drawn pairs a prepared dataset stores as region pairs.
DEFAULT_SAMPLE_PAIRS = 2000
_VALIDATION_PEOPLE = 100
_CALIBRATION_PEOPLE = 500
_RBM_SHARE = 0.2
# Two people for each training split, so that each has pairs of both kinds.
_FEWEST_REPEATED_PEOPLE = 6


class Pairs(NamedTuple):
    """Indices of two faces, and whether they show one person. Each is [N]."""

    a: np.ndarray
    b: np.ndarray
    same: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Pairs":
        return Pairs(self.a[rows], self.b[rows], self.same[rows])


def random_stream(seed: int, *purpose: object) -> np.random.Generator:
    """A generator for one purpose, so that no draw depends on which others were made before it."""
    return np.random.default_rng([seed, zlib.crc32("/".join(map(str, purpose)).encode())])


def split_people(photo_counts: Mapping[str, int], seed: int) -> dict[str, list[str]]:
    """Deals people out to `convnet`, `rbm`, `validation` and `calibration`.

    Validation people all have several photos, or they would give few positive pairs. Calibration
    people have one each. In a small collection these two get a tenth and a quarter of their kind.
    """
    people = sorted(photo_counts)
    random_stream(seed, "people").shuffle(people)
    repeated = [person for person in people if photo_counts[person] > 1]
    single = [person for person in people if photo_counts[person] == 1]
    if len(repeated) < _FEWEST_REPEATED_PEOPLE:
        raise HybridTFError(
            f"training needs at least {_FEWEST_REPEATED_PEOPLE} people with two or more photos, "
            f"and there are {len(repeated)}; add more"
        )
    validation, repeated = _cut(repeated, max(2, min(_VALIDATION_PEOPLE, len(repeated) // 10)))
    calibration, single = _cut(single, min(_CALIBRATION_PEOPLE, len(single) // 4))
    rbm_repeated, repeated = _cut(repeated, max(2, round(_RBM_SHARE * len(repeated))))
    rbm_single, single = _cut(single, round(_RBM_SHARE * len(single)))
    return {
        "convnet": sorted(repeated + single),
        "rbm": sorted(rbm_repeated + rbm_single),
        "validation": sorted(validation),
        "calibration": sorted(calibration),
    }


def _cut(people: list[str], count: int) -> tuple[list[str], list[str]]:
    return people[:count], people[count:]


def draw_pairs(people: Sequence[str] | np.ndarray, count: int, rng: np.random.Generator) -> Pairs:
    """Draws pairs of faces, alternately positive and negative. `people[i]` is whom face i shows.

    A positive pair starts from a uniformly drawn face, so each person's share of them is in
    proportion to their photo count, not to its square.
    """
    _, person_of, sizes = np.unique(people, return_inverse=True, return_counts=True)
    if len(sizes) < 2 or sizes.max() < 2:
        raise HybridTFError("pairs need two people, and two photos of one of them; add more photos")
    # Work on faces ordered by person, where each person is one run.
    order = np.argsort(person_of, kind="stable")
    run_size = sizes[person_of[order]]
    run_start = (np.cumsum(sizes) - sizes)[person_of[order]]

    same = np.arange(count) % 2 == 0
    a = np.where(same, rng.choice(np.flatnonzero(run_size > 1), count), rng.integers(len(order), size=count))
    start, size = run_start[a], run_size[a]
    within_run = start + (a - start + rng.integers(1, np.maximum(size, 2))) % size
    beyond_run = (start + size + rng.integers(len(order) - size)) % len(order)
    return Pairs(order[a], order[np.where(same, within_run, beyond_run)], same)


def draw_strangers(people: np.ndarray, most: int, rng: np.random.Generator) -> Pairs:
    """Up to `most` distinct pairs of two people, in which every face appears about equally often."""
    order = rng.permutation(len(people))
    # Around a ring, each face meets its next neighbour, then its second, and so on.
    distances, places = np.divmod(np.arange(min(most, len(order) * (len(order) - 1) // 2)), len(order))
    a, b = order[places], order[(places + distances + 1) % len(order)]
    same = people[a] == people[b]
    return Pairs(a, b, same).take(~same)
