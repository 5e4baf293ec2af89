import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from hybrid_tf import PoorFaceError
from hybrid_tf.faces.quality import assess
from tests.photo_kinds import shrunk
from tests.support import in_this_process


def covered(face):
    ImageDraw.Draw(face := face.copy()).rectangle((0, 85, 160, 176), "skyblue")
    return face


@pytest.mark.parametrize(
    ("change", "flaw"),
    [
        (lambda face: face.filter(ImageFilter.GaussianBlur(8)), "too blurred"),
        (lambda face: ImageEnhance.Brightness(face).enhance(0.04), "too dark or too faint"),
        (lambda face: ImageEnhance.Contrast(face).enhance(0.04), "too dark or too faint"),
        (covered, "covered or washed out"),
        (lambda face: face.filter(ImageFilter.GaussianBlur(3)), None),
        (lambda face: ImageEnhance.Brightness(face).enhance(0.2), None),
    ],
)
def test_quality_falls_and_reaches_zero_for_its_cause(tiny_verifier, hopper, change, flaw):
    [face] = tiny_verifier.detect(hopper)
    grade = assess(np.asarray(change(Image.fromarray(face.aligned.image))), face.aligned.landmarks, face.box)
    assert face.quality > 0.9 and grade["quality"] < 0.8 and grade["flaw"] == flaw


def test_a_poor_face_is_detected_and_refused_in_every_way_of_asking(tiny_verifier, tiny_folder, portraits):
    good, poor = portraits / "hopper.jpg", portraits / "hopper_blurred.png"
    [face] = tiny_verifier.detect(poor)
    assert (face.quality, face.flaw) == (0, "too blurred")
    for subject in (poor, face):
        with pytest.raises(PoorFaceError, match="the face is too blurred") as raised:
            tiny_verifier.verify(good, subject)
        [outcome] = tiny_verifier.verify_many([(good, subject)])
        assert isinstance(outcome, PoorFaceError) and outcome.position == raised.value.position == 1
        with pytest.raises(PoorFaceError):
            tiny_verifier.encode(subject)
    with pytest.raises(PoorFaceError, match=r"hopper_blurred\.png: the face is too blurred"):
        in_this_process("search", poor, portraits, "--model", tiny_folder)


@pytest.mark.parametrize("turns", [0, 1])
def test_a_small_face_is_poor_and_a_tiny_one_is_refused_however_sharp(tiny_verifier, hopper, turns):
    tiny, small, enough = (shrunk(tiny_verifier, hopper, pixels) for pixels in (28, 46, 56))
    faces = [tiny_verifier.detect(np.rot90(photo, turns))[0] for photo in (tiny, small, enough)]
    assert [(face.flaw, face.weakness) for face in faces] == [
        ("too small", "too small"),
        (None, "too small"),
        (None, None),
    ]
    with pytest.raises(PoorFaceError, match="too small; give a closer or a larger photo"):
        tiny_verifier.verify(tiny, hopper)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_low_score_of_a_profile_is_unsure_and_names_the_turn(verifier, profile, hopper, mirrored):
    photo = np.asarray(Image.open(profile))
    result = verifier.verify(hopper, photo[:, ::-1] if mirrored else photo)
    assert result.probability < 0.5 and result.verdict == "unsure"
    assert "second photo is turned too far; give a photo with the head turned to the camera" in result.reason


def test_few_news_photos_are_turned_too_far_and_no_turn_is_refused(verifier, heads):
    faces = [verifier.encode(head).face for head in heads[:60]]
    assert sum(face.weakness == "turned too far" for face in faces) <= 4
    image, landmarks = verifier.detect(heads[0])[0].aligned
    assert assess(image, landmarks * np.float32([[1], [1], [9], [1], [1]]), faces[0].box)["flaw"] is None
