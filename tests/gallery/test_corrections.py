"""Keeping a gallery: its photos, names and ids, logging in, and moving to another model."""

import io
import json
import shutil
from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import Image

from hybrid_tf import Gallery, GalleryError, HybridTFError, NotEnrolledError
from hybrid_tf.gallery.migration import migrate
from tests.support import in_this_process


def test_a_photo_is_listed_and_removed_with_all_its_bytes(
    gallery, dlib_verifier, albums, templates, tmp_path
):
    (ann, anns), (bob, bobs) = list(albums.items())[:2]
    start = datetime.now(UTC).replace(microsecond=0)
    gallery.enroll_people({ann: [*anns[:2], bobs[0]]}, force=True)
    *kept, wrong = gallery.photos(ann)
    assert wrong.source == str(bobs[0]) and start <= wrong.enrolled <= datetime.now(UTC)
    [face, *_] = dlib_verifier.detect(bobs[0])
    assert wrong.quality == face.quality and len(wrong.picture) < 15_000
    assert np.abs(np.array(Image.open(io.BytesIO(wrong.picture)), int) - face.aligned.image).mean() < 2
    reader = Gallery.open(tmp_path / "club.db", dlib_verifier)
    traces = wrong.source.encode(), wrong.picture[1000:1032], templates[bob][0].vector[4:8].tobytes()
    assert reader.identify(bobs[0])[0] and all(x in (tmp_path / "club.db").read_bytes() for x in traces)
    for bad in (99, -1, 2**70, "x", None):
        with pytest.raises(NotEnrolledError, match="so none was forgotten"):
            gallery.forget_photos(wrong.id, bad)
    gallery.forget_photos(wrong.id)
    assert reader.photos(ann) == kept and not reader.identify(bobs[0])[0]
    assert not any(trace in path.read_bytes() for trace in traces for path in tmp_path.iterdir())
    assert gallery.enroll(ann, anns[2])[0].photo_id > wrong.id


def test_people_are_renamed_and_merged_only_when_asked(gallery, dlib_verifier, templates, tmp_path):
    ann, reader = next(iter(templates.values())), Gallery.open(tmp_path / "club.db", dlib_verifier)
    gallery.enroll_people({"ann": ann[0], "Annabelle": ann[:2]})
    gallery.rename("ann", "ANN")
    with pytest.raises(HybridTFError, match="ANN: is enrolled already"):
        gallery.rename("Annabelle", "Ann")
    with pytest.raises(HybridTFError, match="is empty"):
        gallery.rename("Annabelle", " ")
    assert reader.people() == {"ANN": 1, "Annabelle": 2} and reader.identify(ann[2])[0]
    gallery.rename("Annabelle", "Ann", merge=True)
    assert reader.people() == {"ANN": 2} and reader.identify(ann[2])[0].person == "ANN"
    assert b"nnabelle" not in (tmp_path / "club.db").read_bytes()


def test_exact_ids_keep_namesakes_apart(gallery, templates):
    people = dict(zip(("aB3x_9", "Ab3X 9"), templates.values(), strict=False))
    gallery.enroll_people({("Jo Lee", key): faces[:2] for key, faces in people.items()})
    assert [gallery.identify(faces[2])[0].id for faces in people.values()] == list(people)
    assert gallery.people() == {f"Jo Lee (id {key})": 2 for key in people}
    with pytest.raises(HybridTFError, match="is the name of 2 people; give the id"):
        gallery.forget("Jo Lee")
    assert "is Jo Lee's" in gallery.enroll("Bo", people["aB3x_9"][2], id="aB3x_9")[0].reason
    assert [gallery.verify("", people["aB3x_9"][2], id=key).same for key in people] == [True, False]
    for wrong in (
        lambda: gallery.forget("Bo", ids=["Ab3X 9"]),
        lambda: gallery.rename("Bo", "Cy", id="Ab3X 9"),
        lambda: gallery.photos("Bo", id="Ab3X 9"),
        lambda: gallery.verify("Bo", people["Ab3X 9"][2], id="Ab3X 9"),
    ):
        with pytest.raises(NotEnrolledError, match="that id is Jo Lee's"):
            wrong()
    gallery.forget("Jo Lee", ids=["Ab3X 9"])
    assert gallery.members() == [("Jo Lee", "aB3x_9", 2)]


def test_a_log_in_has_the_rate_of_one_comparison_among_any_number(gallery, dlib_verifier, templates):
    gallery.enroll_people({name: each[0] for name, each in templates.items()})
    (ann, anns), (_, bobs) = list(templates.items())[:2]
    for probe in (anns[1], bobs[1]):
        assert gallery.verify(ann, probe, far=0.001) == dlib_verifier.verify(anns[0], probe, far=0.001)
    with pytest.raises(NotEnrolledError):
        gallery.verify("Nobody", anns[1])


def test_people_move_to_another_model_and_back_with_no_originals(
    gallery, dlib_verifier, tiny_verifier, albums, templates, tmp_path
):
    people = {name: photos[:2] for name, photos in list(albums.items())[:5]}
    gallery.enroll_people(people)
    before = (tmp_path / "club.db").read_bytes()
    assert gallery.migrate(tiny_verifier, tmp_path / "tiny.db") == []
    assert (
        Gallery.open(tmp_path / "tiny.db", tiny_verifier).migrate(dlib_verifier, tmp_path / "back.db") == []
    )
    back = Gallery.open(tmp_path / "back.db", dlib_verifier)
    for name in people:
        assert back.photos(name) == gallery.photos(name)
        [moved], [first] = (each.identify(templates[name][2]) for each in (back, gallery))
        assert (moved.person, moved.probability) == (first.person, pytest.approx(first.probability, abs=0.01))
    with pytest.raises(GalleryError, match="exists already"):
        gallery.migrate(tiny_verifier, tmp_path / "club.db")
    assert (tmp_path / "club.db").read_bytes() == before and (
        tmp_path / "back.db"
    ).stat().st_mode & 0o077 == 0


def test_an_older_gallery_keeps_pictures_only_once_asked_and_migrate_says_whose_are_missing(
    dlib_verifier, last_release, portraits, hopper, tmp_path
):
    path = shutil.copyfile(last_release / "made_by/dlib_resnet/club.db", tmp_path / "club.db")
    before, gallery = path.read_bytes(), Gallery.open(path, dlib_verifier)
    [old] = gallery.photos("Grace Hopper")
    migrate = "migrate", path, "--model", "lfw_fast", "--output", tmp_path / "new.db"
    with pytest.raises(GalleryError, match="keeps no picture of anyone"):
        in_this_process(*migrate)
    assert path.read_bytes() == before and not (tmp_path / "new.db").exists()
    gallery.enroll("Grace Hopper", hopper.rotate(5))
    assert gallery.photos("Grace Hopper")[0] == old and not any(
        x.picture for x in gallery.photos("Grace Hopper")
    )
    in_this_process(
        "enroll", path, "--pictures", "--name", "Eileen Collins", portraits / "collins_altered.jpg"
    )
    eileen, grace = in_this_process(*migrate, expect=1).stdout.splitlines()
    assert eileen.startswith("Eileen Collins: 1 of 2") and grace.startswith("Grace Hopper: 2 of 2")


def test_the_commands(albums, tmp_path):
    (anns, bobs), club = list(albums.values())[:2], tmp_path / "club.db"
    (tmp_path / "list.csv").write_text(
        f"photo,name,person_id\n{anns[0]},Jo,1\n{anns[1]},Jo,1\n{bobs[0]},Jo,2\n"
    )
    done = in_this_process("enroll", club, tmp_path / "list.csv", "--model", "lfw_fast")
    assert "migrate GALLERY --model bundled" in done.stderr
    assert "migrate" not in in_this_process("enroll", club, "--name", "Rob", bobs[1], "--no-pictures").stderr
    in_this_process("rename", club, "Jo", "Bob", "--id", "2")
    in_this_process("rename", club, "Rob", "Bob", "--merge")
    assert in_this_process("people", club).stdout == "Bob\t2\t2\nJo\t2\t1\n"
    listed = in_this_process("people", club, "Bob", "--json", "--output", tmp_path / "bob").stdout
    first, second = json.loads(listed)["photos"]
    assert second["picture"] is None and [x.name for x in (tmp_path / "bob").iterdir()] == [
        f"{first['id']}.jpg"
    ]
    in_this_process("forget", club, "--photo", first["id"])
    [line] = in_this_process("people", club, "Bob").stdout.splitlines()
    assert line.startswith(f"{second['id']}\t") and line.endswith(str(bobs[1]))
    for name, status in (("Jo", 0), ("Bob", 1)):
        in_this_process("verify", anns[0], "--gallery", club, "--name", name, expect=status)


@pytest.mark.parametrize("rival", ["migrate", "enroll"])
def test_migrating_never_replaces_a_gallery_that_appeared_meanwhile(
    rival, gallery, dlib_verifier, hopper, tmp_path
):
    gallery.enroll("Grace", hopper)
    other, output = Gallery.open(tmp_path / "other.db", dlib_verifier), tmp_path / "new.db"
    other.enroll("Amazing Grace", hopper)

    def meanwhile(_):
        if rival == "migrate":
            other.migrate(dlib_verifier, output)
        else:
            Gallery.open(output, dlib_verifier).enroll("Amazing Grace", hopper)

    with pytest.raises(GalleryError, match="exists already"):
        migrate(gallery.file, dlib_verifier.engine, output, meanwhile)
    assert Gallery.open(output, dlib_verifier).people() == {"Amazing Grace": 1}


@pytest.mark.parametrize("stored", ["17", "17.0"])
def test_a_manifest_that_a_spreadsheet_saved_enrolls_nobody_twice(stored, gallery, portraits, tmp_path):
    gallery.enroll("Eileen", photo := portraits / "collins_altered.jpg", id=stored)
    (tmp_path / "people.csv").write_text(f"photo,name,person_id\n{photo},Eileen,17.0")
    in_this_process("enroll", gallery.file.path, tmp_path / "people.csv")
    assert gallery.people() == {"Eileen": 1}
