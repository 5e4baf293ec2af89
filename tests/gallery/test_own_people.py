"""A gallery's threshold, from how alike its own people are."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest

from hybrid_tf import Gallery
from hybrid_tf.gallery.own_people import OwnScores
from hybrid_tf.presets.calibration import Calibration

RATE, PEOPLE, PAIRS = 0.001, 30, 3_000


def scores(mean, count=PAIRS):
    return 1 / (1 + np.exp(-np.random.default_rng(count).normal(mean, 1, count)))


CALIBRATION = Calibration.of(500, scores(-4, 1_000_000))


def asked(own):
    return OwnScores(own, PEOPLE).rate_to_ask(CALIBRATION, RATE, CALIBRATION.threshold(RATE))


@pytest.mark.parametrize("shift", [0.3, 0.6])
def test_the_rate_holds_among_strangers_who_are_as_alike_as_the_members(shift):
    threshold = NormalDist().inv_cdf(1 - asked(scores(shift - 4)))
    assert 1 - NormalDist(shift).cdf(threshold) == pytest.approx(RATE, rel=0.5)


def test_people_who_are_unusually_unlike_never_lower_the_threshold():
    assert asked(scores(-6)) == RATE


def test_a_few_people_under_two_names_hardly_move_it():
    own = scores(-3.5)
    assert asked(np.append(own, np.full(30, 0.999))) == pytest.approx(asked(own), rel=0.1)


@pytest.fixture(scope="module")
def strangers(dlib_verifier, own_people):
    folders = sorted(own_people.glob("*_*/"))[:12]
    return {x.name: list(map(dlib_verifier.encode, sorted(x.glob("*.jpg")))) for x in folders}


def test_a_gallery_of_look_alikes_asks_more_until_they_are_forgotten(dlib_verifier, strangers, tmp_path):
    [probe, *_] = first, *_ = next(iter(strangers.values()))

    def nearer(template):
        embedding = 0.7 * template.vector[:128] + 0.3 * first.vector[:128]
        return replace(
            template, vector=np.append(embedding / np.linalg.norm(embedding), template.vector[128:])
        )

    def threshold_among(people):
        gallery.forget(*gallery.people())
        gallery.enroll_people(people)
        return gallery.identify(probe)[0].threshold

    with Gallery.open(tmp_path / "club.db", dlib_verifier) as gallery:
        usual = threshold_among(strangers)
        assert threshold_among({name: list(map(nearer, each)) for name, each in strangers.items()}) > usual
        twice = dict(list(strangers.items())[:11]) | {"The first again": [first]}
        assert threshold_among(twice) == pytest.approx(usual, abs=0.002)
