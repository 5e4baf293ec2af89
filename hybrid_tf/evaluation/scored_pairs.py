"""Scoring a pair list, one outcome per row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hybrid_tf.inference.verifier import Verifier
from hybrid_tf.people.pair_lists import ListedPair
from hybrid_tf.progress import progress_bar
from hybrid_tf.verdict import FaceChoice, Result, csv_cells

SCORES_HEADER = ("a", "b", "probability", "same", "error", "verdict", "reason")


@dataclass(frozen=True)
class ScoredPair:
    """Has either a result or an error."""

    pair: ListedPair
    result: Result | None = None
    error: str | None = None

    @property
    def cells(self) -> tuple[str, ...]:
        cells = {"a": self.pair.a, "b": self.pair.b, "error": self.error or ""}
        cells |= {} if self.result is None else csv_cells(self.result)
        return tuple(cells.get(column, "") for column in SCORES_HEADER)


def score_pairs(
    verifier: Verifier, pairs: Sequence[ListedPair], threshold: float, faces: FaceChoice = "prominent"
) -> Iterator[ScoredPair]:
    """Yields rows as their batch is done. A bad row yields its error, and the rest are still scored."""
    outcomes = verifier.verify_many(
        [pair.paths for pair in pairs if not pair.error], threshold=threshold, faces=faces
    )
    for pair in pairs:
        outcome = pair.error or next(outcomes)
        yield (
            ScoredPair(pair, outcome) if isinstance(outcome, Result) else ScoredPair(pair, error=str(outcome))
        )


def score_with_progress(
    verifier: Verifier, pairs: Sequence[ListedPair], threshold: float
) -> list[ScoredPair]:
    """Says each error once."""
    scored, said = [], set()
    with progress_bar("Scoring pairs", len(pairs)) as bar:
        for row in score_pairs(verifier, pairs, threshold):
            scored.append(row)
            bar.advance(1)
            if row.error and row.error not in said:
                said.add(row.error)
                bar.say(f"{row.error}. Its pairs count as wrong.")
    return scored
