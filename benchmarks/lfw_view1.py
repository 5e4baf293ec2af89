"""Trains a recipe on View 1, or resumes it, and scores every step on many pairs of the test people."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.accuracy_table import accuracy_table
from benchmarks.options import Data, LfwFolder
from hybrid_tf.cli.main import run_command
from hybrid_tf.cli.options import RecipeName
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.people.sampling import random_stream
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
    data: Data,
    output: Annotated[Path, typer.Option(metavar="RUN", help="The run's folder, as for `hybrid-tf train`.")],
    recipe: RecipeName = "fast",
    pairs: Annotated[int, typer.Option(min=2, metavar="N", help="How many pairs to score.")] = 4_000,
) -> None:
    """Print the accuracy of each step, on pairs of the people whom pairsDevTest.txt names."""
    settings, test_pairs = read_recipe(recipe), development_pairs(Lfw.in_folder(lfw_folder), pairs)
    start_tensorflow()
    import tensorflow as tf

    from benchmarks.steps import score_steps, train_relational_twin
    from hybrid_tf.data.prepared import PreparedData
    from hybrid_tf.training.run import Run
    from hybrid_tf.training.train import train

    run = Run(output, PreparedData.find(data), settings)
    train(run, tf.distribute.get_strategy())
    print(accuracy_table(score_steps(run, train_relational_twin(run), test_pairs)))


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
