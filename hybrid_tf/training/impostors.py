"""The impostor pairs that place a model's thresholds: random strangers, poor photos, and look-alikes."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hybrid_tf.data.augmentation import AugmentedSplit, Mix
from hybrid_tf.data.split import FaceSplit
from hybrid_tf.inference.engine import Engine, shortlist
from hybrid_tf.people.sampling import Pairs
from hybrid_tf.presets.calibration import Calibration
from hybrid_tf.progress import progress_bar

_POOR_SHARE, _MAX_POOR_PAIRS, _MAX_POOR_FACES, _POOR_COPIES = 0.2, 6_000, 500, 6
# Look-alikes are two of the people nearest to a third. With this share of everyone as neighbours, they pass
# about as often as strangers within LFW's hardest groups of one sex, age and origin.
_NEIGHBOUR_SHARE, _MIN_NEIGHBOURS = 1 / 60, 5
# Of more pairs, ConvNets score this many of the most alike, and as many of the others.
_SCORED_BY_CONVNETS = 8_000


class Calibrations(NamedTuple):
    """As ModelInfo has them."""

    calibration: Calibration
    random_calibration: Calibration


class Impostors:
    """Scores pairs of the faces of people whom the model has not trained on."""

    def __init__(self, engine: Engine, faces: FaceSplit, rng: np.random.Generator) -> None:
        self._engine, self._faces, self._rng = engine, faces, rng
        self._vectors = engine.vectors(faces.images, faces.landmarks)

    def probabilities(self, title: str, pairs: Pairs) -> np.ndarray:
        parts, faces = [], self._faces
        with progress_bar(title, len(pairs.same)) as bar:
            for scores in self._engine.score_pairs(faces.images, faces.landmarks, pairs, self._vectors):
                parts.append(scores.probability)
                bar.advance(len(scores.probability))
        return np.concatenate(parts)

    def calibration(self, title: str, pairs: Pairs) -> Calibration:
        """Of these pairs alone. One that is listed several times counts as often, and is scored once."""
        engine, vectors, count = self._engine, self._vectors, _SCORED_BY_CONVNETS
        keys, weights = np.unique(pairs.a * len(vectors) + pairs.b, return_counts=True)
        pairs = Pairs(*np.divmod(keys, len(vectors)), np.full(len(keys), False))
        if engine.has_identity and engine.has_convnets and len(weights) > 2 * count:
            # The strict thresholds lie among the most alike. A sample stands for the rest.
            likeness = [engine.likeness(vectors[a], vectors[b]) for a, b, _ in pairs.batches(count)]
            top, rest = np.split(np.argsort(-np.concatenate(likeness)), [count])
            sample = self._rng.choice(rest, count, replace=False)
            pairs, scale = pairs.take(np.append(top, sample)), weights[rest].sum() / weights[sample].sum()
            weights = np.append(weights[top], scale * weights[sample])
        return Calibration.of(len(np.unique(self._faces.people)), self.probabilities(title, pairs), weights)

    def with_hard_pairs(self, plain: Calibration) -> Calibrations:
        """Raises the thresholds of random strangers in `plain` photos to hold for the harder kinds too."""
        random = plain.at_least_as_strict_as(self._poor(plain.pairs), plain.pairs)
        if not len((look_alikes := self.look_alikes(plain.pairs)).same):
            return Calibrations(random, random)
        alike = self.calibration("Calibration, look-alikes", look_alikes)
        return Calibrations(random.at_least_as_strict_as(alike, plain.pairs), random)

    def _poor(self, plain_pairs: int) -> Calibration:
        faces = np.sort(self._rng.permutation(self._faces.size)[:_MAX_POOR_FACES])
        count = min(math.ceil(_POOR_SHARE * plain_pairs), _MAX_POOR_PAIRS)
        copies = min(_POOR_COPIES, math.ceil(2 * count / len(faces)))
        poor = AugmentedSplit(self._faces, faces, 0, copies, self._rng)
        pairs = poor.draw(count, self._rng, Mix(1, poor_genuine_share=0))
        return Impostors(self._engine, poor, self._rng).calibration("Calibration, poor faces", pairs)

    def look_alikes(self, most: int) -> Pairs:
        """Up to `most` pairs of people who both resemble a third, by the model's own judgement.

        Picking them by their likeness to each other would only give the top of the random pairs again.
        """
        parts, total = [np.empty((2, 0), int)], 0
        for neighbours in self._neighbourhoods(most):
            parts.append(np.sort(neighbours)[np.array(np.triu_indices(len(neighbours), 1))])
            if (total := total + parts[-1].shape[1]) >= most:
                break
        a, b = np.hstack(parts)[:, :most]
        return Pairs(a, b, np.full(len(a), False))

    def _neighbourhoods(self, most_pairs: int) -> Iterator[np.ndarray]:
        """For one face after another, the nearest face of each of the nearest other people."""
        _, people = np.unique(self._faces.people, return_inverse=True)
        size = max(_MIN_NEIGHBOURS, round(_NEIGHBOUR_SHARE * (people.max() + 1)))
        anchors, identity = self._rng.permutation(len(people)), self._engine.has_identity
        keys = self._engine.search_keys(self._vectors)
        # Without an identity signal the whole model must rank them, so fewer faces get a turn.
        for anchor in anchors if identity else anchors[: math.ceil(most_pairs / len(people))]:
            if not identity:
                pairs = Pairs(np.full(len(people), anchor), np.arange(len(people)), people == people[anchor])
                ranked = np.argsort(-self.probabilities("Calibration, finding look-alikes", pairs))
            else:
                ranked = shortlist(keys, self._vectors[anchor], len(keys))
            ranked = ranked[people[ranked] != people[anchor]]
            yield ranked[np.sort(np.unique(people[ranked], return_index=True)[1])[:size]]
