import numpy as np
import pytest
from PIL import Image
from skimage.transform import SimilarityTransform, warp

from hybrid_tf.data.lfw import FACE_BOX
from hybrid_tf.faces.alignment import align_box, align_photo, warp_to_canvas
from hybrid_tf.faces.detection import detect_faces, find_landmarks
from hybrid_tf.faces.geometry import ANCHORS
from hybrid_tf.faces.photos import read_photo


def likeness(a, b):
    return np.corrcoef(np.ravel(a.image), np.ravel(b.image))[0, 1]


@pytest.mark.parametrize("name", ["collins.png", "hopper.jpg"])
def test_cascade_agrees_with_the_mtcnn_package(portraits, name):
    from mtcnn import MTCNN

    photo = read_photo(portraits / name, name)
    reference = max(MTCNN().detect_faces(photo), key=lambda face: face["box"][2])
    x, y, width, height = reference["box"]
    box = detect_faces(photo)[0]
    np.testing.assert_allclose(box, [x, y, x + width, y + height], atol=0.1 * height)
    expected = [
        reference["keypoints"][key] for key in ("left_eye", "right_eye", "nose", "mouth_left", "mouth_right")
    ]
    np.testing.assert_allclose(find_landmarks(photo, box)[0], expected, atol=0.05 * height)


def test_warp_equals_scikit_image(portraits):
    pixels = read_photo(portraits / "collins.png", "photo").astype(np.float32)
    landmarks = np.float32([[200, 95], [248, 108], [220, 128], [196, 140], [236, 152]])
    similarity = SimilarityTransform.from_estimate([*landmarks[:2], landmarks[3:].mean(0)], ANCHORS)
    expected = warp(pixels, lambda xy: similarity.inverse(xy + 0.5) - 0.5, output_shape=(176, 160), order=1)
    image, moved = warp_to_canvas(pixels, landmarks)
    np.testing.assert_allclose(image, expected, atol=0.6)
    np.testing.assert_allclose(moved, similarity(landmarks), atol=1e-3)


@pytest.mark.parametrize(
    "change",
    [lambda image: image.rotate(15), lambda image: image.resize((3000, 3000)), lambda image: image.reduce(2)],
    ids=["tilted", "large", "small"],
)
def test_alignment_undoes_tilt_and_size(portraits, change):
    image = Image.open(portraits / "collins.png")
    (_, plain), (found, changed) = (align_photo(np.asarray(each)) for each in (image, change(image)))
    assert found and likeness(plain, changed) > 0.9


def test_the_most_prominent_face_is_chosen(portraits):
    scene, hopper = Image.new("RGB", (1000, 600)), Image.open(portraits / "hopper.jpg")
    scene.paste(hopper, (250, 0))
    scene.paste(Image.open(portraits / "collins.png").crop((130, 20, 330, 220)), (20, 300))
    assert len(detect_faces(np.asarray(scene))) >= 2
    assert likeness(align_photo(np.asarray(scene))[1], align_photo(np.asarray(hopper))[1]) > 0.9


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (24, 24), (300, 300)])
def test_noise_of_any_size_has_no_face(size):
    assert not align_photo(np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8))[0]


def test_training_and_serving_see_the_same_lfw_faces(lfw):
    photos = [read_photo(paths[0], "photo") for paths in list(lfw.photos.values())[::150]]
    agreement = [likeness(align_box(photo, FACE_BOX), align_photo(photo)[1]) for photo in photos]
    assert np.median(agreement) > 0.99 and min(agreement) > 0.8
