"""From folders of people to a served verdict, with kills and a full disk on the way."""

import json
import subprocess
import time

import psutil
import pytest

from hybrid_tf import Verifier
from hybrid_tf.data.prepared import PreparedData
from tests.support import (
    BIN,
    IN_MEMORY,
    call_saved_model,
    hybrid_tf,
    in_this_process,
    on_a_full_disk,
    user_environment,
)

pytestmark = pytest.mark.slow


def kill_once_written(command, folder, pattern):
    """Returns when the command and all its workers are dead."""
    with subprocess.Popen([BIN / "hybrid-tf", *command], env=user_environment()) as process:
        while not subprocess.run(["find", folder, "-path", pattern], capture_output=True).stdout:
            assert process.poll() is None
            time.sleep(0.05)
        workers = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    deadline = time.monotonic() + 60
    while any(map(is_working, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def is_working(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_prepare_survives_kills_and_a_full_disk(own_people, own_data, tmp_path):
    data = tmp_path / "data"
    command = ("prepare", own_people, "--output", data)
    # Mid-work: a Beam worker that is still starting waits two idle minutes for its dead runner.
    kill_once_written(command, data, "*/aligned/beam-temp-faces*/*")
    kill_once_written((*command, "--", *IN_MEMORY), data, "*/aligned/rejects.csv")
    assert "File too large" in on_a_full_disk((*command, "--", *IN_MEMORY), 300_000)
    assert not any(data.glob("*/faces/1.0.0"))

    in_this_process(*command, "--", *IN_MEMORY)
    ours, unbroken = PreparedData.find(data), PreparedData.find(own_data)
    assert all(ours.identities(split) == unbroken.identities(split) for split in unbroken.split_names)
    assert not any(data.rglob(".incomplete-*"))


def test_train_survives_kills_and_a_full_disk_and_its_model_is_served(own_people, own_data, tmp_path):
    run, recipe = tmp_path / "run", tmp_path / "short.toml"
    recipe.write_text(
        'base = "smoke"\nregions = ["face_medium_colour", "nose_medium_grey"]\nheads = 3\n'
        "warm_start.epochs = 1\nrbm.epochs = 2\njoint.epochs = 1"
    )
    command = ("train", own_data, "--output", run, "--recipe", recipe)
    kill_once_written(command, run, "*/convnets/*.npz")
    kill_once_written(command, run, "*/rbms/1.npz")
    before = {path: path.read_bytes() for path in run.glob("convnets/*.npz")}
    assert f"{run}" in on_a_full_disk(command, 100_000)
    assert not (run / "model").exists()

    resumed = hybrid_tf(*command)
    assert resumed.stdout == f"{run / 'model'}\n" and not any(run.rglob(".incomplete-*"))
    assert "convnets/" not in resumed.stderr and all(path.read_bytes() == before[path] for path in before)
    assert "WARNING" not in resumed.stderr and "fine-tuned weights" in resumed.stderr
    result = json.loads(in_this_process("evaluate", own_people, "--model", run / "model", "--json").stdout)
    assert result["people_left_out"] == 16 and result["pairs"] >= 24

    in_this_process("export", tmp_path / "served", "--model", run / "model")
    first, *others = sorted(own_people.glob("*_*/*_0001.jpg"))[:4]
    pairs, verifier = [(first, photo) for photo in (first, *others)], Verifier.load(run / "model")
    answer, results = (
        call_saved_model(tmp_path / "served/1", pairs),
        [verifier.verify(*pair) for pair in pairs],
    )
    assert answer["status"] == ["ok"] * 4
    assert answer["probability"] == pytest.approx([result.probability for result in results], abs=0.001)
    # It learns little from 33 photos, but enough to rank a photo against itself above every stranger.
    assert results[0].probability > max(answer["probability"][1:])
