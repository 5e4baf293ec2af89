"""Scoring a pair list, one outcome a row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hybrid_tf.data.pair_lists import ListedPair
from hybrid_tf.errors import PhotoError
from hybrid_tf.verdict import FaceChoice, Result
from hybrid_tf.verifier import Verifier


@dataclass(frozen=True)
class ScoredPair:
    """Has either a result or an error."""

    pair: ListedPair
    result: Result | None = None
    error: str | None = None


def score_pairs(
    verifier: Verifier, pairs: Sequence[ListedPair], far: float | None, faces: FaceChoice = "prominent"
) -> Iterator[ScoredPair]:
    """A bad row yields its error in its place, and the rest are still scored."""
    for pair in pairs:
        if pair.error:
            yield ScoredPair(pair, error=pair.error)
            continue
        try:
            yield ScoredPair(pair, verifier.verify(*pair.paths, far=far, faces=faces))
        except PhotoError as error:
            yield ScoredPair(pair, error=str(error))
