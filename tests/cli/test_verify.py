import csv
import json
import os
import subprocess
import sys

import pytest
from PIL import Image

from hybrid_tf import NoFaceError, Verifier, __version__
from tests.support import BIN, ROOT, hybrid_tf, in_this_process, refusal, run


def test_different_people_exit_with_1_and_no_noise(portraits, tiny_folder):
    photos = portraits / "collins.png", portraits / "hopper.jpg"
    done = hybrid_tf("verify", *photos, "--json", "--far", 0.01, "--model", tiny_folder, expect=1)
    result = Verifier.load(tiny_folder).verify(*photos, far=0.01)
    assert done.stderr == ""
    assert json.loads(done.stdout) == {
        "probability": pytest.approx(result.probability, abs=2e-3),
        "verdict": "different",
        "same": False,
        "reason": None,
        "threshold": result.threshold,
        "model": result.model,
        "faces": [
            {
                "box": list(face.box),
                "count": 1,
                "landmarks": [pytest.approx(point, abs=0.2) for point in face.landmarks],
                "quality": pytest.approx(face.quality, abs=1e-3),
                "flaw": None,
                "weakness": None,
                "confidence": pytest.approx(face.confidence, abs=1e-3),
            }
            for face in result.faces
        ],
    }


def test_an_unsure_pair_exits_with_1_and_says_what_would_help(portraits, tiny_folder):
    photos = portraits / "collins.png", portraits / "collins_altered.jpg"
    done = in_this_process("verify", *photos, "--model", tiny_folder, "--threshold", 1, expect=1)
    verdict, reason = done.stdout.splitlines()
    assert verdict.startswith("unsure (") and "cannot tell" in reason and "try other photos" in reason
    assert "a stricter one applies" in reason


def test_the_best_match_in_a_group_is_named_and_explained(portraits, group_photo, tiny_folder, tmp_path):
    group, picture = tmp_path / "é, 写真.TIF", tmp_path / "why.png"
    group_photo.save(group)
    options = ("--faces", "best", "--explain", picture, "--model", tiny_folder)
    done = in_this_process("verify", group, portraits / "collins_altered.jpg", *options)
    assert done.stdout.startswith("same") and f"{group}: of 2 faces" in done.stdout
    assert Image.open(picture).format == "PNG" and picture.stat().st_mode & 0o777 == 0o600
    assert "threshold: 0." in done.stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--far", 0.00001], "too few to place a threshold; choose 0.0000"),
        (["--far", 1], "between 0 and 1"),
        (["--far", 0.01, "--threshold", 0.5], "only one of the two"),
        (["--explain", "a.pdf"], ".png"),
    ],
)
def test_bad_options_say_what_to_give(portraits, options, cause):
    assert cause in refusal("verify", portraits / "hopper.jpg", portraits / "collins.png", *options)


def test_an_explanation_never_replaces_a_photo(portraits):
    photos = portraits / "hopper.jpg", portraits / "collins.png"
    assert "one of the two photos" in refusal("verify", *photos, "--explain", photos[1])


@pytest.mark.parametrize(("name", "cause"), [("gone.jpg", "no such file"), ("notes.jpg", "not an image")])
def test_a_bad_photo_gives_one_line_and_no_score(portraits, name, cause):
    assert f"{portraits / name}: {cause}" in refusal("verify", portraits / "hopper.jpg", portraits / name)


def test_two_faceless_photos_are_no_match(portraits, tiny_folder):
    with pytest.raises(NoFaceError, match=r"wall\.png: no face found"):
        in_this_process("verify", portraits / "wall.png", portraits / "wall.png", "--model", tiny_folder)


@pytest.mark.parametrize("arguments", [[], ["a.jpg"], ["a.jpg", "b.jpg", "--pairs", "pairs.csv"]])
def test_wrong_arguments_say_what_to_give(arguments):
    assert "either two photos" in refusal("verify", *arguments)


def test_a_list_gets_a_row_for_every_row(portraits, tiny_folder, tmp_path):
    rows = [
        "a,b",
        "collins.png,collins_altered.jpg",
        "=1+é.jpg,hopper.jpg",
        "hopper.jpg",
        "collins.png,hopper.jpg",
    ]
    (tmp_path / "pairs.csv").write_text("\n".join(rows))
    options = ("--pairs", tmp_path / "pairs.csv", "--root", portraits, "--model", tiny_folder)
    done = hybrid_tf("verify", *options, expect=2, PYTHONIOENCODING="ascii")
    assert done.stdout.startswith("a,b,probability,same,error,verdict,reason\n")
    table = list(csv.DictReader(done.stdout.splitlines()))
    assert [
        (row["a"], row["same"], row["verdict"], bool(row["probability"]), bool(row["error"])) for row in table
    ] == [
        ("collins.png", "true", "same", True, False),
        ("'=1+é.jpg", "", "", False, True),
        ("hopper.jpg", "", "", False, True),
        ("collins.png", "false", "different", True, False),
    ]


def test_importing_and_help_do_not_load_tensorflow():
    script = "import sys; sys.modules['tensorflow'] = None; from hybrid_tf.cli.main import main; main()"
    assert "verify" in run(sys.executable, "-c", script, "--help").stdout


def test_the_version_and_flags_without_a_value():
    assert hybrid_tf("--version").stdout == f"hybrid-tf {__version__}\n"
    assert "--json" in (text := hybrid_tf("verify", "--help").stdout) and "bool" not in text


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
@pytest.mark.parametrize("how", ["its reader has left", "it is closed"])
def test_output_that_cannot_be_written_is_trouble_and_never_different(stream, how):
    reader, writer = os.pipe()
    os.close(reader)
    closing = {"stdout": ">&-", "stderr": "2>&-"}[stream] if how == "it is closed" else ""
    for arguments in {"stdout": ["--help", "--version"], "stderr": ["verify", "--no-such-option"]}[stream]:
        command = ["sh", "-c", f'exec "$0" {arguments} {closing}', BIN / "hybrid-tf"]
        assert subprocess.run(command, **{stream: writer}).returncode == 2
    os.close(writer)


def test_a_list_whose_reader_has_left_exits_with_2(portraits, tiny_folder, tmp_path):
    (tmp_path / "pairs.csv").write_text("collins.png,hopper.jpg")
    options = "--pairs", tmp_path / "pairs.csv", "--root", portraits, "--model", tiny_folder
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([BIN / "hybrid-tf", "verify", *options], text=True, **pipes) as process:
        process.stdout.close()
        assert "output was closed" in process.stderr.read()
    assert process.returncode == 2


def test_the_demo_gives_the_right_verdicts():
    lines = run(sys.executable, ROOT / "examples/demo.py").stdout.splitlines()
    assert [(line.split()[0], "altered copy" in line) for line in lines] == [("different", False)] + [
        ("same", True)
    ] * 2
