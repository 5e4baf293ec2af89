"""Fitting the identity signal's embedding in closed form: the linear discriminants of labelled faces."""

import itertools
from collections.abc import Sequence

import numpy as np

# So that memory does not grow with the faces.
_FACES_PER_CHUNK = 4_096
_COMPONENTS_PER_REGION = 120
# Otherwise the few people with hundreds of photos decide what varies within a person.
_MAX_PHOTOS_COUNTED = 20
# Added to the within-person variances, as a multiple of their mean.
_SHRINKAGE = 0.75
# As a share of the mean variance.
_LEAST_VARIANCE = 0.1
# An inherited mean counts as this many people.
_INHERITED_PEOPLE = 6
# How strongly each new face damps the directions in which its person varies, up to a limit.
_DAMPING_PER_FACE, _MAX_DAMPING = 0.12, 100.0


class Discriminants:
    """What varies between and within people, in the descriptors [N, K] that regions of these `sizes` give."""

    def __init__(self, descriptors: np.ndarray, sizes: Sequence[int], people: np.ndarray) -> None:
        _, person_of, photos = np.unique(people, return_inverse=True, return_counts=True)
        weights = np.minimum(1, _MAX_PHOTOS_COUNTED / photos)[person_of]
        self._descriptors, self._edges, self._shares = (
            descriptors,
            np.cumsum(sizes)[:-1],
            weights / weights.sum(),
        )
        shares, chunks = self._shares, _chunks(len(people))
        self.mean = np.asarray(sum(shares[rows] @ descriptors[rows] for rows in chunks), np.float32)
        self._bases = [
            np.linalg.eigh(sum(_scatter(block[rows] - mean, shares[rows]) for rows in chunks))[1][
                :, -_COMPONENTS_PER_REGION:
            ]
            for block, mean in zip(self._by_region(descriptors), self._by_region(self.mean), strict=True)
        ]
        width = sum(basis.shape[1] for basis in self._bases)
        self._total, centres = np.zeros((width, width)), np.zeros((len(photos), width))
        for rows in chunks:
            points = self._components(descriptors[rows] - self.mean)
            self._total += _scatter(points, shares[rows])
            np.add.at(centres, person_of[rows], points / photos[person_of[rows], None])
        # A person's own centre uses up one degree of freedom.
        freedom = shares @ (1 - 1 / photos[person_of])
        self._within = (self._total - _scatter(centres, np.bincount(person_of, shares))) / freedom

    def changes(self, poor: np.ndarray) -> np.ndarray:
        """The scatter of what poor conditions change, given rounds of copies of the same faces."""
        rounds, scatter = np.split(poor, len(poor) // len(self._shares)), np.zeros_like(self._within)
        for copies, rows in itertools.product(rounds, _chunks(len(self._shares))):
            changes = self._components(copies[rows].astype(np.float32) - self._descriptors[rows])
            scatter += _scatter(changes, self._shares[rows]) / len(rounds)
        return scatter

    def kernel(
        self, dimensions: int, changes: np.ndarray | None = None, regions: Sequence[int] | None = None
    ) -> np.ndarray:
        """The directions [K, D] in which people differ most, weighted by how much each says about identity.

        Args:
            changes: What `changes` returned. It counts as varying within a person.
            regions: The numbers of the only regions to use. K is then the size of their descriptors.
        """
        regions = range(len(self._bases)) if regions is None else regions
        edges = np.cumsum([0, *(basis.shape[1] for basis in self._bases)])
        used = np.concatenate([np.arange(*edges[region : region + 2]) for region in regions])
        block, bases = np.ix_(used, used), [self._bases[region] for region in regions]
        within = self._within[block]
        noise = within + _SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
        whiten = np.linalg.inv(np.linalg.cholesky(noise if changes is None else noise + changes[block]))
        ratios, directions = np.linalg.eigh(whiten @ (self._total[block] - within) @ whiten.T)
        ratios = np.maximum(ratios[-dimensions:], 0)
        weighted = whiten.T @ directions[:, -dimensions:] * np.sqrt(ratios / (1 + 2 * ratios))
        by_region = np.split(weighted, np.cumsum([basis.shape[1] for basis in bases])[:-1])
        kernel = np.vstack([basis @ part for basis, part in zip(bases, by_region, strict=True)])
        # Few regions have fewer directions than the embedding has dimensions.
        return np.pad(kernel, ((0, 0), (0, dimensions - kernel.shape[1]))).astype(np.float32)

    def _by_region(self, descriptors: np.ndarray) -> list[np.ndarray]:
        return np.split(descriptors, self._edges, axis=-1)

    def _components(self, deviations: np.ndarray) -> np.ndarray:
        blocks = self._by_region(deviations)
        return np.hstack([block @ basis for block, basis in zip(blocks, self._bases, strict=True)])


def fit_whitening(descriptors: np.ndarray, components: int) -> np.ndarray:
    """The matrix [K, components] that gives the largest principal components a variance of 1."""
    variances, axes = np.linalg.eigh(np.cov(descriptors, rowvar=False))
    # Few faces leave some directions with no variance at all.
    return (axes / np.sqrt(np.maximum(variances, _LEAST_VARIANCE * variances.mean())))[:, -components:]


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


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + _FACES_PER_CHUNK) for start in range(0, count, _FACES_PER_CHUNK)]
