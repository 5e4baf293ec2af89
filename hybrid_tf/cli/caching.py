"""`hybrid-tf cache`."""

import json
from typing import Annotated

import typer
from rich.filesize import decimal

from hybrid_tf.cli.options import Json


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Erase them all. Models' files stay.")] = False,
    as_json: Json = False,
) -> None:
    """List the folders whose faces search, group and check have kept, or erase those faces.

    Example: hybrid-tf cache --clear
    """
    from hybrid_tf.faces import cache_files
    from hybrid_tf.storage import cache_folder

    if clear:
        for path in cache_files.erase_all():
            typer.echo(f"{path} is in use, and is erased when that command ends.", err=True)
    listed = cache_files.sweep()
    if as_json:
        print(json.dumps({"folders": [each._asdict() for each in listed]}, default=str))
        return
    for each in listed:
        held = f"{each.folder}: {each.faces:,} faces of {each.photos:,} photos" if each.folder else "In use"
        print(f"{held}, {decimal(each.size)} in {each.file}")
    typer.echo(f"Folders with cached faces: {len(listed):,}. Your cache is {cache_folder()}.", err=True)
