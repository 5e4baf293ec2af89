"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.errors import HybridTFError
from hybrid_tf.training.recipes import RECIPES, Recipe

Model = Annotated[Path, typer.Option(metavar="DIR", help="A model folder.", show_default="the bundled model")]
Root = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="What the list's paths are relative to.", show_default="the list's folder"
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
RecipeName = Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(RECIPES)}.")]


def named_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise HybridTFError(f"--recipe {name}: no such recipe; choose from {', '.join(RECIPES)}")
    return RECIPES[name]
