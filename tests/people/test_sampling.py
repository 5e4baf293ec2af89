import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hybrid_tf import HybridTFError
from hybrid_tf.people.sampling import (
    draw_distinct_pairs,
    draw_pairs,
    draw_strangers,
    random_stream,
    split_people,
    split_with_test,
)

quick = settings(derandomize=True, database=None, max_examples=30, deadline=None)


@quick
@given(st.lists(st.integers(1, 5), max_size=60), st.integers(0, 9))
def test_everyone_is_in_exactly_one_split(counts, seed):
    photo_counts = {f"person{index}": count for index, count in enumerate(counts + [2] * 6)}
    splits = split_people(photo_counts, seed)
    assert sorted(person for people in splits.values() for person in people) == sorted(photo_counts)
    assert splits == split_people(dict(reversed(photo_counts.items())), seed)
    for split in ("convnet", "rbm", "validation"):
        assert sum(photo_counts[person] > 1 for person in splits[split]) >= 2


def test_too_few_people_says_how_many_are_needed():
    with pytest.raises(HybridTFError, match=r"at least 6 people .* there are 1"):
        split_people({"a": 2, "b": 1}, 0)


@quick
@given(st.lists(st.sampled_from("abcde"), max_size=20), st.integers(0, 9))
def test_labels_are_true_and_balanced(people, seed):
    people = np.array([*people, "a", "b", "a"])
    pairs = draw_pairs(people, 100, random_stream(seed))
    np.testing.assert_array_equal(pairs.same, people[pairs.a] == people[pairs.b])
    assert pairs.same.sum() == 50 and np.all(pairs.a != pairs.b)


def test_positives_are_in_proportion_to_photo_count():
    people = np.array(list("a" * 2 + "b" * 6 + "c" * 12 + "d"))
    pairs = draw_pairs(people, 40_000, random_stream(0))
    shares = [np.mean(people[pairs.a[pairs.same]] == person) for person in "abcd"]
    np.testing.assert_allclose(shares, [0.1, 0.3, 0.6, 0], atol=0.01)
    assert len(set(zip(pairs.a, pairs.b, strict=True))) == 21 * 20


@pytest.mark.parametrize(
    ("faces", "most", "count"), [(1, 9, 0), (2, 9, 1), (6, 99, 15), (7, 99, 21), (50, 100, 100)]
)
def test_strangers_are_distinct_pairs_that_use_every_face_alike(faces, most, count):
    pairs = draw_strangers(np.arange(faces), most, np.random.default_rng(0))
    assert len({frozenset(pair) for pair in zip(pairs.a, pairs.b, strict=True)}) == len(pairs.a) == count
    assert np.ptp(np.bincount(np.concatenate([pairs.a, pairs.b]), minlength=faces)) == 0


def test_two_photos_of_one_person_are_no_strangers():
    people = np.array(list("aabbc"))
    pairs = draw_strangers(people, 99, np.random.default_rng(0))
    assert len(pairs.a) == 8 and all(people[pairs.a] != people[pairs.b])


@quick
@given(st.lists(st.integers(1, 4), max_size=150), st.integers(0, 9))
def test_a_collection_of_any_size_gets_test_people_and_pairs_in_every_split(counts, seed):
    photo_counts = {f"person{index}": count for index, count in enumerate(counts + [2] * 10)}
    splits = split_with_test(photo_counts, seed)
    assert sorted(person for people in splits.values() for person in people) == sorted(photo_counts)
    for split in ("convnet", "rbm", "validation", "test"):
        assert sum(photo_counts[person] > 1 for person in splits[split]) >= 2
    assert len(splits.get("calibration", range(10))) >= 10


def test_calibration_people_are_found_where_nobody_has_one_photo():
    assert len(split_with_test(dict.fromkeys(map(str, range(300)), 20), 0)["calibration"]) == 30


@quick
@given(st.lists(st.sampled_from("abcd"), max_size=14))
def test_distinct_pairs_are_all_that_there_are_of_the_rarer_kind(people):
    possible = [a == b for a, b in itertools.combinations(people, 2)]
    people = np.array(people)
    pairs = draw_distinct_pairs(people, 1000, random_stream(0))
    assert pairs.same.sum() == (~pairs.same).sum() == min(possible.count(True), possible.count(False))
    assert len({frozenset(pair) for pair in zip(pairs.a, pairs.b, strict=True)}) == len(pairs.a)
    np.testing.assert_array_equal(pairs.same, people[pairs.a] == people[pairs.b])
