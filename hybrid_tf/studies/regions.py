"""Figures 8 and 9: which regions tell most, and what joining them gains."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from hybrid_tf.faces.geometry import Region
from hybrid_tf.studies.bench import Bench, Features
from hybrid_tf.studies.findings import Cell, Claim, Findings

_BOTH_EYES, _NO_EYE = ("face", "eyes"), ("jaw", "left_mouth", "right_mouth")
_PAPER_ALL = 95.56
# Regions with one key go into one RBM. Of all 60, that joins 1, 5, 15, 30 and 60.
_KEYS: tuple[Callable[[Region], object], ...] = (
    lambda region: region.name,
    lambda region: (region.name.removeprefix(region.place), isinstance(region.centre, str)),
    lambda region: (region.shape[2], isinstance(region.centre, str)),
    lambda region: region.shape[2],
    lambda region: None,
)


def _of_regions(bench: Bench, rows: list[int]) -> Features:
    return bench.hidden.map(lambda features: features[:, rows])


def _joined(bench: Bench, key: Callable[[Region], object]) -> tuple[int, np.ndarray]:
    """The size of the largest groups, and the mean trials of the RBMs on the groups of that size."""
    regions = bench.run.recipe.architecture.regions
    groups: dict[object, list[int]] = {}
    for row, region in enumerate(regions):
        groups.setdefault(key(region), []).append(row)
    most = max(map(len, groups.values()))
    trials = [
        bench.rbm_trials(
            "hid" if len(rows) == len(regions) else f"{len(rows)}-with-{regions[rows[0]].name}",
            functools.partial(_of_regions, bench, rows),
        )
        for rows in groups.values()
        if len(rows) == most
    ]
    return most, np.mean(trials, axis=0)


def study(bench: Bench) -> Findings:
    regions = bench.run.recipe.architecture.regions
    alone = bench.is_right(bench.outputs.test.mean(axis=(2, 3)) > 0)
    joined = dict(_joined(bench, key) for key in _KEYS)
    claims = [
        Claim.of(f"{more} regions beat {fewer}", joined[more], joined[fewer])
        for fewer, more in itertools.pairwise(joined)
    ]
    places = np.array([region.place for region in regions])
    with_eyes, without = (alone[:, np.isin(places, kind)] for kind in (_BOTH_EYES, _NO_EYE))
    if with_eyes.size and without.size:
        text = "Regions with both eyes (face, eyes) beat those with none (jaw, mouth corners)"
        claims.append(Claim.of(text, with_eyes.mean(axis=1)[None], without.mean(axis=1)[None]))
    return Findings(
        "regions",
        f"Accuracy on {bench.tested_on}: the mean of one ConvNet at each place, and of RBMs on several "
        f"regions, over {bench.repeats} repeats. The paper gains about 7 points from 1 region to 60.",
        [
            Cell.of(f"ConvNet: {place}", "accuracy", alone[:, places == place].mean(axis=1)[None])
            for place in dict.fromkeys(places)
        ]
        + [
            Cell.of(
                f"RBM: {count} of {len(regions)}", "accuracy", trials, _PAPER_ALL if count == 60 else None
            )
            for count, trials in joined.items()
        ],
        claims,
        {
            region.name: [round(100 * share, 2)]
            for region, share in zip(regions, alone.mean(axis=0).tolist(), strict=True)
        },
    )
