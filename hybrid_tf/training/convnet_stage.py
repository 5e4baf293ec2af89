"""Stage 1: each ConvNet learns alone whether two crops show one person."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from hybrid_tf.model.architecture import Network
from hybrid_tf.model.convnet import build_convnet, start_from_grey
from hybrid_tf.progress import progress_bar
from hybrid_tf.runtime import usable_cores
from hybrid_tf.training.batches import Samples
from hybrid_tf.training.crop_bank import CropBank
from hybrid_tf.training.devices import is_one_cpu
from hybrid_tf.training.fitting import Advance, Fit, Fitted, Objective
from hybrid_tf.training.run import Run
from hybrid_tf.training.workers import train_side_by_side

# Each worker holds up to 1 GB of faces.
_MOST_WORKERS = 8


def _squared_loss(labels: Any, outputs: Any) -> Any:
    return 0.5 * ops.sum(ops.square(outputs - labels), axis=1)


def _sign_agrees(labels: Any, outputs: Any) -> Any:
    return ops.cast(ops.sum(outputs * labels, axis=1) > 0, "float32")


@dataclass(frozen=True)
class ConvNetJob:
    run: Run
    fit: Fit
    network: Network
    warm_start: Fit | None = None

    @property
    def is_ready(self) -> bool:
        return not (self.warm_start and self.warm_start.pairs_left())

    def untrained_convnet(self) -> keras.Sequential:
        self.run.seed_initial_weights(self.fit.name)
        return build_convnet(self.network.structure, self.network.crop_shape, self.run.recipe.initializer)

    def train(self, advance: Advance, strategy: tf.distribute.Strategy | None = None) -> None:
        run, recipe, network = self.run, self.run.recipe, self.network
        keras.utils.clear_session()
        with (strategy or tf.distribute.get_strategy()).scope():
            convnet = self.untrained_convnet()
        if self.warm_start:
            start_from_grey(self.warm_start.so_far().weights, convnet)
        if parent := run.parent_model():
            convnet.set_weights(parent.convnet_weights(0)[recipe.architecture.networks.index(network)])

        people = run.data.split("convnet")
        bank, validation_bank = (
            CropBank(split, network, recipe.contrast, run.folder)
            for split in (people, run.data.split("validation"))
        )

        def epoch_samples(epoch: int) -> Samples:
            rng = run.random(self.fit.name, epoch)
            return bank.samples(people.draw(self.fit.schedule.pairs, rng), recipe.all_modes, rng)

        validation = validation_bank.samples(run.validation_pairs(), True, run.random("validation modes"))
        self.fit.run(
            convnet,
            Objective(_squared_loss, _sign_agrees),
            epoch_samples,
            validation,
            advance,
            may_keep_start=bool(parent),
        )


def network_groups(run: Run) -> dict[str, list[ConvNetJob]]:
    """Jobs that need no other group's. A warm start is one grey network for all of a place's scales."""
    recipe = run.recipe
    members: dict[str, list[Network]] = {}
    for network in recipe.architecture.networks:
        members.setdefault(network.place if recipe.warm_start else network.name, []).append(network)
    groups: dict[str, list[ConvNetJob]] = {name: [] for name in members}
    for name, networks in members.items():
        warm = Fit(run.folder, f"warm_starts/{name}", recipe.warm_start) if recipe.warm_start else None
        if warm:
            regions = dict.fromkeys(region.in_grey for network in networks for region in network.regions)
            groups[name].append(ConvNetJob(run, warm, Network(tuple(regions), networks[0].structure)))
        groups[name] += [ConvNetJob(run, _fit_of(run, network), network, warm) for network in networks]
    return groups


def _fit_of(run: Run, network: Network) -> Fit:
    return Fit(run.folder, f"convnets/{network.name}", run.recipe.convnet)


def train_groups(run: Run, strategy: tf.distribute.Strategy, names: Iterable[str]) -> None:
    groups = network_groups(run)
    train_jobs([job for name in names for job in groups[name]], strategy)


def train_jobs(jobs: Iterable[ConvNetJob], strategy: tf.distribute.Strategy) -> None:
    left = [job for job in jobs if job.fit.pairs_left()]
    # The long jobs first, so that no core idles at the end.
    left.sort(key=lambda job: job.warm_start is not None)
    with progress_bar("Stage 1, ConvNets", sum(job.fit.pairs_left() for job in left)) as bar:
        for job in _train_all(left, strategy, bar.advance):
            bar.say(f"{job.fit.name}: {job.fit.so_far()}")


def train_convnets(run: Run, strategy: tf.distribute.Strategy) -> list[Fitted]:
    """Returns a result for each of the architecture's networks."""
    train_groups(run, strategy, network_groups(run))
    return [_fit_of(run, network).so_far() for network in run.recipe.architecture.networks]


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
