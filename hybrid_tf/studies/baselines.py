"""PCA + LDA and two SVMs. They work on inner products, which are far fewer than pairs × features."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.decomposition import KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC

from hybrid_tf.convnets.modes import exchanged
from hybrid_tf.studies.bench import Features
from hybrid_tf.training.features import standardisation

_PCA_SIZES = (5, 10, 20, 50, 100, 200, 400)
_PENALTIES = (0.1, 1.0, 10.0, 100.0)
_GAMMAS = (0.03, 0.1, 0.3, 1.0)


class Products(NamedTuple):
    """`inner` [M, T] has every pair against the T training pairs, and `squares` [M] each against itself.

    The rows are the training pairs, then the held-out ones, then those exchanged. Squares average 1.
    """

    inner: np.ndarray
    squares: np.ndarray
    dimensions: int

    @classmethod
    def of(cls, features: Features) -> "Products":
        dimensions = features.rbm[0].size
        mean, scale = standardisation(features.rbm, dimensions**-0.5)

        def flat(some: np.ndarray) -> np.ndarray:
            return ((some - mean) * scale).reshape(len(some), -1)

        training, held_out = flat(features.rbm), np.concatenate([features.validation, features.test])
        parts = [features.rbm, held_out, np.asarray(exchanged(held_out))]
        chunks = (flat(part[start : start + 1000]) for part in parts for start in range(0, len(part), 1000))
        inner, squares = zip(
            *((chunk @ training.T, np.sum(chunk**2, axis=1)) for chunk in chunks), strict=True
        )
        return cls(np.vstack(inner), np.concatenate(squares), dimensions)

    def trained_on(self, rows: np.ndarray) -> "Products":
        kept = np.concatenate([rows, np.arange(self.inner.shape[1], len(self.inner))])
        return Products(self.inner[np.ix_(kept, rows)], self.squares[kept], self.dimensions)


def _pca_lda(products: Products, same: np.ndarray) -> Iterator[np.ndarray]:
    most = min(_PCA_SIZES[-1], products.dimensions, len(same) // 2)
    pca = KernelPCA(most, kernel="precomputed", eigen_solver="randomized", random_state=0)
    points = pca.fit(products.inner[: len(same)]).transform(products.inner)
    for size in sorted({min(size, most) for size in _PCA_SIZES}):
        lda = LinearDiscriminantAnalysis().fit(points[: len(same), :size], same)
        yield lda.decision_function(points[len(same) :, :size])


def _svms(kernel: np.ndarray, same: np.ndarray) -> Iterator[np.ndarray]:
    for penalty in _PENALTIES:
        yield (
            SVC(C=penalty, kernel="precomputed")
            .fit(kernel[: len(same)], same)
            .decision_function(kernel[len(same) :])
        )


def _linear_svm(products: Products, same: np.ndarray) -> Iterator[np.ndarray]:
    return _svms(products.inner, same)


def _rbf_svm(products: Products, same: np.ndarray) -> Iterator[np.ndarray]:
    distances = products.squares[:, None] + products.squares[: len(same)] - 2 * products.inner
    return itertools.chain.from_iterable(_svms(np.exp(-gamma * distances), same) for gamma in _GAMMAS)


# Each yields the held-out pairs' decision values, once for each of its settings.
BASELINES = {"PCA + LDA": _pca_lda, "linear SVM": _linear_svm, "RBF SVM": _rbf_svm}


def decisions(baseline: str, products: Products, same: np.ndarray, validation_same: np.ndarray) -> np.ndarray:
    """Of the test pairs, averaged over both orders, with the setting that is best on the validation pairs."""
    candidates = (values.reshape(2, -1).mean(axis=0) for values in BASELINES[baseline](products, same))
    best = max(candidates, key=lambda values: np.sum((values[: len(validation_same)] > 0) == validation_same))
    return best[len(validation_same) :]
