from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from hybrid_tf.convnets.crop_normalisers import ContrastAndChroma
from hybrid_tf.model.guarded_identity import GuardedIdentitySignal
from tests.recipes import TINY_FAST

PEOPLE = np.arange(1_200) // 3


@pytest.fixture(scope="module")
def fitted():
    """A signal that takes descriptors for crops, and those of the clean and the poor faces that fitted it."""
    regions = ("nose_small_colour", "jaw_small_colour")
    signal = GuardedIdentitySignal(replace(TINY_FAST, identity_regions=regions).architecture)
    rng, size = np.random.default_rng(0), signal.mean.shape[0]
    clean = (rng.normal(size=(400, size))[PEOPLE] + rng.normal(size=(1_200, size))).astype(np.float32)
    poor = clean + (rng.normal(size=(1_200, 4)) @ rng.normal(size=(4, size))).astype(np.float32)
    pixels = rng.normal(size=(1_200, 5)).astype(np.float32)
    clean, poor = np.hstack([clean, pixels]), np.hstack([poor, pixels])
    signal.fit(clean, PEOPLE, poor)
    signal.describe = lambda descriptors, landmarks: descriptors
    return signal, clean, poor


def signals(signal, a, b):
    return np.asarray(signal.compare(signal.embed(a, None), signal.embed(b, None)))


def test_cohort_statistics_are_root_mean_square_cosines_with_each_cohort(fitted):
    signal, clean, poor = fitted
    vectors = [np.asarray(signal.embed(each, None)) for each in (clean, poor)]
    mean, scale = signal.evidence_scaling.numpy()
    expected = [
        np.sqrt(np.mean(cosine_similarity(vectors[0][:9, part], cohort[:, part]) ** 2, axis=1))
        for part in (slice(20), slice(20, 40))
        for cohort in vectors
    ]
    np.testing.assert_allclose((vectors[0][:9, -7:] / scale + mean)[:, :4], np.transpose(expected), atol=1e-3)


def test_a_cover_that_was_never_seen_shows_in_the_novelty_and_the_texture_of_its_place(fitted):
    signal, clean, _ = fitted
    cover = np.random.default_rng(1).normal(0, 4, clean.shape[1]) * (np.arange(clean.shape[1]) < 200)
    a, b = clean[:30], clean[600:630]
    plain, covered = signals(signal, a, b), signals(signal, (a + cover).astype("f"), (b + cover).astype("f"))
    np.testing.assert_allclose(plain, signals(signal, b, a), atol=1e-5)
    names = signal.architecture.identity_signals
    assert plain.shape[1] == len(names) == len(set(names))
    highest, lowest = (
        [names.index(f"{x} texture likeness"), names.index(f"{x} novelty")] for x in ("highest", "lowest")
    )
    assert np.all(covered[:, highest].min(axis=0) > plain[:, highest].max(axis=0))
    np.testing.assert_allclose(covered[:, lowest].mean(axis=0), plain[:, lowest].mean(axis=0), atol=0.5)


def test_a_cover_on_one_place_leaves_the_likeness_of_the_other(fitted):
    signal, clean, _ = fitted
    a, same, other = clean[0:90:3], clean[1:90:3], clean[600:630]
    cover = np.random.default_rng(1).normal(0, 9, clean.shape[1]).astype("f") * (
        np.arange(clean.shape[1]) < 200
    )
    genuine, impostor = signals(signal, a, same)[:, -2:], signals(signal, a, other)[:, -2:]
    covered = signals(signal, a + cover, other + cover)[:, -2:]
    assert np.all(genuine.min(axis=0) > impostor.max(axis=0))
    assert covered[:, 0].min() > impostor[:, 0].max()
    np.testing.assert_allclose(covered[:, 1], impostor[:, 1], atol=1e-5)


def test_a_pooled_vector_is_as_like_itself_as_one_face_is(fitted):
    signal, clean, _ = fitted
    vectors = np.asarray(signal.embed(clean[:3], None))
    np.testing.assert_allclose(signal.pooled(vectors[:1])[0], vectors[0], atol=1e-3)
    pooled, cosines = signal.pooled(vectors), [1, 2, 3, 4, -2, -1]
    np.testing.assert_allclose(
        np.asarray(signal.compare(pooled, pooled))[0, cosines],
        np.asarray(signal.compare(vectors, vectors))[0, cosines],
        atol=1e-2,
    )


def test_the_normaliser_keeps_skin_colour_and_drops_exposure():
    crops = np.random.default_rng(0).uniform(60, 200, (1, 31, 31, 1)) * np.array([1, 0.7, 0.5])
    layer = ContrastAndChroma()
    plain, dark, blue = (np.asarray(layer(each)) for each in (crops, crops * 0.3, crops[..., ::-1].copy()))
    np.testing.assert_allclose(dark, plain, atol=0.03)
    np.testing.assert_allclose(blue[..., 0], plain[..., 0], atol=0.1)
    assert plain[..., 1].min() > 0.5 and blue[..., 1].max() < -0.5
