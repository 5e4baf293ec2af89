"""A person's photos as looks: sets that resemble each other. A face is scored against each look alone.

So a photo of someone else, or one with a mask, does not spoil the others.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.template import Template

# The identity signal pools every photo of a look. ConvNets compare photo by photo, and see only this many.
PHOTOS_FOR_CONVNETS = 3
# A photo joins the look that it is most like, if the identity signal is at least this sure.
_MIN_LIKENESS = 0.0
# More photos would hardly move a look while it is being gathered.
_PHOTOS_GATHERED = 20
_LOOKS_TRIED = 10


class Look(NamedTuple):
    """`photos` are numbers among the person's templates, the clearest first. `vector` pools them."""

    vector: np.ndarray
    photos: list[int]


def looks_of(engine: Engine, templates: Sequence[Template]) -> list[Look]:
    """The largest first. Without an identity signal, each photo is a look."""
    vectors, looks = np.array([each.vector for each in templates], np.float32), list[Look]()
    for number in sorted(range(len(templates)), key=lambda each: -templates[each].quality):
        if looks and engine.has_identity:
            likeness = engine.likeness(np.array([x.vector for x in looks]), vectors[[number] * len(looks)])
            if likeness[nearest := likeness.argmax()] > _MIN_LIKENESS:
                photos = [*looks[nearest].photos, number]
                looks[nearest] = Look(engine.pooled(vectors[photos[:_PHOTOS_GATHERED]]), photos)
                continue
        looks.append(Look(vectors[number], [number]))
    looks.sort(key=lambda look: -len(look.photos))
    return [
        x._replace(vector=engine.pooled(vectors[x.photos])) if x.photos[_PHOTOS_GATHERED:] else x
        for x in looks
    ]


def shown(engine: Engine, look: Look) -> list[int]:
    """The photos whose templates stand for a look."""
    return look.photos[: PHOTOS_FOR_CONVNETS if engine.has_convnets else 1]


def probabilities(engine: Engine, pairs: Sequence[tuple[Template, Sequence[Template]]]) -> np.ndarray:
    """For each face and a look's stand-ins, the probability that the face is that person's."""
    scores = iter(engine.probabilities([(face, each) for face, look in pairs for each in look]))
    return np.array([np.mean([next(scores) for _ in look]) for _, look in pairs])


def largest_looks(engine: Engine, person: Sequence[Template]) -> list[list[Template]]:
    """The stand-ins for each of a few."""
    looks = looks_of(engine, person)[:_LOOKS_TRIED]
    return [[replace(person[number], vector=x.vector) for number in shown(engine, x)] for x in looks]


def best_probabilities(engine: Engine, faces: Sequence[Template], person: Sequence[Template]) -> np.ndarray:
    """Each face's, with whichever of a person's looks suits it best."""
    looks = largest_looks(engine, person)
    scores = probabilities(engine, [(face, look) for face in faces for look in looks])
    return scores.reshape(len(faces), len(looks)).max(axis=1, initial=0)
