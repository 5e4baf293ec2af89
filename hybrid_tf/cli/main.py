"""The entry point, and the one place where errors become an exit status."""

import io
import sys
import traceback
import warnings
from collections.abc import Callable

import typer

from hybrid_tf.cli import building, jobs, measuring, searching, serving, studying, verifying
from hybrid_tf.errors import HybridTFError

_TROUBLE = 2

app = typer.Typer(
    help="Say whether two photos show the same person, with a hybrid ConvNet-RBM.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(verifying.verify)
app.command()(searching.search)
app.command()(measuring.evaluate)
app.command()(serving.export)
app.command()(serving.serve)
app.command(context_settings={"allow_extra_args": True})(building.prepare)
app.command()(building.train)
app.command()(measuring.calibrate)
app.command()(studying.study)
app.add_typer(jobs.app, name="beam")


def main() -> None:
    run_command(app)


def run_command(command: Callable[[], object]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Lists are read as UTF-8, so their names are written as that, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    warnings.filterwarnings("ignore", module="PIL")  # Of large photos and odd metadata, which do no harm.
    try:
        command()
    except HybridTFError as error:
        print("hybrid-tf:", *str(error).splitlines(), file=sys.stderr)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"hybrid-tf: {place}{error.strerror or error}; check the path and the disk", file=sys.stderr)
    except Exception:
        # A bug of ours. Python would exit with 1, which `verify` uses for "different".
        traceback.print_exc()
    sys.exit(_TROUBLE)
