"""The course of an encoder's learning rate, which only `fit` knows the length of."""

from typing import Any

import keras

# Shares of the whole fit.
_WARM_UP, _DECAY = 0.02, 0.7


class LinearDecay(keras.callbacks.Callback):
    """The rate rises to `peak`, stays there, and falls to zero. Afterwards it is `peak` again."""

    def __init__(self, peak: float) -> None:
        super().__init__()
        self._peak, self._epoch = peak, 0

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch = epoch

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        steps = self.params["steps"]
        done = (self._epoch + ((batch + 0.5) / steps if steps else 0.5)) / self.params["epochs"]
        self.model.optimizer.learning_rate = self._peak * min(done / _WARM_UP, 1, (1 - done) / _DECAY)

    def on_train_end(self, logs: Any = None) -> None:
        self.model.optimizer.learning_rate = self._peak
