"""The entry point, and the one place where errors become an exit status."""

import contextlib
import errno
import io
import os
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import Annotated, Any, NoReturn

import typer

from hybrid_tf import __version__
from hybrid_tf.cli import (
    building,
    fetching,
    identifying,
    jobs,
    measuring,
    searching,
    serving,
    studying,
    verifying,
)
from hybrid_tf.errors import HybridTFError

_TROUBLE = 2

app = typer.Typer(
    help="Say whether two photos show the same person, or who is in a photo.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(verifying.verify)
app.command()(identifying.enroll)
app.command()(identifying.identify)
app.command()(identifying.people)
app.command()(identifying.forget)
app.command()(searching.search)
app.command()(measuring.evaluate)
app.command()(fetching.fetch)
app.command()(serving.export)
app.command()(serving.serve)
app.command(context_settings={"allow_extra_args": True})(building.prepare)
app.command()(building.train)
app.command()(building.recipe)
app.command()(measuring.calibrate)
app.command()(studying.study)
app.add_typer(jobs.app, name="beam")


def _print_version(asked: bool) -> None:
    if asked:
        print("hybrid-tf", __version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    command = typer.main.get_command(app)
    _show_flags_bare(command)
    run_command(command)


def _show_flags_bare(command: Any) -> None:
    """Typer's help would show `--json <bool>`, as if the flag took a value."""
    for parameter in command.get_params(typer.Context(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _show_flags_bare(subcommand)


def run_command(command: Callable[[], object]) -> NoReturn:
    """Any failure exits with 2. Python, Typer and Rich would exit with 1, which means "different"."""
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Lists are read as UTF-8, so their names are written as that, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    warnings.filterwarnings("ignore", module="PIL")  # Of large photos and odd metadata, which do no harm.
    try:
        sys.exit(_exit_status(command))
    except HybridTFError as error:
        _fail(" ".join(["hybrid-tf:", *str(error).splitlines()]))
    except BrokenPipeError:
        _fail("hybrid-tf: the output was closed before all of it was written")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _fail(f"hybrid-tf: {place}{error.strerror or error}; check the path and the disk")
    except Exception:
        _fail(traceback.format_exc().rstrip())  # A bug of ours.


def _exit_status(command: Callable[[], object]) -> int | str | None:
    if sys.stdout is None:
        raise BrokenPipeError(errno.EPIPE)
    output, status = sys.stdout, None
    try:
        command()
    except SystemExit as end:
        if end.code == 1 and end.__context__ and not isinstance(end.__context__, typer.Exit):
            raise end.__context__ from None
        status = end.code
    output.flush()
    return status


def _fail(message: str) -> NoReturn:
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        # Python flushes again as it exits, and changes the status where that fails.
        with contextlib.suppress(OSError):
            stream.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(_TROUBLE)
