"""Folders unlike news photos: dense kinds of face, one person everywhere, old prints, and look-alikes."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter

from benchmarks import crowds
from benchmarks.aligning import aligned_photos
from benchmarks.grouping import our_groups, precision_and_recall
from hybrid_tf import Gallery, group
from hybrid_tf.albums.linkage import link
from hybrid_tf.albums.scorer import Scorer

pytestmark = pytest.mark.xdist_group("family")
both_models = pytest.mark.parametrize("model", ["verifier", "dlib_verifier"])


@pytest.fixture(scope="module")
def strangers(lfw):
    """The aligned faces of 100 test people."""
    return aligned_photos([lfw.photos[name][0] for name in lfw.splits(seed=0)["test"][:100]])[1:]


def sizes_of_sets(engine, vectors):
    """For each face, that of its set."""
    labels = link(Scorer(engine, vectors, None), range(len(vectors)), lambda joins: None)
    return np.bincount(labels)[labels]


@both_models
def test_strangers_of_a_dense_kind_are_grouped_far_less_often(model, strangers, request, monkeypatch):
    engine, (images, landmarks) = request.getfixturevalue(model).engine, strangers
    common = images[np.abs(landmarks[:, 2, 0] - 80).argmin()]
    vectors = engine.vectors((0.5 * images + 0.5 * common).astype(np.uint8), landmarks)
    grouped = np.mean(sizes_of_sets(engine, vectors) > 1)
    monkeypatch.setattr(Scorer, "density", lambda scorer, labels: np.zeros(len(labels)))
    assert grouped < 0.5 * np.mean(sizes_of_sets(engine, vectors) > 1)


@both_models
def test_someone_who_fills_a_folder_stays_one_group(model, strangers, lfw, request):
    engine, (images, landmarks) = request.getfixturevalue(model).engine, strangers
    own = engine.vectors(*aligned_photos(lfw.photos["Gerhard_Schroeder"][:60])[1:])
    sizes = sizes_of_sets(engine, np.vstack([own, engine.vectors(images[:15], landmarks[:15])]))
    assert sizes.max() >= 54 and sizes[60:].max() == 1


@both_models
def test_faded_prints_are_grouped(model, albums, request, tmp_path):
    photos = [photo for album in list(albums.values())[:8] for photo in album]
    for photo in photos:
        grey = ImageEnhance.Contrast(Image.open(photo).convert("L")).enhance(0.4)
        grey.filter(ImageFilter.GaussianBlur(1.3)).save(tmp_path / photo.name)
    verifier, prints = request.getfixturevalue(model), [tmp_path / photo.name for photo in photos]
    precision, recall = precision_and_recall(
        [x.parent.name for x in photos], our_groups(verifier, prints, None)
    )
    assert precision == 1 and recall >= 0.4 and verifier.detect(prints[0])[0].weakness


def test_two_faces_of_a_photo_get_the_names_that_identify_gives(dlib_verifier, albums, heads, tmp_path):
    """A look-alike is made of the member and a stranger, ever more of the stranger."""
    first, second, _ = next(iter(albums.values()))
    gallery, photo, contested = Gallery.open(tmp_path / "club.db", dlib_verifier), tmp_path / "two.png", 0
    gallery.enroll("Ann", first, force=True)
    for share in (0.3, 0.35, 0.4, 0.45, 0.5):
        look_alike = Image.blend(Image.open(first), heads[3], share)
        crowds.group([Image.open(second), look_alike], (500, 250), 200).save(photo)
        expected = [face.person for face in gallery.identify(photo)]
        assert [face.person for face in group(photo, dlib_verifier, gallery=gallery)[0].faces] == expected
        alone = [gallery.identify(face)[0].person for face in dlib_verifier.detect(photo)]
        contested += alone != expected
    assert contested
