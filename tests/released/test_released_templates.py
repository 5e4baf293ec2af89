"""What `make_templates.py` stored with the released code still opens, with today's presets too."""

import json
import shutil

import pytest

from hybrid_tf import Gallery, Hybrid, Template, Verifier
from tests.released import make, make_templates
from tests.released.make_templates import PEOPLE, PROBE
from tests.support import in_this_process, unpacked

ANSWERS = json.loads(make_templates.ANSWERS.read_bytes())


@pytest.fixture(scope="module")
def verifiers(fast_verifier, dlib_verifier, last_release):
    return {
        "lfw_fast": fast_verifier,
        "dlib_resnet": dlib_verifier,
        "own": Verifier.load(last_release / "own"),
    }


def stored(folder, photo):
    return Template.from_bytes((folder / photo).with_suffix(".template").read_bytes())


@pytest.mark.parametrize("model", ANSWERS)
def test_a_template_scores_as_its_photo_does(model, verifiers, last_release, portraits):
    verifier, folder = verifiers[model], last_release / "made_by" / model
    for person, photo in PEOPLE.items():
        probability = verifier.verify(stored(folder, photo), portraits / PROBE).probability
        assert probability == pytest.approx(
            verifier.verify(portraits / photo, portraits / PROBE).probability, abs=1e-3
        )
        if model != "dlib_resnet":  # Its RBMs are new.
            assert probability == pytest.approx(ANSWERS[model][person], abs=1e-3)
    assert verifier.verify(stored(folder, "collins_tiny.png"), portraits / PROBE).probability > 0.5


@pytest.mark.filterwarnings("ignore:The threshold is extrapolated")
@pytest.mark.parametrize("model", ANSWERS)
def test_a_gallery_names_its_people_and_takes_more(model, verifiers, last_release, portraits, tmp_path):
    path = shutil.copy(last_release / "made_by" / model / "club.db", tmp_path)
    with Gallery.open(path, verifiers[model]) as gallery:
        assert gallery.identify(portraits / PROBE, threshold=0.9)[0].person == "Eileen Collins"
        outcomes = gallery.enroll_people(
            {"Grace Hopper": portraits / "hopper.jpg", "Eileen Collins": portraits / PROBE}
        )
        assert [each.status for each in outcomes] == ["already enrolled", "enrolled"]
        assert gallery.identify(portraits / PROBE, threshold=0.9)[0].person == "Eileen Collins"
    if model != "own":
        done = in_this_process("identify", path, portraits / "hopper.jpg")
        assert "Grace Hopper" in done.stdout


def test_a_model_keeps_its_threshold_and_its_templates_through_a_new_fit(last_release, portraits, tmp_path):
    photos = portraits / "hopper.jpg", portraits / PROBE
    done = in_this_process("verify", *photos, "--model", last_release / "own")
    assert "threshold: 0.5000" in done.stdout and "run hybrid-tf calibrate" in done.stderr

    model = Hybrid.from_preset(last_release / "own")
    model.heads[0].rbms[0].kernel.assign(1.1 * model.heads[0].rbms[0].kernel)
    model.save_to_preset(tmp_path / "fitted")
    template = stored(last_release / "made_by/own", "hopper.jpg")
    assert Verifier.load(tmp_path / "fitted").verify(template, photos[0])


def test_an_unfinished_run_resumes_to_the_model_of_the_unbroken_run(last_release, portraits, tmp_path):
    run, data = (
        shutil.copytree(last_release / "run", tmp_path / "run"),
        unpacked(make.ARCHIVE, tmp_path / "old"),
    )
    options = "--embedder", "dlib_resnet", "--recipe", last_release / "short.toml"
    in_this_process("train", data / "data/folders", "--output", run, *options)
    verifier = Verifier.load(run / "model")
    for person, photo in PEOPLE.items():
        result = verifier.verify(portraits / photo, portraits / PROBE)
        assert result.probability == pytest.approx(ANSWERS["own"][person], abs=0.01)
