"""Ranking a folder's faces: the identity signal shortlists them, and the whole model scores the shortlist."""

from dataclasses import dataclass

from hybrid_tf.albums.folder_cache import FolderFaces
from hybrid_tf.inference.engine import PAIR_BATCH_SIZE, Engine, shortlist
from hybrid_tf.inference.matching import ceiling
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
    def __init__(self, engine: Engine, folder: FolderFaces) -> None:
        self._engine, self._folder, self._numbers = engine, folder, list(folder.photos)
        self._keys = engine.search_keys(folder.store.vectors(self._numbers))

    def rank(
        self, probe: Template, length: int, far: float | None, threshold: float | None = None
    ) -> Ranking:
        """Scores the `length` faces that are most like the probe.

        `far` is the share of searches for an absent person that may find someone.
        """
        numbers = [self._numbers[row] for row in shortlist(self._keys, probe.vector, length)]
        engine, caveat = self._engine, None
        if threshold is None:
            threshold, caveat = threshold_for_search(
                engine.info, len(self._numbers), FOLDER, far, lambda: ceiling(engine, probe)
            )
        hits = []
        for start in range(0, len(numbers), PAIR_BATCH_SIZE):
            some = numbers[start : start + PAIR_BATCH_SIZE]
            pairs = [(probe, each) for each in self._folder.store.templates(some)]
            for number, (_, template), scores in zip(some, pairs, engine.compare(pairs), strict=True):
                photo, probability = str(self._folder.photos[number]), float(scores.probability)
                hits.append(Hit(photo, probability, is_same(probability, threshold), template.face.box))
        best: dict[str, Hit] = {}
        for hit in sorted(hits, key=lambda hit: -hit.probability):
            best.setdefault(hit.photo, hit)
        return Ranking(list(best.values()), threshold, len(self._numbers), engine.preset.name, caveat)
