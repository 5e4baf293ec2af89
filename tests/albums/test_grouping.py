import csv
import json
import os
import shutil

import pytest

from benchmarks import crowds
from benchmarks.grouping import our_groups, precision_and_recall
from hybrid_tf import Gallery, HybridTFError, group
from hybrid_tf.albums import folder_cache
from hybrid_tf.people.sources import read_collection
from tests.support import in_this_process

ODD_NAME = '=1+1 <b onload="x">, 李.png'


@pytest.fixture
def photos(portraits, group_photo, tmp_path):
    folder = shutil.copytree(portraits, tmp_path / "photos")
    group_photo.save(folder / ODD_NAME, compress_level=1)
    (folder / "collins.png").rename(folder / os.fsdecode(b"\xe9.png"))
    return folder


@pytest.mark.parametrize(("model", "people", "recall"), [("dlib_verifier", 19, 0.85), ("verifier", 8, 0.4)])
def test_people_come_out_as_groups(model, people, recall, albums, request):
    paths = [photo for album in list(albums.values())[:people] for photo in album]
    groups = our_groups(request.getfixturevalue(model), paths, None)
    precision, found = precision_and_recall([photo.parent.name for photo in paths], groups)
    assert precision == 1 and found >= recall


def test_mixed_photos_are_grouped_named_enrolled_and_identified(photos, portraits, tmp_path, monkeypatch):
    monkeypatch.chdir(photos)
    before = {path: path.read_bytes() for path in photos.iterdir()}
    command, people = ("group", ".", "--model", "dlib_resnet"), photos / "people"
    done = in_this_process(*command, "--output", people)
    assert [line.split(",")[0] for line in done.stdout.splitlines()] == [
        "group 1: 3 faces",
        "group 2: 2 faces",
    ]
    assert "notes.jpg: not an image" in done.stderr and all(x.read_bytes() == y for x, y in before.items())
    assert not any(path.stat().st_mode & 0o077 for path in (people, *people.rglob("*")))
    page = (people / "index.html").read_text()
    assert "<b onload" not in page and "&lt;b onload" in page and page.count('src="data:') == 5
    table = (people / "photos.csv").read_text("utf-8-sig", "surrogateescape")
    rows = list(csv.DictReader(table.splitlines()))
    assert {x["photo"].removeprefix("'") for x in rows} == {path.name for path in before}
    assert [(x["group"], (people / x["face"]).is_file()) for x in rows if x["photo"] == f"'{ODD_NAME}"] == [
        ("2", True),
        ("1", True),
    ]
    assert {x["note"].split(";")[0] for x in rows if not x["group"]} == {
        "too blurred",
        "not an image",
        "no face found",
    }

    for number, name in enumerate(("Eileen", "Grace"), 1):
        (people / f"group {number}").rename(people / name)
    with pytest.raises(HybridTFError, match="never overwritten"):
        in_this_process(*command, "--output", people)
    assert read_collection(people).people == {"Eileen", "Grace"}
    done = in_this_process("enroll", club := tmp_path / "club.db", people, "--model", "dlib_resnet")
    assert (
        "5 enrolled" in done.stderr and ": Grace (" in in_this_process("identify", club, "hopper.jpg").stdout
    )

    lines = map(json.loads, in_this_process("group", ".", "--gallery", club, "--json").stdout.splitlines())
    found = {line["photo"]: line for line in lines}
    assert len(found) == len(before) and found["notes.jpg"]["error"] and not found["wall.png"]["error"]
    assert [(x["group"], x["person"]) for x in found[ODD_NAME]["faces"]] == [(2, "Grace"), (1, "Eileen")]
    assert [x["group"] for x in found["hopper_blurred.png"]["faces"]] == [None]


def test_an_enrolled_name_cannot_lead_out_of_the_folder(photos, dlib_verifier, portraits, tmp_path):
    gallery = Gallery.open(tmp_path / "club.db", dlib_verifier)
    gallery.enroll_people(
        {("../Jo", "1"): portraits / "hopper.jpg", ("../Jo", "2"): portraits / "collins.png"}
    )
    group(photos, dlib_verifier, gallery=gallery, output=tmp_path / "out")
    assert read_collection(tmp_path / "out").people == {"_._Jo", "_._Jo (2)"}


def test_a_run_that_was_stopped_goes_on_and_a_later_one_looks_only_at_new_photos(
    photos, dlib_verifier, heads, monkeypatch
):
    searched, search, paths = [], folder_cache.photo_content, sorted(photos.iterdir())

    def stopping(path):
        if path == paths[4]:
            raise KeyboardInterrupt
        return search(path)

    monkeypatch.setattr(folder_cache, "_BATCH_SIZE", 2)
    monkeypatch.setattr(folder_cache, "photo_content", stopping)
    with pytest.raises(KeyboardInterrupt):
        group(photos, dlib_verifier)
    monkeypatch.setattr(folder_cache, "photo_content", lambda path: searched.append(path) or search(path))
    group(paths, dlib_verifier)
    crowds.group(heads[:2], (500, 250), 200).save(new := photos / "new.png")
    assert [x.faces[0].group for x in group([new, photos / "hopper.jpg"], dlib_verifier)] == [None, None]
    group(photos, dlib_verifier)
    # What cannot be read is tried at every run.
    assert sorted(searched) == sorted([*paths[4:], new, photos / "notes.jpg"])


def test_with_nothing_to_group_it_says_so(dlib_verifier, portraits, tmp_path):
    assert group(portraits / "wall.png", dlib_verifier, output=tmp_path / "none")[0].faces == []
    (tmp_path / "empty").mkdir()
    for source, cause in (("empty", "holds no photos"), ("gone", "no photo could be read")):
        with pytest.raises(HybridTFError, match=cause):
            in_this_process("group", tmp_path / source)


@pytest.mark.parametrize("start", [b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n"], ids=["bare", "boxed"])
def test_a_jpeg_xl_file_in_a_folder_is_reported(start, dlib_verifier, tmp_path):
    (tmp_path / "party.JXL").write_bytes(start + bytes(100))
    [photo] = group(tmp_path, dlib_verifier)
    assert "party.JXL: is a JPEG XL file" in photo.error
