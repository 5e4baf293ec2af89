"""Refits a preset on LFW in place. What makes its templates stays, so that users' templates go on working."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from benchmarks.groups import read_groups
from benchmarks.options import Data, LfwFolder
from hybrid_tf.cli.main import run_command
from hybrid_tf.model.embedders.sources import read_embedder
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.presets.embedder import WEIGHT_PREFIX
from hybrid_tf.presets.folder import WEIGHTS_FILE, read_weights
from hybrid_tf.presets.names import DLIB_MODEL, PRESETS
from hybrid_tf.recipes.files import read_recipe
from hybrid_tf.runtime import start_tensorflow
from hybrid_tf.storage import write_arrays

if TYPE_CHECKING:
    from hybrid_tf.data.prepared import PreparedData


def faces_without(lfw: Lfw, data: Path, left_out: set[str]) -> "PreparedData":
    from hybrid_tf.data.prepared import PreparedData
    from hybrid_tf.data.regrouped import RegroupedFaces

    people = tuple((split, frozenset(names) - left_out) for split, names in lfw.splits(seed=0).items())
    source = f"{lfw.split_source} without {len(left_out)} listed people"
    return RegroupedFaces(PreparedData.find(data).folder, people, source)


def _refit_dlib_resnet(folder: Path, faces: "PreparedData") -> None:
    """Its local spread, its RBMs and its thresholds. It is written without the weights that are dlib's."""
    import tensorflow as tf

    from hybrid_tf import Hybrid
    from hybrid_tf.training.identity_stage import IDENTITY_FILE
    from hybrid_tf.training.run import Run
    from hybrid_tf.training.train import train

    old = Hybrid.from_preset(DLIB_MODEL)
    run = Run(folder, faces, read_recipe("embedder"), pretrained=read_embedder(DLIB_MODEL.name))
    run.claim_folder()
    assert old.identity
    write_arrays(folder / IDENTITY_FILE, {x.name: x.numpy() for x in old.identity.fitted_weights()})
    info = train(run, tf.distribute.get_strategy())
    replace(info, seen=old.info.seen, former_templates=old.info.former_templates).write(DLIB_MODEL)
    weights = read_weights(run.model_folder)
    write_arrays(
        DLIB_MODEL / WEIGHTS_FILE, {name: x for name, x in weights.items() if WEIGHT_PREFIX not in name}
    )


def _recalibrate_lfw_fast(folder: Path, faces: "PreparedData") -> None:
    from hybrid_tf import Hybrid
    from hybrid_tf.training.calibration_stage import calibrate
    from hybrid_tf.training.run import Run

    model = Hybrid.from_preset("lfw_fast")
    calibrate(Run(folder, faces, read_recipe("fast")), model)
    model.info.write(PRESETS["lfw_fast"])


def main(
    preset: Literal["lfw_fast", "dlib_resnet"],
    lfw_folder: LfwFolder,
    data: Data,
    output: Annotated[Path, typer.Option(metavar="RUN", help="The folder for the training run.")],
    leave_out: Annotated[
        list[Path] | None,
        typer.Option(metavar="GROUPS.csv", help="People to keep for measuring. Repeatable."),
    ] = None,
) -> None:
    """Replace dlib_resnet's local spread, RBMs and thresholds, or lfw_fast's thresholds."""
    lfw = Lfw.in_folder(lfw_folder)
    left_out = {person for group in read_groups(lfw, leave_out or []).values() for person in group}
    start_tensorflow()
    refit = _refit_dlib_resnet if preset == DLIB_MODEL.name else _recalibrate_lfw_fast
    refit(output, faces_without(lfw, data, left_out))


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
