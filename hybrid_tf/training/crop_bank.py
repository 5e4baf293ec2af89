"""Stage 1's input pipeline: crops normalised once, from which any pair in any mode is gathered."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from hybrid_tf.data.prepared import Cropper
from hybrid_tf.data.samples import Samples
from hybrid_tf.data.sampling import Pairs
from hybrid_tf.faces.geometry import REGIONS
from hybrid_tf.model.architecture import Contrast, Network
from hybrid_tf.model.crop_normalisers import crop_normaliser
from hybrid_tf.model.modes import MODES, mode_views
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
        self._views = mode_views(mirrors)
        normaliser = crop_normaliser(contrast)

        @tf.function(reduce_retracing=True, autograph=False)
        def normalise(crops: list[tf.Tensor]) -> tf.Tensor:
            return tf.cast(tf.stack([normaliser(each) for each in crops], axis=1), tf.float16)

        batches = map(crop, np.split(np.arange(faces), range(_BATCH_SIZE, faces, _BATCH_SIZE)))
        self._crops = to_memmap(
            (normalise([crops[name] for name in names]).numpy() for crops in batches), scratch
        )

    @classmethod
    def of(cls, run: Run, split: str, network: Network) -> "CropBank":
        crop = run.cropper(split, [REGIONS[name] for name in network.names_with_mirrors()[0]])
        return cls(crop, run.split(split).size, network, run.recipe.contrast, run.folder)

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
        side, region, flipped = (part[regions, modes] for part in self._views)
        crops = self._crops[np.where(side, pairs.b[:, None], pairs.a[:, None]), region]
        crops[flipped == 1] = crops[flipped == 1][:, :, ::-1]
        return np.concatenate([crops[:, 0], crops[:, 1]], axis=3)
