"""ConvNets that learn from nothing on stacked pairs, as the paper's do, on a studied run's own faces."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hybrid_tf.data.split import Cropper, Split
from hybrid_tf.faces.geometry import Region
from hybrid_tf.studies.bench import Bench, convnet_outputs
from hybrid_tf.training.convnet_stage import network_groups, train_tasks
from hybrid_tf.training.features import FeatureExtractor
from hybrid_tf.training.run import Run

_EPOCHS, _MAX_PAIRS = 5, 30_000


@dataclass(frozen=True)
class _Trial(Run):
    """It has weights and pairs of its own, and shares the augmented faces of the `studied` run."""

    studied: Run = field(kw_only=True)

    def split(self, name: str) -> Split:
        return self.studied.split(name)

    def cropper(self, name: str, regions: Sequence[Region]) -> Cropper:
        return self.studied.cropper(name, regions)


def trials_of(bench: Bench, structure: str) -> list[Run]:
    """One for each repeat. Every structure gets the same samples."""
    recipe = bench.relational.recipe
    # A grey network is the quickest to train.
    network = min(recipe.architecture.networks, key=lambda each: each.crop_shape[2])
    pairs = recipe.convnet.pairs if bench.full else min(recipe.convnet.pairs, _MAX_PAIRS)
    recipe = replace(
        recipe,
        regions=recipe.regions if bench.full else network.names_with_mirrors()[0],
        structure=structure,
        warm_start=None,
        siamese=None,
        convnet=replace(recipe.convnet, epochs=_EPOCHS, pairs=pairs),
    )
    folder, run = bench.folder / ("full_trials" if bench.full else "trials"), bench.relational
    return [
        _Trial(folder / f"{structure}-{repeat}", run.data, recipe, run.seed + repeat, studied=run)
        for repeat in range(bench.repeats)
    ]


def train_trials(bench: Bench, trials: Iterable[Run]) -> None:
    tasks = []
    for run in trials:
        run.folder.mkdir(parents=True, exist_ok=True)
        tasks += [task for group in network_groups(run).values() for task in group]
    train_tasks(tasks, bench.strategy)


def trained_on_stacked_pairs(bench: Bench) -> list[Run]:
    """The studied run, unless it is Siamese: its filters and its symmetry were then set, and not learned."""
    if not bench.run.recipe.siamese:
        return [bench.run]
    train_trials(bench, trials := trials_of(bench, "S0"))
    return trials


def outputs_on_test_pairs(bench: Bench, run: Run) -> np.ndarray:
    """The output neurons' answers [N, R, 8, 1]."""
    if run is bench.run:
        return bench.outputs.test

    def measure() -> np.ndarray:
        convnets = bench.trained_convnets(run)
        return convnet_outputs(convnets, FeatureExtractor(run, convnets).extract("test", bench.pairs["test"]))

    return bench.cached(str(run.folder.relative_to(bench.folder)), measure)


def described(runs: Sequence[Run]) -> str:
    """Of some repeats of one trial, for a study's method."""
    recipe = runs[0].recipe
    counted = f"{len(recipe.regions)} regions"
    if not isinstance(runs[0], _Trial):
        return counted
    regions = counted if recipe.regions[1:] else f"`{recipe.regions[0]}`"
    pairs = recipe.convnet.epochs * recipe.convnet.pairs
    return f"{len(runs)} seeds on {regions}, each trained from nothing on {pairs:,} stacked pairs"
