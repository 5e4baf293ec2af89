"""Every face of a group photo is found, whatever else it shows."""

import numpy as np
import pytest
from PIL import Image

from benchmarks.crowds import faceless_crops, group
from hybrid_tf import Gallery, PhotoError
from hybrid_tf.faces import full_search
from hybrid_tf.faces.selection import faces_in
from tests.support import in_this_process


@pytest.fixture(scope="module")
def small_and_near(heads):
    """Eight faces that vanish at 1,024 pixels, and one that does not."""
    scene = Image.new("RGB", (3600, 900), "grey")
    scene.paste(group(heads[:8], (3600, 200), 72))
    scene.paste(heads[8].resize((600, 600), box=(45, 45, 205, 205)), (1500, 300))
    return scene


def test_a_near_face_does_not_hide_small_ones_wherever_all_are_asked_for(
    dlib_verifier, small_and_near, heads, tmp_path
):
    faces = dlib_verifier.detect(small_and_near)
    assert len(faces) == 9 and faces[0].box == dlib_verifier.encode(small_and_near).face.box
    assert dlib_verifier.verify(small_and_near, heads[3], faces="best")
    with pytest.raises(PhotoError, match="shows 9 faces"):
        dlib_verifier.encode(small_and_near, faces="one")
    gallery = Gallery.open(tmp_path / "club.db", dlib_verifier)
    assert gallery.enroll("Ann", [heads[3], small_and_near])[1].box[3] < 200
    assert [face.person for face in gallery.identify(small_and_near)].count("Ann") == 1
    (tmp_path / "album").mkdir()
    small_and_near.save(tmp_path / "album/all.jpg", quality=95)
    heads[3].save(tmp_path / "ann.png")
    in_this_process("search", tmp_path / "ann.png", tmp_path / "album", "--model", "dlib_resnet")


@pytest.mark.parametrize("side", [64, 200, 420])
def test_a_face_across_the_edge_of_two_tiles_is_found_once(heads, side):
    scene, head = Image.new("RGB", (2400, 440), "grey"), heads[0].resize((side, side), box=(45, 45, 205, 205))
    for centre in (1090, 1200, 1310):
        (photo := scene.copy()).paste(head, (centre - side // 2, 10))
        assert len(full_search.full_search(np.asarray(photo).transpose(2, 0, 1), list)) == 1


def test_a_crowd_is_counted_past_a_hundred_and_refused_past_the_limit(heads, monkeypatch):
    crowd = group(heads, (1040, 800), 72)
    assert 124 <= faces_in(crowd, only_first=True)[0].count <= 133
    assert full_search.MAX_FACES >= 1_000
    monkeypatch.setattr(full_search, "MAX_FACES", 110)
    with pytest.raises(PhotoError, match=r"shows more than .* faces; cut it into parts") as raised:
        faces_in(crowd)
    assert raised.value.code == "too_many_faces"


def test_tilted_faces_beside_an_upright_one_are_found_and_set_upright(dlib_verifier, heads):
    faces = sorted(faces_in(group(heads[:4], (720, 180), 160, (0, 60, -90, 180))), key=lambda face: face.box)
    assert [dlib_verifier.verify(*pair).same for pair in zip(faces, heads[:4], strict=True)] == [True] * 4


def test_faceless_crops_give_no_face():
    assert not any(map(faces_in, faceless_crops(20)))
