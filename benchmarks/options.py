"""Arguments that the benchmarks share."""

from pathlib import Path
from typing import Annotated

import typer

TeacherName = Annotated[
    str | None, typer.Option(metavar="MODEL", help="What the recipe's encoder learns from, as for `train`.")
]
LfwFolder = Annotated[Path, typer.Argument(metavar="LFW_FOLDER", help="Holds lfw/ and LFW's pair lists.")]
Data = Annotated[Path, typer.Argument(metavar="DATA", help="What `hybrid-tf prepare` made of it.")]
