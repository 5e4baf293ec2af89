"""Keras `fit`, an epoch at a time, keeping the best epoch and surviving a kill. Every stage uses it."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from hybrid_tf.errors import HybridTFError
from hybrid_tf.storage import read_arrays, write_arrays, writing_to
from hybrid_tf.training.batches import Samples
from hybrid_tf.training.optimizers import optimizer_for
from hybrid_tf.training.recipes import Schedule

# Told how many more pairs are done.
Advance = Callable[[int], None]
_STEPS_A_CALL = 32


@dataclass(frozen=True)
class Objective:
    """Both take (labels, outputs) and return one value an example, as a strategy needs."""

    loss: Callable[[Any, Any], Any]
    accuracy: Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Score:
    """On the validation people after `epoch` epochs. Epoch 0 is the starting point."""

    epoch: int
    loss: float
    accuracy: float
    training_accuracy: float | None = None


@dataclass(frozen=True)
class Fitted:
    """The scores of the epochs so far, and the weights of the best."""

    scores: list[Score]
    weights: list[np.ndarray]

    @property
    def best(self) -> Score:
        return min(self.scores, key=lambda score: score.loss)

    @property
    def epochs(self) -> int:
        return self.scores[-1].epoch if self.scores else 0

    def __str__(self) -> str:
        kept = f"epoch {self.best.epoch} of {self.epochs}" if self.best.epoch else "its starting weights"
        return f"validation accuracy {self.best.accuracy:.1%}, kept {kept}"


@dataclass(frozen=True)
class Fit:
    """One model's training within a run. `name` is its checkpoint's path in the run, and its log's."""

    run_folder: Path
    name: str
    schedule: Schedule

    @property
    def _checkpoint(self) -> Path:
        return self.run_folder / f"{self.name}.npz"

    def _read(self) -> tuple[Fitted, list[np.ndarray]]:
        """What is done, and the variables from which to go on."""
        if not self._checkpoint.exists():
            return Fitted([], []), []
        arrays = read_arrays(self._checkpoint)
        scores = [Score(**score) for score in json.loads(str(arrays["scores"]))]
        best, state = (
            [arrays[key] for key in arrays if key.startswith(kind)] for kind in ("best/", "state/")
        )
        return Fitted(scores, best), state

    def _write(self, fitted: Fitted, state: Sequence[keras.Variable]) -> None:
        # One file, so that the best weights, the scores and the optimizer can never disagree.
        arrays: dict[str, Any] = {"scores": json.dumps([asdict(score) for score in fitted.scores])}
        arrays |= {f"best/{index}": array for index, array in enumerate(fitted.weights)}
        arrays |= {f"state/{index}": variable.numpy() for index, variable in enumerate(state)}
        write_arrays(self._checkpoint, arrays)

    def so_far(self) -> Fitted:
        return self._read()[0]

    def pairs_left(self) -> int:
        return (self.schedule.epochs - self.so_far().epochs) * self.schedule.pairs

    def run(
        self,
        model: keras.Model,
        objective: Objective,
        training: Callable[[int], Samples],
        validation: Samples,
        advance: Advance,
        may_keep_start: bool = False,
    ) -> Fitted:
        """Runs the epochs that are left, under the strategy that `model` was built in.

        Args:
            training: The samples of an epoch, by its number from 0.
            may_keep_start: Whether the starting weights compete for the best epoch.
        """
        schedule, replicas = self.schedule, model.distribute_strategy.num_replicas_in_sync
        fitted, state = self._read()
        epochs = range(fitted.epochs, schedule.epochs)
        if not epochs:
            return fitted
        batches = training(epochs[0]).dataset(schedule.batch_size, replicas)
        variables = self._compile(model, objective, len(batches))
        for variable, value in zip(variables, state, strict=False):
            variable.assign(value)
        validation_batches = validation.dataset(schedule.batch_size, replicas)
        log_folder = self.run_folder / "logs" / self.name

        if may_keep_start and not fitted.scores:
            logs = model.evaluate(validation_batches, verbose=0, return_dict=True)
            fitted = Fitted([Score(0, logs["loss"], logs["accuracy"])], model.get_weights())
        for epoch in epochs:
            if epoch > epochs[0]:
                batches = training(epoch).dataset(schedule.batch_size, replicas)
            with writing_to(log_folder):
                logs = model.fit(
                    batches,
                    validation_data=validation_batches,
                    initial_epoch=epoch,
                    epochs=epoch + 1,
                    shuffle=False,
                    verbose=0,
                    callbacks=[
                        keras.callbacks.TensorBoard(str(log_folder), write_graph=False),
                        _Progress(schedule.pairs, len(batches), advance),
                    ],
                ).history
            score = Score(epoch + 1, logs["val_loss"][0], logs["val_accuracy"][0], logs["accuracy"][0])
            if not math.isfinite(score.loss):
                raise HybridTFError(
                    f"{self._checkpoint}: training diverged; start a new run with another --seed"
                )
            improved = not fitted.scores or score.loss < fitted.best.loss
            fitted = Fitted([*fitted.scores, score], model.get_weights() if improved else fitted.weights)
            self._write(fitted, variables if score.epoch < schedule.epochs else [])
        return fitted

    def _compile(self, model: keras.Model, objective: Objective, steps: int) -> list[keras.Variable]:
        """Returns every variable that training changes."""
        with model.distribute_strategy.scope():
            optimizer = optimizer_for(self.schedule, steps)
            optimizer.build(model.trainable_variables)
            # Several steps a call crash under MirroredStrategy, and repay their tracing only in long epochs.
            grouped = model.distribute_strategy.num_replicas_in_sync == 1 and steps >= 10 * _STEPS_A_CALL
            model.compile(
                optimizer,
                objective.loss,
                metrics=[keras.metrics.MeanMetricWrapper(objective.accuracy, name="accuracy")],
                steps_per_execution=_STEPS_A_CALL if grouped else 1,
                jit_compile=False,  # XLA is slower on CPUs.
            )
        return [*model.weights, *optimizer.variables]


class _Progress(keras.callbacks.Callback):
    def __init__(self, pairs: int, steps: int, advance: Advance) -> None:
        super().__init__()
        self._pairs, self._steps, self._advance, self._reported = pairs, steps, advance, 0

    def on_train_batch_end(self, batch: int, logs: object = None) -> None:
        done = min(batch + 1, self._steps) * self._pairs // self._steps
        self._advance(done - self._reported)
        self._reported = done
