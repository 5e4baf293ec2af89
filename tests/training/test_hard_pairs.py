import numpy as np

from hybrid_tf.data.split import FaceSplit
from hybrid_tf.training.hard_pairs import hard_pairs


def test_look_alikes_are_the_strangers_that_are_most_alike():
    split = FaceSplit(np.arange(1_000) // 2, None, None)
    a, b, same = hard_pairs(split, lambda x: -np.abs(x.a - x.b)[:, None], 100, np.random.default_rng(0))
    assert (np.sum(~same), np.sum(same)) == (100, 10) and np.all(a[same] == b[same])
    # A tenth of all strangers are within 51 places of each other.
    assert np.all(a[~same] // 2 != b[~same] // 2) and np.abs(a - b).max() < 70
