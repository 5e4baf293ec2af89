"""The false-accept rate that the bundled model's thresholds achieve on people whom it never saw."""

from typing import Annotated

import numpy as np
import typer

from benchmarks.options import LfwFolder
from hybrid_tf.cli.main import run_command
from hybrid_tf.data.lfw import Lfw
from hybrid_tf.data.sampling import Pairs, draw_strangers, random_stream
from hybrid_tf.model.manifest import BUNDLED_MODEL
from hybrid_tf.runtime import start_tensorflow

_RATES = (None, 0.05, 0.01, 0.005)
_RESAMPLES = 2_000


def interval_by_person(accepted: np.ndarray, pairs: Pairs, rng: np.random.Generator) -> np.ndarray:
    """95% of the rates when people are resampled. A pair counts as often as both its people were drawn."""
    people = max(pairs.a.max(), pairs.b.max()) + 1
    draws = (np.bincount(rng.integers(people, size=people), minlength=people) for _ in range(_RESAMPLES))
    rates = [np.average(accepted, weights=times[pairs.a] * times[pairs.b]) for times in draws]
    return np.quantile(rates, [0.025, 0.975])


def main(
    lfw_folder: LfwFolder,
    pairs: Annotated[int, typer.Option(min=1_000, metavar="N", help="How many pairs of strangers.")] = 6_000,
) -> None:
    """Print the rates achieved on one photo of each person whom pairsDevTest.txt names."""
    lfw, rng = Lfw.in_folder(lfw_folder), random_stream(0, "false accepts")
    listed = lfw.pairs("pairsDevTest.txt")
    people = sorted({path.parent.name for pair in listed for path in pair.paths})
    photos = [lfw.photos[person][rng.integers(len(lfw.photos[person]))] for person in people]
    strangers = draw_strangers(np.array(people), pairs, rng)
    matches = [path for pair in listed if pair.same for path in pair.paths]
    start_tensorflow()
    from benchmarks.aligning import aligned_photos
    from hybrid_tf.model.folder import TrainedModel
    from hybrid_tf.model.scoring import PairScorer

    model = TrainedModel.load(BUNDLED_MODEL)
    scorer, (found, images, landmarks) = PairScorer(model), aligned_photos(photos + matches)
    firsts = np.arange(len(photos), len(found), 2)

    def probabilities(some: Pairs) -> np.ndarray:
        """A pair that fails is wrong at any threshold."""
        scores = np.concatenate(list(scorer.score_pairs(images, landmarks, some)))
        return np.where(found[some.a] & found[some.b], scores, np.where(some.same, -np.inf, np.inf))

    different, same = probabilities(strangers), probabilities(Pairs(firsts, firsts + 1, firsts > 0))
    print(f"{len(different):,} pairs of {len(people)} people, {len(same)} matches, {sum(~found)} faceless")
    print(
        "| `--far` | threshold | false accepts, % | 95% interval | true accepts, % |\n|---|---|---|---|---|"
    )
    for far in _RATES:
        threshold = model.manifest.threshold_at(far)
        low, high = 100 * interval_by_person(different > threshold, strangers, rng)
        false, true = (100 * np.mean(scores > threshold) for scores in (different, same))
        print(f"| {far or 'none'} | {threshold:.3f} | {false:.2f} | {low:.2f} to {high:.2f} | {true:.1f} |")


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
