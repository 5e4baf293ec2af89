import numpy as np
import pytest

from hybrid_tf.data.augmentation import CLEAN, AugmentedSplit, Mix
from hybrid_tf.data.split import FaceSplit

PEOPLE = np.repeat(np.arange(41), [60] + [1, 2, 3, 5] * 10)


def augmented(images, people=PEOPLE, **options):
    landmarks = np.full((len(people), 5, 2), (40.5, 60.5), np.float32)
    split = FaceSplit(people, np.broadcast_to(images, (len(people), 176, 160, 3)), landmarks)
    return AugmentedSplit(split, np.arange(len(people)), 2, 3, np.random.default_rng(0), **options)


@pytest.fixture(scope="module")
def copies(hopper):
    return augmented(np.asarray(hopper.resize((160, 176))))


def test_pairs_are_labelled_rightly_and_mixed_as_asked(copies):
    a, b, same = copies.draw(10_000, np.random.default_rng(0), Mix(0.4, 0.25))
    np.testing.assert_array_equal(same, PEOPLE[copies.sources[a]] == PEOPLE[copies.sources[b]])
    assert np.all(copies.sources[a] != copies.sources[b])
    is_poor, is_shared = copies.conditions[a] != CLEAN, copies.conditions[a] == copies.conditions[b]
    assert np.all(copies.conditions[b[~is_poor]] == CLEAN)
    assert (is_poor.mean(), same[is_poor].mean(), same[~is_poor].mean()) == (0.4, 0.25, 0.5)
    assert 0.7 <= is_shared[is_poor & ~same].mean() < 0.75


def test_the_person_with_most_photos_counts_as_one_with_few(copies):
    a, _, same = copies.draw(20_000, np.random.default_rng(0), Mix(0, photos_counted=2))
    assert np.mean(copies.people[a[same]] == 0) == pytest.approx(1 / 31, abs=0.006)


def test_a_copy_is_the_same_in_any_batch_and_the_first_is_the_face_itself(copies, hopper):
    some = np.arange(0, copies.size, 37)
    np.testing.assert_array_equal(copies.images[some], copies.images[some[::-1]][::-1])
    np.testing.assert_array_equal(copies.images[some[:1]][0], hopper.resize((160, 176)))


def test_landmarks_move_with_the_jitter():
    dot = np.zeros((176, 160, 3), np.uint8)
    dot[59:62, 39:42] = 255
    copies, jittered = augmented(dot), len(PEOPLE) + np.arange(20)
    planes = copies.images[jittered][..., 0].astype(float)
    centres = [
        (planes * (axis + 0.5)).sum((1, 2)) / planes.sum((1, 2)) for axis in np.mgrid[:176, :160][::-1]
    ]
    np.testing.assert_allclose(np.transpose(centres), copies.landmarks[jittered, 0], atol=0.1)
    assert copies.landmarks[jittered, 0].std(axis=0).min() > 0.5


def test_faces_under_one_condition_are_more_alike_than_under_two(copies):
    a, b, _ = copies.draw(300, np.random.default_rng(0), Mix(1, 0))
    distances = np.abs(copies.images[a].astype(int) - copies.images[b]).mean(axis=(1, 2, 3))
    is_shared = copies.conditions[a] == copies.conditions[b]
    assert np.median(distances[is_shared]) < 0.6 * np.median(distances[~is_shared])
