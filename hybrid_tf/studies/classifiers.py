"""Table 3: five kinds of features, under four classifiers."""

import functools
from collections.abc import Callable

import numpy as np

from hybrid_tf.studies.baselines import BASELINES, Products, decisions
from hybrid_tf.studies.bench import Bench, Features
from hybrid_tf.studies.findings import Cell, Claim, Findings

_KINDS = ("hid", "hid+out", "out", "out+p1", "out+p2")
_PAPER = {
    "PCA + LDA": (94.55, 94.42, 93.41, 93.20, 92.60),
    "linear SVM": (95.12, 95.04, 93.45, 93.53, 92.74),
    "RBF SVM": (94.95, 94.89, 94.00, 93.83, 92.81),
    "RBM": (95.56, 95.32, 93.79, 93.69, 93.09),
}


def features_of_kind(bench: Bench, kind: str) -> Features:
    if kind == "hid+out":
        both = zip(bench.hidden, bench.outputs, strict=True)
        return Features(*(np.concatenate(each, axis=3, dtype=np.float16) for each in both))
    if kind in ("hid", "out"):
        return bench.hidden if kind == "hid" else bench.outputs
    by_region = bench.outputs.map(lambda outputs: outputs.mean(axis=2, keepdims=True))
    if kind == "out+p1":
        return by_region
    keys = np.array([f"{region.place} {region.shape[2]}" for region in bench.run.recipe.architecture.regions])
    return by_region.map(
        lambda each: np.stack([each[:, keys == key].mean(axis=1) for key in np.unique(keys)], axis=1)
    )


def _decisions(bench: Bench, products: Callable[[], Products], baseline: str, repeat: int) -> np.ndarray:
    """On as many distinct pairs as an RBM's resample has."""
    same = bench.pairs["rbm"].same
    rows = np.unique(bench.run.random("baseline", repeat).integers(len(same), size=len(same)))
    return decisions(baseline, products().trained_on(rows), same[rows], bench.pairs["validation"].same)


def _trials(bench: Bench, kind: str) -> dict[str, np.ndarray]:
    features = functools.partial(features_of_kind, bench, kind)
    products, trials = functools.cache(lambda: Products.of(features())), {}
    for baseline in BASELINES:
        values = [
            bench.cached(
                f"classifiers/{kind} {baseline} {repeat}",
                functools.partial(_decisions, bench, products, baseline, repeat),
            )
            for repeat in range(bench.repeats)
        ]
        trials[baseline] = bench.is_right(np.transpose(values) > 0).T
    return trials | {"RBM": bench.rbm_trials(kind, features)}


def study(bench: Bench) -> Findings:
    trials = {kind: _trials(bench, kind) for kind in _KINDS}
    overall = {kind: np.mean(list(trials[kind].values()), axis=0) for kind in _KINDS}
    return Findings(
        "classifiers",
        f"Mean accuracy of {bench.repeats} repeats on {bench.tested_on}. `hid` is the last hidden "
        "layers and `out` the output neurons; `p1` pools those over the modes, and `p2` also over scales. "
        "PCA sizes and SVM settings are chosen on the validation people.",
        [
            Cell.of(name, kind, trials[kind][name], paper)
            for name in _PAPER
            for kind, paper in zip(_KINDS, _PAPER[name], strict=True)
        ],
        [
            Claim.of("`hid` beats `out`, over all classifiers", overall["hid"], overall["out"]),
            Claim.of(
                "Adding `out` to `hid` changes nothing", overall["hid+out"], overall["hid"], negligible=True
            ),
            Claim.of("Pooling loses: `out` beats `out+p2`", overall["out"], overall["out+p2"]),
            *(
                Claim.of(f"On `hid`, the RBM beats {name}", trials["hid"]["RBM"], trials["hid"][name])
                for name in BASELINES
            ),
        ],
    )
