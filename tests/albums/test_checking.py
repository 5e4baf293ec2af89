import json

import pytest

from benchmarks.planted_mistakes import plant
from hybrid_tf import Gallery, HybridTFError, check
from tests.support import in_this_process


@pytest.fixture(scope="module")
def planted(albums, tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    return folder, plant(list(albums.values())[1:13], folder, 3)


def test_each_kind_of_mistake_is_found_and_nothing_else(planted, tmp_path):
    folder, [(_, misfiled), (_, copies), (_, names)] = planted
    (folder / "alias 2/<i>.jpg").write_text("no photo")
    options = "--model", "dlib_resnet", "--json", "--report", tmp_path / "found.html"
    done = in_this_process("check", folder, *options, expect=1)
    findings = list(map(json.loads, done.stdout.splitlines()))
    by_kind = {each["kind"]: each for each in findings}
    assert len(findings) == 3 and findings == sorted(findings, key=lambda each: -each["probability"])
    assert {by_kind["misfiled"]["photos"][0]} == misfiled and by_kind["misfiled"]["people"][1] in min(
        misfiled
    )
    assert set(by_kind["duplicate"]["photos"]) == copies and set(by_kind["same_person"]["people"]) == names
    assert "<i>.jpg: not an image" in done.stderr
    assert (tmp_path / "found.html").read_text().count('src="data:') == sum(
        len(x["photos"]) for x in findings
    )
    assert (tmp_path / "found.html").stat().st_mode & 0o077 == 0


def test_a_gallery_is_checked_by_its_photos_ids(dlib_verifier, albums, tmp_path):
    gallery, (ann, bob, cat) = Gallery.open(tmp_path / "club.db", dlib_verifier), list(albums.values())[:3]
    gallery.enroll_people({"Ann": ann, "Bob": bob})
    assert in_this_process("check", tmp_path / "club.db").stdout == ""
    [wrong] = gallery.enroll("Ann", cat[0], force=True)
    [finding] = check(tmp_path / "club.db", dlib_verifier)
    assert str(finding) == f"photo {wrong.photo_id} ({cat[0]}) does not match Ann's other photos"


def test_a_manifest_with_a_group_photo_is_clean_and_two_strangers_are_one_finding(
    dlib_verifier, portraits, group_photo, tmp_path
):
    group_photo.save(tmp_path / "both.png", compress_level=1)
    (table := tmp_path / "people.csv").write_text(f"both.png,Eileen\n{portraits}/collins_altered.jpg,Eileen")
    assert "misfiled" not in {each.kind for each in check(table, dlib_verifier)}
    table.write_text(f"{portraits}/hopper.jpg,Jo\n{portraits}/collins.png,Jo")
    [finding] = check(table, dlib_verifier)
    assert (finding.kind, finding.people, len(finding.photos)) == ("misfiled", ["Jo"], 2)
    with pytest.raises(HybridTFError, match=r"ends in \.html"):
        check(table, dlib_verifier, report=table)
