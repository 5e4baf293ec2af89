"""Options that several commands share."""

import importlib.util
from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.errors import HybridTFError
from hybrid_tf.runtime import start_tensorflow
from hybrid_tf.training.recipes import RECIPES, Recipe

Model = Annotated[Path, typer.Option(metavar="DIR", help="A model folder.", show_default="the bundled model")]
Root = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="What the list's paths are relative to.", show_default="the list's folder"
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Far = Annotated[
    float | None,
    typer.Option(
        metavar="RATE",
        help="Decide so as to accept this share of strangers, such as 0.01.",
        show_default="at 0.5",
    ),
]
MostRejected = Annotated[
    float, typer.Option(min=0, max=1, metavar="SHARE", help="Fail when more than this share cannot be used.")
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Decides every random draw.")]
Devices = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", help="GPUs, or else logical CPUs, to mirror over.", show_default="every GPU"
    ),
]
RecipeName = Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(RECIPES)}.")]


def named_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise HybridTFError(f"--recipe {name}: no such recipe; choose from {', '.join(RECIPES)}")
    return RECIPES[name]


def beam_flags(context: typer.Context) -> list[str]:
    """What follows `--`. Beam itself would pass over a stray word in silence."""
    if context.args and not context.args[0].startswith("--"):
        raise HybridTFError(f"{context.args[0]}: one argument too many; put a path with spaces in quotes")
    return context.args


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if not importlib.util.find_spec(module):
            raise HybridTFError(
                f"{module} is not installed; install hybrid-tf again with its {extra} extra "
                f"(in a clone: pip install -e '.[{extra}]')"
            )


def start_with_train_extra() -> None:
    require_extra("train", "apache_beam", "tensorboard", "tensorflow_datasets")
    start_tensorflow()
