"""Neither the product nor a library under it reports to anyone, or keeps files of its own."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.support import BIN, user_environment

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
@pytest.mark.parametrize("command", ["verify", pytest.param("export", marks=pytest.mark.slow)])
def test_a_command_connects_to_nobody_and_leaves_nothing_at_home(command, portraits, tmp_path):
    arguments = {
        "verify": [portraits / "collins.png", portraits / "collins_altered.jpg"],
        "export": [tmp_path / "exported"],
    }[command]
    calls, home = tmp_path / "calls", tmp_path / "home"
    trace = "strace", "--follow-forks", "--seccomp-bpf", "--trace=connect,sendto,sendmsg", "--output", calls
    in_an_empty_home([*trace, BIN / "hybrid-tf", command, *arguments], home)
    assert "exited with 0" in calls.read_text()
    assert not re.findall(".*AF_INET.*", calls.read_text())
    # Keras writes its default settings when it is first imported.
    assert {path.name for path in home.rglob("*") if path.is_file()} <= {"keras.json"}


def test_a_forked_child_exits_cleanly_and_the_library_leaves_nothing_at_home(portraits, tmp_path):
    photos = portraits / "collins.png", portraits / "hopper.jpg"
    in_an_empty_home([sys.executable, "-c", FORKS, *photos], tmp_path / "home")
    assert not list((tmp_path / "home").iterdir())
