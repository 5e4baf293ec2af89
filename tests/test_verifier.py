import numpy as np
import pytest
from PIL import Image

from hybrid_tf import NoFaceError
from hybrid_tf.model.manifest import BUNDLED_MODEL, Manifest


def test_verdicts_on_portraits(verifier, portraits):
    assert verifier.verify(portraits / "collins.png", portraits / "collins_altered.jpg").same is True
    assert verifier.verify(portraits / "collins.png", portraits / "hopper.jpg").same is False


def test_swapping_the_photos_changes_nothing(verifier, portraits):
    a, b = portraits / "collins_altered.jpg", portraits / "hopper.jpg"
    assert verifier.verify(a, b).probability == pytest.approx(verifier.verify(b, a).probability, rel=1e-4)


def test_paths_bytes_images_and_arrays_score_alike(verifier, portraits):
    path = portraits / "hopper.jpg"
    forms = [path, str(path), path.read_bytes(), Image.open(path), np.asarray(Image.open(path))]
    assert len({verifier.verify(form, portraits / "collins.png") for form in forms}) == 1


def test_a_faceless_array_is_named_by_its_place(verifier, portraits):
    with pytest.raises(NoFaceError, match=r"^the second photo: no face"):
        verifier.verify(portraits / "hopper.jpg", np.zeros((100, 100, 3), np.uint8))


def test_the_bundled_model_is_small_and_whole():
    manifest = Manifest.read(BUNDLED_MODEL)
    assert sum(path.stat().st_size for path in BUNDLED_MODEL.iterdir()) <= 25e6
    assert (len(manifest.architecture.regions), manifest.architecture.heads, manifest.threshold) == (
        60,
        5,
        0.5,
    )
    assert (manifest.recipe["name"], manifest.data["split_source"]) == ("fast", "peopleDevTrain.txt")
