import numpy as np
import pytest
from skimage.transform import SimilarityTransform, warp

from hybrid_tf.faces.alignment import warp_to_canvas
from hybrid_tf.faces.cascade import detect_faces, find_landmarks
from hybrid_tf.faces.geometry import ANCHORS
from hybrid_tf.faces.photos import read_photo


@pytest.mark.parametrize("name", ["collins.png", "hopper.jpg"])
def test_cascade_agrees_with_the_mtcnn_package(portraits, name):
    from mtcnn import MTCNN

    photo = read_photo(portraits / name)
    # Twice, because oneDNN is slow on a batch of one.
    reference = max(MTCNN().detect_faces([photo, photo])[0], key=lambda face: face["box"][2])
    x, y, width, height = reference["box"]
    [box] = detect_faces(photo.astype(np.float32))
    np.testing.assert_allclose(box, [x, y, x + width, y + height], atol=0.1 * height)
    expected = [
        reference["keypoints"][key] for key in ("left_eye", "right_eye", "nose", "mouth_left", "mouth_right")
    ]
    np.testing.assert_allclose(find_landmarks(photo, box)[0], expected, atol=0.05 * height)


def test_warp_equals_scikit_image(portraits):
    pixels = read_photo(portraits / "collins.png").astype(np.float32)
    landmarks = np.float32([[200, 95], [248, 108], [220, 128], [196, 140], [236, 152]])
    similarity = SimilarityTransform.from_estimate([*landmarks[:2], landmarks[3:].mean(0)], ANCHORS)
    expected = warp(pixels, lambda xy: similarity.inverse(xy + 0.5) - 0.5, output_shape=(176, 160), order=1)
    image, moved = warp_to_canvas(pixels, landmarks)
    np.testing.assert_allclose(image, expected, atol=0.6)
    np.testing.assert_allclose(moved, similarity(landmarks), atol=1e-3)


def test_beyond_the_photos_edge_the_canvas_mirrors_it():
    pixels = np.random.default_rng(0).integers(256, size=(100, 100, 3), dtype=np.uint8)
    landmarks = np.array([[58, 72], [102, 72], [80, 98], [61, 121], [99, 121]], np.float32) - (30, 40)
    canvas, _ = warp_to_canvas(pixels.astype(np.float32), landmarks.astype(np.float32))
    expected = np.pad(pixels, ((40, 36), (30, 30), (0, 0)), "symmetric")
    np.testing.assert_allclose(canvas.numpy().astype(int), expected, atol=1)
