"""Fitting the identity signal's embedding in closed form: the linear discriminants of labelled faces."""

from collections.abc import Sequence

import numpy as np

# So that memory does not grow with the faces.
_FACES_PER_CHUNK = 4_096
_COMPONENTS_PER_REGION = 120
# Otherwise the few people with hundreds of photos decide what varies within a person.
_MAX_PHOTOS_COUNTED = 20
# Added to the within-person variances, as a multiple of their mean.
_SHRINKAGE = 0.75
# An inherited mean counts as this many people.
_INHERITED_PEOPLE = 6
# How strongly each new face damps the directions in which its person varies, up to a limit.
_DAMPING_PER_FACE, _MAX_DAMPING = 0.12, 100.0


def fit_embedding(
    descriptors: Sequence[np.ndarray], people: np.ndarray, dimensions: int
) -> tuple[np.ndarray, np.ndarray]:
    """From each region's descriptors [N, k] to the mean [K] and kernel [K, D] of them all, joined."""
    _, person_of, sizes = np.unique(people, return_inverse=True, return_counts=True)
    weights = np.minimum(1, _MAX_PHOTOS_COUNTED / sizes)[person_of]
    shares = weights / weights.sum()
    chunks = [slice(start, start + _FACES_PER_CHUNK) for start in range(0, len(people), _FACES_PER_CHUNK)]
    means = [sum(shares[rows] @ block[rows] for rows in chunks) for block in descriptors]
    bases = [
        np.linalg.eigh(sum(_scatter(block[rows] - mean, shares[rows]) for rows in chunks))[1][
            :, -_COMPONENTS_PER_REGION:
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
    strength = min(_DAMPING_PER_FACE * len(people), _MAX_DAMPING) / (np.trace(gram) + 1e-9)
    # (I + strength × within-person scatter)⁻¹ × kernel, by Woodbury's identity: N is far below K.
    damped = kernel - deviations.T @ np.linalg.solve(gram + np.eye(len(gram)) / strength, deviations @ kernel)
    centre = (centres.sum(axis=0) + _INHERITED_PEOPLE * mean) / (len(sizes) + _INHERITED_PEOPLE)
    return centre.astype(np.float32), damped.astype(np.float32)


def fit_cohort(embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
