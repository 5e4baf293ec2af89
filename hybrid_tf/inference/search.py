"""Ranking a folder's faces: the identity signal shortlists them, and the whole model scores the shortlist."""

from dataclasses import dataclass

import numpy as np

from hybrid_tf.inference.folder_cache import FolderFaces
from hybrid_tf.inference.matching import ceiling
from hybrid_tf.inference.scorer import PAIR_BATCH_SIZE, Scorer
from hybrid_tf.inference.template import Template
from hybrid_tf.inference.thresholds import FOLDER, is_same, threshold_for_search


@dataclass(frozen=True)
class Hit:
    photo: str
    probability: float
    same: bool
    box: tuple[int, ...]


@dataclass(frozen=True)
class Ranking:
    """`matches` are the best first, one per photo. `faces` is how many the threshold allows for."""

    matches: list[Hit]
    threshold: float
    faces: int
    model: str
    warning: str | None


class Searcher:
    def __init__(self, scorer: Scorer, gallery: FolderFaces) -> None:
        self._scorer, self._gallery, self._numbers = scorer, gallery, list(gallery.photos)
        self._vectors = gallery.store.vectors(self._numbers, scorer)

    def rank(
        self, probe: Template, shortlist: int, far: float | None, threshold: float | None = None
    ) -> Ranking:
        """`far` is the share of searches for an absent person that may find someone."""
        scorer, numbers = self._scorer, self._shortlist(probe, shortlist)
        caveat = None
        if threshold is None:
            threshold, caveat = threshold_for_search(
                scorer.info, len(self._numbers), FOLDER, far, lambda: ceiling(scorer, probe)
            )
        hits = []
        for start in range(0, len(numbers), PAIR_BATCH_SIZE):
            some = numbers[start : start + PAIR_BATCH_SIZE]
            pairs = [(probe, each) for each in self._gallery.store.templates(some, scorer)]
            for number, (_, template), scores in zip(some, pairs, scorer.compare(pairs), strict=True):
                photo, probability = str(self._gallery.photos[number]), float(scores.probability)
                hits.append(Hit(photo, probability, is_same(probability, threshold), template.face.box))
        best: dict[str, Hit] = {}
        for hit in sorted(hits, key=lambda hit: -hit.probability):
            best.setdefault(hit.photo, hit)
        return Ranking(list(best.values()), threshold, len(self._numbers), scorer.name, caveat)

    def _shortlist(self, probe: Template, length: int) -> list[int]:
        """A model without an identity signal has nothing to shortlist by, so it scores every face."""
        if not (identity := self._scorer.model.identity):
            return self._numbers
        likeness = np.asarray(identity.compare(probe.vector[None], self._vectors))[:, 0]
        return [self._numbers[row] for row in np.argsort(-likeness, kind="stable")[:length]]
