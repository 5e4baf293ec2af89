"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Model = Annotated[Path, typer.Option(metavar="DIR", help="A model folder.", show_default="the bundled model")]
Root = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="What the list's paths are relative to.", show_default="the list's folder"
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
