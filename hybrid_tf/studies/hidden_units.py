"""Figure 10: the RBM's accuracy against its number of hidden units."""

from hybrid_tf.studies.bench import Bench
from hybrid_tf.studies.findings import Cell, Claim, Findings

_COUNTS = (2, 8, 32, 128)


def study(bench: Bench) -> Findings:
    trials = {count: bench.rbm_trials("hid", lambda: bench.hidden, count) for count in _COUNTS}
    return Findings(
        "hidden-units",
        f"Mean accuracy of {bench.repeats} RBMs on {bench.tested_on}.",
        [
            Cell.of(f"{count} units", "accuracy", trials[count], 95.56 if count == 8 else None)
            for count in trials
        ],
        [
            Claim.of(f"{count} units do as well as 8", trials[count], trials[8], negligible=True)
            for count in _COUNTS
            if count != 8
        ],
    )
