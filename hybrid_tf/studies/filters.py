"""Figure 6: the first layer's filter pairs, and the relation that each computes."""

import numpy as np

from hybrid_tf.studies.bench import Bench
from hybrid_tf.studies.findings import Cell, Claim, Findings

# Of the 40 pairs that the paper shows, it names 10, 4 and 11.
_PAPER = {"one face alone": 25.0, "addition": 10.0, "subtraction": 27.5, "another relation": 37.5}
_ALONE_RATIO, _ALIKE_COSINE = 3, 0.7


def filter_pairs(kernel: np.ndarray) -> np.ndarray:
    """From a first kernel [1, 1, s, s, 2C, n] to [n, 2, s, s, C]."""
    return np.stack(np.split(np.moveaxis(kernel[0, 0], 3, 0), 2, axis=3), axis=1)


def relation(pair: np.ndarray) -> str:
    lengths = np.linalg.norm(pair.reshape(2, -1), axis=1)
    if lengths.max() >= _ALONE_RATIO * lengths.min():
        return "one face alone"
    cosine = np.sum(pair[0] * pair[1]) / lengths.prod()
    if abs(cosine) < _ALIKE_COSINE:
        return "another relation"
    return "addition" if cosine > 0 else "subtraction"


def study(bench: Bench) -> Findings:
    by_place: dict[str, list[str]] = {}
    shown: dict[int, tuple[str, np.ndarray]] = {}
    for network, fitted in zip(bench.run.recipe.architecture.networks, bench.convnets, strict=True):
        pairs = filter_pairs(fitted.weights[0])
        by_place.setdefault(network.place, []).extend(map(relation, pairs))
        shown.setdefault(network.crop_shape[2], (network.name, pairs))
    shares = {
        kind: np.array([[each.count(kind) / len(each) for each in by_place.values()]]) for kind in _PAPER
    }
    return Findings(
        "filters",
        f"The share of all first-layer filter pairs, with its error over {len(by_place)} places. One filter "
        f"stands alone at {_ALONE_RATIO} times the other's length, and two add or subtract beyond a "
        f"cosine of ±{_ALIKE_COSINE}. The paper's shares are of the 40 pairs that it shows, sorted by eye.",
        [Cell.of(kind, "share", shares[kind], _PAPER[kind]) for kind in shares],
        [Claim.of(f"Some pairs compute {kind}", shares[kind], np.zeros(1)) for kind in shares],
        {name: np.round(pairs.astype(float).ravel(), 3).tolist() for name, pairs in shown.values()},
    )
