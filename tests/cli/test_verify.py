import csv
import json
import sys

import pytest

from tests.support import ROOT, hybrid_tf, refusal, run


def test_different_people_exit_with_1_and_no_noise(verifier, portraits):
    photos = portraits / "collins.png", portraits / "hopper.jpg"
    done = hybrid_tf("verify", *photos, "--json", expect=1)
    probability = pytest.approx(verifier.verify(*photos).probability, abs=1e-4)
    assert (json.loads(done.stdout), done.stderr) == ({"probability": probability, "same": False}, "")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("gone.jpg", "no such file"), ("notes.jpg", "not an image"), ("wall.png", "no face found")],
)
def test_a_bad_photo_gives_one_line_and_no_score(portraits, name, cause):
    assert f"{portraits / name}: {cause}" in refusal("verify", portraits / "hopper.jpg", portraits / name)


@pytest.mark.parametrize("arguments", [[], ["a.jpg"], ["a.jpg", "b.jpg", "--pairs", "pairs.csv"]])
def test_wrong_arguments_say_what_to_give(arguments):
    assert "either two photos" in refusal("verify", *arguments)


def test_a_list_gets_a_row_for_every_row(portraits, tmp_path):
    rows = [
        "a,b",
        "collins.png,collins_altered.jpg",
        "=1+é.jpg,hopper.jpg",
        "hopper.jpg",
        "collins.png,hopper.jpg",
    ]
    (tmp_path / "pairs.csv").write_text("\n".join(rows))
    done = hybrid_tf(
        "verify", "--pairs", tmp_path / "pairs.csv", "--root", portraits, expect=2, PYTHONIOENCODING="ascii"
    )
    assert done.stdout.startswith("a,b,probability,same,error\n")
    table = list(csv.DictReader(done.stdout.splitlines()))
    assert [(row["a"], row["same"], bool(row["probability"]), bool(row["error"])) for row in table] == [
        ("collins.png", "true", True, False),
        ("'=1+é.jpg", "", False, True),
        ("hopper.jpg", "", False, True),
        ("collins.png", "false", True, False),
    ]


def test_importing_and_help_do_not_load_tensorflow():
    script = "import sys; sys.modules['tensorflow'] = None; from hybrid_tf.cli.main import main; main()"
    assert "verify" in run(sys.executable, "-c", script, "--help").stdout


def test_the_demo_gives_the_right_verdicts():
    lines = run(sys.executable, ROOT / "examples/demo.py").stdout.splitlines()
    assert [(line.split()[0], "altered copy" in line) for line in lines] == [("different", False)] + [
        ("same", True)
    ] * 2
