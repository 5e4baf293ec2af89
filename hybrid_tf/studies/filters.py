"""Figure 6: the first layer's filter pairs, and the relation that each computes."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hybrid_tf.presets.architecture import Network
from hybrid_tf.studies.bench import Bench
from hybrid_tf.studies.findings import Cell, Claim, Findings
from hybrid_tf.studies.trials import described, trained_on_stacked_pairs
from hybrid_tf.training.convnet_stage import network_groups
from hybrid_tf.training.crop_bank import CropBank
from hybrid_tf.training.run import Run

# Of the 40 pairs that the paper shows, it names 10, 4 and 11.
_PAPER = {"one face alone": 25.0, "addition": 10.0, "subtraction": 27.5, "another relation": 37.5}
_ALONE_RATIO, _ALIKE_COSINE = 3, 0.7
_FACES = 200


def filter_pairs(kernel: np.ndarray) -> np.ndarray:
    """From a first kernel [1, 1, s, s, 2C, n] to [n, 2, s, s, C]."""
    return np.stack(np.split(np.moveaxis(kernel[0, 0], 3, 0), 2, axis=3), axis=1)


def relations(pairs: np.ndarray, crops: np.ndarray) -> list[str]:
    """Judged by both filters' responses to the same crops [B, H, W, C].

    Short training leaves random detail in the weights, to which faces hardly respond.
    """
    patches = sliding_window_view(crops, pairs.shape[2:], axis=(1, 2, 3)).reshape(-1, pairs[0, 0].size)
    return [_relation(pair.reshape(2, -1) @ patches.T) for pair in pairs]


def _relation(responses: np.ndarray) -> str:
    lengths = np.linalg.norm(responses, axis=1)
    if lengths.max() >= _ALONE_RATIO * lengths.min():
        return "one face alone"
    cosine = responses[0] @ responses[1] / lengths.prod()
    if abs(cosine) < _ALIKE_COSINE:
        return "another relation"
    return "addition" if cosine > 0 else "subtraction"


def _starting_pairs(run: Run) -> Iterator[tuple[str, np.ndarray]]:
    """Each network's filter pairs before any training, its warm start's included."""
    for tasks in network_groups(run).values():
        for task in tasks[bool(run.recipe.warm_start) :]:
            start = task.untrained()
            if task.warm_start:
                start.start_from(task.warm_start.untrained())
            yield task.network.name, filter_pairs(start.convnet.steps[0].kernel.numpy())


def _crops(run: Run, network: Network) -> np.ndarray:
    bank = CropBank.of(run, "validation", network)
    stacked, _ = bank.samples(run.validation_pairs(), False, run.random("filters")).batch(slice(_FACES))
    return stacked[..., : network.crop_shape[2]].astype(np.float32)


def _shares(by_place: dict[object, list[str]]) -> dict[str, np.ndarray]:
    return {kind: np.array([[each.count(kind) / len(each) for each in by_place.values()]]) for kind in _PAPER}


def study(bench: Bench) -> Findings:
    runs = trained_on_stacked_pairs(bench)
    trained: dict[object, list[str]] = {}
    untrained: dict[object, list[str]] = {}
    shown: dict[int, dict[str, np.ndarray]] = {}
    for run in runs:
        starts, networks = dict(_starting_pairs(run)), run.recipe.architecture.networks
        for network, convnet in zip(networks, bench.trained_convnets(run).convnets, strict=True):
            pairs, start = filter_pairs(convnet.steps[0].kernel.numpy()), starts[network.name]
            crops, group = _crops(run, network), (run.seed, network.place)
            trained.setdefault(group, []).extend(relations(pairs, crops))
            untrained.setdefault(group, []).extend(relations(start, crops))
            shown.setdefault(
                network.crop_shape[2],
                {network.name: pairs, f"{network.name}, what training added": pairs - start},
            )
    after, before = _shares(trained), _shares(untrained)
    return Findings(
        "filters",
        f"The share of all first-layer filter pairs of {described(runs)}. Both filters "
        f"of a pair answer the same validation faces. One stands alone at {_ALONE_RATIO} times the other's "
        f"response, and two add or subtract where the responses' cosine is beyond ±{_ALIKE_COSINE}. The "
        "paper's shares are of the 40 pairs that it shows, sorted by eye.",
        [Cell.of(kind, "trained", after[kind], _PAPER[kind]) for kind in _PAPER]
        + [Cell.of(kind, "random start", before[kind]) for kind in _PAPER],
        [
            Claim.of(f"More pairs compute {kind} than by chance", after[kind], before[kind])
            for kind in _PAPER
            if kind != "another relation"
        ],
        {
            title: np.round(pairs.astype(float).ravel(), 3).tolist()
            for titled in shown.values()
            for title, pairs in titled.items()
        },
    )
