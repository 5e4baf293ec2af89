"""Every figure of an evaluation. `--json` prints this, and `--report` draws it."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hybrid_tf.evaluation.metrics import Roc, standard_error
from hybrid_tf.evaluation.scored_pairs import ScoredPair
from hybrid_tf.inference.thresholds import is_same

_RATES = (0.1, 0.01, 0.001)
_BINS, _ROC_POINTS, _MISTAKES_OF_A_KIND = 10, 300, 6


@dataclass(frozen=True)
class VerdictRates:
    """What users get at `threshold`, as shares. A pair that failed counts as an error.

    Attributes:
        false_accept_rate: Of the impostor pairs, those that read "same". None without any.
        false_reject_rate: Of the genuine pairs, those that do not.
        unsure_impostors: Of the impostor pairs, those that read "unsure".
        unsure_matches: Of the genuine pairs, those that do. They are among the false rejects.
    """

    threshold: float
    false_accept_rate: float | None
    false_reject_rate: float | None
    unsure_impostors: float | None
    unsure_matches: float | None


@dataclass(frozen=True)
class Tally:
    """`matches` of the pairs show one person. `failed` pairs could not be scored, and count as wrong."""

    pairs: int
    matches: int
    accuracy: float
    standard_error: float
    auc: float | None
    false_accepts: int
    false_rejects: int
    failed: int
    verdicts: VerdictRates


@dataclass(frozen=True)
class TrueAccepts:
    """At the false-accept rate `far`, with a 95% interval. The figures are None with too few pairs."""

    far: float
    rate: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Bin:
    """The pairs with a probability in a range. `same_share` weighs the two kinds of pair alike."""

    low: float
    high: float
    same: int
    different: int
    mean_probability: float | None
    same_share: float | None


@dataclass(frozen=True)
class Mistake:
    """`same` is the label. `boxes` are of the faces that were compared."""

    photos: tuple[str, ...]
    boxes: tuple[tuple[int, int, int, int], ...]
    probability: float
    same: bool


@dataclass(frozen=True)
class Evaluation(Tally):
    """
    Attributes:
        threshold: That of the accuracy and the counts of mistakes.
        roc: Rates of (false accepts, true accepts).
        failures: How many pairs each error cost.
        label_column: Of a table, the heading or number of the column that gave the labels.
        seen: Pairs that show someone whom the model has seen.
        people: Of a collection, how many are in the pairs.
        people_left_out: Of a collection, those who are in no pair because a model has seen them.
        overlap_unchecked: Whether the model saw CelebA's or unknown people, who may be among these.
    """

    threshold: float
    equal_error_rate: float | None
    true_accepts: list[TrueAccepts]
    roc: list[tuple[float, float]]
    bins: list[Bin]
    folds: dict[str, Tally]
    groups: dict[str, Tally]
    failures: dict[str, int]
    worst_mistakes: list[Mistake]
    model: str = ""
    label_column: str | None = None
    seen: int = 0
    people: int | None = None
    people_left_out: int = 0
    overlap_unchecked: bool = False

    def caveats(self) -> list[str]:
        caveats = [
            (self.people, "The pairs are of {} people. With few, the standard error is too small."),
            (self.people_left_out, "{} more are left out, because a model has seen them."),
            (self.seen, "The model has seen people in {} of these pairs, so this is no test score."),
            (
                self.overlap_unchecked,
                "This score is overlap unchecked: the model has seen people whom it cannot name.",
            ),
        ]
        return [text.format(count) for count, text in caveats if count]


def summarise(scored: Sequence[ScoredPair], threshold: float, verdict_threshold: float) -> Evaluation:
    """The pairs got their verdicts at `verdict_threshold`."""
    tally = functools.partial(_tally, threshold=threshold, verdict_threshold=verdict_threshold)
    labels, probabilities = _columns(scored)
    roc = Roc.of(labels, probabilities)
    return Evaluation(
        **vars(tally(scored)),
        threshold=threshold,
        equal_error_rate=roc.equal_error_rate if roc else None,
        true_accepts=[TrueAccepts(far, *((roc and roc.true_accepts_at(far)) or ())) for far in _RATES],
        roc=roc.points(_ROC_POINTS) if roc else [],
        bins=_bins(labels, probabilities),
        folds={name: tally(rows) for name, rows in _parts(scored, lambda row: row.pair.fold).items()},
        groups={name: tally(rows) for name, rows in _parts(scored, lambda row: row.pair.group).items()},
        failures=dict(Counter(row.error for row in scored if row.error).most_common()),
        worst_mistakes=_worst_mistakes(scored, threshold),
    )


def _columns(scored: Sequence[ScoredPair]) -> tuple[np.ndarray, np.ndarray]:
    labels = np.array([row.pair.same for row in scored])
    return labels, np.array([np.nan if row.result is None else row.result.probability for row in scored])


def _tally(scored: Sequence[ScoredPair], threshold: float, verdict_threshold: float) -> Tally:
    labels, probabilities = _columns(scored)
    failed, roc = np.isnan(probabilities), Roc.of(labels, probabilities)
    correct = ~failed & (is_same(probabilities, threshold) == labels)
    return Tally(
        pairs=len(scored),
        matches=int(labels.sum()),
        accuracy=float(correct.mean()),
        standard_error=standard_error(correct, np.array([row.pair.fold or 0 for row in scored])),
        auc=roc.area if roc else None,
        false_accepts=int(np.sum(~correct & ~failed & ~labels)),
        false_rejects=int(np.sum(~correct & ~failed & labels)),
        failed=int(failed.sum()),
        verdicts=_verdict_rates(scored, labels, verdict_threshold),
    )


def _verdict_rates(scored: Sequence[ScoredPair], labels: np.ndarray, threshold: float) -> VerdictRates:
    verdicts = np.array(["failed" if row.result is None else row.result.verdict for row in scored])
    is_wrong = (verdicts == "failed") | ((verdicts == "same") != labels)
    shares = (
        float(counted[kind].mean()) if kind.any() else None
        for counted in (is_wrong, verdicts == "unsure")
        for kind in (~labels, labels)
    )
    return VerdictRates(threshold, *shares)


def _parts(scored: Sequence[ScoredPair], key: Callable[[ScoredPair], object]) -> dict[str, list[ScoredPair]]:
    """Letter case makes no difference."""
    parts: dict[str, list[ScoredPair]] = {}
    for row in scored:
        if key(row) is not None:
            parts.setdefault(str(key(row)).casefold(), []).append(row)
    return {str(key(rows[0])): rows for rows in parts.values()}


def _bins(labels: np.ndarray, probabilities: np.ndarray) -> list[Bin]:
    labels, probabilities = labels[~np.isnan(probabilities)], probabilities[~np.isnan(probabilities)]
    # A probability assumes that half of all pairs match.
    weights = 1 / np.where(labels, labels.sum(), (~labels).sum())
    bins = []
    for index in range(_BINS):
        inside = np.minimum(np.floor(probabilities * _BINS), _BINS - 1) == index
        mean, share = (
            float(np.average(values[inside], weights=weights[inside])) if inside.any() else None
            for values in (probabilities, labels)
        )
        counts = int(np.sum(inside & labels)), int(np.sum(inside & ~labels))
        bins.append(Bin(index / _BINS, (index + 1) / _BINS, *counts, mean, share))
    return bins


def _worst_mistakes(scored: Sequence[ScoredPair], threshold: float) -> list[Mistake]:
    """The surest false accepts, then the surest false rejects."""
    mistakes = [
        Mistake(
            tuple(map(str, row.pair.paths)),
            tuple(face.box for face in row.result.faces),
            row.result.probability,
            bool(row.pair.same),
        )
        for row in scored
        if row.result is not None and is_same(row.result.probability, threshold) != row.pair.same
    ]
    mistakes.sort(key=lambda mistake: mistake.probability)
    accepts, rejects = ([each for each in mistakes if each.same == label] for label in (False, True))
    return accepts[::-1][:_MISTAKES_OF_A_KIND] + rejects[:_MISTAKES_OF_A_KIND]
