"""Average linkage among near neighbours: sets of faces are joined while they match well enough on average."""

from collections.abc import Callable, Sequence

import numpy as np

from hybrid_tf.albums.neighbours import distinct_pairs, nearest_pairs
from hybrid_tf.errors import HybridTFError
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.template import Template
from hybrid_tf.inference.thresholds import ALBUM, threshold_for_search
from hybrid_tf.people.sampling import Pairs
from hybrid_tf.presets.calibration import log_odds

# How many neighbours a face has, and how many faces stand for a set. ConvNets take far longer over a pair.
_NEIGHBOURS, _STAND_INS = {False: 8, True: 4}, {False: 6, True: 3}
_PAIRS_AT_ONCE, _SETS_AT_ONCE = 64, 10_000
# Taken off the log-odds of two faces that share a photo.
_SAME_PHOTO = 4.0
# A mean of more pairs is less often high by chance. Each e-fold of pairs counts as so many log-odds.
_ALLOWANCE = 0.5
# Without an embedder, look-alikes pass on average too. Such a model gets no allowance, and a lower rate.
_CAUTION = 6


class Scorer:
    """Scores faces by their rows in `vectors`. `templates` loads those of some rows, for ConvNets."""

    def __init__(
        self, engine: Engine, vectors: np.ndarray, templates: Callable[[Sequence[int]], list[Template]]
    ) -> None:
        self.engine, self.vectors, self._templates = engine, vectors, templates
        self.neighbours, self.stand_ins = _NEIGHBOURS[engine.has_convnets], _STAND_INS[engine.has_convnets]
        self.allowance = _ALLOWANCE if engine.info.architecture.embedder else 0.0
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

    def cut(self, count: int) -> float:
        """The log-odds that few of so many strangers pass with any of the others."""
        count *= 1 if self.engine.info.architecture.embedder else _CAUTION
        some = np.arange(len(self.vectors))[:: len(self.vectors) // 8 + 1]
        ceiling = 1 / (1 + np.exp(-np.median(self.pairs(some, some))))
        return log_odds(threshold_for_search(self.engine.info, count, ALBUM, None, lambda: ceiling).value)


def require_identity(engine: Engine) -> None:
    if not engine.has_identity:
        raise HybridTFError(
            f"{engine.preset.name}: has no identity signal, so every pair would have to be scored; "
            "choose another model, such as dlib_resnet"
        )


def link(scorer: Scorer, photos: Sequence[object], on_progress: Callable[[int], None]) -> np.ndarray:
    """Each face's set, as the row of one of its faces. `photos` has each face's photo."""
    size = len(scorer.vectors)
    if size < 2:
        return np.arange(size)
    cut, labels = scorer.cut(size), np.arange(size)
    shown_in = {row: {photos[row]} for row in range(size)}
    stand_ins, sizes = np.full((size, scorer.stand_ins), -1), np.ones(size, int)
    stand_ins[:, 0] = labels
    # A random order, so that a set's first faces are a fair sample of it.
    turns = np.random.default_rng(0).permutation(size).tolist()

    def scored(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A union passes only where one of its parts nearly does, so the other pairs are dropped."""
        means = scorer.sets(stand_ins, pairs)
        may_pass = means + scorer.allowance * np.log(scorer.stand_ins**2) > cut
        pairs, scores = pairs[may_pass], means[may_pass]
        shared = np.array([len(shown_in[a] & shown_in[b]) for a, b in pairs.tolist()], float)
        scores += scorer.allowance * np.log(sizes[pairs].clip(max=scorer.stand_ins).prod(axis=1))
        return pairs, scores - _SAME_PHOTO * shared / sizes[pairs].min(axis=1)

    pairs, scores = scored(scorer.nearest(scorer.vectors))
    while len(joins := _joins(pairs[scores > cut], scores[scores > cut], sizes, scorer.stand_ins)):
        moves, gained = np.arange(size), dict[int, set[object]]()
        for kept, gone in joins.tolist():
            if gained.setdefault(kept, set()).isdisjoint(shown_in[gone]):  # Or it must be scored again.
                gained[kept] |= shown_in[gone]
                shown_in[kept] |= shown_in.pop(gone)
                both = sorted((x for x in stand_ins[[kept, gone]].flat if x >= 0), key=turns.__getitem__)
                stand_ins[kept, : len(both)] = both[: scorer.stand_ins]
                moves[gone], sizes[kept] = kept, sizes[kept] + sizes[gone]
                on_progress(1)
        is_stale, labels = np.isin(pairs, joins).any(axis=1), moves[labels]
        fresh, fresh_scores = scored(distinct_pairs(moves[pairs[is_stale]]))
        pairs, scores = np.vstack([pairs[~is_stale], fresh]), np.append(scores[~is_stale], fresh_scores)
    return labels


def _joins(pairs: np.ndarray, scores: np.ndarray, sizes: np.ndarray, large: int) -> np.ndarray:
    """Rows of a set and one that it takes in: its best partner, if that has no better one.

    A `large` set is hardly changed by that, so it also takes all others whose best partner it is.
    """
    ends = pairs[np.argsort(-scores, kind="stable")].ravel()
    sets, firsts = np.unique(ends, return_index=True)
    best = np.full(len(sizes), -1)
    best[sets] = partners = ends[firsts ^ 1]
    gives_way = (sizes[sets] < sizes[partners]) | ((sizes[sets] == sizes[partners]) & (sets > partners))
    is_taken = (best[partners] == sets) & gives_way
    takers = partners[is_taken]
    follows = np.isin(partners, takers[sizes[takers] >= large]) & ~is_taken & (best[partners] != sets)
    return np.stack([partners, sets], axis=1)[np.r_[np.flatnonzero(is_taken), np.flatnonzero(follows)]]
