"""Tables 1 and 2, and Figure 7: depth, weight sharing and activation functions."""

import numpy as np

from hybrid_tf.presets.structures import STRUCTURES
from hybrid_tf.studies.bench import Bench
from hybrid_tf.studies.findings import Cell, Claim, Findings
from hybrid_tf.studies.trials import described, outputs_on_test_pairs, train_trials, trials_of
from hybrid_tf.training.convnet_stage import network_groups

_PAPER = {"S0": 88.46, "S1": 88.11, "S2": 87.54, "S3": 85.75, "S4": 86.95, "S5": 87.41, "S6": 83.77}
_CLAIMS = {
    "Two convolutions beat one (S2, S3)": ("S2", "S3"),
    "Three beat two (S1, S2)": ("S1", "S2"),
    "Four beat three (S0, S1)": ("S0", "S1"),
    "Local weight sharing beats global (S0, S4)": ("S0", "S4"),
    "ReLU beats tanh (S0, S5)": ("S0", "S5"),
    "tanh beats abstanh (S5, S6)": ("S5", "S6"),
}


def study(bench: Bench) -> Findings:
    runs = {name: trials_of(bench, name) for name in STRUCTURES}
    train_trials(bench, (run for repeats in runs.values() for run in repeats))

    trials, curves = {}, {}
    for name, repeats in runs.items():
        votes = (outputs_on_test_pairs(bench, run).mean(axis=(2, 3)) for run in repeats)
        trials[name] = np.stack([bench.is_right(each > 0).mean(axis=1) for each in votes])
        groups = [group for run in repeats for group in network_groups(run).values()]
        histories = [task.fit.history() for group in groups for task in group]
        accuracies = np.array([[epoch.training_accuracy for epoch in history] for history in histories])
        curves[name] = np.round(100 * accuracies.mean(axis=0), 2).tolist()
    return Findings(
        "structures",
        f"Mean accuracy of one ConvNet on {bench.tested_on}, over {described(runs['S0'])}.",
        [Cell.of(name, "accuracy", trials[name], _PAPER[name]) for name in trials],
        [Claim.of(text, trials[better], trials[worse]) for text, (better, worse) in _CLAIMS.items()],
        curves,
    )
