"""Picking a person's face in each of their group photos, by its likeness to their other photos."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from hybrid_tf.gallery.looks import best_probabilities
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.matching import MAX_COMPARISONS, ceiling
from hybrid_tf.inference.template import Template
from hybrid_tf.inference.thresholds import is_same, threshold_for_best_of

# Where two faces match the person, one is taken only if its odds are this many times the other's.
_CLEAR_LEAD = 10.0
# Where there are only group photos, every face of so many is compared with every other.
_PHOTOS_CROSSED = 4


def pick_faces(
    engine: Engine, known: Sequence[Template], groups: Mapping[bytes, Sequence[Template]]
) -> dict[bytes, Template | str]:
    """For each group photo, the person's face or why none was taken. `known` are surely the person's."""
    picked = {} if known else _recurring_faces(engine, groups)
    while True:
        sure = [*known, *picked.values()]
        if not sure:
            return dict.fromkeys(
                groups, "no other photo says which one is theirs; add a photo of this person alone"
            )
        found = {key: _agreeing(engine, sure, faces) for key, faces in groups.items() if key not in picked}
        if not (more := {key: each for key, each in found.items() if isinstance(each, Template)}):
            return {**found, **picked}
        picked |= more


def _threshold(engine: Engine, comparisons: int, face: Template) -> float:
    return threshold_for_best_of(engine.info, comparisons, engine.info.threshold, ceiling(engine, face))


def _agreeing(engine: Engine, person: Sequence[Template], faces: Sequence[Template]) -> Template | str:
    scores = best_probabilities(engine, faces, person)
    best, threshold = int(scores.argmax()), _threshold(engine, len(faces), person[0])
    if not is_same(scores[best], threshold):
        return "none agrees with their other photos; crop it to their face"
    odds = scores / (1 - scores + 1e-7)
    if np.sum(is_same(scores, threshold) & (odds * _CLEAR_LEAD > odds[best])) > 1:
        return "several agree with their other photos; crop it to their face"
    return faces[best]


def _recurring_faces(engine: Engine, groups: Mapping[bytes, Sequence[Template]]) -> dict[bytes, Template]:
    """The two faces by which two photos match, if that is the only person whom the two have in common."""
    smallest = sorted(groups, key=lambda key: (len(groups[key]), key))[:_PHOTOS_CROSSED]
    found = []
    for keys in itertools.combinations(smallest, 2):
        if len(groups[keys[0]]) * len(groups[keys[1]]) > MAX_COMPARISONS:
            continue
        pairs = list(itertools.product(groups[keys[0]], groups[keys[1]]))
        threshold = _threshold(engine, len(pairs), pairs[0][0])
        scores = engine.probabilities(pairs)
        matches = [pair for pair, score in zip(pairs, scores, strict=True) if is_same(score, threshold)]
        if len(matches) == 1:
            found.append((max(scores), dict(zip(keys, matches[0], strict=True))))
    return max(found, key=lambda each: each[0])[1] if found else {}
