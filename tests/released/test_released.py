"""Files that the released code made still open, resume and score. `make.py` made them, and the answers."""

import contextlib
import hashlib
import json
import shutil
import sqlite3
import subprocess

import pytest
import tensorflow as tf

from hybrid_tf import Verifier
from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.presets.folder import MODEL_FILES
from hybrid_tf.recipes.files import RECIPE
from tests.recipes import recipe_file
from tests.released import make
from tests.support import IN_MEMORY, ROOT, in_this_process, unpacked

pytestmark = pytest.mark.xdist_group("released")
ANSWERS = json.loads(make.ANSWERS.read_bytes())
RELEASE = "ee1b921"
TOLERANCE = 0.001
FITS = [f"convnets/{make.REGION}", "rbms/0", "rbms/1", "hybrids/0"]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return unpacked(make.ARCHIVE, tmp_path_factory.mktemp("released"))


@pytest.fixture
def tiny(released, tmp_path):
    """The options that the runs were started with."""
    settings = (released / "runs/finished/run.json").read_text().replace("caution", "cohort_weight")
    recipe = RECIPE.validate_python(json.loads(settings)["recipe"])
    return "--recipe", recipe_file(recipe, tmp_path), "--seed", make.SEED


def assert_scores_as_released(model, answers, photos, pairs):
    verifier, paths = Verifier.load(model), [(photos / a, photos / b) for a, b in pairs]
    for pair, old in zip(paths, answers["results"], strict=True):
        result = verifier.verify(*pair)
        assert result.probability == pytest.approx(old["probability"], abs=TOLERANCE), pair
        assert (result.same, result.threshold) == (old["same"], old["threshold"])
    for rate, threshold in answers["thresholds"].items():
        assert verifier.verify(*paths[0], far=float(rate)).threshold == pytest.approx(threshold)


def write_times(folder, pattern):
    return {path: path.stat().st_mtime_ns for path in folder.rglob(pattern)}


def logged_epochs(run):
    """By fit, counted from 0. The stored runs have no logs, so these were all trained here."""
    epochs = {}
    for log in run.rglob("train/events.*"):
        events = tf.compat.v1.train.summary_iterator(str(log))
        steps = [event.step for event in events for each in event.summary.value if each.tag == "epoch_loss"]
        epochs.setdefault(str(log.parents[1].relative_to(run / "logs")), []).extend(steps)
    return {fit: sorted(steps) for fit, steps in epochs.items()}


@pytest.mark.parametrize("kind", make.SOURCES)
def test_a_dataset_opens_whole_and_is_not_built_again(released, kind):
    data, (source, *options) = released / "data" / kind, make.SOURCES[kind]
    done = in_this_process("prepare", released / source, "--output", data, *options, "--", *IN_MEMORY)
    assert "Already prepared" in done.stderr
    assert done.stdout.splitlines() == [str(data / name / "1.0.0") for name in ANSWERS["datasets"][kind]]
    for name, splits in ANSWERS["datasets"][kind].items():
        assert make.digests(name, data) == splits
        if not name.endswith("benchmark_pairs"):
            prepared, faces_per_record = PreparedData.find(data / name), 1 if name.endswith("faces") else 2
            for split, records in splits.items():
                assert prepared.split(split).size == faces_per_record * len(records)


@pytest.mark.parametrize("stage", make.STOPPED_IN)
def test_an_unfinished_run_resumes_to_the_model_of_the_unbroken_run(released, tiny, stage):
    run, stopped = released / "runs" / stage, make.STOPPED_IN[stage]
    finished = write_times(run, "*.npz")
    del finished[run / f"{stopped}.npz"]
    in_this_process("train", released / "data/folders", "--output", run, *tiny)

    later = FITS[FITS.index(stopped) + 1 :]
    assert logged_epochs(run) == {stopped: [1]} | {fit: [0, 1] for fit in later}
    assert finished.items() <= write_times(run, "*.npz").items()
    unbroken = ANSWERS["models"]["runs/finished/model"]
    assert_scores_as_released(run / "model", unbroken, released / "people", make.PEOPLE_PAIRS)


@pytest.mark.parametrize("model", ANSWERS["models"])
def test_a_model_keeps_its_scores_its_thresholds_and_whom_it_saw(released, model):
    answers = ANSWERS["models"][model]
    assert_scores_as_released(released / model, answers, released / "people", make.PEOPLE_PAIRS)
    done = in_this_process("evaluate", released / "everyone", "--model", released / model, "--json")
    assert answers["seen"].items() <= json.loads(done.stdout).items()


@pytest.fixture
def once_bundled(tmp_path):
    (folder := tmp_path / "lfw_fast").mkdir()
    for name in MODEL_FILES[:2]:
        stored = subprocess.run(
            ["git", "show", f"{RELEASE}:saved_models/lfw_fast/{name}"], capture_output=True, cwd=ROOT
        )
        if stored.returncode:
            pytest.skip("needs the git history")
        (folder / name).write_bytes(stored.stdout)
    return folder


def test_the_model_that_was_bundled_keeps_its_scores_and_thresholds(once_bundled, portraits):
    assert_scores_as_released(once_bundled, ANSWERS["bundled"], portraits, make.PORTRAIT_PAIRS)


def test_a_run_of_a_built_in_recipe_that_has_since_changed_goes_on_with_its_own(released, tmp_path):
    run = shutil.copytree(released / "runs/stage3", tmp_path / "run")
    settings = json.loads((run / "run.json").read_bytes())
    settings["recipe"]["name"] = "fast"
    (run / "run.json").write_text(json.dumps(settings))
    in_this_process("train", released / "data/folders", "--output", run, "--seed", make.SEED)
    unbroken = ANSWERS["models"]["runs/finished/model"]
    assert_scores_as_released(run / "model", unbroken, released / "people", make.PEOPLE_PAIRS)


@pytest.mark.parametrize("name", ANSWERS["studies"])
def test_a_study_prints_its_stored_table_without_training(released, tiny, name):
    run = released / "runs/finished"
    before = write_times(run, "*.np[yz]")
    done = in_this_process("study", name, released / "data/folders", "--output", run, *tiny, "--repeats", 1)
    assert done.stdout == ANSWERS["studies"][name]
    assert write_times(run, "*.np[yz]") == before and not logged_epochs(run)


def test_a_search_over_an_old_cache_gives_the_old_matches(released, once_bundled, tmp_path):
    key = hashlib.sha256(bytes((released / "gallery").resolve())).hexdigest()[:16]
    cache = shutil.copy(released / "cache/gallery.sqlite", tmp_path / f"gallery-{key}.v1.sqlite")
    with contextlib.chdir(released):
        done = in_this_process(
            "search", "people/p01/2.jpg", "gallery", "--cache", tmp_path, "--json", "--model", once_bundled
        )
    found, old = json.loads(done.stdout), ANSWERS["search"]

    assert found["matches"] and len(found["errors"]) == len(old["errors"]) == 1
    assert found["threshold"] == pytest.approx(old["threshold"], abs=TOLERANCE)
    for match, expected in zip(found["matches"], old["matches"], strict=True):
        assert (match["photo"], match["same"]) == (expected["photo"], expected["same"])
        assert match["probability"] == pytest.approx(expected["probability"], abs=TOLERANCE)
    # The photos are aligned again, and a file of the present format replaces the old one.
    [new] = tmp_path.glob("*.sqlite")
    assert new != cache
    with contextlib.closing(sqlite3.connect(new)) as database:
        assert database.execute("SELECT count(*) FROM faces").fetchone() == (old["faces"],)
