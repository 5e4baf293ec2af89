"""LFW View 2, unrestricted: a model trained from nothing for each held-out group of folds."""

import csv
import hashlib
import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from benchmarks.accuracy_table import accuracy_table, correctness
from benchmarks.options import Data, LfwFolder, TeacherName
from hybrid_tf.cli.main import run_command
from hybrid_tf.cli.options import RecipeName
from hybrid_tf.errors import HybridTFError
from hybrid_tf.people.lfw import TWICE_NAMED, Lfw
from hybrid_tf.people.sampling import split_people
from hybrid_tf.recipes.files import RECIPE, read_recipe
from hybrid_tf.recipes.recipe import Recipe
from hybrid_tf.runtime import start_tensorflow
from hybrid_tf.storage import staged

if TYPE_CHECKING:
    from hybrid_tf.data.prepared import PreparedData

RESULTS = Path(__file__).with_name("results") / "lfw_view2.csv"
CONVNET_RBM_RESULTS = RESULTS.with_name("convnet_rbm_view2.csv")
_PAPERS_TABLE_4 = {"convnet": "85.05", "rbm": "93.45", "fine_tuned": "93.58", "probability": "93.83 ± 0.52"}

Row = Mapping[str, Any]


def training_people(lfw: Lfw, held_out: Sequence[int]) -> dict[str, list[str]]:
    """Only people whom another fold's pairs name: anyone else might belong to a held-out fold."""
    people = {person for person, fold in lfw.folds().items() if fold not in held_out} - TWICE_NAMED
    return split_people({person: len(lfw.photos[person]) for person in people}, seed=0)


def faces_without(lfw: Lfw, data: Path, held_out: Sequence[int]) -> "PreparedData":
    from hybrid_tf.data.prepared import PreparedData
    from hybrid_tf.data.records import FACES
    from hybrid_tf.data.regrouped import RegroupedFaces

    prepared = PreparedData.find(data)
    if prepared.config != FACES:
        raise HybridTFError(f"{data}: holds no faces; prepare it with --only faces")
    people = tuple((split, frozenset(names)) for split, names in training_people(lfw, held_out).items())
    return RegroupedFaces(prepared.folder, people, f"pairs.txt without folds {held_out}")


def read_rows(path: Path) -> list[Row]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines())) if path.exists() else []


def as_columns(rows: Sequence[Row]) -> dict[str, np.ndarray]:
    return {name: np.array([float(row[name]) for row in rows]) for name in rows[0] if name != "settings"}


def report(rows: Sequence[Row], folds_a_run: int) -> str:
    """Every step's accuracy over all the rows, then each run's, as Markdown."""
    scores, accuracies, minutes = as_columns(rows), [], []
    for first in range(0, len(folds := np.unique(scores["fold"])), folds_a_run):
        in_run = np.isin(scores["fold"], folds[first : first + folds_a_run])
        run = {name: column[in_run] for name, column in scores.items()}
        accuracies.append(f"{100 * correctness(run, 'probability').mean():.2f}")
        minutes.append(run["core_minutes"][0])
    timed = [each for each in minutes if not np.isnan(each)]  # A run that was resumed has no time.
    cost = f" One trains in {np.mean(timed):.0f} core-minutes on average." if timed else ""
    return f"{accuracy_table(scores, _PAPERS_TABLE_4)}\n\nThe runs score {', '.join(accuracies)}.{cost}"


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    with staged(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, rows[0], lineterminator="\n")
        table.writeheader()
        table.writerows(rows)


def scored_recipe(name: str | Path) -> Recipe:
    """Every decision is at 0.5, so no other threshold is needed."""
    return replace(read_recipe(name), calibration_pairs=0)


def settings_tag(recipe: Recipe, folds_a_run: int) -> str:
    """Tells apart runs whose scores must not be mixed. A new setting changes it only once it is used."""
    ignored: dict[str, Any] = {"name": True}
    if not recipe.regions:  # These are inherited, and change nothing without ConvNets.
        ignored |= dict.fromkeys(("convnet", "joint"), True)
        ignored["feature_pool"] = {"deviation", "deviation_with_identity"}
    if recipe.siamese:  # Only the studies train on stacked pairs.
        unused = "convnet", "convnet_loss", "all_modes", "batch_normalisation", "bfloat16"
        ignored |= dict.fromkeys(unused, True)
    if recipe.started_rbm:
        ignored["rbm"] = True
    settings = RECIPE.dump_python(recipe, mode="json", exclude=ignored, exclude_defaults=True)
    digest = hashlib.sha256(json.dumps([settings, folds_a_run], sort_keys=True).encode()).hexdigest()
    return f"{recipe.name}-{digest[:8]}"


def _core_minutes() -> float:
    """The processor time of this process and its finished workers. Other work on the machine adds none."""
    return sum(os.times()[:4]) / 60


def _run_group(
    lfw: Lfw, data: Path, folder: Path, recipe: Recipe, teacher: str | None, held_out: Sequence[int]
) -> list[Row]:
    import tensorflow as tf

    from benchmarks.steps import Steps, score_steps
    from hybrid_tf.data.teacher import Teacher
    from hybrid_tf.training.run import Run
    from hybrid_tf.training.train import train

    run = Run(
        folder, faces_without(lfw, data, held_out), recipe, teacher=Teacher(teacher) if teacher else None
    )
    resumed, start = folder.exists(), _core_minutes()
    train(run, tf.distribute.get_strategy())
    # A resumed run's earlier time is unknown.
    minutes = "nan" if resumed else f"{_core_minutes() - start:.1f}"

    pairs = [pair for pair in lfw.pairs("pairs.txt") if pair.fold in held_out]
    scores = score_steps(Steps.of(run), [pair.paths for pair in pairs])
    rows: list[Row] = []
    numbers: Counter[int | None] = Counter()
    for index, pair in enumerate(pairs):
        numbers[pair.fold] += 1
        values = {name: f"{column[index]:.6g}" for name, column in scores.items()}
        rows.append({"fold": pair.fold, "pair": numbers[pair.fold], **values, "core_minutes": minutes})
    return rows


def main(
    lfw_folder: LfwFolder,
    data: Data,
    output: Annotated[Path, typer.Option(metavar="RUNS", help="The folder for the training runs.")],
    results: Annotated[
        Path, typer.Option(metavar="FILE", help="The scores, which each run adds to.")
    ] = RESULTS,
    recipe: RecipeName = "fast",
    teacher: TeacherName = None,
    folds_a_run: Annotated[
        int, typer.Option(min=1, max=5, metavar="N", help="1 gives the paper's ten runs.")
    ] = 2,
    most_runs: Annotated[int, typer.Option(min=0, metavar="N", help="Stop after this many runs.")] = 10,
) -> None:
    """Run the folds that FILE lacks, and print the accuracy over all that it has."""
    settings = scored_recipe(recipe)
    lfw, rows = Lfw.in_folder(lfw_folder), read_rows(results)
    tag = settings_tag(settings, folds_a_run) + (f"-{Path(teacher).stem}" if teacher else "")
    if any(row.get("settings") != tag for row in rows):
        raise HybridTFError(f"{results}: holds the scores of other settings; choose another --results")
    left = sorted(set(lfw.folds().values()) - {int(row["fold"]) for row in rows})
    if rows:
        typer.echo(f"{results}: has {len(rows):,} pairs' scores, which are kept and not run again.", err=True)
    start_tensorflow()
    for first in range(0, len(left), folds_a_run)[:most_runs]:
        held_out = left[first : first + folds_a_run]
        folder = output / "_".join(["without", *map(str, held_out)])
        rows += [
            {**row, "settings": tag} for row in _run_group(lfw, data, folder, settings, teacher, held_out)
        ]
        write_rows(results, rows)
    print(report(rows, folds_a_run) if rows else "No fold is scored yet.")


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
