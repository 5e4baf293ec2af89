"""Seeded splits of people and draws of pairs, as in section 4.1 of the paper."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
_MIN_REPEATED_PEOPLE = 6
_MIN_WITH_A_TEST_SPLIT = 10
_TEST_SHARE, _MAX_TEST_PEOPLE = 0.2, 500
# Fewer give too few distinct strangers to place a threshold for everyone else.
MIN_CALIBRATION_PEOPLE = 10
_PHOTOS_COUNTED_IN_ALBUMS = 20


class Pairs(NamedTuple):
    """Indices of two faces, and whether they show one person. Each is [N]."""

    a: np.ndarray
    b: np.ndarray
    same: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Pairs":
        return Pairs(self.a[rows], self.b[rows], self.same[rows])

    def batches(self, size: int) -> Iterator["Pairs"]:
        return (self.take(slice(start, start + size)) for start in range(0, len(self.same), size))


def joined(parts: Iterable[Pairs]) -> Pairs:
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def shuffled_albums(people: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """The numbers of each person's faces, in a random order."""
    albums: dict[object, list[int]] = {}
    for face in rng.permutation(len(people)):
        albums.setdefault(people[face], []).append(face)
    return list(map(np.array, albums.values()))


def repeated_people(people: np.ndarray) -> np.ndarray:
    """The numbers of the faces whose person has several."""
    _, person_of, photos = np.unique(people, return_inverse=True, return_counts=True)
    return np.flatnonzero(photos[person_of] > 1)


def first_photos(people: np.ndarray, most: int) -> np.ndarray:
    """The numbers of up to `most` faces of each person: everyone's first, then their second, and so on."""
    order = np.argsort(people, kind="stable")
    places = np.arange(len(order)) - np.searchsorted(people[order], people[order])
    return order[np.argsort(places, kind="stable")][: np.sum(places < most)]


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
    _require(repeated, _MIN_REPEATED_PEOPLE, people)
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


def split_with_test(photo_counts: Mapping[str, int], seed: int) -> dict[str, list[str]]:
    """As `split_people`, for a collection that has no test people of its own. No split is empty.

    Where few people have only one photo, a tenth of everyone calibrates, or nobody.
    """
    repeated = sorted(person for person, count in photo_counts.items() if count > 1)
    _require(repeated, _MIN_WITH_A_TEST_SPLIT, list(photo_counts))
    random_stream(seed, "test people").shuffle(repeated)
    test, _ = _cut(repeated, min(_MAX_TEST_PEOPLE, round(_TEST_SHARE * len(repeated))))
    splits = split_people({person: photo_counts[person] for person in photo_counts.keys() - test}, seed)
    wanted = max(len(splits["calibration"]), min(_CALIBRATION_PEOPLE, len(photo_counts) // 10))
    # Those with the fewest photos, whom training misses least.
    people = splits["calibration"] + sorted(splits["convnet"], key=photo_counts.__getitem__)
    calibration, convnet = _cut(people, wanted if wanted >= MIN_CALIBRATION_PEOPLE else 0)
    splits |= {"convnet": convnet, "calibration": calibration, "test": test}
    return {split: sorted(people) for split, people in splits.items() if people}


def _require(repeated: list[str], fewest: int, people: list[str]) -> None:
    if len(repeated) < fewest:
        examples = f" (such as {', '.join(sorted(people)[:3])})" if people else ""
        raise HybridTFError(
            f"training needs at least {fewest} people with two or more usable photos, "
            f"and there are {len(repeated)} among its {len(people)} people{examples}; add more"
        )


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


def draw_albums(
    people: np.ndarray, photos: np.ndarray, shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """Rows of faces of one person each. Face i is a copy of `photos[i]`, and all have as many copies.

    A row's later faces are of other photos than its first. Nobody is drawn more often than a person with
    20 photos.
    """
    order = np.lexsort((photos, people))
    _, sizes = np.unique(people, return_counts=True)
    copies = len(photos) // len(np.unique(photos))
    starts, counts = np.cumsum(sizes) - sizes, sizes // copies
    chances = np.minimum(counts, _PHOTOS_COUNTED_IN_ALBUMS) * (counts > 1)
    if len(counts) < 2 or not chances.any():
        raise HybridTFError("pairs need two people, and two photos of one of them; add more photos")
    person = rng.choice(len(counts), (shape[0], 1), p=chances / chances.sum())
    onward = rng.integers(1, counts[person], size=shape) * (np.arange(shape[1]) > 0)
    photo = (rng.integers(counts[person]) + onward) % counts[person]
    return order[starts[person] + photo * copies + rng.integers(copies, size=shape)]


def draw_strangers(people: np.ndarray, most: int, rng: np.random.Generator) -> Pairs:
    """Up to `most` distinct pairs of two people, in which every face appears about equally often."""
    order = rng.permutation(len(people))
    rounds = (_neighbours(order, distance) for distance in range(1, len(order) // 2 + 1))
    return _first(most, (pairs[people[pairs[:, 0]] != people[pairs[:, 1]]] for pairs in rounds), same=False)


def draw_distinct_pairs(
    people: np.ndarray, most: int, rng: np.random.Generator, impostors_per_match: int = 1
) -> Pairs:
    """For a test: up to `most` pairs, none twice, and never more positive than negative ones."""
    rings = shuffled_albums(people, rng)
    rounds = (
        rng.permutation(
            np.vstack([_neighbours(ring, distance) for ring in rings if len(ring) >= 2 * distance])
        )
        for distance in range(1, max(map(len, rings), default=0) // 2 + 1)
    )
    positive = _first(most // (1 + impostors_per_match), rounds, same=True)
    negative = draw_strangers(people, impostors_per_match * len(positive.same), rng)
    return joined([positive.take(slice(len(negative.same))), negative])


def _neighbours(ring: np.ndarray, distance: int) -> np.ndarray:
    """Each face [N, 2] with the one `distance` further around a ring. Opposite faces meet only once."""
    pairs = np.stack([ring, np.roll(ring, -distance)], axis=1)
    return pairs[:distance] if 2 * distance == len(ring) else pairs


def _first(count: int, rounds: Iterable[np.ndarray], same: bool) -> Pairs:
    parts, total = [np.empty((0, 2), int)], 0
    for more in rounds:
        parts.append(more)
        if (total := total + len(more)) >= count:
            break
    pairs = np.vstack(parts)[:count]
    return Pairs(pairs[:, 0], pairs[:, 1], np.full(len(pairs), same))
