"""What `search`, `group` and `check` keep of people's faces, and for how long."""

import json
import shutil
import signal
import subprocess
import sys
from urllib.parse import urljoin
from urllib.request import Request, urlopen

import numpy as np
import pytest

from hybrid_tf import Gallery, check, group
from hybrid_tf.albums.folder_cache import open_folder
from hybrid_tf.storage import cache_folder
from tests.support import in_this_process, serving

# It is killed once the faces are written, as it opens the table.
KILLED_GROUP = """
import os, signal, sys
from hybrid_tf import Verifier, group
def kill(event, arguments):
    if event == "open" and str(arguments[0]).endswith("photos.csv"):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill)
group(sys.argv[1], Verifier.load(), output=sys.argv[2])
"""


@pytest.fixture(autouse=True)
def own_cache(dlib_verifier, tmp_path, monkeypatch):
    weights = cache_folder()
    monkeypatch.setenv("HYBRID_TF_CACHE", str(tmp_path / "kept/default"))
    cache_folder().mkdir(parents=True)
    for path in weights.glob("dlib*"):
        (cache_folder() / path.name).symlink_to(path)


@pytest.fixture
def people(albums, tmp_path):
    for name, photos in zip(("Annabel", "Roberto"), albums.values(), strict=False):
        (tmp_path / "people" / name).mkdir(parents=True)
        for number, photo in enumerate(photos[:2]):
            shutil.copyfile(photo, tmp_path / "people" / name / f"{name}-{number}.jpg")
    return tmp_path / "people"


def kept(people):
    """Every byte in the caches."""
    paths = (people.parent / "kept").rglob("*")
    return b"".join(x.read_bytes() for x in paths if x.is_file() and not x.is_symlink())


def listed():
    folders = json.loads(in_this_process("cache", "--json").stdout)["folders"]
    return {each["folder"]: each["photos"] for each in folders}


def traces(people, verifier, cache):
    """By a photo's name, some of its embedding."""
    with open_folder(people, cache, verifier.engine) as folder:
        photos = reversed(folder.photos.items())
        return {photo.name: folder.store.vectors([face])[0, :8].tobytes() for face, photo in photos}


@pytest.mark.parametrize(("way", "place"), [("command", "other"), ("Python", "default"), ("server", "other")])
def test_forget_reaches_even_the_photos_that_were_never_enrolled(way, place, people, dlib_verifier):
    vectors = traces(people, dlib_verifier, people.parent / "kept" / place)
    gallery = Gallery.open(club := people.parent / "club.db", dlib_verifier)
    gallery.enroll("Annabel", people / "Annabel/Annabel-0.jpg")
    hers = b"Annabel", vectors["Annabel-0.jpg"], vectors["Annabel-1.jpg"]
    assert all(trace in kept(people) for trace in hers)
    if way == "command":
        in_this_process("forget", club, "Annabel")
    elif way == "Python":
        gallery.forget("Annabel")
    else:
        with serving("--gallery", club) as address:
            urlopen(Request(urljoin(address, "/v1/people?name=Annabel"), method="DELETE")).close()
    assert not any(trace in kept(people) for trace in hers)


def test_forgetting_one_photo_erases_it_and_its_copies_and_no_other(people, dlib_verifier):
    shutil.copy(people / "Annabel/Annabel-0.jpg", people / "a copy.jpg")
    vectors = traces(people, dlib_verifier, cache_folder())
    gallery = Gallery.open(people.parent / "club.db", dlib_verifier)
    first, second = gallery.enroll("Annabel", sorted(people.glob("Annabel/*")))
    gallery.forget_photos(first.photo_id)
    assert not any(x in kept(people) for x in (b"Annabel-0", b"a copy", vectors["Annabel-0.jpg"]))
    assert listed() == {str(people): 3}
    gallery.forget_photos(second.photo_id)
    assert listed() == {}


def test_a_cache_in_use_is_erased_when_its_command_ends(people, dlib_verifier):
    gallery = Gallery.open(people.parent / "club.db", dlib_verifier)
    gallery.enroll("Annabel", people / "Annabel/Annabel-0.jpg")
    with open_folder(people, cache_folder(), dlib_verifier.engine) as folder:
        gallery.forget("Annabel")
        assert len(folder.store.templates(list(folder.photos))) >= 4 and listed() == {None: None}
    assert b"Annabel" not in kept(people)


@pytest.mark.parametrize("gone", [".", "Annabel"])
def test_the_next_run_on_any_folder_erases_what_was_moved(gone, people, portraits, dlib_verifier):
    check(people, dlib_verifier, cache=people.parent / "kept/other")
    assert b"Annabel" in kept(people)
    (people / gone).rename(people.parent / "moved")
    group(portraits / "collins_altered.jpg", dlib_verifier)
    assert b"Annabel" not in kept(people) and (b"Roberto" in kept(people)) == (gone != ".")


def test_the_command_lists_and_clears_faces_and_nothing_else(people, dlib_verifier):
    for name in ("gallery-2024.v1.sqlite", old := "gallery-0123456789abcdef.v1.sqlite", f"{old}-journal"):
        (cache_folder() / name).write_text("Someone" if old in name else "the user's own")
    others = {path for path in cache_folder().iterdir() if old not in path.name}
    assert listed() == {} and b"Someone" not in kept(people)
    group(people, dlib_verifier)
    group(people / "Roberto", dlib_verifier, cache=people.parent / "kept/other")
    assert listed() == {str(people): 4, str(people / "Roberto"): 2}
    assert f"{people}: " in in_this_process("cache").stdout
    assert in_this_process("cache", "--clear").stdout == "" and b"Roberto" not in kept(people)
    assert {path for path in cache_folder().iterdir() if path.is_file()} == others


def test_pixels_are_kept_only_for_a_model_that_compares_them(people, verifier, tiny_verifier):
    group(people, verifier, output=people.parent / "sorted")
    check(people, verifier, report=people.parent / "found.html")
    assert len(kept(people)) < 50_000
    group(people, tiny_verifier)
    assert len(kept(people)) > 4 * 80_000


@pytest.mark.parametrize("turn", [0, 90])
def test_a_face_is_cut_from_its_photo_as_it_was_aligned(turn, hopper, dlib_verifier, tmp_path):
    hopper.rotate(turn, expand=True).save(photo := tmp_path / "hopper.png", compress_level=1)
    with open_folder(tmp_path, cache_folder(), dlib_verifier.engine, [photo]) as folder:
        image = folder.image(next(iter(folder.photos)))
    assert np.abs(image.astype(int) - dlib_verifier.detect(photo)[0].aligned.image).mean() < 3


def test_the_faces_that_a_killed_group_left_are_erased_from_anywhere(people):
    output = people.parent / "elsewhere/sorted"
    done = subprocess.run([sys.executable, "-c", KILLED_GROUP, people, output])
    assert done.returncode == -signal.SIGKILL and list(output.parent.rglob("*.jpg"))
    in_this_process("cache")
    assert not list(output.parent.iterdir())
