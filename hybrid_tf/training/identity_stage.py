"""The identity signal's embedding: the linear discriminants of the ConvNets' people, in closed form."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from hybrid_tf.data.prepared import Split
from hybrid_tf.data.sampling import Pairs
from hybrid_tf.faces.geometry import Region
from hybrid_tf.faces.regions import FACES_SPEC
from hybrid_tf.model.identity import IdentitySignal, describe
from hybrid_tf.storage import read_arrays, write_arrays
from hybrid_tf.training.run import Run

_FACES_AT_ONCE = 32
_COMPONENTS_A_REGION = 120
# Otherwise the few people with hundreds of photos decide what varies within a person.
_MOST_PHOTOS_COUNTED = 20
# Added to the within-person variances, as a multiple of their mean.
_SHRINKAGE = 0.75


def train_identity(run: Run) -> IdentitySignal | None:
    """Returns None where the recipe has no identity signal."""
    architecture, path = run.recipe.architecture, run.folder / "identity.npz"
    if not architecture.identity:
        return None
    if not path.exists():
        split, regions = run.data.split("convnet"), architecture.regions
        descriptors = _of_every_face(functools.partial(describe, regions=regions), split, regions)
        mean, kernel = fit_embedding(descriptors, split.people, architecture.identity.dimensions)
        axes, crowding = fit_crowding(np.hstack(descriptors) @ kernel - mean @ kernel)
        write_arrays(path, {"mean": mean, "kernel": kernel @ axes, "crowding": crowding})
    signal = IdentitySignal(architecture)
    signal.set_weights(list(read_arrays(path).values()))
    return signal


def pair_comparer(
    signal: IdentitySignal, split: Split, regions: Sequence[Region]
) -> Callable[[Pairs], np.ndarray]:
    """A function from pairs of a split's faces to their identity feature [N, 1]."""
    [embeddings] = _of_every_face(signal.embed, split, regions)
    return lambda pairs: np.asarray(signal.compare(embeddings[pairs.a], embeddings[pairs.b]))


def _of_every_face(
    function: Callable[[Any, Any], Any], split: Split, regions: Sequence[Region]
) -> list[np.ndarray]:
    specs = {region.name: tf.TensorSpec((None, *region.shape), tf.uint8) for region in regions}
    crop, traced = split.cropper(regions), tf.function(function, [specs, FACES_SPEC[1]], autograph=False)
    batches = np.array_split(np.arange(split.size), -(-split.size // _FACES_AT_ONCE))
    results = [tf.nest.flatten(traced(crop(faces), split.landmarks[faces])) for faces in batches]
    return [np.concatenate(column) for column in zip(*results, strict=True)]


def fit_embedding(
    descriptors: Sequence[np.ndarray], people: np.ndarray, dimensions: int
) -> tuple[np.ndarray, np.ndarray]:
    """From each region's descriptors [N, k] to the mean [K] and kernel [K, D] of them all, joined."""
    _, person_of, sizes = np.unique(people, return_inverse=True, return_counts=True)
    weights = np.minimum(1, _MOST_PHOTOS_COUNTED / sizes)[person_of]
    means = [np.average(block, axis=0, weights=weights) for block in descriptors]
    bases = [
        np.linalg.eigh(_scatter(block - mean, weights))[1][:, -_COMPONENTS_A_REGION:]
        for block, mean in zip(descriptors, means, strict=True)
    ]
    points = np.hstack(
        [(block - mean) @ basis for block, mean, basis in zip(descriptors, means, bases, strict=True)]
    )
    centres = np.zeros((len(sizes), points.shape[1]))
    np.add.at(centres, person_of, points / sizes[person_of, None])
    # A person's own centre uses up one degree of freedom.
    freedom = np.average(1 - 1 / sizes[person_of], weights=weights)
    within = _scatter(points - centres[person_of], weights) / freedom
    discriminants = _discriminants(_scatter(points, weights), within, dimensions)
    by_region = np.split(discriminants, np.cumsum([basis.shape[1] for basis in bases])[:-1])
    kernel = np.vstack([basis @ part for basis, part in zip(bases, by_region, strict=True)])
    return np.concatenate(means).astype(np.float32), kernel.astype(np.float32)


def fit_crowding(embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rotation [D, D] that makes the directions of embeddings [N, D] uncorrelated; their mean squares."""
    directions = embeddings / (np.linalg.norm(embeddings, axis=1, keepdims=True) + 1e-9)
    squares, axes = np.linalg.eigh(directions.T @ directions / len(directions))
    return axes, np.maximum(squares, 0)


def _scatter(deviations: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = deviations * np.sqrt(weights / weights.sum())[:, None]
    return weighted.T @ weighted


def _discriminants(total: np.ndarray, within: np.ndarray, count: int) -> np.ndarray:
    """The directions in which people differ most, each weighted by how much it says about identity."""
    ridge = _SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
    whiten = np.linalg.inv(np.linalg.cholesky(within + ridge))
    ratios, directions = np.linalg.eigh(whiten @ (total - within) @ whiten.T)
    ratios = np.maximum(ratios[-count:], 0)
    return whiten.T @ directions[:, -count:] * np.sqrt(ratios / (1 + 2 * ratios))
