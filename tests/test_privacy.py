"""Neither the product nor a library under it reports to anyone, or keeps files of its own."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.recipes import TINY_DISTILLED, recipe_file
from tests.support import BIN, user_environment

HEAVY = "export", "prepare", "train"
# Keras's default settings, Matplotlib's list of fonts, and our own exported graphs.
HARMLESS = re.compile(r"keras\.json|fontlist-.*\.json|graphs-.*\.zip")
LOOPBACK = re.compile(r'"(::1|(::ffff:)?127\.0\.0\.1)"')
FORKS = """
import os, sys
from hybrid_tf import Verifier
verifier = Verifier.load()
if not os.fork():
    verifier.verify(*sys.argv[1:])
    sys.exit(0)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def in_an_empty_home(command, home):
    # ONNX Runtime also keeps quiet where it takes the machine for a build server.
    kept = {name: value for name, value in user_environment().items() if name in ("PATH", "PYTHONPATH")}
    home.mkdir()
    done = subprocess.run(command, env=kept | {"HOME": str(home)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace on PATH")
@pytest.mark.parametrize("command", ["verify", *(pytest.param(x, marks=pytest.mark.slow) for x in HEAVY)])
def test_a_command_connects_to_nobody_and_leaves_nothing_at_home(command, portraits, request, tmp_path):
    def train():
        recipe = recipe_file(TINY_DISTILLED, tmp_path)
        return [request.getfixturevalue("own_data"), "--output", tmp_path / "run", "--recipe", recipe]

    arguments = {
        "verify": lambda: [portraits / "collins.png", portraits / "collins_altered.jpg"],
        "export": lambda: [tmp_path / "exported"],
        "prepare": lambda: [request.getfixturevalue("own_people"), "--output", tmp_path / "data"],
        "train": train,
    }[command]()
    calls, home = tmp_path / "calls", tmp_path / "home"
    trace = "strace", "--follow-forks", "--seccomp-bpf", "--trace=connect,sendto,sendmsg", "--output", calls
    in_an_empty_home([*trace, BIN / "hybrid-tf", command, *arguments], home)
    assert "exited with 0" in calls.read_text()
    # Beam's workers talk to their own machine.
    assert [x for x in re.findall(".*AF_INET.*", calls.read_text()) if not LOOPBACK.search(x)] == []
    assert [path for path in home.rglob("*") if path.is_file() and not HARMLESS.fullmatch(path.name)] == []


def test_a_forked_child_exits_cleanly_and_the_library_leaves_nothing_at_home(portraits, tmp_path):
    photos = portraits / "collins.png", portraits / "hopper.jpg"
    in_an_empty_home([sys.executable, "-c", FORKS, *photos], tmp_path / "home")
    assert not list((tmp_path / "home").iterdir())
