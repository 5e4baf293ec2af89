"""A gallery's people are known strangers to each other, of just the kind that it will meet."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.template import Template
from hybrid_tf.presets.calibration import Calibration

PEOPLE_SAMPLED = 60
_MOST_PAIRS, _MOST_PAIRS_FOR_CONVNETS = 3_000, 96
# The quantile that is compared leaves so many scores above it, and so many other people for each person.
# Someone who is enrolled twice, or has a namesake's photo, then lies above it too, and moves it little.
_SCORES_ABOVE, _PEOPLE_ABOVE = 12, 2
_NORMAL = NormalDist()


class OwnScores(NamedTuple):
    """The probabilities of enrolled photos against other enrolled people, of whom there are `people`."""

    scores: np.ndarray
    people: int

    @classmethod
    def of(
        cls, engine: Engine, faces: Sequence[Sequence[Template]], looks: Sequence[Template]
    ) -> "OwnScores":
        """Takes a few faces of each person, and a stand-in for their largest look."""
        if len(looks) <= 2 * _PEOPLE_ABOVE:
            return cls(np.empty(0), len(looks))
        pairs = [
            (face, look)
            for person, own in enumerate(faces)
            for face in own
            for other, look in enumerate(looks)
            if other != person
        ]
        most = _MOST_PAIRS_FOR_CONVNETS if engine.has_convnets else _MOST_PAIRS
        some = np.random.default_rng(0).permutation(len(pairs))[:most]
        return cls(engine.probabilities([pairs[each] for each in some]), len(looks))

    def rate_to_ask(self, calibration: Calibration, rate: float, threshold: float) -> float:
        """What to ask of `calibration`, for `rate` to hold among such strangers. It is never above `rate`.

        Scores are taken as normal deviates, and the calibration's are shifted until an upper quantile agrees
        with the gallery's. So a higher mean and a wider spread both count. Scores that pass the gallery's
        `threshold` as it is are taken for one person under two names.
        """
        scores = self.scores[self.scores <= threshold]
        share = max(_PEOPLE_ABOVE / max(self.people - 1, 1), _SCORES_ABOVE / max(len(scores), 1))
        if share > 0.5:
            return rate
        expected = max(calibration.rate_above(float(np.quantile(scores, 1 - share))), 1 / calibration.pairs)
        shift = _NORMAL.inv_cdf(share) - _NORMAL.inv_cdf(min(expected, share))
        return _NORMAL.cdf(_NORMAL.inv_cdf(rate) - shift) if shift else rate
