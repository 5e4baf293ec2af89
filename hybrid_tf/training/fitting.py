"""Keras `fit`, an epoch at a time, keeping the best epoch and surviving a kill. Every stage uses it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras

from hybrid_tf.data.samples import Samples
from hybrid_tf.recipes.recipe import Schedule
from hybrid_tf.storage import writing_to
from hybrid_tf.training.checkpoint import Checkpoint, Epoch, History
from hybrid_tf.training.optimizers import optimizer_for

# Told how many more pairs are done.
Advance = Callable[[int], None]
_STEPS_PER_CALL = 32


@dataclass(frozen=True)
class Objective:
    """Both take (labels, outputs) and return one value an example, as a strategy needs."""

    loss: Callable[[Any, Any], Any]
    accuracy: Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Fit:
    """One model's training within a run. `name` is its checkpoint's path in the run, and its log's."""

    run_folder: Path
    name: str
    schedule: Schedule

    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(self.run_folder / f"{self.name}.npz", self.schedule.epochs)

    def history(self) -> History:
        return self._checkpoint().history

    def pairs_left(self) -> int:
        return (self.schedule.epochs - self.history().epochs) * self.schedule.pairs

    def load_best(self, model: keras.Model) -> None:
        """Gives a model of the kind that was trained the weights of the best epoch."""
        self._checkpoint().load_best(model)

    def run(
        self,
        model: keras.Model,
        objective: Objective,
        training: Callable[[int], Samples],
        validation: Samples,
        advance: Advance,
        may_keep_start: bool = False,
    ) -> None:
        """Runs the epochs that are left, under the strategy that `model` was built in.

        Args:
            training: The samples of an epoch, by its number from 0.
            may_keep_start: Whether the starting weights compete for the best epoch.
        """
        schedule, replicas = self.schedule, model.distribute_strategy.num_replicas_in_sync
        checkpoint = self._checkpoint()
        epochs = range(checkpoint.history.epochs, schedule.epochs)
        if not epochs:
            return
        batches = training(epochs[0]).dataset(schedule.batch_size, replicas)
        self._compile(model, objective, len(batches))
        checkpoint.resume(model)
        validation_batches = validation.dataset(schedule.batch_size, replicas)
        log_folder = self.run_folder / "logs" / self.name

        if may_keep_start and not checkpoint.history:
            logs = model.evaluate(validation_batches, verbose=0, return_dict=True)
            checkpoint.enter(model, Epoch(0, logs["loss"], logs["accuracy"]))
        for epoch in epochs:
            if epoch > epochs[0]:
                batches = training(epoch).dataset(schedule.batch_size, replicas)
            with writing_to(log_folder):
                model.fit(
                    batches,
                    validation_data=validation_batches,
                    initial_epoch=epoch,
                    epochs=epoch + 1,
                    shuffle=False,
                    verbose=0,
                    callbacks=[
                        keras.callbacks.TensorBoard(str(log_folder), write_graph=False),
                        Progress(schedule.pairs, len(batches), advance),
                        checkpoint,
                    ],
                )

    def _compile(self, model: keras.Model, objective: Objective, steps: int) -> None:
        with model.distribute_strategy.scope():
            optimizer = optimizer_for(self.schedule, steps)
            optimizer.build(model.trainable_variables)
            # Several steps a call crash under MirroredStrategy, and repay their tracing only in long epochs.
            grouped = model.distribute_strategy.num_replicas_in_sync == 1 and steps >= 10 * _STEPS_PER_CALL
            model.compile(
                optimizer,
                objective.loss,
                metrics=[keras.metrics.MeanMetricWrapper(objective.accuracy, name="accuracy")],
                steps_per_execution=_STEPS_PER_CALL if grouped else 1,
                jit_compile=False,  # XLA is slower on CPUs.
            )


class Progress(keras.callbacks.Callback):
    def __init__(self, pairs: int, steps: int, advance: Advance) -> None:
        super().__init__()
        self._pairs, self._steps, self._advance, self._reported = pairs, steps, advance, 0

    def on_epoch_begin(self, epoch: int, logs: object = None) -> None:
        self._reported = 0

    def on_train_batch_end(self, batch: int, logs: object = None) -> None:
        done = min(batch + 1, self._steps) * self._pairs // self._steps
        self._advance(done - self._reported)
        self._reported = done
