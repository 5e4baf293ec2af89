"""The entry point, and the one place where errors become an exit status."""

import atexit
import contextlib
import errno
import gc
import importlib
import io
import os
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import Annotated, Any, NoReturn

import typer

from hybrid_tf import __version__
from hybrid_tf.errors import HybridTFError

_TROUBLE = 2
_OBJECTS_BETWEEN_COLLECTIONS = 100_000

# Each command's module. Only that of the one which runs is imported.
_COMMANDS = {
    "verify": "verifying",
    "enroll": "enrolling",
    "identify": "identifying",
    "people": "people",
    "rename": "people",
    "forget": "people",
    "migrate": "enrolling",
    "search": "searching",
    "group": "sorting",
    "check": "sorting",
    "cache": "caching",
    "evaluate": "measuring",
    "fetch": "fetching",
    "export": "exporting",
    "serve": "serving",
    "prepare": "building",
    "train": "building",
    "recipe": "building",
    "calibrate": "measuring",
    "study": "studying",
    "beam": "jobs",
}


def application(only: str | None = None) -> typer.Typer:
    """With every command, unless `only` names one."""
    app = typer.Typer(
        help="Say whether two photos show the same person, or who is in a photo.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    app.callback()(_options)
    for name in [only] if only in _COMMANDS else _COMMANDS:
        module = importlib.import_module(f"{__package__}.{_COMMANDS[name]}")
        if name == "beam":
            app.add_typer(module.app, name=name)
        else:
            app.command(context_settings={"allow_extra_args": name == "prepare"})(getattr(module, name))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print("hybrid-tf", __version__)
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Imports make many lasting objects, which the collector would walk again and again, and last at the exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    command = typer.main.get_command(application(next(iter(sys.argv[1:]), None)))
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
