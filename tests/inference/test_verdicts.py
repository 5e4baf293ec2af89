"""Same, unsure or different, and the error rates among people who resemble each other."""

import itertools

import numpy as np
import pytest
from PIL import ImageFilter

from benchmarks.groups import OUR_GROUPS, read_groups
from benchmarks.look_alikes import accept_rates, naming_rates
from hybrid_tf import Face, HybridTFError
from hybrid_tf.inference.thresholds import verdict_on

CLEAR, POOR = (Face((0, 0, 99, 99), 1, quality=quality) for quality in (0.8, 0.79))


@pytest.mark.parametrize(
    ("probability", "threshold", "face", "verdict"),
    [
        (0.91, 0.9, CLEAR, "same"),
        (0.91, 0.9, POOR, "same"),
        (0.9, 0.9, CLEAR, "unsure"),
        (0.51, 0.9, CLEAR, "unsure"),
        (0.5, 0.9, CLEAR, "different"),
        (0.01, 0.9, POOR, "unsure"),
        (0.51, 0.5, CLEAR, "same"),
        (0.3, 0.2, CLEAR, "same"),
    ],
)
def test_the_verdict_follows_the_threshold_even_odds_and_the_poorer_face(
    probability, threshold, face, verdict
):
    assert verdict_on(probability, threshold, (CLEAR, face)) == verdict


def test_a_low_score_of_a_blurred_photo_is_unsure_and_names_it(dlib_verifier, portraits, hopper, tmp_path):
    hopper.filter(ImageFilter.GaussianBlur(8)).save(blurred := tmp_path / "blurred.png")
    pair = portraits / "collins.png", blurred
    for result in (
        dlib_verifier.verify(*pair, explain=tmp_path / "why.png"),
        *dlib_verifier.verify_many([pair]),
    ):
        assert result.probability < 0.5 and (result.verdict, result.same, bool(result)) == (
            "unsure",
            False,
            False,
        )
        assert f"the face in {blurred} is too blurred; give a clearer photo" in result.reason


@pytest.fixture(scope="module")
def women(lfw):
    return {name: lfw.photos[name][:3] for name in read_groups(lfw, [OUR_GROUPS])["young women"]}


@pytest.mark.parametrize(("model", "named"), [("dlib_verifier", 0.75), ("verifier", 0.5)])
def test_a_model_keeps_its_rates_within_a_group(model, named, women, request):
    verifier = request.getfixturevalue(model)
    albums = {name: list(map(verifier.encode, photos)) for name, photos in women.items()}
    false, true, strict_false, _ = accept_rates(verifier, albums)
    assert false <= 0.04 and strict_false <= 0.02 and true >= 0.85
    rng = np.random.default_rng(0)
    strangers, members = np.mean([naming_rates(verifier, albums, 12, rng) for _ in range(5)], axis=0)
    assert strangers <= 0.04 and members >= named


def test_lfw_fast_is_unsure_of_the_look_alikes_that_pass_even_odds(fast_verifier, women):
    faces = [fast_verifier.encode(photos[0]) for photos in list(women.values())[:16]]
    results = list(fast_verifier.verify_many(itertools.combinations(faces, 2)))
    assert np.mean([x.same for x in results]) <= 0.15 < np.mean([x.probability > 0.5 for x in results])


def test_a_list_of_groups_with_an_unknown_person_names_its_line(lfw, tmp_path):
    (tmp_path / "groups.csv").write_text("person,group\nSteffi_Graf,a\nNobody,a\n")
    with pytest.raises(HybridTFError, match="line 3"):
        read_groups(lfw, [tmp_path / "groups.csv"])
