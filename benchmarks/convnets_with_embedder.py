"""Whether the relational ConvNets add anything to dlib's network, on View 1's test people."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.options import Data
from hybrid_tf.cli.main import run_command
from hybrid_tf.evaluation.metrics import Roc
from hybrid_tf.model.embedders.sources import read_embedder
from hybrid_tf.people.sampling import first_photos, random_stream
from hybrid_tf.recipes.files import read_recipe
from hybrid_tf.runtime import start_tensorflow

_PAIRS, _PHOTOS_PER_PERSON = 4_000, 3


def main(
    data: Data,
    output: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the two new runs.")],
) -> None:
    """Fit RBMs over the embedder, with and without lfw_fast's ConvNets, and score both on the same pairs."""
    start_tensorflow()
    import tensorflow as tf

    from hybrid_tf.convnets.convnet import copy_weights
    from hybrid_tf.data.augmentation import AugmentedSplit, Mix
    from hybrid_tf.data.prepared import PreparedData
    from hybrid_tf.data.split import FaceSplit
    from hybrid_tf.inference.engine import Engine
    from hybrid_tf.model.hybrid import Hybrid
    from hybrid_tf.training.identity_stage import train_identity
    from hybrid_tf.training.rbm_stage import train_rbms
    from hybrid_tf.training.run import Run

    prepared, fast, rng = PreparedData.find(data), read_recipe("fast"), random_stream(0, "with embedder")
    test = prepared.split("test")
    assert isinstance(test, FaceSplit)
    copies = AugmentedSplit(test, first_photos(test.people, _PHOTOS_PER_PERSON), 1, 1, rng)
    faces, vectors = copies.take(np.arange(copies.size)), None
    trials = {"plain": copies.draw(_PAIRS, rng, Mix(0)), "poor": copies.draw(_PAIRS, rng, Mix(1))}

    print(
        "| RBMs over | pairs | accuracy at 0.5, % | ROC area | equal error rate, % |\n|---|---|---|---|---|"
    )
    for name, regions in (("the embedder", ()), ("the embedder and the ConvNets", fast.regions)):
        folder = output / ("hybrid" if regions else "alone")
        run = Run(folder, prepared, replace(fast, regions=regions), pretrained=read_embedder("dlib_resnet"))
        run.claim_folder()
        model = run.blank_model()
        if regions:
            copy_weights(Hybrid.from_preset("lfw_fast").convnets, model.convnets)
            shutil.copy(output / "alone/identity.npz", folder)
        train_identity(run, model)
        train_rbms(run, tf.distribute.get_strategy(), model)
        engine = Engine(model.as_stored())
        vectors = engine.vectors(faces.images, faces.landmarks) if vectors is None else vectors
        for kind, pairs in trials.items():
            batches = engine.score_pairs(faces.images, faces.landmarks, pairs, vectors)
            scores = np.concatenate([each.probability for each in batches])
            roc, accuracy = Roc(pairs.same, scores), np.mean((scores > 0.5) == pairs.same)
            cells = f"{100 * accuracy:.2f} | {roc.area:.4f} | {100 * roc.equal_error_rate:.2f}"
            print(f"| {name} | {kind} | {cells} |", flush=True)


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
