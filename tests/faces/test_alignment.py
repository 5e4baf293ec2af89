import sys

import numpy as np
import pytest
import tensorflow as tf
from skimage.transform import SimilarityTransform, warp

from hybrid_tf.faces.alignment import warp_to_canvas
from hybrid_tf.faces.cascade import detect_faces, find_landmarks, pyramid
from hybrid_tf.faces.geometry import ANCHORS
from hybrid_tf.faces.photos import read_photo
from hybrid_tf.faces.resampling import as_planes, patches, shrink
from tests.support import run


@pytest.mark.parametrize("name", ["collins.png", "hopper.jpg"])
def test_cascade_agrees_with_the_mtcnn_package(portraits, name):
    from mtcnn import MTCNN

    photo = read_photo(portraits / name)
    # Twice, because oneDNN is slow on a batch of one.
    reference = max(MTCNN().detect_faces([photo, photo])[0], key=lambda face: face["box"][2])
    x, y, width, height = reference["box"]
    [box], _ = detect_faces(pyramid(planes := as_planes(photo).astype(np.float32, order="C")), 512)
    np.testing.assert_allclose(box, [x, y, x + width, y + height], atol=0.1 * height)
    expected = [
        reference["keypoints"][key] for key in ("left_eye", "right_eye", "nose", "mouth_left", "mouth_right")
    ]
    np.testing.assert_allclose(find_landmarks(planes, box)[0], expected, atol=0.05 * height)


def test_warp_equals_scikit_image(portraits):
    pixels = read_photo(portraits / "collins.png").astype(np.float32)
    landmarks = np.float32([[200, 95], [248, 108], [220, 128], [196, 140], [236, 152]])
    similarity = SimilarityTransform.from_estimate([*landmarks[:2], landmarks[3:].mean(0)], ANCHORS)
    expected = warp(pixels, lambda xy: similarity.inverse(xy + 0.5) - 0.5, output_shape=(176, 160), order=1)
    image, moved = warp_to_canvas(as_planes(pixels).copy(), landmarks)
    np.testing.assert_allclose(image, expected, atol=0.6)
    np.testing.assert_allclose(moved, similarity(landmarks), atol=1e-3)


def test_beyond_the_photos_edge_the_canvas_mirrors_it():
    pixels = np.random.default_rng(0).integers(256, size=(100, 100, 3), dtype=np.uint8)
    landmarks = np.array([[58, 72], [102, 72], [80, 98], [61, 121], [99, 121]], np.float32) - (30, 40)
    canvas, _ = warp_to_canvas(as_planes(pixels).astype(np.float32, order="C"), landmarks.astype(np.float32))
    expected = np.pad(pixels, ((40, 36), (30, 30), (0, 0)), "symmetric")
    np.testing.assert_allclose(canvas.astype(int), expected, atol=1)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize(("size", "factor"), [((301, 157), 0.709), ((97, 640), 0.11), ((5, 3), 0.3)])
def test_shrinking_equals_tensorflows_area_method(size, factor, dtype):
    photo = np.random.default_rng(0).integers(256, size=(*size, 3)).astype(dtype)
    shrunk, _ = shrink(as_planes(photo), factor)
    np.testing.assert_allclose(
        shrunk, as_planes(tf.image.resize(photo, shrunk.shape[1:], "area").numpy()), atol=0.02
    )


def test_a_patch_is_its_box_and_black_beyond_the_image():
    image = np.random.default_rng(0).random((3, 20, 30), np.float32)
    inside, across_the_corner = patches(image, np.float32([[4, 2, 12, 10], [26, -3, 34, 5]]), 8)
    np.testing.assert_allclose(inside, image[:, 2:10, 4:12], atol=1e-6)
    np.testing.assert_allclose(
        across_the_corner, np.pad(image[:, :5, 26:], ((0, 0), (3, 0), (0, 4))), atol=1e-6
    )


@pytest.mark.parametrize("name", ["mtcnn.py", "mtcnn/__init__.py"])
def test_a_users_own_module_does_not_hide_mtcnns_weights(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("raise SystemExit(3)")
    run(
        sys.executable,
        "-c",
        "from hybrid_tf.faces.networks import mtcnn_weights; mtcnn_weights()",
        cwd=tmp_path,
    )
