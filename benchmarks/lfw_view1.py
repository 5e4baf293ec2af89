"""Trains a recipe on View 1, or resumes it, and scores every step on many pairs of the test people."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.accuracy_table import accuracy_table
from benchmarks.options import LfwFolder, TeacherName
from hybrid_tf.cli.main import run_command
from hybrid_tf.cli.options import Model, RecipeName
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.people.sampling import random_stream
from hybrid_tf.presets.folder import Preset
from hybrid_tf.presets.names import BUNDLED_MODEL
from hybrid_tf.recipes.files import read_recipe
from hybrid_tf.runtime import start_tensorflow


def development_pairs(lfw: Lfw, count: int) -> list[tuple[Path, Path]]:
    """Alternately positive and negative. As in LFW's own lists, every person is as likely as any other."""
    named = {path.parent.name for pair in lfw.pairs("pairsDevTest.txt") for path in pair.paths}
    albums = [lfw.photos[person] for person in sorted(named)]
    repeated = [album for album in albums if len(album) > 1]
    rng, pairs = random_stream(0, "development pairs"), []
    for index in range(count):
        if index % 2:
            a, b = (albums[person] for person in rng.choice(len(albums), 2, replace=False))
            pairs.append((a[rng.integers(len(a))], b[rng.integers(len(b))]))
        else:
            album = repeated[rng.integers(len(repeated))]
            first, second = rng.choice(len(album), 2, replace=False)
            pairs.append((album[first], album[second]))
    return pairs


def main(
    lfw_folder: LfwFolder,
    data: Annotated[
        Path | None, typer.Argument(metavar="DATA", help="What `hybrid-tf prepare` made of it, to train on.")
    ] = None,
    output: Annotated[Path, typer.Option(metavar="RUN", help="The run's folder.")] = Path("runs/view1"),
    recipe: RecipeName = "fast",
    teacher: TeacherName = None,
    model: Model = BUNDLED_MODEL,
    pairs: Annotated[int, typer.Option(min=2, metavar="N", help="How many pairs to score.")] = 4_000,
) -> None:
    """Print each step's accuracy on the people whom pairsDevTest.txt names. Without DATA, print MODEL's."""
    settings, test_pairs = read_recipe(recipe), development_pairs(Lfw.in_folder(lfw_folder), pairs)
    start_tensorflow()
    import tensorflow as tf

    from benchmarks.steps import Steps, score_steps
    from hybrid_tf.data.prepared import PreparedData
    from hybrid_tf.data.teacher import Teacher
    from hybrid_tf.training.run import Run
    from hybrid_tf.training.train import train

    if data:
        run = Run(output, PreparedData.find(data), settings, teacher=Teacher(teacher) if teacher else None)
        train(run, tf.distribute.get_strategy())
        scores = score_steps(Steps.of(run), test_pairs)
    else:
        scores = score_steps(Steps(*[Preset.read(model)] * 3), test_pairs)
        scores = {name: scores[name] for name in ("label", "failed", "probability")}
    print(accuracy_table(scores))


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
