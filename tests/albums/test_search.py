import json
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from hybrid_tf import Hybrid, HybridTFError, Verifier
from hybrid_tf.albums import folder_cache
from hybrid_tf.albums.folder_cache import open_folder
from hybrid_tf.albums.search import Searcher
from hybrid_tf.inference.engine import Engine
from tests.recipes import TINY_FAST, recipe_file
from tests.support import in_this_process, with_info


@pytest.fixture
def folder(portraits, group_photo, tmp_path):
    (tmp_path / "album/1999").mkdir(parents=True)
    group_photo.save(tmp_path / "album/1999/group é.jpg")
    for name in ("hopper.jpg", "wall.png"):
        shutil.copy(portraits / name, tmp_path / "album")
    return tmp_path / "album"


def test_finds_a_face_in_a_group_and_exits_with_1_once_it_is_gone(folder, portraits, tiny_folder, tmp_path):
    probe, group = portraits / "collins_altered.jpg", folder / "1999/group é.jpg"
    command = ("search", probe, folder, "--cache", tmp_path / "cache", "--model", tiny_folder, "--far", 0.2)
    found = json.loads(in_this_process(*command, "--json").stdout)
    assert [(hit["photo"], hit["same"]) for hit in found["matches"]] == [
        (str(group), True),
        (str(folder / "hopper.jpg"), False),
    ]
    expected = Verifier.load(tiny_folder).verify(probe, group, faces="best")
    assert found["matches"][0]["probability"] == pytest.approx(expected.probability, abs=1e-4)
    assert tuple(found["matches"][0]["box"]) == expected.faces[1].box
    assert found["faces"] == 3 and found["errors"][0].startswith(f"{folder / 'wall.png'}: no face")

    in_this_process(*command[:-2], "--threshold", 1, expect=1)
    group.unlink()
    assert in_this_process(*command, "--top", 1, expect=1).stdout.endswith(
        f"below   {folder / 'hopper.jpg'}\n"
    )


def test_a_model_without_calibration_says_so_and_refuses_a_rate(folder, tiny_model, tmp_path):
    with_info(tiny_model, calibration=None, random_calibration=None).save_to_preset(tmp_path / "model")
    command = ("search", folder / "hopper.jpg", folder, "--cache", tmp_path, "--model", tmp_path / "model")
    assert "no calibration" in in_this_process(*command).stderr
    with pytest.raises(HybridTFError, match="no calibration"):
        in_this_process(*command, "--far", 0.01)


def test_only_new_and_changed_photos_are_aligned_again(folder, portraits, tiny_model, tmp_path, monkeypatch):
    aligned, align, engine = [], folder_cache.photo_content, Engine(tiny_model.as_stored())
    monkeypatch.setattr(folder_cache, "photo_content", lambda path: aligned.append(path.name) or align(path))

    def vectors():
        with open_folder(folder, tmp_path / "cache", engine) as gallery:
            return gallery.store.vectors(list(gallery.photos))

    before = vectors()
    aligned.clear()
    assert (vectors() == before).all() and not aligned
    shutil.copy2(portraits / "collins.png", folder / "hopper.jpg")
    assert (vectors() != before).any(axis=1).tolist() == [False, False, True] and aligned == ["hopper.jpg"]

    next((tmp_path / "cache").glob("*.sqlite")).write_text("damaged" * 100)
    with pytest.raises(HybridTFError, match="delete this file"):
        vectors()


def test_the_cache_is_private_in_a_folder_that_is_not(folder, verifier, tmp_path):
    (cache := tmp_path / "cache").mkdir(mode=0o755)
    with open_folder(folder, cache, verifier.engine):
        assert [path.stat().st_mode & 0o777 for path in cache.glob("*.sqlite")] == [0o600]


def test_the_shortlist_holds_the_best_match_of_scoring_every_face(tiny_verifier, own_people, tmp_path):
    folder = shutil.copytree(own_people, tmp_path / "gallery", ignore=shutil.ignore_patterns("*_0001.jpg"))
    probes, agreed = sorted(own_people.glob("*/*_0001.jpg")), 0
    with open_folder(folder, tmp_path, tiny_verifier.engine) as gallery:
        searcher = Searcher(tiny_verifier.engine, gallery)
        for probe in map(tiny_verifier.encode, probes):
            short, full = (searcher.rank(probe, count, None).matches for count in (4, 1000))
            assert len(short) <= 4 < 40 <= len(full)
            agreed += short[0].photo == full[0].photo
    # Four faces taken at random would hold the best match one time in ten.
    assert agreed >= len(probes) - 1
    expected = tiny_verifier.verify(probe, short[0].photo, faces="best").probability
    assert short[0].probability == pytest.approx(expected, abs=1e-4)


def test_a_model_without_an_identity_signal_scores_every_face(folder, tmp_path):
    recipe = recipe_file(replace(TINY_FAST, identity=None), tmp_path)
    Hybrid.from_recipe(recipe).save_to_preset(tmp_path / "model")
    options = "--cache", tmp_path, "--model", tmp_path / "model", "--shortlist", 1, "--top", 1, "--json"
    done = in_this_process("search", folder / "hopper.jpg", folder, *options, expect=(0, 1))
    pairs = [(folder / "hopper.jpg", folder / name) for name in ("hopper.jpg", "1999/group é.jpg")]
    best = max(x.probability for x in Verifier.load(tmp_path / "model").verify_many(pairs, faces="best"))
    assert json.loads(done.stdout)["matches"][0]["probability"] == pytest.approx(best, abs=1e-4)
    assert "scoring 3 faces" in done.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to gain a right while the photo stays as it is")
def test_a_photo_that_could_not_be_read_is_tried_again(portraits, verifier):
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o777)
        Path(shutil.copy(portraits / "collins_altered.jpg", folder)).chmod(0o600)

        def errors():
            with open_folder(folder, folder / ".cache", verifier.engine) as faces:
                return faces.errors

        errors()  # Imports all that it needs.
        shutil.rmtree(folder / ".cache")
        os.seteuid(65534)
        try:
            assert "Permission denied" in errors()[0]
        finally:
            os.seteuid(0)
        assert not errors()
