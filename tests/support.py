"""Running the product as a user does."""

import contextlib
import itertools
import json
import os
import resource
import socket
import subprocess
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

from typer.testing import CliRunner

from hybrid_tf.cli.main import application

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
# Beam without worker processes, each of which would load TensorFlow.
IN_MEMORY = ("--runner=FnApiRunner",)


def user_environment(**extra):
    """Without the settings that starting TensorFlow left in this process."""
    ours = ("TF_", "GRPC_", "KERAS_")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)} | extra


def run(*command, expect=0, cwd=None, **environment):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, cwd=cwd, env=user_environment(**environment)
    )
    assert done.returncode == expect, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def hybrid_tf(*arguments, **options):
    return run(BIN / "hybrid-tf", *arguments, **options)


def in_this_process(*arguments, expect=0):
    """A command without the start-up. Bad input is raised, not printed."""
    done = CliRunner().invoke(application(arguments[0]), list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code in (expect if isinstance(expect, tuple) else (expect,)), done.output
    return done


def refusal(*arguments):
    """The one line that a command prints for bad input."""
    done = hybrid_tf(*arguments, expect=2)
    assert done.stdout == ""
    [line] = done.stderr.splitlines()
    return line


@contextlib.contextmanager
def serving(*options):
    """Yields the address of `hybrid-tf serve`, which must print no traceback."""
    command = [BIN / "hybrid-tf", "serve", "--port", "0", *map(str, options)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=user_environment(), **pipes) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield address
        finally:
            process.terminate()
        errors = process.stderr.read()
        assert "Traceback" not in errors, errors[-3000:]


def call_saved_model(folder, pairs):
    script = ROOT / "tests/export/call_saved_model.py"
    return json.loads(run(sys.executable, script, folder, *itertools.chain(*pairs), cwd=folder).stdout)


def unpacked(archive, folder):
    with tarfile.open(archive) as opened:
        opened.extraction_filter = getattr(tarfile, "data_filter", None)  # From Python 3.11.4.
        opened.extractall(folder)
    return folder


def preset_with(preset, **changes):
    return replace(preset, info=replace(preset.info, **changes))


def with_info(model, **changes):
    """A copy of a Hybrid, with other facts about it."""
    return model.from_stored(preset_with(model.as_stored(), **changes))


def on_a_full_disk(command, room):
    """The last line of a command that cannot write a file above `room` bytes."""
    with subprocess.Popen(
        [BIN / "hybrid-tf", *command], env=user_environment(), stderr=subprocess.PIPE, text=True
    ) as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
        errors = process.stderr.read()
    assert process.returncode == 2 and "Traceback" not in errors and "Generating" not in errors, errors
    return errors.splitlines()[-1]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
