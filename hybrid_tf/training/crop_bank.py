"""Stage 1's input pipeline: crops normalised once, from which any pair in any mode is gathered."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from hybrid_tf.data.prepared import Split
from hybrid_tf.data.sampling import Pairs
from hybrid_tf.faces.geometry import REGIONS
from hybrid_tf.model.architecture import Contrast, Network
from hybrid_tf.model.convnet import crop_normaliser
from hybrid_tf.model.modes import MODES
from hybrid_tf.storage import spilled
from hybrid_tf.training.batches import Samples

_FACES_AT_ONCE = 64


class CropBank:
    """A network's regions of every face in a split, kept in a nameless file under `scratch`."""

    def __init__(
        self, split: Split, network: Network, contrast: Contrast | None, scratch: Path | None = None
    ) -> None:
        self._region_count = len(network.regions)
        names, mirrors = network.names_with_mirrors()
        self._mirrors = np.array(mirrors)
        crop, normaliser = split.cropper([REGIONS[name] for name in names]), crop_normaliser(contrast)

        @tf.function(reduce_retracing=True, autograph=False)
        def normalise(crops: list[tf.Tensor]) -> tf.Tensor:
            return tf.cast(tf.stack([normaliser(each) for each in crops], axis=1), tf.float16)

        batches = map(crop, split.in_batches(_FACES_AT_ONCE))
        self._crops = spilled(
            (normalise([crops[name] for name in names]).numpy() for crops in batches), scratch
        )

    def samples(self, pairs: Pairs, all_modes: bool, rng: np.random.Generator) -> Samples:
        """Each pair in one of the regions, in all eight modes or in one, shuffled. Labels are ±1."""
        count = len(pairs.same)
        if all_modes:
            rows, modes = np.divmod(rng.permutation(count * len(MODES)), len(MODES))
        else:
            rows, modes = rng.permutation(count), rng.integers(len(MODES), size=count)
        regions = rng.integers(self._region_count, size=count)[rows]
        pairs = pairs.take(rows)

        def batch(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            chosen = pairs.take(rows)
            labels = np.where(chosen.same, 1, -1).astype(np.float32)[:, None]
            return self.stack(chosen, regions[rows], modes[rows]), labels

        return Samples(len(rows), batch)

    def stack(self, pairs: Pairs, regions: np.ndarray, modes: np.ndarray) -> np.ndarray:
        """A ConvNet's input [B, H, W, 2C], given each pair's region number and mode number."""
        exchange, flip_first, flip_second = np.array(MODES)[modes].T
        first = self._view(np.where(exchange, pairs.b, pairs.a), regions, flip_first)
        second = self._view(np.where(exchange, pairs.a, pairs.b), regions, flip_second)
        return np.concatenate([first, second], axis=3)

    def _view(self, faces: np.ndarray, regions: np.ndarray, flip: np.ndarray) -> np.ndarray:
        crops = self._crops[faces, np.where(flip, self._mirrors[regions], regions)]
        crops[flip] = crops[flip, :, ::-1]
        return crops
