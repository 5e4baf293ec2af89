from dataclasses import replace

import numpy as np
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import cosine_similarity

from hybrid_tf.model import discriminants
from hybrid_tf.model.discriminants import Discriminants, adapt_embedding, fit_cohort, fit_whitening
from hybrid_tf.model.identity import IdentitySignal
from hybrid_tf.presets.architecture import Identity
from tests.recipes import SMOKE


def faces(sizes, seed=0):
    """People differ in three of twelve directions, and their photos far more in the others."""
    rng = np.random.default_rng(seed)
    people = np.repeat(np.arange(len(sizes)), sizes)
    points = rng.normal(size=(len(people), 12)) * np.linspace(0.3, 4, 12)
    points[:, :3] += rng.normal(size=(len(sizes), 3))[people]
    return points @ np.linalg.qr(rng.normal(size=(12, 12)))[0] + 5, people


def fit_embedding(blocks, people, dimensions, poor=None):
    fitted = Discriminants(np.hstack(blocks), [block.shape[1] for block in blocks], people)
    return fitted.mean, fitted.kernel(dimensions, None if poor is None else fitted.changes(poor))


def test_the_robust_embedding_ignores_what_poor_copies_change():
    points, people = faces([4] * 50)
    plain = fit_embedding([points], people, 3)[1]
    smudge = plain[:, -1] / np.linalg.norm(plain[:, -1])
    poor = np.tile(points, (2, 1)) + np.random.default_rng(1).normal(0, 30, (400, 1)) * smudge
    robust = fit_embedding([points], people, 3, poor)[1]
    assert np.linalg.norm(smudge @ robust) < 0.02 * np.linalg.norm(smudge @ plain)


def test_the_kernel_of_some_regions_is_that_of_their_descriptors_alone():
    points, people = faces([4] * 50)
    poor = points + np.random.default_rng(1).normal(size=points.shape) * np.arange(12)
    whole, columns = Discriminants(points, [3, 4, 5], people), np.r_[7:12, :3]
    ours = whole.kernel(2, whole.changes(poor), regions=[2, 0])
    alone = fit_embedding([points[:, 7:], points[:, :3]], people, 2, poor[:, columns])[1]
    np.testing.assert_allclose(ours @ ours.T, alone @ alone.T, atol=1e-5)


def test_whitening_equals_scikit_learns():
    points, _ = faces([3] * 50)
    ours, theirs = (
        (points - points.mean(axis=0)) @ fit_whitening(points, 4),
        PCA(4, whiten=True).fit_transform(points),
    )
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-6)


def test_without_shrinkage_the_embedding_spans_scikit_learns_discriminants(monkeypatch):
    monkeypatch.setattr(discriminants, "_SHRINKAGE", 0)
    points, people = faces([2, 3, 9] * 20)
    mean, kernel = fit_embedding([points[:, :5], points[:, 5:]], people, 3)
    expected = LinearDiscriminantAnalysis(solver="eigen").fit(points, people).scalings_[:, :3]
    np.testing.assert_allclose(mean, points.mean(axis=0), atol=1e-5)
    assert subspace_angles(kernel, expected).max() < 1e-4


def test_one_person_with_most_of_the_photos_does_not_pull_the_mean():
    points, people = faces([1000] + [4] * 100)
    points[people == 0] += 100
    mean, _ = fit_embedding([points], people, 3)
    np.testing.assert_allclose(mean, 5 + 100 * 20 / 420, atol=0.5)


def test_the_cohort_term_is_the_root_mean_square_cosine_with_every_training_face():
    points, _ = faces([3] * 20)
    axes, cohort = fit_cohort(points)
    signal = IdentitySignal(
        replace(SMOKE, identity=Identity(12, cohort_weight=1.3, gain=2, centre=0.1)).architecture
    )
    signal.cohort.assign(cohort)
    cosines = cosine_similarity(points)
    chance = np.sqrt(np.mean(cosines**2, axis=1))
    a, b = np.split((points @ axes / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32), 2)
    expected = 2 * (np.diag(cosines, 30) - 1.3 * (chance[:30] + chance[30:]) - 0.1)
    np.testing.assert_allclose(signal.compare(a, b)[:, 0], expected, atol=1e-5)


def test_chunks_give_the_embedding_of_the_whole(monkeypatch):
    points, people = faces([2, 3, 30] * 5)
    whole = fit_embedding([points], people, 3)[1]
    monkeypatch.setattr(discriminants, "_FACES_PER_CHUNK", 16)
    chunked = fit_embedding([points], people, 3)[1]
    np.testing.assert_allclose(chunked @ chunked.T, whole @ whole.T, atol=1e-5)


def test_adapting_is_a_ridge_on_the_within_person_scatter():
    points, people = faces([3, 3])
    kernel, centres = np.random.default_rng(1).normal(size=(12, 4)), points.reshape(2, 3, 12).mean(axis=1)
    scatter = (points - centres[people]).T @ (points - centres[people])
    mean, adapted = adapt_embedding(np.zeros(12), kernel, points, people)
    np.testing.assert_allclose(
        (np.eye(12) + 0.12 * 6 * scatter / np.trace(scatter)) @ adapted, kernel, atol=1e-5
    )
    np.testing.assert_allclose(mean, centres.sum(axis=0) / 8, atol=1e-5)
