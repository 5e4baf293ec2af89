"""The false-accept rate that a model's thresholds achieve on people whom it never saw."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.options import LfwFolder
from hybrid_tf.cli.main import run_command
from hybrid_tf.cli.options import Model
from hybrid_tf.faces.photos import read_photo
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.people.sampling import Pairs, draw_strangers, random_stream
from hybrid_tf.presets.names import BUNDLED_MODEL

_RATES = (None, 0.05, 0.01, 0.001, 0.0001)
_RESAMPLES = 1_000
_MIN_EXPECTED_FALSE_ACCEPTS = 10


def interval_by_person(accepted: np.ndarray, pairs: Pairs, rng: np.random.Generator) -> np.ndarray:
    """95% of the rates when people are resampled. A pair counts as often as both its people were drawn."""
    people = max(pairs.a.max(), pairs.b.max()) + 1
    draws = (np.bincount(rng.integers(people, size=people), minlength=people) for _ in range(_RESAMPLES))
    rates = [np.average(accepted, weights=times[pairs.a] * times[pairs.b]) for times in draws]
    return np.quantile(rates, [0.025, 0.975])


def _pairs_of_groups(
    photos: list[Path], count: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pictures of six people side by side. Nobody is in both of a pair."""
    for _ in range(count):
        chosen = [photos[index] for index in rng.choice(len(photos), 12, replace=False)]
        heads = [read_photo(photo)[30:220, 55:195] for photo in chosen]
        yield np.hstack(heads[:6]), np.hstack(heads[6:])


def main(
    lfw_folder: LfwFolder,
    pairs: Annotated[int, typer.Option(min=1_000, metavar="N", help="How many pairs of strangers.")] = 10_000,
    groups: Annotated[int, typer.Option(min=1, metavar="N", help="How many pairs of groups of six.")] = 60,
    model: Model = BUNDLED_MODEL,
) -> None:
    """Print the rates achieved on one photo of each person whom pairsDevTest.txt names."""
    lfw, rng = Lfw.in_folder(lfw_folder), random_stream(0, "false accepts")
    listed = lfw.pairs("pairsDevTest.txt")
    people = sorted({path.parent.name for pair in listed for path in pair.paths})
    photos = [lfw.photos[person][rng.integers(len(lfw.photos[person]))] for person in people]
    strangers = draw_strangers(np.array(people), pairs, rng)
    matches = [path for pair in listed if pair.same for path in pair.paths]
    from benchmarks.aligning import aligned_photos
    from hybrid_tf import Verifier

    verifier = Verifier.load(model)
    engine, (found, images, landmarks) = verifier.engine, aligned_photos(photos + matches)
    firsts, vectors = np.arange(len(photos), len(found), 2), engine.vectors(images, landmarks)

    def probabilities(some: Pairs) -> np.ndarray:
        """A pair that fails is wrong at any threshold."""
        scores = np.concatenate(
            [each.probability for each in engine.score_pairs(images, landmarks, some, vectors)]
        )
        return np.where(found[some.a] & found[some.b], scores, np.where(some.same, -np.inf, np.inf))

    different, same = probabilities(strangers), probabilities(Pairs(firsts, firsts + 1, firsts > 0))
    print(f"{len(different):,} pairs of {len(people)} people, {len(same)} matches, {sum(~found)} refused")
    print(
        "| `--far` | threshold | false accepts, % | 95% interval | true accepts, % |\n|---|---|---|---|---|"
    )
    for far in _RATES:
        if far and far * len(different) < _MIN_EXPECTED_FALSE_ACCEPTS:
            continue
        threshold = verifier.info.threshold_at(far)
        low, high = 100 * interval_by_person(different > threshold, strangers, rng)
        false, true = (100 * np.mean(scores > threshold) for scores in (different, same))
        interval = f"{low:.3f} to {high:.3f}" if false else "none to resample"
        print(f"| {far or 'none'} | {threshold:.4f} | {false:.3f} | {interval} | {true:.1f} |")

    results = verifier.verify_many(_pairs_of_groups(photos, groups, rng), faces="best")
    passed = [(True, True) if isinstance(x, Exception) else (x.probability > 0.5, x.same) for x in results]
    above_half, accepted = np.sum(passed, axis=0)
    print(f"\nOf {groups} pairs of groups, {accepted} pass by their best match; {above_half} exceed 0.5.")


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
