"""LFW View 2 for dlib_resnet, fitted anew without each pair of folds, beside dlib's own pipeline."""

import functools
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks import lfw_view2
from benchmarks.dlib_pipeline import DLIB_THRESHOLD, dlib_embedding
from benchmarks.lfw_view2 import Row
from benchmarks.options import Data, LfwFolder
from hybrid_tf import Result
from hybrid_tf.cli.main import run_command
from hybrid_tf.errors import HybridTFError
from hybrid_tf.evaluation.metrics import standard_error
from hybrid_tf.model.embedders.sources import read_embedder
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.runtime import start_tensorflow
from hybrid_tf.threads import usable_cores

RESULTS = lfw_view2.RESULTS.with_name("dlib_resnet_view2.csv")
RECIPE, FOLDS_PER_RUN = "embedder", 2


def report(rows: Sequence[Row]) -> str:
    scores = lfw_view2.as_columns(rows)
    verdicts = {
        "`dlib_resnet`, at a probability of 0.5": scores["probability"] > 0.5,
        f"dlib's own pipeline, at a distance of {DLIB_THRESHOLD}": scores["dlib_distance"] < DLIB_THRESHOLD,
    }
    lines = [
        f"| on {len(rows):,} pairs, {int(scores['failed'].sum())} failed | accuracy, % "
        "| false accepts | false rejects |\n|---|---|---|---|"
    ]
    for title, same in verdicts.items():
        right = 100 * (same == scores["label"])
        mistakes = f"{np.sum(same > scores['label'])} | {np.sum(same < scores['label'])}"
        lines.append(
            f"| {title} | {right.mean():.2f} ± {standard_error(right, scores['fold']):.2f} | {mistakes} |"
        )
    return "\n".join(lines)


def _run_group(lfw: Lfw, data: Path, folder: Path, held_out: Sequence[int]) -> list[Row]:
    import tensorflow as tf

    from hybrid_tf import Verifier
    from hybrid_tf.training.run import Run
    from hybrid_tf.training.train import train

    faces, recipe = lfw_view2.faces_without(lfw, data, held_out), lfw_view2.scored_recipe(RECIPE)
    run = Run(folder, faces, recipe, pretrained=read_embedder("dlib_resnet"))
    train(run, tf.distribute.get_strategy())
    pairs = [pair for pair in lfw.pairs("pairs.txt") if pair.fold in held_out]
    outcomes = list(Verifier.load(run.model_folder).verify_many([pair.paths for pair in pairs]))
    photos = sorted({path for pair in pairs for path in pair.paths})
    with ProcessPoolExecutor(usable_cores(), multiprocessing.get_context("spawn")) as pool:
        embed = functools.partial(dlib_embedding, enlargements=0)
        theirs = dict(zip(photos, pool.map(embed, photos, chunksize=32), strict=True))
    return [
        {
            "fold": pair.fold,
            "pair": index % (len(pairs) // len(held_out)) + 1,
            "label": int(bool(pair.same)),
            # A pair that fails is wrong.
            "probability": f"{outcome.probability:.6g}"
            if isinstance(outcome, Result)
            else int(not pair.same),
            "failed": int(not isinstance(outcome, Result)),
            "dlib_distance": f"{np.linalg.norm(theirs[pair.paths[0]] - theirs[pair.paths[1]]):.6g}",
        }
        for index, (pair, outcome) in enumerate(zip(pairs, outcomes, strict=True))
    ]


def main(
    lfw_folder: LfwFolder,
    data: Data,
    output: Annotated[Path, typer.Option(metavar="RUNS", help="The folder for the training runs.")],
    results: Annotated[
        Path, typer.Option(metavar="FILE", help="The scores, which each run adds to.")
    ] = RESULTS,
) -> None:
    """Run the folds that FILE lacks, and print both accuracies. It needs the `benchmark` extra."""
    lfw, rows = Lfw.in_folder(lfw_folder), lfw_view2.read_rows(results)
    tag = lfw_view2.settings_tag(lfw_view2.scored_recipe(RECIPE), FOLDS_PER_RUN)
    if any(row.get("settings") != tag for row in rows):
        raise HybridTFError(f"{results}: holds the scores of other settings; choose another --results")
    left = sorted(set(lfw.folds().values()) - {int(row["fold"]) for row in rows})
    start_tensorflow()
    for first in range(0, len(left), FOLDS_PER_RUN):
        held_out = left[first : first + FOLDS_PER_RUN]
        folder = output / "_".join(["without", *map(str, held_out)])
        rows += [{**row, "settings": tag} for row in _run_group(lfw, data, folder, held_out)]
        lfw_view2.write_rows(results, rows)
    print(report(rows))


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
