"""Working on each photo once, however many pairs it is in."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any

import apache_beam as beam

# A pair's index, and 0 or 1 for its first or second photo.
_Place = tuple[int, int]


class OncePerPhoto(beam.PTransform):
    """A source of (index, [what `work` made of the pair's first photo, and of its second])."""

    def __init__(self, pairs: Mapping[int, tuple[Hashable, Hashable]], work: Callable[[Any], Any]) -> None:
        super().__init__()
        self._pairs, self._work = pairs, work

    def expand(self, pipeline: beam.Pipeline) -> beam.PCollection:
        places: dict[Hashable, list[_Place]] = {}
        for index, pair in self._pairs.items():
            for side, photo in enumerate(pair):
                places.setdefault(photo, []).append((index, side))
        return (
            pipeline
            | beam.Create(list(places.items()))
            | beam.FlatMap(_send_to_pairs, self._work)
            | beam.GroupByKey()
            | beam.MapTuple(_in_order)
        )


def _send_to_pairs(use: tuple[Any, list[_Place]], work: Callable[[Any], Any]) -> Iterator[tuple[int, Any]]:
    photo, places = use
    outcome = work(photo)
    for index, side in places:
        yield index, (side, outcome)


def _in_order(index: int, sides: Iterable[tuple[int, Any]]) -> tuple[int, list[Any]]:
    by_side = dict(sides)
    return index, [by_side[0], by_side[1]]
