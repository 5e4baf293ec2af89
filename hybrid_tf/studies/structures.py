"""Tables 1 and 2, and Figure 7: depth, weight sharing and activation functions."""

import functools
from dataclasses import replace

import numpy as np

from hybrid_tf.presets.structures import STRUCTURES
from hybrid_tf.studies.bench import Bench, convnet_outputs
from hybrid_tf.studies.findings import Cell, Claim, Findings
from hybrid_tf.training.convnet_stage import network_groups, train_tasks
from hybrid_tf.training.features import FeatureExtractor
from hybrid_tf.training.run import Run

_PAPER = {"S0": 88.46, "S1": 88.11, "S2": 87.54, "S3": 85.75, "S4": 86.95, "S5": 87.41, "S6": 83.77}
_CLAIMS = {
    "Two convolutions beat one (S2, S3)": ("S2", "S3"),
    "Three beat two (S1, S2)": ("S1", "S2"),
    "Four beat three (S0, S1)": ("S0", "S1"),
    "Local weight sharing beats global (S0, S4)": ("S0", "S4"),
    "ReLU beats tanh (S0, S5)": ("S0", "S5"),
    "tanh beats abstanh (S5, S6)": ("S5", "S6"),
}
# One of each crop shape.
_SUBSET = ("face_medium_grey", "eyes_medium_grey", "nose_medium_grey")
_EPOCHS, _MAX_PAIRS = 5, 24_000


def _variant(bench: Bench, structure: str, repeat: int) -> Run:
    """Its networks start from nothing, and every structure gets the same samples."""
    recipe = bench.relational.recipe
    shapes = {region.shape[:2] for region in recipe.architecture.regions}
    subset = _SUBSET if len(shapes) == len(_SUBSET) else recipe.regions[:1]
    pairs = recipe.convnet.pairs if bench.full else min(recipe.convnet.pairs, _MAX_PAIRS)
    recipe = replace(
        recipe,
        regions=recipe.regions if bench.full else subset,
        structure=structure,
        warm_start=None,
        augmentation=None,
        # Not the warm start's higher rate, at which some S1, S3 and S6 networks never leave chance.
        convnet=replace(recipe.convnet, epochs=_EPOCHS, pairs=pairs),
    )
    folder = bench.folder / "structures" / f"{structure}-{repeat}"
    return Run(folder, bench.run.data, recipe, bench.run.seed + repeat)


def _share_right(bench: Bench, run: Run) -> np.ndarray:
    convnets = bench.trained_convnets(run)
    features = FeatureExtractor(run, convnets).extract("test", bench.pairs["test"])
    outputs = convnet_outputs(convnets, features)
    return bench.is_right(outputs.mean(axis=(2, 3)) > 0).mean(axis=1)


def study(bench: Bench) -> Findings:
    runs = {name: [_variant(bench, name, repeat) for repeat in range(bench.repeats)] for name in STRUCTURES}
    tasks = []
    for run in (run for repeats in runs.values() for run in repeats):
        run.folder.mkdir(parents=True, exist_ok=True)
        tasks += [task for group in network_groups(run).values() for task in group]
    train_tasks(tasks, bench.strategy)

    trials, curves = {}, {}
    for name, repeats in runs.items():
        keys = [f"structures/{run.folder.name}-{len(run.recipe.regions)}" for run in repeats]
        measures = [functools.partial(_share_right, bench, run) for run in repeats]
        trials[name] = np.stack(list(map(bench.cached, keys, measures)))
        groups = [group for run in repeats for group in network_groups(run).values()]
        histories = [task.fit.history() for group in groups for task in group]
        accuracies = np.array([[epoch.training_accuracy for epoch in history] for history in histories])
        curves[name] = np.round(100 * accuracies.mean(axis=0), 2).tolist()
    recipe = runs["S0"][0].recipe
    regions = (
        f"all {len(recipe.regions)} regions"
        if bench.full
        else ", ".join(f"`{name}`" for name in recipe.regions)
    )
    return Findings(
        "structures",
        f"Mean accuracy of one ConvNet on {bench.tested_on}, over {regions} and {bench.repeats} seeds. "
        f"Each trains from nothing on {_EPOCHS * recipe.convnet.pairs:,} pairs.",
        [Cell.of(name, "accuracy", trials[name], _PAPER[name]) for name in trials],
        [Claim.of(text, trials[better], trials[worse]) for text, (better, worse) in _CLAIMS.items()],
        curves,
    )
