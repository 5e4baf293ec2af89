"""A gallery's file under damage, replacement, kills and a full disk."""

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

from hybrid_tf import Gallery, GalleryError, NotEnrolledError
from tests.support import ROOT, in_this_process, on_a_full_disk, run

# Enrolls one template under new names until it is stopped, and prints each name once that is saved.
WRITER = """
import itertools, pathlib, resource, sys, time
from hybrid_tf import GalleryError, Template
from hybrid_tf.gallery.file import GalleryFile, StoredPhoto
from hybrid_tf.gallery.names import Who
path, template, prefix, room = sys.argv[1:]
template, file = Template.from_bytes(bytes.fromhex(template)), GalleryFile(pathlib.Path(path))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(room), int(room)))
try:
    for number in itertools.count():
        photos = [StoredPhoto(bytes([each]), "", None, template, None) for each in range(40)]
        file.add(Who(f"{prefix} {number}"), photos)
        print(prefix, number, flush=True)
        time.sleep(0.02)  # Or a reader would never get a turn.
except GalleryError as error:
    sys.exit(str(error))
"""
# Merges two people and removes photos, round after round.
CORRECTOR = """
import itertools, pathlib, sys
from hybrid_tf.gallery.file import GalleryFile
from hybrid_tf.gallery.names import Who
file = GalleryFile(pathlib.Path(sys.argv[1]))
[photo] = file.stored_photos(file.member(Who("Ann")).number, 1)
for number in itertools.count():
    hashes = (f"{sys.argv[2]} {number} {each}".encode() for each in range(8))
    ids = file.add(Who("Bob"), [photo._replace(id=None, hash=each) for each in hashes])
    file.rename(Who("Bob"), "Ann", merge=True)
    print(flush=True)
    file.forget_photos(ids.values())
"""


def test_other_files_and_other_models_are_refused_unchanged(gallery, dlib_verifier, tiny_verifier, tmp_path):
    with pytest.raises(GalleryError, match=r"of the model dlib_resnet, not of .*; use that model"):
        Gallery.open(tmp_path / "club.db", tiny_verifier)
    (tmp_path / "cut.db").write_bytes((tmp_path / "club.db").read_bytes()[:5000])
    for name, statement in (("club.db", "PRAGMA user_version = 3"), ("shop.db", "CREATE TABLE orders (x)")):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.execute(statement)
    for name, cause in (("club.db", "newer format 3"), ("shop.db", "not a gallery"), ("cut.db", "damaged")):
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


def test_a_correction_is_whole_or_not_at_all_under_a_kill(gallery, templates, tmp_path):
    gallery.enroll("Ann", face := next(iter(templates.values()))[0])
    for round_ in range(6):
        command = sys.executable, "-c", CORRECTOR, tmp_path / "club.db", str(round_)
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout.readline()
            for _ in range(round_):  # So that the kill lands elsewhere each time.
                gallery.people()
            process.kill()
        counts = {name: len(gallery.photos(name)) for name in gallery.people()}
        assert counts == gallery.people() and counts["Ann"] % 8 == 1 and counts.get("Bob", 0) % 8 == 0
        assert gallery.identify(face)[0]


@pytest.mark.parametrize("words", ["rename Ann Bob --merge", "forget --photo 1", "forget Ann"])
def test_a_correction_on_a_full_disk_changes_nothing(words, gallery, templates, tmp_path):
    gallery.enroll_people(dict(zip(("Ann", "Bob"), templates.values(), strict=False)))
    command, *rest = words.split()
    assert "check the disk" in on_a_full_disk([command, tmp_path / "club.db", *rest], room=1000)
    assert gallery.people() == {"Ann": 3, "Bob": 3}


@pytest.mark.parametrize("words", ["Ann", "--photo 1"])
@pytest.mark.parametrize("has_changed", [False, True])
def test_a_forget_that_ran_out_of_disk_is_finished_by_repeating_it(
    words, has_changed, gallery, dlib_verifier, hopper
):
    face, path = dlib_verifier.encode(hopper), gallery.file.path
    gallery.enroll("Ann", face)
    with closing(sqlite3.connect(path)) as database:
        # A trace, as SQLite leaves them, in a file that takes more room to rewrite than to change.
        database.executescript(
            "PRAGMA secure_delete = OFF; CREATE TABLE ballast AS SELECT zeroblob(20000000); "
            "CREATE TABLE moved AS SELECT printf('%.8000c', 'Z'); DROP TABLE moved"
        )
    command = "forget", path, *words.split()
    assert "make room" in on_a_full_disk(command, room=path.stat().st_size)
    assert gallery.people() == {} and b"Z" * 100 in path.read_bytes()
    if has_changed:
        gallery.enroll("Bob", face)
    else:
        in_this_process(*command)
    with pytest.raises(NotEnrolledError):
        in_this_process(*command)
    assert b"Z" * 100 not in path.read_bytes()


@pytest.mark.parametrize("is_older", [False, True])
def test_damage_changes_no_answer_in_silence(
    is_older, gallery, dlib_verifier, templates, last_release, hopper, tmp_path
):
    gallery.enroll_people(
        {"Grace": (probe := dlib_verifier.encode(hopper)), **dict(list(templates.items())[:2])}
    )
    whole = (last_release / "made_by/dlib_resnet/club.db" if is_older else tmp_path / "club.db").read_bytes()

    def answers(content):
        (tmp_path / "damaged.db").write_bytes(content)
        opened = Gallery.open(tmp_path / "damaged.db", dlib_verifier)
        photos = [
            [(x.source, x.enrolled, x.quality, x.picture) for x in opened.photos(name)]
            for name in opened.people()
        ]
        return opened.members(), photos, opened.identify(probe)

    rng, expected, refused = np.random.default_rng(0), answers(whole), 0
    names = [found.start() for found in re.finditer(b"(?i)race", whole)]
    for place in [*names, *rng.choice(np.flatnonzero(np.frombuffer(whole, np.uint8)), 130)]:
        (damaged := bytearray(whole))[place] ^= 1 << rng.integers(5)
        try:
            assert answers(damaged) == expected, place
        except GalleryError:
            refused += 1
    assert refused > 30
