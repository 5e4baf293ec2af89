"""Scores of test pairs after each step of the paper's Table 4, from the raw photos."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from benchmarks.aligning import aligned_photos
from hybrid_tf.inference.engine import Engine, Scores
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.people.sampling import Pairs
from hybrid_tf.presets.folder import Preset
from hybrid_tf.progress import progress_bar
from hybrid_tf.training.run import Run
from hybrid_tf.training.starting import start
from hybrid_tf.training.train import first_stage, train
from hybrid_tf.verdict import EVEN_ODDS


def train_relational_twin(run: Run) -> Run:
    """Repeats stages 2 and 3 of a finished run without the identity signal, on the same ConvNets."""
    if not (run.recipe.identity and run.recipe.regions):
        return run
    twin = run.without_identity()
    twin = replace(twin, folder=run.folder / "relational", recipe=replace(twin.recipe, calibration_pairs=0))
    twin.claim_folder()
    if not twin.model_folder.exists():
        for shared in ("warm_starts", "convnets", twin.features):
            if (run.folder / shared).exists():
                shutil.copytree(run.folder / shared, twin.folder / shared, dirs_exist_ok=True)
    train(twin, tf.distribute.get_strategy())
    return twin


class Steps(NamedTuple):
    """A model `before` its fine-tuning, once it is `tuned`, and as it would be without an identity signal."""

    before: Preset
    tuned: Preset
    relational: Preset

    @classmethod
    def of(cls, run: Run) -> "Steps":
        """The run must be finished."""
        twin, tuned = train_relational_twin(run), Preset.read(run.model_folder)
        before = _before_fine_tuning(run).as_stored() if run.recipe.regions else tuned
        return cls(before, tuned, tuned if twin is run else Preset.read(twin.model_folder))


def score_steps(steps: Steps, photo_pairs: Sequence[tuple[Path, Path]]) -> dict[str, np.ndarray]:
    """A value a pair, by column of the results. A pair with a refused photo is wrong in every column."""
    photos = sorted({photo for pair in photo_pairs for photo in pair})
    number = {photo: index for index, photo in enumerate(photos)}
    found, images, landmarks = aligned_photos(photos)
    people = np.array([photo.parent.name for photo in photos])
    a, b = np.array([[number[photo] for photo in pair] for pair in photo_pairs]).T
    pairs = Pairs(a, b, people[a] == people[b])

    def scored(model: Preset) -> Scores:
        batches = []
        with progress_bar("Scoring test pairs", len(pairs.same)) as bar:
            for batch in Engine(model).score_pairs(images, landmarks, pairs):
                batches.append(batch)
                bar.advance(len(batch.probability))
        return Scores(*map(np.concatenate, zip(*batches, strict=True)))

    columns = {"probability": (tuned := scored(steps.tuned)).probability}
    if steps.tuned.info.architecture.networks:
        before, relational = (
            tuned if x is steps.tuned else scored(x) for x in (steps.before, steps.relational)
        )
        columns |= {
            "convnet": np.mean(before.region_votes > 0, axis=1),
            "rbm": _share_of_heads(before),
            "fine_tuned": _share_of_heads(tuned),
            "paper_architecture": relational.probability,
        }
    failed = ~(found[a] & found[b])
    scores = {name: np.where(failed, ~pairs.same, values) for name, values in columns.items()}
    return {"label": pairs.same.astype(int), **scores, "failed": failed.astype(int)}


def _before_fine_tuning(run: Run) -> Hybrid:
    model, _ = first_stage(run, strategy := tf.distribute.get_strategy())
    start(run, strategy, model)
    return model


def _share_of_heads(scores: Scores) -> np.ndarray:
    """The share of the RBMs that say "same", each averaged over the two orders of the faces."""
    by_head = np.exp(scores.head_votes[:, :, 1]).reshape(len(scores.head_votes), -1, 2).mean(axis=2)
    return np.mean(by_head > EVEN_ODDS, axis=1)
