"""The seeded pairs that a `region_pairs` config stores."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from hybrid_tf.people.sampling import Pairs, draw_distinct_pairs, draw_pairs, random_stream

PhotoT = TypeVar("PhotoT")

# Each split's share of --sample-pairs. The test pairs come on top of those.
_TRAINING_SHARES = {"convnet": 0.6, "rbm": 0.3, "validation": 0.1}
_TEST_SHARE = 0.5


def training_pairs(
    splits: Mapping[str, Sequence[PhotoT]], person_of: Callable[[PhotoT], str], sample_pairs: int, seed: int
) -> dict[str, list[tuple[PhotoT, PhotoT]]]:
    """Pairs of each training split's photos, alternately genuine and impostor."""
    sample = {}
    for split, share in _TRAINING_SHARES.items():
        people, rng = list(map(person_of, splits[split])), random_stream(seed, "sample", split)
        sample[split] = _photos_of(draw_pairs(people, _even(share * sample_pairs), rng), splits[split])
    return sample


def held_out_pairs(
    photos: Sequence[PhotoT], person_of: Callable[[PhotoT], str], sample_pairs: int, seed: int
) -> list[tuple[PhotoT, PhotoT]]:
    """Test pairs for a source that lists none. No pair repeats, so few photos give fewer."""
    people, rng = np.array(list(map(person_of, photos))), random_stream(seed, "sample", "test")
    return _photos_of(draw_distinct_pairs(people, _even(_TEST_SHARE * sample_pairs), rng), photos)


def max_pairs(sample_pairs: int) -> int:
    """The most that `training_pairs` and `held_out_pairs` give together."""
    return sum(_even(share * sample_pairs) for share in (*_TRAINING_SHARES.values(), _TEST_SHARE))


def _even(count: float) -> int:
    """So that a split has as many genuine as impostor pairs, and at least one of each."""
    return 2 * max(1, round(count / 2))


def _photos_of(pairs: Pairs, photos: Sequence[PhotoT]) -> list[tuple[PhotoT, PhotoT]]:
    return [(photos[a], photos[b]) for a, b in zip(pairs.a, pairs.b, strict=True)]
