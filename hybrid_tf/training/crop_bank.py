"""Stage 1's input pipeline: crops normalised once, from which any pair in any mode is gathered."""

from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from hybrid_tf.convnets.crop_normalisers import crop_normaliser
from hybrid_tf.convnets.modes import MODES, mode_views
from hybrid_tf.data.samples import Samples
from hybrid_tf.data.split import Cropper
from hybrid_tf.faces.geometry import REGIONS
from hybrid_tf.people.sampling import Pairs
from hybrid_tf.presets.architecture import Contrast, Network
from hybrid_tf.storage import to_memmap
from hybrid_tf.training.run import Run

_BATCH_SIZE = 64


class CropBank:
    """A network's regions of every face in a split, kept in a nameless file under `scratch`."""

    def __init__(
        self,
        crop: Cropper,
        faces: int,
        network: Network,
        contrast: Contrast | None,
        scratch: Path | None = None,
    ) -> None:
        self._region_count = len(network.regions)
        names, mirrors = network.names_with_mirrors()
        self._views, self._mirrors = mode_views(mirrors), np.array(mirrors)
        normaliser = crop_normaliser(contrast)

        @tf.function(reduce_retracing=True, autograph=False)
        def normalise(crops: list[tf.Tensor]) -> tf.Tensor:
            return tf.cast(tf.stack([normaliser(each) for each in crops], axis=1), tf.float16)

        batches = map(crop, np.split(np.arange(faces), range(_BATCH_SIZE, faces, _BATCH_SIZE)))
        crops = to_memmap((normalise([each[name] for name in names]).numpy() for each in batches), scratch)
        self.crops, self._rows_per_face = crops.reshape(-1, *network.crop_shape), len(names)

    @classmethod
    def of(cls, run: Run, split: str, network: Network) -> "CropBank":
        crop = run.cropper(split, [REGIONS[name] for name in network.names_with_mirrors()[0]])
        return cls(crop, run.split(split).size, network, run.recipe.contrast, run.folder)

    def samples(
        self, pairs: Pairs, all_modes: bool, rng: np.random.Generator, first_row: int | None = None
    ) -> Samples:
        """Each pair in one of the regions, in all eight modes or in one, shuffled. Labels are ±1.

        The inputs are a ConvNet's, [B, H, W, 2C]. Given the `first_row` of this bank on a device, they are
        only the choices [B, 2, 2] for DeviceCrops: each crop's row there, and whether it is flipped.
        """
        count = len(pairs.same)
        if all_modes:
            rows, modes = np.divmod(rng.permutation(count * len(MODES)), len(MODES))
        else:
            rows, modes = rng.permutation(count), rng.integers(len(MODES), size=count)
        regions = rng.integers(self._region_count, size=count)[rows]
        pairs = pairs.take(rows)

        def batch(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            a, b, same = pairs.take(rows)
            labels = np.where(same, 1, -1).astype(np.float32)[:, None]
            side, region, flipped = (part[regions[rows], modes[rows]] for part in self._views)
            chosen = np.where(side, b[:, None], a[:, None]) * self._rows_per_face + region
            if first_row is not None:
                return np.stack([first_row + chosen, flipped], axis=2, dtype=np.int32), labels
            crops = self._gathered(chosen, flipped)
            return np.concatenate([crops[:, 0], crops[:, 1]], axis=3), labels

        return Samples(len(rows), batch)

    def albums(
        self, faces: np.ndarray, people: np.ndarray, batch_size: int, rng: np.random.Generator
    ) -> Samples:
        """The crops [B, K, H, W, C] of `faces` [N, K], half of them flipped. Labels are the numbers `people`.

        A batch shows one region, because a left and a right eye would be too easy to tell apart.
        """
        regions = np.arange(len(faces))[:, None] // batch_size % self._region_count
        flipped = rng.integers(2, size=faces.shape)
        chosen = faces * self._rows_per_face + np.where(flipped, self._mirrors[regions], regions)
        return Samples(len(faces), lambda x: (self._gathered(chosen[x], flipped[x]), people[x, None]))

    def _gathered(self, rows: np.ndarray, flipped: np.ndarray) -> np.ndarray:
        crops = self.crops[rows]
        crops[flipped == 1] = crops[flipped == 1][:, :, ::-1]
        return crops


class DeviceCrops(keras.Model):
    """A network behind copies of some banks, which stay on its devices. One processor cannot feed a GPU.

    Its weights are the network's alone.
    """

    def __init__(self, network: keras.Model, banks: Sequence[CropBank]) -> None:
        super().__init__()
        self.network, self.built = network, True
        self._crops = tf.Variable(np.concatenate([bank.crops for bank in banks]), trainable=False)

    def call(self, choices: tf.Tensor, training: bool = False) -> tf.Tensor:
        # Under a strategy, Keras first traces this on the replicas' mean batch, which is float.
        crops = tf.gather(self._crops, tf.cast(choices[:, :, 0], tf.int32))
        crops = tf.where(choices[:, :, 1, None, None, None] > 0, tf.reverse(crops, [3]), crops)
        return self.network(
            tf.cast(tf.concat(tf.unstack(crops, 2, axis=1), 3), tf.float32), training=training
        )
