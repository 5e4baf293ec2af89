"""What `make_default.py` stored still works, and a program that names no model needs no change."""

import json
import shutil

import pytest

from hybrid_tf import Gallery, Template, Verifier
from tests.released import make, make_default
from tests.released.make_templates import PEOPLE, PROBE
from tests.support import in_this_process, unpacked

ANSWERS = json.loads(make_default.ANSWERS.read_bytes())


def templates(folder):
    paths = {person: (folder / photo).with_suffix(".template") for person, photo in PEOPLE.items()}
    return {person: Template.from_bytes(path.read_bytes()) for person, path in paths.items()}


def test_lfw_fast_is_unchanged(fast_verifier, former_default, portraits):
    for person, template in templates(former_default / "made_by/lfw_fast").items():
        result = fast_verifier.verify(template, portraits / PROBE)
        assert result.probability == pytest.approx(ANSWERS["lfw_fast"][person], abs=1e-4)


@pytest.mark.parametrize(("made_by", "model"), [("lfw_fast", "verifier"), ("dlib_resnet", "dlib_verifier")])
def test_a_template_scores_as_its_photo_does(made_by, model, former_default, portraits, request):
    verifier = request.getfixturevalue(model)
    for person, template in templates(former_default / "made_by" / made_by).items():
        expected = verifier.verify(portraits / PEOPLE[person], portraits / PROBE)
        for result in (
            verifier.verify(template, portraits / PROBE),
            *verifier.verify_many([(portraits / PROBE, template)]),
        ):
            assert result.probability == pytest.approx(expected.probability, abs=1e-3)
            assert result.same == (person == "Eileen Collins")


@pytest.mark.parametrize("name", ["club.db", "no_pictures.db"])
def test_the_default_serves_the_former_defaults_gallery_and_leaves_it_fit_for_both(
    name, verifier, fast_verifier, former_default, portraits, tmp_path
):
    path = shutil.copy(former_default / "made_by/lfw_fast" / name, tmp_path)
    with Gallery.open(path, verifier) as gallery:
        [face] = gallery.identify(portraits / PROBE)
        assert (face.person, face.model) == ("Eileen Collins", "lfw_distilled")
        assert gallery.verify("Eileen Collins", portraits / PROBE)
        gallery.forget("Eileen Collins")
        assert not gallery.identify(portraits / PROBE)[0]
        outcomes = gallery.enroll("Eileen", [portraits / "collins.png", portraits / PROBE])
        assert [each.status for each in outcomes] == ["enrolled"] * 2
    for each in (fast_verifier, verifier):
        with Gallery.open(path, each) as gallery:
            named = [gallery.identify(portraits / photo)[0].person for photo in (PROBE, "hopper.jpg")]
            assert named == ["Eileen", "Grace Hopper"]
    in_this_process("migrate", path, "--model", "bundled", "--output", tmp_path / "new.db")
    done = in_this_process("identify", tmp_path / "new.db", portraits / "hopper.jpg", "--json")
    assert json.loads(done.stdout)["faces"][0]["person"] == "Grace Hopper"


def test_a_gallery_of_dlib_resnet_names_its_people(former_default, portraits):
    done = in_this_process("identify", former_default / "made_by/dlib_resnet/club.db", portraits / PROBE)
    assert "Eileen Collins" in done.stdout


def test_a_model_keeps_its_scores_and_its_unfinished_run_resumes_to_them(former_default, portraits, tmp_path):
    run, data = (
        shutil.copytree(former_default / "run", tmp_path / "run"),
        unpacked(make.ARCHIVE, tmp_path / "old"),
    )
    in_this_process(
        "train", data / "data/folders", "--output", run, "--recipe", former_default / "short.toml"
    )
    for folder, tolerance in ((former_default / "own", 0.002), (run / "model", 0.01)):
        verifier = Verifier.load(folder)
        for person, photo in PEOPLE.items():
            result = verifier.verify(portraits / photo, portraits / PROBE)
            assert result.probability == pytest.approx(ANSWERS["own"][person], abs=tolerance)
