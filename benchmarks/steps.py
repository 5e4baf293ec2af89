"""Scores of test pairs after each step of the paper's Table 4, from the raw photos."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import tensorflow as tf

from benchmarks.aligning import aligned_photos
from hybrid_tf.data.prepared import FaceSplit
from hybrid_tf.data.sampling import Pairs
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.hybrid import Heads
from hybrid_tf.model.scoring import PAIRS_AT_ONCE, PairScorer
from hybrid_tf.progress import progress_bar
from hybrid_tf.training.convnet_stage import train_convnets
from hybrid_tf.training.features import FeatureExtractor
from hybrid_tf.training.identity_stage import pair_comparer, train_identity
from hybrid_tf.training.rbm_stage import THRESHOLD, joined_head_weights, train_rbms
from hybrid_tf.training.run import Run
from hybrid_tf.training.train import train


def train_relational_twin(run: Run) -> Run:
    """Repeats stages 2 and 3 of a finished run without the identity signal, on the same ConvNets."""
    if not run.recipe.identity:
        return run
    recipe = replace(run.recipe, identity=None, calibration_pairs=0)
    twin = replace(run, folder=run.folder / "relational", recipe=recipe)
    twin.claim_folder()
    if not twin.model_folder.exists():
        for shared in ("warm_starts", "convnets", "features"):
            if (run.folder / shared).exists():
                shutil.copytree(run.folder / shared, twin.folder / shared, dirs_exist_ok=True)
    train(twin, tf.distribute.get_strategy())
    return twin


def score_steps(run: Run, twin: Run, photo_pairs: Sequence[tuple[Path, Path]]) -> dict[str, np.ndarray]:
    """A value a pair, by column of the results. A pair with a faceless photo is wrong in every column."""
    photos = sorted({photo for pair in photo_pairs for photo in pair})
    number = {photo: index for index, photo in enumerate(photos)}
    found, images, landmarks = aligned_photos(photos)
    split = FaceSplit(np.array([photo.parent.name for photo in photos]), images, landmarks)
    a, b = np.array([[number[photo] for photo in pair] for pair in photo_pairs]).T
    pairs = Pairs(a, b, split.people[a] == split.people[b])

    def head_probabilities(finished: Run) -> np.ndarray:
        score = PairScorer(TrainedModel.load(finished.model_folder)).score
        return _in_batches(
            lambda some: _by_head(
                score(images[some.a], landmarks[some.a], images[some.b], landmarks[some.b]).head_votes
            ),
            pairs,
        )

    convnet, rbm = _in_batches(_before_fine_tuning(run, split), pairs).T
    tuned = head_probabilities(run)
    columns = {
        "probability": tuned.mean(axis=1),
        "convnet": convnet,
        "rbm": rbm,
        "fine_tuned": np.mean(tuned > THRESHOLD, axis=1),
        "paper_architecture": (tuned if twin is run else head_probabilities(twin)).mean(axis=1),
    }
    failed = ~(found[a] & found[b])
    scores = {name: np.where(failed, ~pairs.same, values) for name, values in columns.items()}
    return {"label": pairs.same.astype(int), **scores, "failed": failed.astype(int)}


def _before_fine_tuning(run: Run, split: FaceSplit) -> Callable[[Pairs], np.ndarray]:
    """A function to the shares [B, 2] of the regions' ConvNets, and of the RBMs, that say "same"."""
    architecture, strategy = run.recipe.architecture, tf.distribute.get_strategy()
    convnets, identity = train_convnets(run, strategy), train_identity(run)
    rbms = train_rbms(run, strategy, convnets, identity)
    heads = Heads(architecture, len(rbms))
    heads.set_weights(joined_head_weights(rbms))
    extractor = FeatureExtractor(run, convnets)
    compare = pair_comparer(identity, split, architecture.regions) if identity else None

    def shares(pairs: Pairs) -> np.ndarray:
        features = extractor.extract(split, pairs).astype(np.float32)
        outputs = extractor.convnets.region_votes(features).numpy()
        votes = heads({"features": features} | ({"identity": compare(pairs)} if compare else {}))
        return np.stack([np.mean(outputs > 0, axis=1), np.mean(_by_head(votes) > THRESHOLD, axis=1)], axis=1)

    return shares


def _by_head(votes: tf.Tensor) -> np.ndarray:
    """Each head's P(same) [B, heads], averaged over the two orders of the faces."""
    return np.exp(votes[:, :, 1]).reshape(len(votes), -1, 2).mean(axis=2)


def _in_batches(function: Callable[[Pairs], np.ndarray], pairs: Pairs) -> np.ndarray:
    results = []
    with progress_bar("Scoring test pairs", len(pairs.same)) as bar:
        for start in range(0, len(pairs.same), PAIRS_AT_ONCE):
            results.append(function(pairs.take(slice(start, start + PAIRS_AT_ONCE))))
            bar.advance(len(results[-1]))
    return np.concatenate(results)
