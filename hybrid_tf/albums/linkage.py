"""Average linkage among near neighbours: sets of faces are joined while they match well enough on average."""

from collections.abc import Callable, Sequence

import numpy as np

from hybrid_tf.albums.neighbours import distinct_pairs
from hybrid_tf.albums.scorer import Scorer

# Taken off the log-odds of two faces that share a photo.
_SAME_PHOTO = 4.0
# Sets look for new neighbours once there are only this share of them left.
_SHRUNK = 0.8


def link(scorer: Scorer, photos: Sequence[object], on_progress: Callable[[int], None]) -> np.ndarray:
    """Each face's set, as the row of one of its faces. `photos` has each face's photo.

    The second pass asks more where the folder is dense. The first is so that each person counts once in that:
    someone who fills the folder would otherwise look like a dense kind of face.
    """
    size = len(scorer.vectors)
    if size < 2:
        return np.arange(size)
    neighbours = scorer.nearest(scorer.vectors)
    # No set counts as large yet, or a whole dense kind could become one.
    first = _Sets(scorer, photos, scorer.cut(size), np.zeros(size), large=size)
    likely = first.joined(neighbours, lambda joins: None)
    cut = scorer.cut(size, people=len(set(likely)))
    second = _Sets(scorer, photos, cut, scorer.density(likely), large=scorer.stand_ins)
    return second.joined(neighbours, on_progress)


class _Sets:
    """They start as single faces. Each face must pass the `cut` with others, and its `density` besides."""

    def __init__(
        self, scorer: Scorer, photos: Sequence[object], cut: float, density: np.ndarray, large: int
    ) -> None:
        size, self._scorer, self._cut, self._density = len(density), scorer, cut, density
        self._large = large
        self._labels, self._sizes = np.arange(size), np.ones(size, int)
        self._shown_in = {row: {photos[row]} for row in range(size)}
        self._stand_ins = np.full((size, scorer.stand_ins), -1)
        self._stand_ins[:, 0] = self._labels
        # A random order, so that a set's first faces are a fair sample of it.
        self._turns = np.random.default_rng(0).permutation(size).tolist()

    def joined(self, neighbours: np.ndarray, on_progress: Callable[[int], None]) -> np.ndarray:
        """In a burst of photos, a face's neighbours are all its own copies. So the sets look again."""
        while True:
            before = len(self._shown_in)
            self._join_among(neighbours, on_progress)
            sets = np.unique(self._labels)
            if len(sets) > _SHRUNK * before:
                return self._labels
            neighbours = sets[self._scorer.nearest(self._scorer.vectors[sets])]

    def _join_among(self, pairs: np.ndarray, on_progress: Callable[[int], None]) -> None:
        pairs, margins = self._scored(pairs)
        while (passes := margins > 0).any():
            joins = _joins(pairs[passes], margins[passes], self._sizes, self._scorer.stand_ins)
            moves = self._join(joins)
            on_progress(int(np.sum(moves != np.arange(len(moves)))))
            is_stale = np.isin(pairs, joins).any(axis=1)
            fresh, fresh_margins = self._scored(distinct_pairs(moves[pairs[is_stale]]))
            pairs = np.vstack([pairs[~is_stale], fresh])
            margins = np.append(margins[~is_stale], fresh_margins)

    def _scored(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By how much each pair passes. It drops the hopeless: a union passes only if a part nearly does."""
        scorer = self._scorer
        margins = scorer.sets(self._stand_ins, pairs) - self._cut
        may_pass = margins + scorer.allowance * np.log(scorer.stand_ins) > 0
        pairs, margins = pairs[may_pass], margins[may_pass]
        smaller, larger = np.sort(self._sizes[pairs], axis=1).T
        # Two small sets are often look-alikes, so they must match better. Two large ones are seldom that.
        few = np.where(smaller < self._large, np.log(smaller.clip(max=scorer.stand_ins)), 0)
        many = np.log(larger.clip(max=scorer.stand_ins))
        margins += scorer.allowance * (many - few) - self._density[pairs].mean(axis=1) * (1 + few)
        shared = np.array([len(self._shown_in[a] & self._shown_in[b]) for a, b in pairs.tolist()], float)
        return pairs, margins - _SAME_PHOTO * shared / smaller

    def _join(self, joins: np.ndarray) -> np.ndarray:
        """Returns where each set has gone."""
        moves, gained = np.arange(len(self._labels)), dict[int, set[object]]()
        for kept, gone in joins.tolist():
            if not gained.setdefault(kept, set()).isdisjoint(self._shown_in[gone]):
                continue  # It must be scored again.
            gained[kept] |= self._shown_in[gone]
            self._shown_in[kept] |= self._shown_in.pop(gone)
            both = sorted(
                (x for x in self._stand_ins[[kept, gone]].flat if x >= 0), key=self._turns.__getitem__
            )
            self._stand_ins[kept, : len(both)] = both[: self._scorer.stand_ins]
            self._density[kept] = np.average(self._density[[kept, gone]], weights=self._sizes[[kept, gone]])
            self._sizes[kept] += self._sizes[gone]
            moves[gone] = kept
        self._labels = moves[self._labels]
        return moves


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
