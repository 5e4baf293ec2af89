"""Commands that make datasets and models. They need the `train` extra."""

import functools
from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.cli.options import RecipeName, named_recipe, require_extra
from hybrid_tf.data.sampling import DEFAULT_SAMPLE_PAIRS
from hybrid_tf.runtime import start_tensorflow

Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Decides every random draw.")]

_say = functools.partial(typer.echo, err=True)


def _start_with_train_extra() -> None:
    require_extra("train", "apache_beam", "tensorboard", "tensorflow_datasets")
    start_tensorflow()


def prepare(
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="The folder with lfw/ and LFW's pair lists.")
    ],
    output: Annotated[Path, typer.Option(metavar="DIR", help="The TFDS data folder to build in.")],
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CONFIG", help="faces, region_pairs or benchmark_pairs. Repeatable.", show_default="all"
        ),
    ] = None,
    sample_pairs: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="How many training pairs region_pairs holds, at 260 KB each."),
    ] = DEFAULT_SAMPLE_PAIRS,
    seed: Seed = 0,
) -> None:
    """Align LFW into TFRecords through TFDS and Beam, and print each config's folder."""
    _start_with_train_extra()
    from tfds_builders import prepare as building

    for folder in building.prepare(source, output, building.select(only or [], sample_pairs, seed), _say):
        print(folder)


def train(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A prepared dataset, or one config's folder in it.")
    ],
    output: Annotated[
        Path, typer.Option(metavar="RUN", help="The run's folder. The model lands in RUN/model.")
    ],
    recipe: RecipeName = "fast",
    devices: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="GPUs, or else logical CPUs, to mirror over.", show_default="every GPU"
        ),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Train all three stages, and print the model's folder. The same command again resumes."""
    settings = named_recipe(recipe)
    _start_with_train_extra()
    from hybrid_tf.data.prepared import PreparedData
    from hybrid_tf.training.devices import choose_strategy
    from hybrid_tf.training.run import Run
    from hybrid_tf.training.train import train as train_stages

    strategy = choose_strategy(devices)
    run = Run(output, PreparedData.find(data), settings, seed)
    run.claim_folder()
    _say(f"Training with the {recipe} recipe on {run.data.folder}")
    validation = train_stages(run, strategy).validation
    kept = "kept" if any(validation["fine_tuning_epoch_kept"]) else "did not keep"
    _say(f"Validation accuracy {validation['hybrid']:.1%}. Validation {kept} the fine-tuned weights.")
    print(run.model_folder)
