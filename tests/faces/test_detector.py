import numpy as np
import pytest
import skimage.data
from PIL import Image

from hybrid_tf.faces.alignment import align_box
from hybrid_tf.faces.photos import read_photo
from hybrid_tf.faces.resampling import as_planes
from hybrid_tf.faces.selection import faces_in
from hybrid_tf.people.lfw import FACE_BOX


def first_face(photo):
    return faces_in(photo, only_first=True)[0].aligned.image


def likeness(a, b):
    """Of two aligned faces in grey, from the eyes to the mouth."""
    return np.corrcoef(*(np.mean(face[66:128, 52:108], axis=2).ravel() for face in (a, b)))[0, 1]


def in_a_scene(portrait, size):
    """With a face 60 pixels high."""
    scene = Image.fromarray(skimage.data.gravel()).convert("RGB").resize(size)
    scene.paste(portrait.resize((140, 164)), (size[0] // 5, size[1] // 3))
    return scene


# Each changes the 512×600 portrait, whose face spans about (170, 110) to (350, 330).
SITUATIONS = {
    "12 megapixels": lambda image: image.resize((3200, 3750)),
    "60 pixels in a wide scene": lambda image: in_a_scene(image, (4000, 1200)),
    "filling the frame": lambda image: image.crop((172, 130, 352, 325)),
    "overflowing the frame": lambda image: image.crop((195, 165, 335, 300)),
    "cut by the corner": lambda image: image.crop((195, 160, 512, 600)),
    "tilted 30° left": lambda image: image.rotate(30, Image.BICUBIC),
    "tilted 30° right": lambda image: image.rotate(-30, Image.BICUBIC),
    "a 92×112 grey scan": lambda image: image.crop((140, 70, 380, 362)).resize((92, 112)).convert("L"),
}


@pytest.mark.parametrize("situation", SITUATIONS)
def test_the_face_is_found_and_aligned(hopper, situation):
    [face] = faces_in(SITUATIONS[situation](hopper), only_first=True)
    assert face.count == 1 and likeness(face.aligned.image, first_face(hopper)) > 0.8


def test_lfw_faces_are_found_when_tilted_or_cut(lfw):
    photos = [Image.open(paths[0]) for paths in list(lfw.photos.values())[::400]]
    changes = [lambda x: x.rotate(30), lambda x: x.rotate(-30), lambda x: x.crop((92, 95, 250, 250))]
    assert all(faces_in(change(photo), only_first=True) for photo in photos for change in changes)


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("situation", ["group", "overflowing the frame"])
def test_a_turned_photo_gives_the_upright_faces_in_its_own_pixels(group_photo, hopper, situation, turns):
    photo = np.asarray(group_photo if situation == "group" else SITUATIONS[situation](hopper))
    for upright, turned in zip(faces_in(photo), faces_in(np.rot90(photo, turns)), strict=True):
        assert likeness(upright.aligned.image, turned.aligned.image) > 0.99
        left, top, right, bottom = upright.box
        inside = np.zeros(photo.shape[:2])
        inside[top:bottom, left:right] = 1
        ys, xs = np.nonzero(np.rot90(inside, turns))
        np.testing.assert_allclose(turned.box, [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], atol=1)


def test_lfw_faces_are_the_same_at_every_quarter_turn(lfw):
    photos = [read_photo(paths[0]) for paths in list(lfw.photos.values())[::300]]
    for photo in photos:
        upright, *turned = (first_face(np.rot90(photo, turns)) for turns in range(4))
        assert all(likeness(upright, each) > 0.999 for each in turned)


def test_faces_come_in_order_of_prominence(group_photo, hopper):
    first, _ = faces_in(group_photo)
    np.testing.assert_allclose(first.box, np.add(faces_in(hopper)[0].box, [250, 0, 250, 0]), atol=20)


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (2000, 3), (24, 24), (300, 300)])
@pytest.mark.parametrize("levels", [1, 256], ids=["blank", "noise"])
def test_blanks_and_noise_of_any_size_have_no_face(size, levels):
    pixels = np.random.default_rng(0).integers(levels, size=(*size, 3), dtype=np.uint8)
    assert not faces_in(pixels)


@pytest.mark.parametrize("name", ["cat", "coffee", "coins", "rocket", "stereo_motorcycle"])
def test_photos_of_other_things_have_no_face(name):
    pixels = getattr(skimage.data, name)()
    assert not faces_in(pixels[0] if isinstance(pixels, tuple) else pixels)


def test_training_and_serving_see_the_same_lfw_faces(lfw):
    photos = [read_photo(paths[0]) for paths in list(lfw.photos.values())[::150]]
    agreement = [
        likeness(align_box(as_planes(photo), np.float32(FACE_BOX)).image, first_face(photo))
        for photo in photos
    ]
    assert np.median(agreement) > 0.99 and min(agreement) > 0.8
