"""The manual's commands as they stand, without their options in brackets, on few people and regions."""

import re
import shlex
import shutil
import sys
from dataclasses import replace

import pytest

from benchmarks.dlib_pipeline import packaged_file
from hybrid_tf.recipes.files import BUILT_IN
from hybrid_tf.training import convnet_stage
from tests.recipes import TINY_FAST, recipe_file
from tests.support import IN_MEMORY, ROOT, in_this_process, run, with_info
from tests.test_docs import PAGES

# These have tests of their own: `serve`, buckets, other runners (whose lines go on) and embedders.
NOT_RUN = re.compile(r"^serve|://BUCKET|\\$|\.onnx|runs/arcface|--embedder dlib")
TAKE_A_MODEL = ("verify", "search", "evaluate", "calibrate", "export", "beam score", "group", "check")

pytestmark = pytest.mark.slow


def blocks():
    """Each code block's commands, unless an earlier block had the same."""
    found = {}
    for page in PAGES:
        for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
            lines = re.findall(r"^hybrid-tf (.*)", re.sub(r"\[.*\]|[#>].*", "", block), re.MULTILINE)
            if lines := tuple(line.strip() for line in lines if not NOT_RUN.search(line)):
                found.setdefault(lines, pytest.param(lines, id=f"{page.relative_to(ROOT)}: {lines[0]}"))
    return list(found.values())


@pytest.fixture
def short_recipes(monkeypatch, tmp_path):
    regions = ("nose_small_colour", "eyes_small_grey", "jaw_small_grey")
    for name in [*BUILT_IN, "mine"]:
        path = recipe_file(replace(TINY_FAST, heads=1, regions=regions), tmp_path, name)
        monkeypatch.setitem(BUILT_IN, name, path)
    monkeypatch.setattr(convnet_stage, "_MAX_WORKERS", 1)


@pytest.fixture
def files(own_people, own_data, small_lfw, tiny_model, tmp_path, monkeypatch):
    """A working folder with every input that the manual names."""
    monkeypatch.chdir(tmp_path)
    first, second, *_, stranger = sorted(own_people.glob("*_*/*_000[12].jpg"))
    for names, target in {
        "A.jpg one.jpg PROBE": first,
        "B.jpg other.jpg": second,
        "stranger.jpg ann.jpg": stranger,
        "people PEOPLE SOURCE GALLERY photos sorted": own_people,
        "DATA": own_data,
        "LFW_FOLDER": small_lfw,
    }.items():
        for name in names.split():
            (tmp_path / name).symlink_to(target)
    for name in ("pairs.csv", "PAIR_LIST", "FILE"):
        (tmp_path / name).write_text("A.jpg,B.jpg,1\nA.jpg,stranger.jpg,0\n")
    (tmp_path / packaged_file().name).symlink_to(packaged_file())
    (tmp_path / "MANIFEST").write_text("A.jpg,a\nB.jpg,a\n")
    with_info(tiny_model, seen=()).save_to_preset(tmp_path / "bundled")
    return tmp_path


@pytest.mark.parametrize("lines", blocks())
def test_a_block_of_commands_runs(lines, files, short_recipes, built_data):
    if "data/hybrid_lfw" in lines[0]:
        (files / "data").symlink_to(built_data)
    for line in lines:
        words = shlex.split(line.replace("study NAME", "study filters"))
        if line.startswith("group") and "--output" in words:
            (files / "sorted").unlink()
        if line.startswith(TAKE_A_MODEL) and not {"--model", "--gallery"} & set(words):
            words += ["--model", "bundled"]
        if line.startswith("evaluate --pairs LFW_FOLDER") and {"dlib_resnet", "lfw_fast"} & set(words):
            words += ["--allow-seen"]  # The small LFW's lists name some of the real one's training people.
        if line.startswith("prepare LFW_FOLDER") and "--only" not in words:
            words += ["--only", "benchmark_pairs"]
        if line.startswith(("prepare", "beam")):
            words += ["--", *IN_MEMORY]
        # A model of one region, or of three steps' training, may give either verdict.
        done = in_this_process(
            *words, expect=(0, 1) if line.startswith(("verify", "search", "identify", "check")) else 0
        )
        assert done.output, line
        shutil.rmtree(files / "DIR", ignore_errors=True)


def test_the_keras_script_runs_and_its_model_verifies(files, own_data):
    shutil.rmtree(files / "bundled")
    script, _ = re.findall(r"```python\n(.*?)```", (ROOT / "docs/keras.md").read_text(), re.DOTALL)
    (files / "people-data").symlink_to(own_data)
    assert "val_accuracy" in run(sys.executable, "-c", script, cwd=files).stdout
    in_this_process("verify", "A.jpg", "B.jpg", "--model", "mine")
    in_this_process("verify", "A.jpg", "stranger.jpg", "--model", "mine", expect=1)
