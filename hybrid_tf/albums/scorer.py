"""Scoring a folder's faces against each other, and how high such a score must be."""

from collections.abc import Callable, Sequence

import numpy as np

from hybrid_tf.albums.neighbours import nearest_pairs, nearest_rows
from hybrid_tf.errors import HybridTFError
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.template import Template
from hybrid_tf.inference.thresholds import ALBUM, threshold_for_search
from hybrid_tf.people.sampling import Pairs
from hybrid_tf.presets.calibration import log_odds

_PAIRS_AT_ONCE, _SETS_AT_ONCE = 64, 10_000
# A face's mean with several others is less often high by chance. Each e-fold counts as so many log-odds.
_ALLOWANCE = 1.0
# Without a face network, look-alikes pass on average too. Such a model gets no allowance, and a lower rate.
_CAUTION = 6
# How many of a folder's faces resemble each: a share of its people, and the least and most for that.
_LOOK_ALIKES = 1 / 8, ALBUM.look_alikes, 200
# The ranks of a face's nearest and furthest rival: a share of all people, and the least and most for it.
# Nearer ones may be the same person, and further ones would be outside a kind that is rare in the folder.
_NEAREST_RIVAL, _FURTHEST_RIVAL = (0.015, 2, 6), (0.08, 6, 30)
# Someone with many photos leaves a few outside their set: about one in so many, up to a limit.
_FACES_PER_STRAY, _MOST_STRAYS = 4, 20
# A few people are often more alike than the average strangers, without any harm.
_HIGHEST_RATE = 0.25
# In a dense kind the scores also vary more, so the highest rise by more than the rivals' do.
_DENSITY_WEIGHT = 1.0


class Scorer:
    """Scores faces by their rows in `vectors`. `templates` loads those of some rows, for ConvNets."""

    def __init__(
        self, engine: Engine, vectors: np.ndarray, templates: Callable[[Sequence[int]], list[Template]]
    ) -> None:
        self.engine, self.vectors, self._templates = engine, vectors, templates
        # How many neighbours a face has, and how many faces stand for a set. ConvNets are slow over a pair.
        self.neighbours, self.stand_ins = (4, 3) if engine.has_convnets else (8, 6)
        self.allowance = _ALLOWANCE if engine.info.architecture.face_network else 0.0
        self._known: dict[tuple[int, int], float] = {}

    def pairs(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Their log-odds."""
        if not self.engine.has_convnets:
            scores = self.engine.score_pairs(self.vectors, self.vectors, Pairs(a, b, a == b), self.vectors)
            return log_odds(np.concatenate([np.empty(0), *(each.probability for each in scores)]))
        pairs = list(zip(np.minimum(a, b).tolist(), np.maximum(a, b).tolist(), strict=True))
        new = sorted(set(pairs) - self._known.keys())
        for some in (new[start : start + _PAIRS_AT_ONCE] for start in range(0, len(new), _PAIRS_AT_ONCE)):
            first, second = (self._templates(side) for side in zip(*some, strict=True))
            probabilities = self.engine.probabilities(list(zip(first, second, strict=True)))
            self._known.update(zip(some, log_odds(probabilities), strict=True))
        return np.array([self._known[pair] for pair in pairs])

    def sets(self, stand_ins: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """The mean log-odds of each pair of sets. A row of `stand_ins` has a set's faces, and then -1."""
        means = [np.empty(0)]
        for some in (pairs[start : start + _SETS_AT_ONCE] for start in range(0, len(pairs), _SETS_AT_ONCE)):
            a, b = stand_ins[some[:, 0]], stand_ins[some[:, 1]]
            pair, first, second = np.nonzero((a[:, :, None] >= 0) & (b[:, None] >= 0))
            means.append(np.bincount(pair, self.pairs(a[pair, first], b[pair, second])) / np.bincount(pair))
        return np.concatenate(means)

    def nearest(self, vectors: np.ndarray) -> np.ndarray:
        return nearest_pairs(self.engine.search_keys(vectors), vectors, self.neighbours)

    def cut(self, count: int, people: int = 0) -> float:
        """The log-odds that few of so many faces pass with a stranger, among so many `people`."""
        crowd = ALBUM._replace(look_alikes=_share_of(people, *_LOOK_ALIKES))
        count *= 1 if self.engine.info.architecture.face_network else _CAUTION
        some = np.arange(len(self.vectors))[:: len(self.vectors) // 8 + 1]
        ceiling = 1 / (1 + np.exp(-np.median(self.pairs(some, some))))
        return log_odds(threshold_for_search(self.engine.info, count, crowd, None, lambda: ceiling).value)

    def density(self, labels: np.ndarray) -> np.ndarray:
        """By how many log-odds each face's rivals score higher than strangers did in the model's calibration.

        A kind of face that the model saw little of, such as children's, lies dense, and shows itself so.
        `labels` has one face of each face's set. A set is one rival, and none of its own faces.
        """
        calibration = self.engine.info.among_random_strangers
        sets, owners, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        first, last = _share_of(len(sets), *_NEAREST_RIVAL), _share_of(len(sets), *_FURTHEST_RIVAL)
        if not calibration or len(sets) <= last + 1:
            return np.zeros(len(labels))
        # The nearest set is taken for the face's own, and the next few for strays of the same person.
        own = 1 + np.minimum(sizes[owners] // _FACES_PER_STRAY, min(_MOST_STRAYS, len(sets) - last - 2))
        ranks = own[:, None] + np.linspace(first, last, self.neighbours).round().astype(int)
        nearest = nearest_rows(self.engine.search_keys(self.vectors[sets]), self.vectors, ranks.max() + 1)
        rivals = sets[np.take_along_axis(nearest, ranks, axis=1)]
        scores = self.pairs(np.arange(len(labels)).repeat(self.neighbours), rivals.ravel())
        rates = np.minimum(np.arange(ranks.max() + 1) / len(sets), _HIGHEST_RATE)
        usual = np.array(list(map(calibration.estimated_threshold, rates)))
        return _DENSITY_WEIGHT * np.maximum(
            (scores.reshape(ranks.shape) - log_odds(usual)[ranks]).mean(axis=1), 0
        )


def _share_of(people: int, share: float, least: int, most: int) -> int:
    return min(max(int(share * people), least), most)


def require_identity(engine: Engine) -> None:
    if not engine.has_identity:
        raise HybridTFError(
            f"{engine.preset.name}: has no identity signal, so every pair would have to be scored; "
            "choose another model, such as bundled"
        )
