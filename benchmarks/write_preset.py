"""Writes the preset dlib_resnet from a trained model, without the weights that are dlib's."""

from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.cli.main import run_command
from hybrid_tf.model.embedders.graph import WEIGHT_PREFIX
from hybrid_tf.model.folder import WEIGHTS_FILE, read_weights
from hybrid_tf.model.info import ModelInfo
from hybrid_tf.model.presets import DLIB_MODEL
from hybrid_tf.storage import write_arrays


def main(
    model: Annotated[Path, typer.Argument(help="What `hybrid-tf train --embedder dlib_resnet` made.")],
) -> None:
    """Replace the files of saved_models/dlib_resnet."""
    ours = {name: array for name, array in read_weights(model).items() if WEIGHT_PREFIX not in name}
    ModelInfo.read(model).write(DLIB_MODEL)
    write_arrays(DLIB_MODEL / WEIGHTS_FILE, ours)


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
