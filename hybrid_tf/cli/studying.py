"""`hybrid-tf study`. It needs the `train` extra."""

from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.cli.options import (
    Devices,
    RecipeName,
    Seed,
    start_with_train_extra,
)
from hybrid_tf.errors import HybridTFError, require_extra
from hybrid_tf.recipes.files import read_recipe
from hybrid_tf.studies import NAMES


def study(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of {', '.join(NAMES)}.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A prepared dataset.")],
    output: Annotated[
        Path,
        typer.Option(metavar="RUN", help="A training run, or a new folder. Results land in RUN/studies."),
    ],
    recipe: RecipeName = "fast",
    full: Annotated[
        bool, typer.Option("--full", help="The paper's sizes: every region, five repeats.")
    ] = False,
    repeats: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Of what a study trains itself: 3, or 5 with --full."),
    ] = None,
    devices: Devices = None,
    seed: Seed = 0,
) -> None:
    """Repeat one of the paper's studies, and print its table.

    If it is stopped, the same command resumes it.

    Example: hybrid-tf study modes data --output runs/fast
    """
    if name not in NAMES:
        raise HybridTFError(f"{name}: no such study; choose from {', '.join(NAMES)}")
    settings = read_recipe(recipe)
    require_extra("train", "sklearn")
    start_with_train_extra()
    from hybrid_tf.data.prepared import PreparedData
    from hybrid_tf.studies.bench import Bench
    from hybrid_tf.studies.running import run_study
    from hybrid_tf.training.devices import choose_strategy
    from hybrid_tf.training.run import Run

    strategy = choose_strategy(devices)
    run = Run(output, PreparedData.find(data), settings, seed).as_started()
    table = run_study(name, Bench(run, strategy, full, repeats or (5 if full else 3)))
    print(table.read_text(encoding="utf-8"), end="")
    typer.echo(f"This is in {table}, beside its .json and its plot.", err=True)
