import dataclasses
import json
import pickle
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hybrid_tf import HybridTFError, NoFaceError, PhotoError, Template, TemplateError, Verifier


@pytest.fixture(scope="module")
def template(tiny_verifier, hopper):
    return tiny_verifier.encode(hopper)


def test_photos_faces_and_stored_templates_give_one_result(tiny_verifier, template, hopper, portraits):
    other, stored = portraits / "collins.png", template.to_bytes()
    forms = [hopper, tiny_verifier.detect(hopper)[0], template, pickle.loads(pickle.dumps(template))]
    forms += [Template.from_bytes(each) for each in (stored, bytearray(stored), memoryview(stored))]
    assert len({tiny_verifier.verify(form, other) for form in forms}) == 1
    assert Template.from_bytes(stored) == template == tiny_verifier.encode(template)
    assert np.linalg.norm(template.vector[:200]) == pytest.approx(1, abs=1e-3)


def test_the_format_is_as_the_docs_say(template):
    stored = template.to_bytes()
    assert struct.unpack_from("<8sBB32sI", stored) == (
        b"hybridtf",
        2,
        1,
        bytes.fromhex(template.model),
        1784,
    )
    assert struct.unpack_from("<1784f", stored, 46) == tuple(template.vector)
    assert struct.unpack_from("<5i", stored, 46 + 4 * 1784) == (*template.face.box, 1)
    assert stored[194 + 4 * 1784 : -44] == template.face.aligned.image.tobytes()
    assert struct.unpack("<I", stored[-4:]) == (zlib.adler32(stored[:-4]),)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, 1000) | st.integers(-80_000, -1), st.integers(1, 255))
def test_a_changed_or_cut_template_is_refused(template, place, change):
    changed = bytearray(template.to_bytes())
    changed[place] ^= change
    for damaged in (changed, template.to_bytes()[:place]):
        with pytest.raises(TemplateError, match=r"damaged|not a template"):
            Template.from_bytes(damaged)


@pytest.mark.parametrize("factor", [np.nan, 1e30])
def test_a_vector_that_no_model_makes_is_refused(tiny_verifier, template, factor):
    with pytest.raises(TemplateError, match="template is damaged"):
        tiny_verifier.verify(template, dataclasses.replace(template, vector=template.vector * factor))


def test_a_newer_format_says_to_upgrade(template):
    with pytest.raises(TemplateError, match=r"newer release.*upgrade"):
        Template.from_bytes(b"hybridtf\3" + template.to_bytes()[9:])


def test_another_models_template_is_refused_unless_it_holds_the_face(
    dlib_verifier, verifier, template, hopper
):
    assert (
        dlib_verifier.verify(hopper, template).probability == dlib_verifier.verify(hopper, hopper).probability
    )
    template = verifier.encode(hopper)
    assert len(template.to_bytes()) < 2_000 and not template.face.aligned
    with pytest.raises(TemplateError, match=r"^the second template is of another model"):
        dlib_verifier.verify(hopper, template)
    [outcome] = dlib_verifier.verify_many([(template, hopper)])
    assert isinstance(outcome, TemplateError) and outcome.position == 0


def test_a_template_is_tied_to_the_weights_that_made_its_vector(verifier, hopper):
    preset, template = verifier.engine.preset, verifier.encode(hopper)

    def with_changed(name):
        return Verifier(
            dataclasses.replace(preset, weights={**preset.weights, name: preset.weights[name] + 0.01})
        )

    assert with_changed("hybrid0/rbm0/kernel").verify(template, template)
    with pytest.raises(TemplateError, match="another model"):
        with_changed("hybrid0/identity/encoder/dense/bias").verify(template, template)


def test_landmarks_are_in_the_photos_own_pixels_at_any_size_and_turn(tiny_verifier, hopper):
    [face], [large] = tiny_verifier.detect(hopper), tiny_verifier.detect(hopper.resize((2048, 2400)))
    [turned] = tiny_verifier.detect(np.rot90(hopper))
    # Her eyes, nose and mouth corners, as read off the portrait.
    np.testing.assert_allclose(
        face.landmarks, [(222, 192), (305, 188), (267, 232), (227, 276), (303, 273)], atol=12
    )
    np.testing.assert_allclose(np.divide(large.landmarks, 4), face.landmarks, atol=3)
    np.testing.assert_allclose(turned.landmarks, [(y, 512 - x) for x, y in face.landmarks], atol=0.2)
    assert 0.9 < face.quality <= 1


def test_a_photo_without_a_face_has_none_to_detect_or_encode(tiny_verifier, portraits):
    assert tiny_verifier.detect(portraits / "wall.png") == []
    with pytest.raises(NoFaceError, match=r"wall\.png: no face"):
        tiny_verifier.encode(portraits / "wall.png")


def test_a_changed_copy_of_a_face_keeps_its_image(template):
    assert dataclasses.replace(template.face, count=2).aligned is template.face.aligned is not None


def test_a_result_holds_no_pixels(tiny_verifier, template):
    result = tiny_verifier.verify(template, template)
    assert len(pickle.dumps(result)) < 1000 and json.loads(json.dumps(dataclasses.asdict(result)))["same"]
    with pytest.raises(PhotoError, match="without its pixels"):
        tiny_verifier.encode(result.faces[0])


def test_a_threshold_decides_in_place_of_a_rate(tiny_verifier, template, portraits):
    pair = template, tiny_verifier.encode(portraits / "collins.png")
    probability = tiny_verifier.verify(*pair).probability
    results = [
        tiny_verifier.verify(*pair, threshold=each) for each in (0, probability - 1e-9, probability, 1)
    ]
    assert [result.same for result in results] == [True, True, False, False] and results[3].threshold == 1
    for options in ({"threshold": 7}, {"threshold": float("nan")}, {"threshold": 0.5, "far": 0.01}):
        with pytest.raises(HybridTFError, match="threshold="):
            tiny_verifier.verify_many([], **options)


def test_a_model_without_convnets_keeps_no_pixels(identity_model, portraits, tmp_path):
    verifier = Verifier(identity_model.as_stored())
    stored = verifier.encode(portraits / "collins.png").to_bytes()
    pair = Template.from_bytes(stored), portraits / "collins_altered.jpg"
    assert len(stored) < 8000 and verifier.verify(*pair).same
    assert not verifier.verify(pair[0], portraits / "hopper.jpg").same
    with pytest.raises(HybridTFError, match="hold no picture; give the photos"):
        verifier.verify(*pair, explain=tmp_path / "why.png")


def test_encoding_can_demand_one_face(tiny_verifier, group_photo, hopper):
    assert tiny_verifier.encode(hopper, faces="one").face.count == 1
    with pytest.raises(PhotoError, match="shows 2 faces"):
        tiny_verifier.encode(group_photo, faces="one")
