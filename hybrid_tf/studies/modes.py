"""Section 4.2: averaging a ConvNet's answers over one, four and eight input modes."""

import numpy as np

from hybrid_tf.studies.bench import Bench
from hybrid_tf.studies.findings import Cell, Claim, Findings
from hybrid_tf.studies.trials import described, outputs_on_test_pairs, trained_on_stacked_pairs

_PAPER = {1: 86.63, 4: 88.01, 8: 88.46}


def study(bench: Bench) -> Findings:
    runs = trained_on_stacked_pairs(bench)
    outputs = np.hstack([outputs_on_test_pairs(bench, run) for run in runs])
    # The first four modes are the flips, and the last four their exchanges.
    votes = {count: outputs.reshape(len(outputs), -1, count).mean(axis=2) for count in _PAPER}
    trials = {count: bench.is_right(vote > 0).mean(axis=1)[None] for count, vote in votes.items()}
    return Findings(
        "modes",
        f"Mean accuracy of one ConvNet on {bench.tested_on}, over {described(runs)}.",
        [Cell.of(f"{count} of 8 modes", "accuracy", trials[count], _PAPER[count]) for count in trials],
        [
            Claim.of("Flipping helps", trials[4], trials[1]),
            Claim.of("Exchanging helps further", trials[8], trials[4]),
        ],
    )
