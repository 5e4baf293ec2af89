"""The best-matching two faces of each pair of photos, scored in batches."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from hybrid_tf.faces.choosing import Candidates
from hybrid_tf.faces.finding import Faces
from hybrid_tf.model.manifest import Manifest
from hybrid_tf.model.scoring import PAIRS_AT_ONCE, PairScorer, Scores
from hybrid_tf.verdict import Face, Result


class Match(NamedTuple):
    """`scores` are of one pair, and `shown` counts the faces in each photo.

    It is the best of `comparisons`. Where those are several, `ceiling` is a face's probability with itself.
    """

    faces: tuple[Faces, Faces]
    scores: Scores
    shown: tuple[int, int]
    comparisons: int = 1
    ceiling: float = 1.0

    @property
    def probability(self) -> float:
        return float(self.scores.probability[0])

    def threshold(self, manifest: Manifest, far: float | None) -> float:
        return manifest.threshold_for_best_of(self.comparisons, far, self.ceiling)

    def result(self, threshold: float) -> Result:
        first, second = (
            Face(tuple(map(round, face.boxes[0].tolist())), count)
            for face, count in zip(self.faces, self.shown, strict=True)
        )
        return Result(self.probability, self.probability > threshold, threshold, (first, second))


def best_matches(scorer: PairScorer, photos: Sequence[tuple[Candidates, Candidates]]) -> Iterator[Match]:
    tries = [list(itertools.product(a.each(), b.each())) for a, b in photos]
    scores = _one_by_one(scorer, list(itertools.chain(*tries)))
    for (a, b), pairs in zip(photos, tries, strict=True):
        matches = [Match(pair, next(scores), (a.shown, b.shown)) for pair in pairs]
        best = max(matches, key=lambda match: match.probability)
        if len(pairs) > 1:
            selves = _one_by_one(scorer, [(face, face) for face in best.faces])
            best = best._replace(
                comparisons=len(pairs), ceiling=max(float(each.probability[0]) for each in selves)
            )
        yield best


def _one_by_one(scorer: PairScorer, pairs: list[tuple[Faces, Faces]]) -> Iterator[Scores]:
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        a, b = (
            Faces(*(tf.constant(np.concatenate(part)) for part in zip(*side, strict=True)))
            for side in zip(*pairs[start : start + PAIRS_AT_ONCE], strict=True)
        )
        scores = [part.numpy() for part in scorer.score(a.images, a.landmarks, b.images, b.landmarks)]
        yield from (Scores(*(part[row : row + 1] for part in scores)) for row in range(len(a.images)))
