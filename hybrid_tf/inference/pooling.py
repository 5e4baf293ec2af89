"""Scoring a face against a person, from all their photos together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hybrid_tf.inference.scorer import Scorer
from hybrid_tf.inference.template import Template

# The identity signal pools every photo. ConvNets compare photo by photo, and see only this many.
PHOTOS_FOR_CONVNETS = 3


def pooled_vector(scorer: Scorer, templates: Sequence[Template]) -> np.ndarray:
    vectors = np.stack([each.vector for each in templates])
    return scorer.model.identity.pooled(vectors) if scorer.model.identity else vectors[0]


def stand_ins(
    scorer: Scorer, templates: Sequence[Template], vector: np.ndarray | None = None
) -> list[Template]:
    """The few templates that stand for a person: the clearest, each with their pooled `vector`."""
    vector = pooled_vector(scorer, templates) if vector is None else vector
    clearest = sorted(templates, key=lambda each: -each.quality)
    return [
        replace(x, vector=vector) for x in clearest[: PHOTOS_FOR_CONVNETS if scorer.model.convnets else 1]
    ]


def probabilities(scorer: Scorer, pairs: Sequence[tuple[Template, Sequence[Template]]]) -> list[float]:
    """For each face and a person's stand-ins, the mean probability that the face is that person's."""
    scores = scorer.compare([(face, each) for face, person in pairs for each in person])
    return [float(np.mean([next(scores).probability for _ in person])) for _, person in pairs]
