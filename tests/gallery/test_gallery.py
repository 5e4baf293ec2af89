import json
import shutil

import numpy as np
import pytest
from PIL import Image

from hybrid_tf import Gallery, GalleryError, HybridTFError, NotEnrolledError, Verifier
from hybrid_tf.gallery.file import GalleryFile, StoredPhoto
from hybrid_tf.gallery.looks import best_probabilities, looks_of
from hybrid_tf.gallery.names import Who
from hybrid_tf.presets.calibration import Calibration
from tests.support import in_this_process, preset_with, refusal


def side_by_side(*photos):
    return np.hstack([np.asarray(Image.open(photo))[30:220, 55:195] for photo in photos])


def places(outcomes):
    return [each.box and sum(each.box[::2]) // 2 // 140 for each in outcomes]


def test_members_are_named_and_strangers_are_not(gallery, templates):
    members = list(templates)[:12]
    outcomes = gallery.enroll_people({name: templates[name][:2] for name in members})
    assert {(each.status, each.resembles) for each in outcomes} == {("enrolled", None)}
    given = {name: gallery.identify(each[2], far=0.01)[0].person for name, each in templates.items()}
    assert sum(given[name] == name for name in members) >= 11
    assert all(person in (None, name if name in members else None) for name, person in given.items())


@pytest.mark.parametrize("model", ["dlib_verifier", "tiny_verifier"])
def test_the_shortlist_holds_the_person_whom_scoring_everyone_finds(model, albums, request, tmp_path):
    verifier = request.getfixturevalue(model)
    people = {name: list(map(verifier.encode, photos[:2])) for name, photos in list(albums.items())[:14]}
    gallery = Gallery.open(tmp_path / "club.db", verifier)
    gallery.enroll_people(people, force=True)
    for name in list(people)[:5]:
        probe = verifier.encode(albums[name][2])
        best = max(best_probabilities(verifier.engine, [probe], each)[0] for each in people.values())
        assert gallery.identify(probe)[0].probability == pytest.approx(best, abs=1e-4)


def test_every_face_is_answered_and_clear_matches_may_share_a_name(gallery, albums, portraits):
    (ann, anns), (bob, bobs), (_, others) = list(albums.items())[:3]
    gallery.enroll_people({ann: anns[:2], bob: bobs[:2]})
    faces = gallery.identify(side_by_side(anns[2], others[0], anns[0], bobs[0]))
    assert dict(zip(places(faces), (face.person for face in faces), strict=True)) == {
        0: ann,
        1: None,
        2: ann,
        3: bob,
    }
    [poor] = gallery.identify(portraits / "hopper_blurred.png")
    assert (poor.person, poor.flaw, poor.weakness) == (None, "too blurred", "too blurred")
    assert gallery.identify(portraits / "wall.png") == []


def test_of_two_doubtful_faces_only_the_better_takes_the_name(gallery, albums):
    name, photos = next(iter(albums.items()))
    gallery.enroll(name, photos[0])
    collage = side_by_side(*photos[1:])
    lower, higher = sorted(face.probability for face in gallery.identify(collage))
    faces = gallery.identify(collage, threshold=np.nextafter(lower, 0))
    assert [face.probability for face in faces if face.person] == [higher]


def test_of_a_group_the_face_that_agrees_is_taken_or_none(gallery, albums):
    ann, bob, cat, dan = list(albums.values())[:4]
    photos = [side_by_side(bob[0], ann[1], cat[0]), side_by_side(ann[0]), side_by_side(bob[0], cat[0])]
    outcomes = gallery.enroll("Ann", [*photos, side_by_side(ann[2], bob[1])])
    assert places(outcomes) == [1, 0, None, 0] and "shows 2 faces, and none agrees" in outcomes[2].reason
    assert not gallery.identify(bob[2])[0]

    assert "no other photo says which" in gallery.enroll("Dan", side_by_side(dan[0], bob[0]))[0].reason
    couple = [side_by_side(dan[0], bob[0]), side_by_side(bob[1], dan[1])]
    assert places(gallery.enroll("Dan", couple)) == [None, None]
    assert places(gallery.enroll("Dan", [couple[0], side_by_side(cat[1], dan[1])])) == [0, 1]


def test_a_misfiled_photo_is_reported_even_before_its_person_is_enrolled(gallery, templates):
    ann, bob = list(templates.values())[:2]
    outcomes = gallery.enroll_people({"Ann": [*ann[:2], bob[2]], "Bob": bob[:2]}, force=True)
    assert [each.resembles for each in outcomes[:3]] == [None, None, "Bob"]


def test_enrolling_again_changes_no_byte(gallery, albums, portraits, tmp_path):
    photos = [*next(iter(albums.values())), portraits / "notes.jpg"]
    assert [x.status for x in gallery.enroll("Ann Lee", [photos[0], *photos])][:2] == [
        "enrolled",
        "already enrolled",
    ]
    before = (tmp_path / "club.db").read_bytes()
    again = gallery.enroll("ann_lee", [photo.read_bytes() for photo in photos])
    assert [each.status for each in again] == ["already enrolled"] * 3 + ["rejected"]
    assert (tmp_path / "club.db").read_bytes() == before and gallery.people() == {"Ann Lee": 3}
    assert (tmp_path / "club.db").stat().st_mode & 0o777 == 0o600


def test_names_stay_text(gallery, templates):
    names = ["李 小龍", "Zoë", "محمد", "x'); DROP TABLE people; --", "007", "<b>%_"]
    gallery.enroll_people({name: each[0] for name, each in zip(names, templates.values(), strict=False)})
    assert [gallery.identify(each[0])[0].person for each in list(templates.values())[:6]] == names
    for bad in ("", " _ ", "\u200b", "\u3164\u200d", "two\nlines", "\x1b[2J", "\udc80", "x" * 201, None):
        with pytest.raises(HybridTFError, match="name"):
            gallery.enroll(bad, [])
    gallery.forget("ZOE\u0308")
    assert sorted(gallery.people()) == sorted(set(names) - {"Zoë"})


def test_an_invisible_character_makes_no_second_person_and_a_stored_one_can_be_forgotten(
    gallery, templates, tmp_path
):
    first, second, third = next(iter(templates.values()))
    gallery.enroll_people({"Ann Lee": first, "Ann\u200b Lee\u200e": second})
    assert gallery.people() == {"Ann Lee": 2}
    GalleryFile(tmp_path / "club.db").add(
        Who("Ann Lee\u200b"), [StoredPhoto(b"photo", "", None, third, None)], is_new=True
    )
    gallery.forget("Ann Lee\u200b")
    assert gallery.people() == {"Ann Lee": 2}


def test_a_gallery_that_cannot_be_created_says_why(dlib_verifier, portraits):
    with pytest.raises(GalleryError, match=r"club\.db: cannot be created"):
        Gallery.open(portraits / "hopper.jpg/club.db", dlib_verifier)


def test_forgetting_erases_the_bytes_and_other_readers_notice(gallery, dlib_verifier, templates, tmp_path):
    for round_ in range(3):  # So that rows are rewritten and moved.
        gallery.enroll_people({name: each[round_] for name, each in templates.items()})
    reader, (name, gone) = Gallery.open(tmp_path / "club.db", dlib_verifier), list(templates.items())[7]
    [(pooled, _)] = looks_of(dlib_verifier.engine, gone)
    traces = [name.encode(), *(vector[4:8].tobytes() for vector in (pooled, *(x.vector for x in gone)))]
    assert (
        all(trace in (tmp_path / "club.db").read_bytes() for trace in traces) and reader.identify(gone[0])[0]
    )

    with pytest.raises(NotEnrolledError, match="Nobody: is not enrolled"):
        gallery.forget(name, "Nobody")
    assert name in gallery.people()
    gallery.forget(name)
    left = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert not any(trace in left for trace in [*traces, name.lower().replace("_", " ").encode()])
    assert not reader.identify(gone[0])[0] and len(reader.people()) == len(templates) - 1


def test_the_threshold_follows_the_size_and_is_never_extrapolated_in_silence(
    dlib_verifier, templates, tmp_path
):
    calibration = Calibration.of(200, np.random.default_rng(0).beta(1, 2, 12_000))
    gallery = Gallery.open(
        tmp_path / "g.db",
        Verifier(
            preset_with(dlib_verifier.engine.preset, calibration=calibration, random_calibration=calibration)
        ),
    )
    people = [(name, each[0]) for name, each in templates.items()]
    gallery.enroll_people(dict(people[:4]))
    assert gallery.identify(people[0][1])[0].threshold == calibration.threshold(0.01 / 4)
    assert gallery.identify(people[0][1], threshold=1)[0].person is None
    gallery.enroll_people(dict(people[4:10]))
    with pytest.raises(HybridTFError, match=r"too few to hold it among 10 people; choose 0\.025 or more"):
        gallery.identify(people[0][1], far=0.01)
    with pytest.warns(UserWarning, match="extrapolated.* at most 4 people"):
        assert (
            gallery.identify(people[0][1])[0].threshold
            > gallery.identify(people[0][1], far=0.025)[0].threshold
        )


def test_the_commands(dlib_verifier, albums, portraits, tmp_path):
    (ann, anns), (bob, bobs), (_, others) = list(albums.items())[:3]
    club = tmp_path / "club.db"
    shutil.copytree(anns[0].parent, tmp_path / "people" / ann, ignore=shutil.ignore_patterns("*3.jpg"))
    shutil.copy(portraits / "wall.png", tmp_path / "people" / ann)
    assert "no such gallery" in refusal("identify", club, anns[0])
    assert "with --name NAME" in refusal("enroll", club, tmp_path / "people" / ann) and not club.exists()
    done = in_this_process("enroll", club, tmp_path / "people", "--model", "dlib_resnet")
    assert done.stdout.startswith(f"{tmp_path}/people/{ann}/wall.png: rejected: no face found")
    (tmp_path / "list.csv").write_text(f"person;path\n{bob};{bobs[0]}\n")
    in_this_process("enroll", club, tmp_path / "list.csv")
    in_this_process("enroll", club, "--name", bob, *bobs[:2])
    assert in_this_process("people", club).stdout == f"{ann}\t2\n{bob}\t2\n"

    lines = in_this_process("identify", club, anns[2], portraits / "wall.png", others[0], "--json").stdout
    first, wall, stranger = map(json.loads, lines.splitlines())
    assert (first["photo"], first["error"], first["model"]) == (str(anns[2]), None, "dlib_resnet")
    assert (first["faces"][0]["person"], wall["faces"], stranger["faces"][0]["person"]) == (ann, [], None)
    in_this_process("forget", club, ann)
    assert ": unknown (the nearest person" in in_this_process("identify", club, anns[2], expect=1).stdout
    with pytest.raises(HybridTFError, match="1 of 2 photos could not be read"):
        in_this_process("identify", club, portraits / "notes.jpg", bobs[0])
    with pytest.raises(GalleryError, match="not of lfw_distilled"):
        in_this_process("identify", club, bobs[0], "--model", "bundled")
