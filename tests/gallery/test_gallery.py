import json
import re
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from hybrid_tf import Gallery, GalleryError, HybridTFError, NotEnrolledError, Verifier
from hybrid_tf.gallery.file import GalleryFile
from hybrid_tf.gallery.looks import probabilities, stand_ins
from hybrid_tf.presets.calibration import Calibration
from tests.support import ROOT, in_this_process, refusal, run, with_info

# Enrolls one template under new names until it is stopped, and prints each name once that is saved.
WRITER = """
import itertools, pathlib, resource, sys
from hybrid_tf import GalleryError, Template
from hybrid_tf.gallery.file import GalleryFile
path, template, prefix, room = sys.argv[1:]
template, file = Template.from_bytes(bytes.fromhex(template)), GalleryFile(pathlib.Path(path))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(room), int(room)))
try:
    for number in itertools.count():
        photos = {bytes([each]): template for each in range(40)}
        file.add(f"{prefix} {number}", photos, lambda _: template.vector)
        print(prefix, number, flush=True)
except GalleryError as error:
    sys.exit(str(error))
"""


@pytest.fixture(scope="module")
def albums(own_people):
    return {folder.name: sorted(folder.glob("*.jpg")) for folder in sorted(own_people.glob("*_*/"))}


@pytest.fixture(scope="module")
def templates(dlib_verifier, albums):
    return {name: list(map(dlib_verifier.encode, photos)) for name, photos in albums.items()}


@pytest.fixture
def gallery(dlib_verifier, tmp_path):
    with Gallery.open(tmp_path / "club.db", dlib_verifier) as opened:
        yield opened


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
    gallery.enroll_people(people)
    for name in list(people)[:5]:
        probe = verifier.encode(albums[name][2])
        pairs = [(probe, stand_ins(verifier.engine, each)) for each in people.values()]
        best = max(probabilities(verifier.engine, pairs))
        assert gallery.identify(probe)[0].probability == pytest.approx(best, abs=1e-4)


def test_every_face_is_answered_and_nobody_is_named_twice(gallery, albums, portraits):
    (ann, anns), (bob, bobs), (_, others) = list(albums.items())[:3]
    gallery.enroll_people({ann: anns[:2], bob: bobs[:2]})
    faces = gallery.identify(side_by_side(anns[2], others[0], anns[0], bobs[0]))
    assert dict(zip(places(faces), (face.person for face in faces), strict=True)) == {
        0: None,
        1: None,
        2: ann,
        3: bob,
    }
    [poor] = gallery.identify(portraits / "hopper_blurred.png")
    assert (poor.person, poor.flaw, poor.weakness) == (None, "too blurred", "too blurred")
    assert gallery.identify(portraits / "wall.png") == []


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
    outcomes = gallery.enroll_people({"Ann": [*ann[:2], bob[2]], "Bob": bob[:2]})
    assert [each.resembles for each in outcomes] == [None, None, "Bob", None, None]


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
    GalleryFile(tmp_path / "club.db").add("Ann Lee\u200b", {b"photo": third}, lambda _: third.vector)
    gallery.forget("Ann Lee\u200b")
    assert gallery.people() == {"Ann Lee": 2}


def test_a_gallery_that_cannot_be_created_says_why(dlib_verifier, portraits):
    with pytest.raises(GalleryError, match=r"club\.db: cannot be created"):
        Gallery.open(portraits / "hopper.jpg/club.db", dlib_verifier)


def test_forgetting_erases_the_bytes_and_other_readers_notice(gallery, dlib_verifier, templates, tmp_path):
    for round_ in range(3):  # So that rows are rewritten and moved.
        gallery.enroll_people({name: each[round_] for name, each in templates.items()})
    reader, (name, gone) = Gallery.open(tmp_path / "club.db", dlib_verifier), list(templates.items())[7]
    pooled = GalleryFile(tmp_path / "club.db").person(name).vector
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
            with_info(dlib_verifier.engine.model, calibration=calibration, random_calibration=calibration)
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


def test_other_files_and_other_models_are_refused_unchanged(gallery, dlib_verifier, tiny_verifier, tmp_path):
    with pytest.raises(GalleryError, match=r"of the model dlib_resnet, not of .*; use that model"):
        Gallery.open(tmp_path / "club.db", tiny_verifier)
    (tmp_path / "cut.db").write_bytes((tmp_path / "club.db").read_bytes()[:5000])
    for name, statement in (("club.db", "PRAGMA user_version = 2"), ("shop.db", "CREATE TABLE orders (x)")):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.execute(statement)
    for name, cause in (("club.db", "newer format 2"), ("shop.db", "not a gallery"), ("cut.db", "damaged")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(GalleryError, match=cause):
            Gallery.open(tmp_path / name, dlib_verifier)
        assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize("how", [shutil.copyfile, shutil.move])
def test_a_file_that_is_replaced_while_open_is_followed(how, gallery, dlib_verifier, templates, tmp_path):
    people = list(templates.items())
    gallery.enroll_people(dict(people[:9]))
    assert gallery.identify(people[0][1][0])[0]
    Gallery.open(tmp_path / "new.db", dlib_verifier).enroll_people(dict(people[9:18]))
    how(tmp_path / "new.db", tmp_path / "club.db")
    given = [gallery.identify(each[0])[0].person for _, each in people[:18]]
    assert given == [None] * 9 + [name for name, _ in people[9:18]]


def test_another_models_file_in_its_place_is_never_written_to(gallery, tiny_verifier, templates, tmp_path):
    Gallery.open(tmp_path / "new.db", tiny_verifier)
    before = (tmp_path / "new.db").replace(tmp_path / "club.db").read_bytes()
    [face, *_] = next(iter(templates.values()))
    for call in (lambda: gallery.enroll("Ann", face), lambda: gallery.identify(face)):
        with pytest.raises(GalleryError, match="replaced by another model's gallery"):
            call()
    assert (tmp_path / "club.db").read_bytes() == before


def test_a_backup_made_as_the_docs_say_has_everyone(gallery, dlib_verifier, templates, tmp_path):
    gallery.enroll_people(dict(list(templates.items())[:2]))
    [script] = re.findall(r'python -c "(.*)"', (ROOT / "docs/identifying.md").read_text())
    run(sys.executable, "-c", script, cwd=tmp_path)
    assert Gallery.open(tmp_path / "backup.db", dlib_verifier).people() == gallery.people()
    assert (tmp_path / "backup.db").stat().st_mode & 0o077 == 0


def test_kills_and_a_full_disk_lose_nobody_and_readers_go_on(gallery, templates, tmp_path):
    (ann, anns), (_, others) = list(templates.items())[:2]
    gallery.enroll(ann, anns[:2])
    saved, pipes = [ann], {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    def writer(prefix, room):
        arguments = tmp_path / "club.db", others[0].to_bytes().hex(), prefix, str(room)
        return subprocess.Popen([sys.executable, "-c", WRITER, *arguments], **pipes)

    for round_ in range(4):
        with writer(f"round{round_}", 1 << 30) as process:
            for _ in range(5):
                saved.append(process.stdout.readline().strip())
                assert gallery.identify_with_caveat(anns[0], None).faces[0].person == ann
            process.kill()
            saved += process.stdout.read().splitlines()
    with writer("last", (tmp_path / "club.db").stat().st_size + 100_000) as process:
        output, errors = process.communicate()
    assert "check the disk" in errors and len(errors.splitlines()) == 1
    people = gallery.people()
    assert {*saved, *output.splitlines()} <= set(people) and set(people.values()) == {2, 40}
    with closing(sqlite3.connect(tmp_path / "club.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_threads_that_enroll_one_person_lose_no_photo(gallery, templates):
    [template, *_] = next(iter(templates.values()))
    copies = [replace(template, face=replace(template.face, count=count)) for count in range(24)]
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda each: gallery.enroll("Ann", each), copies))
    assert gallery.people() == {"Ann": 24}


def test_the_commands(dlib_verifier, albums, portraits, tmp_path):
    (ann, anns), (bob, bobs), (_, others) = list(albums.items())[:3]
    club = tmp_path / "club.db"
    shutil.copytree(anns[0].parent, tmp_path / "people" / ann, ignore=shutil.ignore_patterns("*3.jpg"))
    shutil.copy(portraits / "wall.png", tmp_path / "people" / ann)
    assert "no such gallery" in refusal("identify", club, anns[0])
    assert "add --name NAME" in refusal("enroll", club, tmp_path / "people" / ann) and not club.exists()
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
    with pytest.raises(GalleryError, match="not of lfw_fast"):
        in_this_process("identify", club, bobs[0], "--model", "bundled")
