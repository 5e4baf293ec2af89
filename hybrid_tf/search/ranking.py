"""The identity signal shortlists a gallery's faces, and the whole model ranks the shortlist."""

import functools
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from hybrid_tf.data.sampling import Pairs
from hybrid_tf.faces.finding import Faces
from hybrid_tf.faces.regions import FACES_SPEC, crop_regions
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.manifest import BUNDLED_MODEL
from hybrid_tf.model.scoring import PAIRS_AT_ONCE, PairScorer
from hybrid_tf.search.gallery import Gallery


@dataclass(frozen=True)
class Hit:
    photo: str
    probability: float
    same: bool
    box: tuple[int, ...]


@dataclass(frozen=True)
class Ranking:
    """`matches` are the best first, one a photo. `faces` is how many the threshold allows for."""

    matches: list[Hit]
    threshold: float
    faces: int


class Searcher:
    def __init__(self, model: TrainedModel, gallery: Gallery) -> None:
        self._manifest, self._gallery, self._scorer = model.manifest, gallery, PairScorer(model)
        # A model without an identity signal borrows one, for the shortlist alone.
        embedder = model if model.manifest.architecture.identity else TrainedModel.load(BUNDLED_MODEL)
        signal = embedder.identity(0)
        assert signal
        crop = functools.partial(crop_regions, regions=embedder.manifest.architecture.regions)
        embed = tf.function(
            lambda images, points: signal.embed(crop(images, points), points), FACES_SPEC, autograph=False
        )
        self._compare = signal.compare
        self._embed = lambda faces: embed(tf.constant(faces.images), tf.constant(faces.landmarks)).numpy()
        self._embeddings = gallery.embeddings(embedder.fingerprint, self._embed)

    def rank(self, probe: Faces, shortlist: int, far: float) -> Ranking:
        """`far` is the share of searches for an absent person that may still find someone."""
        likeness = np.asarray(self._compare(self._embed(probe), self._embeddings))[:, 0]
        numbers = np.argsort(-likeness, kind="stable")[:shortlist].tolist()
        scored: list[tuple[float, int, list[float]]] = []
        for start in range(0, len(numbers), PAIRS_AT_ONCE):
            some = numbers[start : start + PAIRS_AT_ONCE]
            faces = self._gallery.faces(some)
            scored += zip(self._probabilities(probe, faces), some, faces.boxes.tolist(), strict=True)
        [ceiling] = self._probabilities(probe, probe)
        threshold = self._manifest.threshold_among(len(likeness), far, ceiling)
        hits: dict[str, Hit] = {}
        for probability, number, box in sorted(scored, key=lambda each: -each[0]):
            photo = str(self._gallery.photos[number])
            hits.setdefault(photo, Hit(photo, probability, probability > threshold, tuple(map(round, box))))
        return Ranking(list(hits.values()), threshold, len(likeness))

    def _probabilities(self, probe: Faces, faces: Faces) -> list[float]:
        both = Faces(*map(np.concatenate, zip(probe, faces, strict=True)))
        others = np.arange(1, len(both.images))
        pairs = Pairs(np.zeros_like(others), others, others < 0)
        return np.concatenate(list(self._scorer.score_pairs(both.images, both.landmarks, pairs))).tolist()
