"""What the studies share: a run's stage 1 ConvNets, their features, test pairs, and a cache of trials."""

import functools
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from hybrid_tf.data.samples import Samples, with_dropout
from hybrid_tf.errors import HybridTFError
from hybrid_tf.model.heads import Heads, same_probability
from hybrid_tf.model.relational import RelationalFeatures
from hybrid_tf.people.sampling import TRAINING_SPLITS, Pairs, draw_distinct_pairs, shuffled_albums
from hybrid_tf.storage import read_arrays, write_arrays, write_json
from hybrid_tf.training.convnet_stage import train_convnets
from hybrid_tf.training.features import FeatureExtractor, standardisation
from hybrid_tf.training.fitting import Fit
from hybrid_tf.training.rbm_stage import VOTES_OBJECTIVE, feature_samples, pool_pairs
from hybrid_tf.training.run import Run
from hybrid_tf.verdict import EVEN_ODDS

# So that the few people with many photos do not make up most of the test.
_MAX_PHOTOS_TESTED = 5
_TEST_PAIRS_PER_VALIDATION_PAIR = 4


class Features(NamedTuple):
    """Each is [N, R, modes, F], of the pairs of the split of its name."""

    rbm: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    def map(self, function: Callable[[np.ndarray], np.ndarray]) -> "Features":
        return Features(*map(function, self))


def convnet_outputs(convnets: RelationalFeatures, features: np.ndarray) -> np.ndarray:
    """The output neurons' answers [N, R, 8, 1] to their last hidden layers."""
    return np.concatenate([convnets.region_outputs(batch) for batch in _batches(features)])[..., None]


def _batches(features: np.ndarray) -> list[np.ndarray]:
    return np.array_split(features, -(-len(features) // 256))


def votes_in_batches(heads: Heads, features: np.ndarray) -> np.ndarray:
    return np.concatenate([heads({"features": batch}) for batch in _batches(features)])


@dataclass(frozen=True)
class Bench:
    """`run`'s identity signal plays no part. With `full`, the studies take the paper's sizes."""

    run: Run
    strategy: tf.distribute.Strategy
    full: bool = False
    repeats: int = 3

    @property
    def folder(self) -> Path:
        return self.run.folder / "studies"

    @property
    def relational(self) -> Run:
        """Its RBMs start at random, as the classifiers beside them do."""
        run = self.run.without_identity()
        return replace(run, recipe=replace(run.recipe, started_rbm=None))

    def claim_cache(self) -> None:
        """Refuses a cache that was made with other training people, and test people who are among those."""
        if "test" not in self.run.data.split_names or self.run.data.config != "faces":
            raise HybridTFError(f"{self.run.data.folder}: has no faces of test people; prepare them first")
        people = [sorted(self.run.data.identities(split)[0]) for split in (*TRAINING_SPLITS, "test")]
        if sum(map(len, people)) != len(set().union(*people)):
            raise HybridTFError(f"{self.run.data.folder}: has a person in two splits; prepare it again")
        key = {"format_version": 1, "people": hashlib.sha256(json.dumps(people).encode()).hexdigest()}
        if not (path := self.folder / "cache.json").exists():
            write_json(path, key)
        if json.loads(path.read_bytes()) != key:
            raise HybridTFError(f"{self.folder}: was made with other people; choose another --output")

    @functools.cached_property
    def convnets(self) -> RelationalFeatures:
        return self.trained_convnets(self.run)

    def trained_convnets(self, run: Run) -> RelationalFeatures:
        train_convnets(run, self.strategy, model := run.without_identity().blank_model())
        return model.convnets[0]

    @functools.cached_property
    def pairs(self) -> dict[str, Pairs]:
        people, rng = self.run.data.split("test").people, self.run.random("test pairs")
        faces = np.concatenate([album[:_MAX_PHOTOS_TESTED] for album in shuffled_albums(people, rng)])
        a, b, same = draw_distinct_pairs(
            people[faces], _TEST_PAIRS_PER_VALIDATION_PAIR * self.run.recipe.validation_pairs, rng
        )
        return {
            "rbm": pool_pairs(self.relational),
            "validation": self.relational.validation_pairs(),
            "test": Pairs(faces[a], faces[b], same),
        }

    @functools.cached_property
    def hidden(self) -> Features:
        extractor = FeatureExtractor(self.relational, self.convnets)
        return Features(*(extractor.stored(split, self.pairs[split]) for split in Features._fields))

    @functools.cached_property
    def outputs(self) -> Features:
        return self.hidden.map(functools.partial(convnet_outputs, self.convnets))

    @property
    def tested_on(self) -> str:
        return f"{len(self.pairs['test'].same):,} test pairs"

    def is_right(self, said_same: np.ndarray) -> np.ndarray:
        """Takes verdicts [N, …] on the test pairs."""
        return (self.pairs["test"].same == said_same.T).T

    def cached(self, name: str, measure: Callable[[], np.ndarray]) -> np.ndarray:
        if not (path := self.folder / f"{name}.scores.npz").exists():
            write_arrays(path, {"scores": measure()})
        return read_arrays(path)["scores"]

    def rbm_trials(
        self, name: str, features: Callable[[], Features], hidden_units: int | None = None
    ) -> np.ndarray:
        """RBMs as stage 2 trains them, on any features. Trials of one `name` are shared between studies."""
        units, made = hidden_units or self.run.recipe.hidden_units, functools.cache(features)
        names = [f"rbms/{name}-{units}-{repeat}" for repeat in range(self.repeats)]
        scores = [
            self.cached(each, functools.partial(self._rbm_probabilities, each, made, units)) for each in names
        ]
        return self.is_right(np.transpose(scores) > EVEN_ODDS).T

    def _rbm_probabilities(self, name: str, made: Callable[[], Features], hidden_units: int) -> np.ndarray:
        run, features = self.relational, made()
        recipe, shape = run.recipe, features.rbm.shape[1:]
        assert recipe.feature_pool
        run.seed_initial_weights(name)
        with self.strategy.scope():
            head = Heads(
                replace(recipe.architecture, hidden_units=hidden_units, heads=1), feature_shape=shape
            )
        # Fewer features are scaled up, so that a pair's length stays what the learning rate suits.
        deviation = recipe.feature_pool.deviation * np.sqrt(self.hidden.rbm[0].size / np.prod(shape))
        head.standardise_by(*standardisation(features.rbm, deviation))

        def samples(split: str, order: np.ndarray) -> Samples:
            return feature_samples({"features": getattr(features, split)}, self.pairs[split].same, order)

        def training(epoch: int) -> Samples:
            rng = run.random(name, epoch)
            resample = run.random(name, "resample").integers(len(features.rbm), size=len(features.rbm))
            chosen = samples("rbm", np.resize(rng.permutation(resample), recipe.rbm.pairs))
            # The output neurons are too few to over-fit.
            return with_dropout(chosen, shape, recipe.dropout, rng) if shape[-1] > 1 else chosen

        validation = samples("validation", np.arange(len(features.validation)))
        fit = Fit(self.folder, name, recipe.rbm)
        fit.run(head, VOTES_OBJECTIVE, training, validation, lambda pairs: None)
        fit.load_best(head)
        return np.asarray(same_probability(votes_in_batches(head, features.test)))
