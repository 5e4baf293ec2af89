import numpy as np
import pytest
import skimage.data
from PIL import Image

from hybrid_tf.faces.quality import aligned_fault
from hybrid_tf.faces.selection import faces_in

SHAPE = 176, 160, 3


def fault(face, landmarks):
    return aligned_fault(face, np.float32(landmarks))


def aligned(photo):
    return faces_in(photo, only_first=True)[0].aligned


@pytest.fixture(scope="module")
def real(hopper):
    return aligned(hopper)


@pytest.mark.parametrize("colour", [0, 128, 255, (215, 170, 145)])
def test_any_flat_colour_is_blank(real, colour):
    assert fault(np.full(SHAPE, colour, np.uint8), real[1]) == "blank face"


def test_noise_and_a_wall_are_no_face(real):
    noise = np.random.default_rng(0).integers(256, size=SHAPE, dtype=np.uint8)
    wall = np.asarray(Image.fromarray(skimage.data.brick()[:176, :160]).convert("RGB"))
    assert {fault(image, real[1]) for image in (noise, noise // 64, wall)} == {"no face found"}


def test_landmarks_must_be_where_alignment_puts_them(real):
    face, points = real
    wrong = [points * 0, points * 0 + (80, 95), points / 160, points[:, ::-1], points[::-1], points + 30]
    wrong += [np.where(np.arange(5)[:, None] == 2, nose, points) for nose in (np.nan, np.inf, 0, 1e30)]
    assert fault(face, points) == ""
    assert {fault(face, each) for each in wrong} == {"impossible landmarks"}


def test_lfw_faces_pass(lfw):
    assert {fault(*aligned(photos[0])) for photos in list(lfw.photos.values())[::150]} == {""}
