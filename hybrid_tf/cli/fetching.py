"""`hybrid-tf fetch`."""

from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.errors import HybridTFError
from hybrid_tf.presets import dlib_file
from hybrid_tf.presets.names import PRESETS


def fetch(
    preset: Annotated[str, typer.Argument(metavar="PRESET", help=f"The preset: {dlib_file.NAME}.")],
    source: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="FILE", help="Take the maker's .dat.bz2 or .dat file, and download nothing."
        ),
    ] = None,
) -> None:
    """Download a preset's weights into your cache folder, and print their path.

    Example: hybrid-tf fetch dlib_resnet
    """
    if preset not in PRESETS:
        raise HybridTFError(f"{preset}: no such preset; choose {dlib_file.NAME}")
    if preset != dlib_file.NAME:
        typer.echo(f"{preset} comes with hybrid-tf, so there is nothing to fetch.", err=True)
        print(PRESETS[preset])
        return
    if source:
        dlib_file.copy_dlib_file(source)
    else:
        dlib_file.dlib_file()
    print(dlib_file.cached_path())
