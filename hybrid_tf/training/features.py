"""Relational features of pairs, from fixed ConvNets."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from hybrid_tf.inference.engine import PAIR_BATCH_SIZE
from hybrid_tf.model.relational import RelationalFeatures
from hybrid_tf.people.sampling import Pairs
from hybrid_tf.progress import progress_bar
from hybrid_tf.storage import read_arrays, to_memmap, write_arrays
from hybrid_tf.training.fast_features import fast_features
from hybrid_tf.training.fitting import Advance
from hybrid_tf.training.run import Run

# What a kill can lose.
_PAIRS_PER_FILE = 1_000


class FeatureExtractor:
    def __init__(self, run: Run, convnets: RelationalFeatures) -> None:
        self._run, self._architecture = run, convnets.architecture
        crops = {
            region.name: tf.TensorSpec((None, *region.shape), tf.uint8)
            for region in self._architecture.regions
        }
        self._extract = tf.function(
            lambda x: tf.cast(fast_features(convnets, x), tf.float16), [crops], autograph=False
        )

    def extract(self, split: str, pairs: Pairs, advance: Advance = lambda pairs: None) -> np.ndarray:
        """Returns float16 [N, R, 8, F]."""
        crop = self._run.cropper(split, self._architecture.regions)

        def batches() -> Iterator[np.ndarray]:
            for a, b, _ in pairs.batches(PAIR_BATCH_SIZE):
                yield self._extract(crop(np.concatenate([a, b]))).numpy()
                advance(len(a))

        return to_memmap(batches(), self._run.folder)

    def stored(self, split: str, pairs: Pairs, name: str = "") -> np.ndarray:
        """As `extract`, through files in the run's folder. They have the split's name, or else `name`."""
        name = name or split
        features = np.empty((len(pairs.same), *self._architecture.feature_shape), np.float16)
        folder = self._run.folder / self._run.features
        files = {
            folder / f"{name}_{start}.npz": slice(start, start + _PAIRS_PER_FILE)
            for start in range(0, len(features), _PAIRS_PER_FILE)
        }
        left = sum(len(features[rows]) for path, rows in files.items() if not path.exists())
        with progress_bar(f"Stage 2, features of {name} pairs", left) as bar:
            for path, rows in files.items():
                if not path.exists():
                    part = self.extract(split, pairs.take(rows), bar.advance)
                    write_arrays(path, {"features": part, "same": pairs.same[rows]})
                features[rows] = read_arrays(path)["features"]
        return features


def standardisation(features: np.ndarray, deviation: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean and scale [R, 1, F] that centre each feature and give each region `deviation`.

    A region's features share one scale, so those that rarely fire are not blown up.
    """
    mean = np.empty((features.shape[1], 1, features.shape[3]), np.float32)
    scale = np.empty_like(mean)
    for region in range(len(mean)):
        values = features[:, region].astype(np.float32)
        mean[region] = values.mean(axis=(0, 1))
        scale[region] = deviation / max(float((values - mean[region]).std()), 1e-3)
    return mean, scale
