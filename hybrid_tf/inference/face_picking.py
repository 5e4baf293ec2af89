"""Picking a person's face in each of their group photos, by its likeness to their other photos."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from hybrid_tf.inference.matching import ceiling
from hybrid_tf.inference.pooling import probabilities, stand_ins
from hybrid_tf.inference.scorer import Scorer
from hybrid_tf.inference.template import Template
from hybrid_tf.inference.thresholds import is_same, threshold_for_best_of

# Where two faces match the person, one is taken only if its odds are this many times the other's.
_CLEAR_LEAD = 10.0
# Where there are only group photos, every face of so many is compared with every other.
_PHOTOS_CROSSED = 4


def pick_faces(
    scorer: Scorer, known: Sequence[Template], groups: Mapping[bytes, Sequence[Template]]
) -> dict[bytes, Template | str]:
    """For each group photo, the person's face or why none was taken. `known` are surely the person's."""
    picked = {} if known else _recurring_faces(scorer, groups)
    while True:
        sure = [*known, *picked.values()]
        if not sure:
            return dict.fromkeys(
                groups, "no other photo says which one is theirs; add a photo of this person alone"
            )
        person = stand_ins(scorer, sure)
        found = {key: _agreeing(scorer, person, faces) for key, faces in groups.items() if key not in picked}
        if not (more := {key: each for key, each in found.items() if isinstance(each, Template)}):
            return {**found, **picked}
        picked |= more


def _threshold(scorer: Scorer, comparisons: int, face: Template) -> float:
    return threshold_for_best_of(scorer.info, comparisons, scorer.info.threshold, ceiling(scorer, face))


def _agreeing(scorer: Scorer, person: Sequence[Template], faces: Sequence[Template]) -> Template | str:
    scores = np.array(probabilities(scorer, [(face, person) for face in faces]))
    best, threshold = int(scores.argmax()), _threshold(scorer, len(faces), person[0])
    if not is_same(scores[best], threshold):
        return "none agrees with their other photos; crop it to their face"
    odds = scores / (1 - scores + 1e-7)
    if np.sum(is_same(scores, threshold) & (odds * _CLEAR_LEAD > odds[best])) > 1:
        return "several agree with their other photos; crop it to their face"
    return faces[best]


def _recurring_faces(scorer: Scorer, groups: Mapping[bytes, Sequence[Template]]) -> dict[bytes, Template]:
    """The two faces by which two photos match, if that is the only person whom the two have in common."""
    smallest = sorted(groups, key=lambda key: (len(groups[key]), key))[:_PHOTOS_CROSSED]
    found = []
    for keys in itertools.combinations(smallest, 2):
        pairs = list(itertools.product(*(groups[key] for key in keys)))
        threshold = _threshold(scorer, len(pairs), pairs[0][0])
        scores = probabilities(scorer, [(a, [b]) for a, b in pairs])
        matches = [pair for pair, score in zip(pairs, scores, strict=True) if is_same(score, threshold)]
        if len(matches) == 1:
            found.append((max(scores), dict(zip(keys, matches[0], strict=True))))
    return max(found, key=lambda each: each[0])[1] if found else {}
