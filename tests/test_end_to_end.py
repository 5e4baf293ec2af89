"""From `tfds build` through the smoke recipe, killed once on the way, and `export` to a verdict."""

import subprocess
import time

import psutil
import pytest

from hybrid_tf import Verifier
from hybrid_tf.data.lfw import Lfw
from hybrid_tf.model.manifest import Manifest
from tests.support import BIN, call_saved_model, hybrid_tf, refusal, user_environment


def kill_after_first_network(command, run):
    with subprocess.Popen([BIN / "hybrid-tf", *command], env=user_environment()) as process:
        while not any(run.glob("convnets/*.npz")):
            assert process.poll() is None
            time.sleep(0.1)
        workers = psutil.Process(process.pid).children()
        process.kill()
    return workers


def is_working(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_from_tfds_build_to_a_verdict(built_data, small_lfw, tmp_path):
    run, lfw = tmp_path / "run", Lfw.in_folder(small_lfw)
    command = ("train", built_data, "--output", run, "--recipe", "smoke")
    workers = kill_after_first_network(command, run)
    psutil.wait_procs(workers, timeout=5)
    assert not any(map(is_working, workers)) and not (run / "model").exists()

    resumed = hybrid_tf(*command)
    assert resumed.stdout == f"{run / 'model'}\n"
    assert sum(line.startswith("warm_starts/") for line in resumed.stderr.splitlines()) < 2
    assert "WARNING" not in resumed.stderr and "fine-tuned weights" in resumed.stderr
    assert "different settings (recipe)" in hybrid_tf("train", built_data, "--output", run, expect=2).stderr

    seen, calibrated_on = Manifest.read(run / "model").seen
    splits = lfw.splits(seed=0)
    assert sorted(filter(seen.has_person, lfw.photos)) == sorted(
        splits["convnet"] + splits["rbm"] + splits["validation"]
    )
    assert sorted(filter(calibrated_on.has_person, lfw.photos)) == splits["calibration"]
    evaluate = ("evaluate", "--model", run / "model", "--pairs", small_lfw / "pairsDevTrain.txt")
    assert "4 of these 4 pairs" in refusal(*evaluate)
    assert "no test score" in hybrid_tf(*evaluate, "--allow-seen").stdout

    hybrid_tf("export", tmp_path / "served", "--model", run / "model")
    pairs, verifier = [pair.paths for pair in lfw.pairs("pairsDevTest.txt")], Verifier.load(run / "model")
    answer, results = (
        call_saved_model(tmp_path / "served/1", pairs),
        [verifier.verify(*pair) for pair in pairs],
    )
    assert answer["status"] == ["ok"] * 8
    assert answer["probability"] == pytest.approx([result.probability for result in results], abs=0.001)
    assert answer["same"] == [result.same for result in results]
    # Smoke learns little from 80 photos, but enough to rank a photo against itself above two strangers.
    assert verifier.verify(pairs[0][0], pairs[0][0]).probability > min(answer["probability"][4:])
