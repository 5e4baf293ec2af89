"""Stage 1: each ConvNet learns alone whether two crops show one person."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from hybrid_tf.data.samples import Samples
from hybrid_tf.model.architecture import Network
from hybrid_tf.model.convnet import ConvNet, copy_weights
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.progress import progress_bar
from hybrid_tf.runtime import usable_cores
from hybrid_tf.training.checkpoint import History
from hybrid_tf.training.crop_bank import CropBank
from hybrid_tf.training.devices import is_one_cpu
from hybrid_tf.training.fitting import Advance, Fit, Objective
from hybrid_tf.training.run import Run
from hybrid_tf.training.workers import train_side_by_side

# Each worker holds up to 1 GB of faces.
_MAX_WORKERS = 8


def _squared_loss(labels: Any, outputs: Any) -> Any:
    return 0.5 * ops.sum(ops.square(outputs - labels), axis=1)


def _sign_agrees(labels: Any, outputs: Any) -> Any:
    return ops.cast(ops.sum(outputs * labels, axis=1) > 0, "float32")


@dataclass(frozen=True)
class ConvNetTask:
    run: Run
    fit: Fit
    network: Network
    warm_start: "ConvNetTask | None" = None

    @property
    def is_ready(self) -> bool:
        return not (self.warm_start and self.warm_start.fit.pairs_left())

    def untrained_convnet(self) -> ConvNet:
        self.run.seed_initial_weights(self.fit.name)
        return ConvNet(self.network.structure, self.network.crop_shape, self.run.recipe.initializer)

    def train(self, advance: Advance, strategy: tf.distribute.Strategy | None = None) -> None:
        run, recipe, network = self.run, self.run.recipe, self.network
        keras.utils.clear_session()
        with (strategy or tf.distribute.get_strategy()).scope():
            convnet = self.untrained_convnet()
        if self.warm_start:
            grey = ConvNet(network.structure, self.warm_start.network.crop_shape, "zeros")
            self.warm_start.fit.load_best(grey)
            convnet.start_from_grey(grey)
        if parent := run.parent_model():
            copy_weights(
                [parent.convnets[0].convnets[parent.architecture.networks.index(network)]], [convnet]
            )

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


def network_groups(run: Run) -> dict[str, list[ConvNetTask]]:
    """Tasks that need no other group's. A warm start is one grey network for all of a place's scales."""
    recipe = run.recipe
    members: dict[str, list[Network]] = {}
    for network in recipe.architecture.networks:
        members.setdefault(network.place if recipe.warm_start else network.name, []).append(network)
    groups: dict[str, list[ConvNetTask]] = {name: [] for name in members}
    for name, networks in members.items():
        warm = None
        if recipe.warm_start:
            regions = dict.fromkeys(region.in_grey for network in networks for region in network.regions)
            fit = Fit(run.folder, f"warm_starts/{name}", recipe.warm_start)
            groups[name].append(warm := ConvNetTask(run, fit, Network(tuple(regions), networks[0].structure)))
        groups[name] += [ConvNetTask(run, _fit_of(run, network), network, warm) for network in networks]
    return groups


def _fit_of(run: Run, network: Network) -> Fit:
    return Fit(run.folder, f"convnets/{network.name}", run.recipe.convnet)


def train_groups(run: Run, strategy: tf.distribute.Strategy, names: Iterable[str]) -> None:
    groups = network_groups(run)
    train_tasks([task for name in names for task in groups[name]], strategy)


def train_tasks(tasks: Iterable[ConvNetTask], strategy: tf.distribute.Strategy) -> None:
    left = [task for task in tasks if task.fit.pairs_left()]
    # The long tasks first, so that no core idles at the end.
    left.sort(key=lambda task: task.warm_start is not None)
    with progress_bar("Stage 1, ConvNets", sum(task.fit.pairs_left() for task in left)) as bar:
        for task in _train_all(left, strategy, bar.advance):
            bar.say(f"{task.fit.name}: {task.fit.history()}")


def train_convnets(run: Run, strategy: tf.distribute.Strategy, model: Hybrid) -> list[History]:
    """Trains the model's ConvNets, and returns each network's history. Every hybrid starts from the same."""
    train_groups(run, strategy, network_groups(run))
    fits = [_fit_of(run, network) for network in model.architecture.networks]
    for branch in model.convnets:
        for fit, convnet in zip(fits, branch.convnets, strict=True):
            fit.load_best(convnet)
    return [fit.history() for fit in fits]


def _train_all(
    tasks: list[ConvNetTask], strategy: tf.distribute.Strategy, advance: Advance
) -> Iterator[ConvNetTask]:
    workers = min(usable_cores(), _MAX_WORKERS, len(tasks))
    if workers > 1 and is_one_cpu(strategy):
        yield from train_side_by_side(tasks, workers, advance)
        return
    for task in tasks:
        task.train(advance, strategy)
        yield task
