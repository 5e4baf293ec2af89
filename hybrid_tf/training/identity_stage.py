"""The identity signal's embedding: the linear discriminants of the ConvNets' people, in closed form."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from hybrid_tf.data.prepared import Split
from hybrid_tf.data.sampling import Pairs
from hybrid_tf.faces.geometry import Region
from hybrid_tf.faces.regions import FACES_SPEC
from hybrid_tf.model.identity import IdentitySignal, describe, descriptor_sizes
from hybrid_tf.storage import read_arrays, spilled, write_arrays
from hybrid_tf.training.run import Run

_FACES_AT_ONCE = 32
# So that memory does not grow with the faces.
_FACES_A_CHUNK = 4_096
_COMPONENTS_A_REGION = 120
# Otherwise the few people with hundreds of photos decide what varies within a person.
_MOST_PHOTOS_COUNTED = 20
# Added to the within-person variances, as a multiple of their mean.
_SHRINKAGE = 0.75
_MOST_FACES_ADAPTED_TO = 3_000
# An inherited mean counts as this many people.
_INHERITED_PEOPLE = 6
# How strongly each new face damps the directions in which its person varies, up to a limit.
_DAMPING_A_FACE, _MOST_DAMPING = 0.12, 100.0


def train_identity(run: Run) -> IdentitySignal | None:
    """Returns None where the recipe has no identity signal."""
    architecture, path = run.recipe.architecture, run.folder / "identity.npz"
    if not architecture.identity:
        return None
    if not path.exists():
        split, regions = run.data.split("convnet"), architecture.regions
        descriptors = spilled(
            _of_every_face(functools.partial(describe, regions=regions), split, regions), run.folder
        )
        if (parent := run.parent_model()) and (inherited := parent.identity(0)):
            mean, kernel, crowding = inherited.get_weights()
            rows = np.sort(run.random("identity").permutation(split.size)[:_MOST_FACES_ADAPTED_TO])
            mean, kernel = adapt_embedding(mean, kernel, descriptors[rows], split.people[rows])
        else:
            blocks = np.split(descriptors, np.cumsum(descriptor_sizes(regions))[:-1], axis=1)
            mean, kernel = fit_embedding(blocks, split.people, architecture.identity.dimensions)
            axes, crowding = fit_crowding(descriptors @ kernel - mean @ kernel)
            kernel = kernel @ axes
        write_arrays(path, {"mean": mean, "kernel": kernel, "crowding": crowding})
    signal = IdentitySignal(architecture)
    signal.set_weights(list(read_arrays(path).values()))
    return signal


def pair_comparer(
    signal: IdentitySignal, split: Split, regions: Sequence[Region]
) -> Callable[[Pairs], np.ndarray]:
    """A function from pairs of a split's faces to their identity feature [N, 1]."""
    embeddings = np.vstack(list(_of_every_face(signal.embed, split, regions)))
    return lambda pairs: np.asarray(signal.compare(embeddings[pairs.a], embeddings[pairs.b]))


def _of_every_face(
    function: Callable[[Any, Any], Any], split: Split, regions: Sequence[Region]
) -> Iterator[np.ndarray]:
    specs = {region.name: tf.TensorSpec((None, *region.shape), tf.uint8) for region in regions}
    crop, traced = split.cropper(regions), tf.function(function, [specs, FACES_SPEC[1]], autograph=False)
    return (traced(crop(faces), split.landmarks[faces]).numpy() for faces in split.in_batches(_FACES_AT_ONCE))


def fit_embedding(
    descriptors: Sequence[np.ndarray], people: np.ndarray, dimensions: int
) -> tuple[np.ndarray, np.ndarray]:
    """From each region's descriptors [N, k] to the mean [K] and kernel [K, D] of them all, joined."""
    _, person_of, sizes = np.unique(people, return_inverse=True, return_counts=True)
    weights = np.minimum(1, _MOST_PHOTOS_COUNTED / sizes)[person_of]
    shares = weights / weights.sum()
    chunks = [slice(start, start + _FACES_A_CHUNK) for start in range(0, len(people), _FACES_A_CHUNK)]
    means = [sum(shares[rows] @ block[rows] for rows in chunks) for block in descriptors]
    bases = [
        np.linalg.eigh(sum(_scatter(block[rows] - mean, shares[rows]) for rows in chunks))[1][
            :, -_COMPONENTS_A_REGION:
        ]
        for block, mean in zip(descriptors, means, strict=True)
    ]
    width = sum(basis.shape[1] for basis in bases)
    total, centres = np.zeros((width, width)), np.zeros((len(sizes), width))
    for rows in chunks:
        points = np.hstack(
            [
                (block[rows] - mean) @ basis
                for block, mean, basis in zip(descriptors, means, bases, strict=True)
            ]
        )
        total += _scatter(points, shares[rows])
        np.add.at(centres, person_of[rows], points / sizes[person_of[rows], None])
    # A person's own centre uses up one degree of freedom.
    within = (total - _scatter(centres, np.bincount(person_of, shares))) / (
        shares @ (1 - 1 / sizes[person_of])
    )
    discriminants = _discriminants(total, within, dimensions)
    by_region = np.split(discriminants, np.cumsum([basis.shape[1] for basis in bases])[:-1])
    kernel = np.vstack([basis @ part for basis, part in zip(bases, by_region, strict=True)])
    return np.concatenate(means).astype(np.float32), kernel.astype(np.float32)


def adapt_embedding(
    mean: np.ndarray, kernel: np.ndarray, descriptors: np.ndarray, people: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Centres an embedding on new faces [N, K], and damps what varies within their people.

    A few people cannot teach what tells people apart, so that stays as it was.
    """
    _, person_of, sizes = np.unique(people, return_inverse=True, return_counts=True)
    centres = np.zeros((len(sizes), descriptors.shape[1]))
    np.add.at(centres, person_of, descriptors / sizes[person_of, None])
    deviations = descriptors - centres[person_of]
    gram = deviations @ deviations.T
    strength = min(_DAMPING_A_FACE * len(people), _MOST_DAMPING) / (np.trace(gram) + 1e-9)
    # (I + strength × within-person scatter)⁻¹ × kernel, by Woodbury's identity: N is far below K.
    damped = kernel - deviations.T @ np.linalg.solve(gram + np.eye(len(gram)) / strength, deviations @ kernel)
    centre = (centres.sum(axis=0) + _INHERITED_PEOPLE * mean) / (len(sizes) + _INHERITED_PEOPLE)
    return centre.astype(np.float32), damped.astype(np.float32)


def fit_crowding(embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rotation [D, D] that makes the directions of embeddings [N, D] uncorrelated; their mean squares."""
    directions = embeddings / (np.linalg.norm(embeddings, axis=1, keepdims=True) + 1e-9)
    squares, axes = np.linalg.eigh(directions.T @ directions / len(directions))
    return axes, np.maximum(squares, 0)


def _scatter(deviations: np.ndarray, shares: np.ndarray) -> np.ndarray:
    weighted = deviations * np.sqrt(shares)[:, None]
    return weighted.T @ weighted


def _discriminants(total: np.ndarray, within: np.ndarray, count: int) -> np.ndarray:
    """The directions in which people differ most, each weighted by how much it says about identity."""
    ridge = _SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
    whiten = np.linalg.inv(np.linalg.cholesky(within + ridge))
    ratios, directions = np.linalg.eigh(whiten @ (total - within) @ whiten.T)
    ratios = np.maximum(ratios[-count:], 0)
    return whiten.T @ directions[:, -count:] * np.sqrt(ratios / (1 + 2 * ratios))
