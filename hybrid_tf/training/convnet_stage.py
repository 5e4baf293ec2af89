"""Stage 1: each ConvNet learns alone whether two crops show one person."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from hybrid_tf.convnets.convnet import copy_weights
from hybrid_tf.data.samples import Samples
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.presets.architecture import Network
from hybrid_tf.progress import progress_bar
from hybrid_tf.storage import locked
from hybrid_tf.threads import usable_cores
from hybrid_tf.training.checkpoint import History
from hybrid_tf.training.crop_bank import CropBank, DeviceCrops
from hybrid_tf.training.devices import is_one_cpu
from hybrid_tf.training.fitting import Advance, Fit, Objective
from hybrid_tf.training.run import Run
from hybrid_tf.training.siamese_stage import join_halves, train_half, trained_half
from hybrid_tf.training.trainee import Trainee
from hybrid_tf.training.workers import train_side_by_side

# Each worker holds up to 1 GB of faces.
_MAX_WORKERS = 8
_SPLITS = ("convnet", "validation")


def _squared_loss(labels: Any, drives: Any) -> Any:
    return 0.5 * ops.sum(ops.square(ops.tanh(drives) - labels), axis=1)


def _logistic_loss(labels: Any, drives: Any) -> Any:
    """It takes (1 + tanh) / 2 for the probability."""
    return ops.sum(ops.softplus(-2 * labels * drives), axis=1)


def _sign_agrees(labels: Any, drives: Any) -> Any:
    return ops.cast(ops.sum(drives * labels, axis=1) > 0, "float32")


_LOSSES = {"squared": _squared_loss, "logistic": _logistic_loss}


@dataclass(frozen=True)
class ConvNetTask:
    run: Run
    fit: Fit
    network: Network
    warm_start: "ConvNetTask | None" = None

    @property
    def is_ready(self) -> bool:
        return not (self.warm_start and self.warm_start.fit.pairs_left())

    def untrained(self) -> Trainee:
        self.run.seed_initial_weights(self.fit.name)
        return Trainee(self.network, self.run.recipe)

    def trained(self) -> Trainee:
        self.fit.load_best(trainee := self.untrained())
        return trainee

    def train(self, advance: Advance, strategy: tf.distribute.Strategy | None = None) -> None:
        """Waits where another part of the run is training the same warm start, and then has nothing to do."""
        with locked(self.run.folder, self.fit.name, wait=True):
            if self.fit.pairs_left():
                self._train(advance, strategy)

    def _train(self, advance: Advance, strategy: tf.distribute.Strategy | None) -> None:
        run, recipe, network = self.run, self.run.recipe, self.network
        keras.utils.clear_session()
        strategy = strategy or tf.distribute.get_strategy()
        if recipe.siamese:
            train_half(run, self.fit, network, strategy, advance)
            return
        with strategy.scope():
            trainee = self.untrained()
        if self.warm_start:
            trainee.start_from(self.warm_start.trained())
        if parent := run.parent_model():
            inherited = parent.convnets[0].convnets[parent.architecture.networks.index(network)]
            copy_weights([inherited], [trainee.convnet])

        people = run.split("convnet")
        bank, validation_bank = (CropBank.of(run, split, network) for split in _SPLITS)
        first_rows: tuple[int | None, ...] = (None, None)
        model: keras.Model = trainee
        if not is_one_cpu(strategy):
            with strategy.scope():
                model, first_rows = DeviceCrops(trainee, [bank, validation_bank]), (0, len(bank.crops))

        def epoch_samples(epoch: int) -> Samples:
            rng = run.random(self.fit.name, epoch)
            return bank.samples(
                people.draw(self.fit.schedule.pairs, rng), recipe.all_modes, rng, first_rows[0]
            )

        modes = run.random("validation modes")
        validation = validation_bank.samples(run.validation_pairs(), True, modes, first_rows[1])
        self.fit.run(
            model,
            Objective(_LOSSES[recipe.convnet_loss], _sign_agrees),
            epoch_samples,
            validation,
            advance,
            may_keep_start=bool(parent),
        )


def network_groups(run: Run) -> dict[str, list[ConvNetTask]]:
    """The shares of work: a place's networks with the warm start that they need, or one network."""
    recipe = run.recipe
    groups: dict[str, list[ConvNetTask]] = {}
    for network in recipe.architecture.networks:
        name, warm = network.name, None
        if recipe.warm_start:
            grey = recipe.warm_start_of(network)
            name, fit = network.place, Fit(run.folder, f"warm_starts/{grey.place}", recipe.warm_start)
            warm = groups.setdefault(name, [ConvNetTask(run, fit, grey)])[0]
        fit = Fit(run.folder, f"convnets/{network.name}", recipe.siamese or recipe.convnet)
        groups.setdefault(name, []).append(ConvNetTask(run, fit, network, warm))
    return groups


def train_groups(run: Run, strategy: tf.distribute.Strategy, names: Iterable[str]) -> None:
    groups = network_groups(run)
    train_tasks([task for name in names for task in groups[name]], strategy)


def train_tasks(tasks: Iterable[ConvNetTask], strategy: tf.distribute.Strategy) -> None:
    left = [task for task in {task.fit: task for task in tasks}.values() if task.fit.pairs_left()]
    # The long tasks first, so that no core idles at the end.
    left.sort(key=lambda task: task.warm_start is not None)
    for task, split in itertools.product(left, _SPLITS):
        task.run.cropper(split, ())  # Any augmenting is done here, on every core, and not in one worker.
    with progress_bar("Stage 1, ConvNets", sum(task.fit.pairs_left() for task in left)) as bar:
        for task in _train_all(left, strategy, bar.advance):
            bar.say(f"{task.fit.name}: {task.fit.history()}")


def train_convnets(run: Run, strategy: tf.distribute.Strategy, model: Hybrid) -> list[History]:
    """Trains the model's ConvNets, and returns each network's history. Every hybrid starts from the same."""
    train_groups(run, strategy, network_groups(run))
    tasks = {task.fit.name: task for group in network_groups(run).values() for task in group}
    ordered = [tasks[f"convnets/{network.name}"] for network in model.architecture.networks]
    if run.recipe.siamese and ordered:
        join_halves(run, [trained_half(x.fit, x.network) for x in ordered], strategy, model.convnets)
    else:
        for index, trainee in enumerate(task.trained() for task in ordered):
            for branch in model.convnets:
                trainee.fold_into(branch.convnets[index])
    return [task.fit.history() for task in ordered]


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
