import itertools

import numpy as np
import pytest

from hybrid_tf.model.local_spread import LocalSpread, StudentSpread


def unit(points):
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture(scope="module")
def kinds():
    """A tightly packed kind of face, and a loosely packed one."""
    rng = np.random.default_rng(0)
    return [
        unit(centre + rng.normal(0, width, (300, 16)))
        for centre, width in zip(np.eye(16), (0.05, 0.15), strict=False)
    ]


@pytest.fixture(scope="module")
def spread(kinds):
    layer = LocalSpread(16)
    layer.fit(np.vstack([kind[:200] for kind in kinds]))
    return layer


def test_new_faces_get_the_spread_of_their_nearest_people(kinds, spread):
    cohort = np.vstack([kind[:200] for kind in kinds])

    def by_loop(face):
        nearest = sorted(cohort, key=lambda other: np.linalg.norm(other - face))[:20]
        return np.mean([np.linalg.norm(a - b) for a, b in itertools.combinations(nearest, 2)])

    tight, loose = (np.mean([by_loop(face) for face in kind[200:230]]) for kind in kinds)
    ours = [float(np.mean(spread(kind[200:230]))) for kind in kinds]
    assert ours == pytest.approx([0.75 * (tight - loose) / 2, 0.75 * (loose - tight) / 2], rel=0.05)


def test_it_stores_nobodys_own_embedding(kinds, spread):
    distances = np.linalg.norm(np.vstack(kinds)[:, None] - spread.centres.numpy(), axis=2)
    assert distances.min() > 0.03


@pytest.mark.parametrize("people", [1, 2, 5])
def test_a_tiny_cohort_gives_a_finite_spread(kinds, people):
    layer = LocalSpread(16)
    layer.fit(kinds[0][:people])
    assert np.isfinite(layer(kinds[1])).all()


def test_a_students_face_must_match_more_closely_the_nearer_it_lies_to_the_cohort(kinds):
    layer = StudentSpread(16)
    layer.fit(cohort := np.vstack([kind[:200] for kind in kinds]))
    tight, loose = (float(np.mean(layer(kind[200:]))) for kind in kinds)
    assert tight < -0.02 and loose > 0.02 and float(np.mean(layer(cohort))) == pytest.approx(0, abs=1e-4)
