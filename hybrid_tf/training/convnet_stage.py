"""Stage 1: each ConvNet learns alone whether two crops show one person."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from hybrid_tf.faces.geometry import Region
from hybrid_tf.model.convnet import build_convnet, tile_weights
from hybrid_tf.model.structures import Structure, globally_shared, structure_for
from hybrid_tf.progress import progress_bar
from hybrid_tf.runtime import usable_cores
from hybrid_tf.training.batches import Samples
from hybrid_tf.training.crop_bank import CropBank
from hybrid_tf.training.devices import is_one_cpu
from hybrid_tf.training.fitting import Advance, Fit, Fitted, Objective
from hybrid_tf.training.run import Run
from hybrid_tf.training.workers import train_side_by_side

_WARM_START_SIDE = 31
# Each worker holds its own copy of the faces.
_MOST_WORKERS = 8


def _squared_loss(labels: Any, outputs: Any) -> Any:
    return 0.5 * ops.sum(ops.square(outputs - labels), axis=1)


def _sign_agrees(labels: Any, outputs: Any) -> Any:
    return ops.cast(ops.sum(outputs * labels, axis=1) > 0, "float32")


@dataclass(frozen=True)
class ConvNetJob:
    run: Run
    fit: Fit
    regions: tuple[Region, ...]
    crop_shape: tuple[int, int, int]
    structure: Structure
    warm_start: Fit | None = None

    @property
    def is_ready(self) -> bool:
        return not (self.warm_start and self.warm_start.pairs_left())

    def train(self, advance: Advance, strategy: tf.distribute.Strategy | None = None) -> None:
        run, recipe = self.run, self.run.recipe
        keras.utils.clear_session()
        run.seed_initial_weights(self.fit.name)
        with (strategy or tf.distribute.get_strategy()).scope():
            convnet = build_convnet(self.structure, self.crop_shape, recipe.initializer)
        if self.warm_start:
            tile_weights(self.warm_start.so_far().weights, convnet)

        people = run.data.split("convnet")
        bank, validation_bank = (
            CropBank(split, self.regions, self.crop_shape, recipe.contrast)
            for split in (people, run.data.split("validation"))
        )

        def epoch_samples(epoch: int) -> Samples:
            rng = run.random(self.fit.name, epoch)
            return bank.samples(people.draw(self.fit.schedule.pairs, rng), recipe.all_modes, rng)

        validation = validation_bank.samples(run.validation_pairs(), True, run.random("validation modes"))
        self.fit.run(convnet, Objective(_squared_loss, _sign_agrees), epoch_samples, validation, advance)


def _warm_start_jobs(run: Run) -> dict[int, ConvNetJob]:
    """By number of channels."""
    recipe, side, jobs = run.recipe, _WARM_START_SIDE, {}
    structure = globally_shared(structure_for(recipe.structure, side, side))
    for channels, name in ((3, "colour"), (1, "grey")):
        regions = tuple(region for region in recipe.architecture.regions if region.shape[2] == channels)
        if recipe.warm_start and regions:
            fit = Fit(run.folder, f"warm_starts/{name}", recipe.warm_start)
            jobs[channels] = ConvNetJob(run, fit, regions, (side, side, channels), structure)
    return jobs


def train_convnets(run: Run, strategy: tf.distribute.Strategy) -> list[Fitted]:
    """Returns a result for each of the architecture's networks."""
    warm_starts = _warm_start_jobs(run)
    jobs = [
        ConvNetJob(
            run,
            Fit(run.folder, f"convnets/{network.name}", run.recipe.convnet),
            network.regions,
            network.crop_shape,
            network.structure,
            warm_starts[network.crop_shape[2]].fit if warm_starts else None,
        )
        for network in run.recipe.architecture.networks
    ]
    left = [job for job in (*warm_starts.values(), *jobs) if job.fit.pairs_left()]
    with progress_bar("Stage 1, ConvNets", sum(job.fit.pairs_left() for job in left)) as bar:
        for job in _train_all(left, strategy, bar.advance):
            bar.say(f"{job.fit.name}: {job.fit.so_far()}")
    return [job.fit.so_far() for job in jobs]


def _train_all(
    jobs: list[ConvNetJob], strategy: tf.distribute.Strategy, advance: Advance
) -> Iterator[ConvNetJob]:
    workers = min(usable_cores(), _MOST_WORKERS, len(jobs))
    if workers > 1 and is_one_cpu(strategy):
        yield from train_side_by_side(jobs, workers, advance)
        return
    for job in jobs:
        job.train(advance, strategy)
        yield job
