"""Naming faces after a gallery's people, at a threshold that allows for how many and how alike they are."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from hybrid_tf.gallery.file import Member
from hybrid_tf.gallery.index import GalleryIndex
from hybrid_tf.gallery.looks import probabilities
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.matching import ceiling
from hybrid_tf.inference.template import Template
from hybrid_tf.inference.thresholds import (
    GALLERY,
    SearchThreshold,
    is_same,
    threshold_for_best_of,
    threshold_for_search,
)

# How many looks the whole model scores for each face.
_SHORTLIST = 5
# A second face gets the same name only where strangers score as high this many times as rarely.
_CLEARLY = 4


class Match(NamedTuple):
    probability: float
    member: Member | None = None


class Identifier:
    def __init__(self, engine: Engine, index: GalleryIndex) -> None:
        self._engine, self._index = engine, index

    def matches(self, face: Template) -> list[Match]:
        """The people whom the face is most like, the surest first. One may come again for another look."""
        candidates = self._index.nearest(face, _SHORTLIST)
        scores = probabilities(self._engine, [(face, look) for _, look in candidates]).tolist()
        return sorted(map(Match, scores, (member for member, _ in candidates)), key=lambda x: -x.probability)

    def threshold(self, far: float | None, faces: Sequence[Template] = ()) -> SearchThreshold:
        """Higher than the calibration's, where the enrolled people are more alike than that expects."""
        engine, looks = self._engine, max(self._index.refresh(), 1)
        highest = functools.cache(lambda: ceiling(engine, *faces[:2]) if faces else 1.0)
        value, caveat = threshold_for_search(engine.info, looks, GALLERY, far, highest)
        if not (faces and (calibration := engine.info.among_random_strangers)):
            return SearchThreshold(value, caveat)
        usual = (far or GALLERY.default_far) / looks
        if (rate := self._index.own_scores().rate_to_ask(calibration, usual, value)) != usual:
            top = 1.0 if calibration.supports(rate) else highest()
            value = max(value, calibration.extrapolated_threshold(rate, top))
        return SearchThreshold(value, caveat)

    def named(self, faces: Sequence[Template], threshold: float) -> list[Match]:
        """Each face's person, if any. Of two doubtful faces, only the better one gets a name."""
        matches, taken = list(map(self.matches, faces)), set[Member | None]()
        answers = [Match(each[0].probability if each else 0.0) for each in matches]
        clear = functools.cache(
            lambda: threshold_for_best_of(
                self._engine.info, _CLEARLY, threshold, ceiling(self._engine, *faces[:2])
            )
        )
        ranked = sorted(
            ((x, number) for number, each in enumerate(matches) for x in each), key=lambda x: -x[0][0]
        )
        for match, number in ranked:
            is_free = answers[number].member is None and is_same(match.probability, threshold)
            if is_free and (match.member not in taken or is_same(match.probability, clear())):
                answers[number] = match
                taken.add(match.member)
        return answers
