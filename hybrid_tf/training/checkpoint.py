"""One `fit`'s progress in one file: each epoch's validation, the best weights, and the state to resume."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import keras

from hybrid_tf.errors import HybridTFError
from hybrid_tf.storage import read_arrays, write_arrays


@dataclass(frozen=True)
class Epoch:
    """How a model did on the validation people after `epoch` epochs. Epoch 0 is the starting point."""

    epoch: int
    loss: float
    accuracy: float
    training_accuracy: float | None = None


class History(list[Epoch]):
    @property
    def best(self) -> Epoch:
        return min(self, key=lambda epoch: epoch.loss)

    @property
    def epochs(self) -> int:
        return self[-1].epoch if self else 0

    def __str__(self) -> str:
        kept = f"epoch {self.best.epoch} of {self.epochs}" if self.best.epoch else "its starting weights"
        return f"validation accuracy {self.best.accuracy:.1%}, kept {kept}"


class Checkpoint(keras.callbacks.Callback):
    """Saves after each of `epochs`. It is one file, so that its parts can never disagree."""

    def __init__(self, path: Path, epochs: int) -> None:
        super().__init__()
        self._path, self._epochs = path, epochs
        self._arrays: dict[str, Any] = read_arrays(path) if path.exists() else {"scores": "[]"}
        self.history = History(Epoch(**epoch) for epoch in json.loads(str(self._arrays["scores"])))

    def load_best(self, model: keras.Model) -> None:
        model.set_weights(list(self._stored("best").values()))

    def resume(self, model: keras.Model) -> None:
        """Gives a compiled model and its optimizer the state after the last finished epoch, if any."""
        if state := self._stored("state"):
            for variable, value in zip(_state_of(model), state.values(), strict=True):
                variable.assign(value)

    def enter(self, model: keras.Model, epoch: Epoch) -> None:
        """Enters the model's present weights for the best epoch."""
        if not self.history or epoch.loss < self.history.best.loss:
            self._arrays = {f"best/{index}": array for index, array in enumerate(model.get_weights())}
        self.history.append(epoch)

    def on_epoch_end(self, epoch: int, logs: Mapping[str, float]) -> None:
        if not math.isfinite(logs["val_loss"]):
            raise HybridTFError(
                f"{self._path}: training diverged; start a new run with a lower rate or another --seed"
            )
        accuracy = logs.get("val_accuracy", math.nan)  # A student has only its loss.
        self.enter(self.model, Epoch(epoch + 1, logs["val_loss"], accuracy, logs.get("accuracy")))
        state = _state_of(self.model) if epoch + 1 < self._epochs else []
        write_arrays(
            self._path,
            {"scores": json.dumps(list(map(asdict, self.history)))}
            | self._stored("best")
            | {f"state/{index}": variable.numpy() for index, variable in enumerate(state)},
        )

    def _stored(self, kind: str) -> dict[str, Any]:
        return {key: array for key, array in self._arrays.items() if key.startswith(f"{kind}/")}


def _state_of(model: keras.Model) -> list[keras.Variable]:
    return [*model.weights, *model.optimizer.variables]
