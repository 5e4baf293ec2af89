import numpy as np

from benchmarks.false_accepts import interval_by_person
from hybrid_tf.people.sampling import draw_strangers


def test_accepts_that_one_person_causes_give_a_wider_interval_than_scattered_ones():
    rng = np.random.default_rng(0)
    pairs = draw_strangers(np.arange(100), 4950, rng)
    one_person = (pairs.a == 0) | (pairs.b == 0)
    (low, high), scattered = (
        interval_by_person(x, pairs, rng) for x in (one_person, rng.permutation(one_person))
    )
    # That person is left out of over a third of the resamples.
    assert low == 0 < scattered[0] < one_person.mean() < scattered[1] < high
