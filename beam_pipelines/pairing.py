"""Working on each photo once, however many pairs it is in."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any

import apache_beam as beam

# A photo, and for each pair that it is in, the pair's key and 0 or 1 for its first or second photo.
Use = tuple[Hashable, list[tuple[Any, int]]]


def photo_uses(pairs: Mapping[Any, tuple[Hashable, Hashable]]) -> list[Use]:
    places: dict[Hashable, list[tuple[Any, int]]] = {}
    for key, pair in pairs.items():
        for side, photo in enumerate(pair):
            places.setdefault(photo, []).append((key, side))
    return list(places.items())


def once_per_photo(work: Callable[[Any], Any]) -> beam.PTransform:
    """From Uses to (a pair's key, [what `work` made of its first photo, and of its second])."""
    return beam.FlatMap(_send_to_pairs, work) | beam.GroupByKey() | beam.MapTuple(_in_order)


def _send_to_pairs(use: Use, work: Callable[[Any], Any]) -> Iterator[tuple[Any, Any]]:
    photo, places = use
    outcome = work(photo)
    for key, side in places:
        yield key, (side, outcome)


def _in_order(key: Any, sides: Iterable[tuple[int, Any]]) -> tuple[Any, list[Any]]:
    by_side = dict(sides)
    return key, [by_side[0], by_side[1]]
