"""Scoring a pair list, one outcome a row."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import joblib
import numpy as np

from hybrid_tf.data.pair_lists import ListedPair
from hybrid_tf.errors import PhotoError
from hybrid_tf.faces.choosing import Candidates, candidates_in
from hybrid_tf.faces.finding import Faces
from hybrid_tf.faces.photos import photo_name
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.manifest import Manifest
from hybrid_tf.model.matching import best_matches
from hybrid_tf.model.scoring import PAIRS_AT_ONCE, PairScorer
from hybrid_tf.progress import progress_bar
from hybrid_tf.verdict import FaceChoice, Result, verdict_cells

SCORES_HEADER = ("a", "b", "probability", "same", "error")


@dataclass(frozen=True)
class ScoredPair:
    """Has either a result or an error."""

    pair: ListedPair
    result: Result | None = None
    error: str | None = None

    @property
    def cells(self) -> tuple[str, ...]:
        return self.pair.a, self.pair.b, *verdict_cells(self.result), self.error or ""


def score_pairs(
    model: TrainedModel, pairs: Sequence[ListedPair], far: float | None, faces: FaceChoice = "prominent"
) -> Iterator[ScoredPair]:
    """Yields rows as their batch is done. A bad row yields its error, and the rest are still scored."""
    scorer = PairScorer(model)
    with tempfile.TemporaryFile() as shelf:
        photos = _AlignedOnce(Counter(path for pair in pairs if not pair.error for path in pair.paths), shelf)
        for start in range(0, len(pairs), PAIRS_AT_ONCE):
            rows = pairs[start : start + PAIRS_AT_ONCE]
            found = photos.take([path for pair in rows if not pair.error for path in pair.paths], faces)
            sides = [[pair.error] if pair.error else [found[path] for path in pair.paths] for pair in rows]
            yield from _score_rows(scorer, model.manifest, far, list(zip(rows, sides, strict=True)))


def score_with_progress(
    model: TrainedModel, pairs: Sequence[ListedPair], far: float | None, consequence: str
) -> list[ScoredPair]:
    """Says each error once, with its `consequence`."""
    scored, said = [], set()
    with progress_bar("Scoring pairs", len(pairs)) as bar:
        for row in score_pairs(model, pairs, far):
            scored.append(row)
            bar.advance(1)
            if row.error and row.error not in said:
                said.add(row.error)
                bar.say(f"{row.error}. {consequence}.")
    return scored


def _score_rows(
    scorer: PairScorer,
    manifest: Manifest,
    far: float | None,
    rows: Sequence[tuple[ListedPair, Sequence[Candidates | str]]],
) -> Iterator[ScoredPair]:
    """Each row comes with its two photos' faces, or with errors in their place."""
    usable = [[side for side in sides if not isinstance(side, str)] for _, sides in rows]
    matches = best_matches(scorer, [(sides[0], sides[1]) for sides in usable if len(sides) == 2])
    for pair, sides in rows:
        errors = [side for side in sides if isinstance(side, str)]
        if errors:
            yield ScoredPair(pair, error=errors[0])
        else:
            match = next(matches)
            yield ScoredPair(pair, match.result(match.threshold(manifest, far)))


def _candidates_or_error(path: Path, choice: FaceChoice) -> Candidates | str:
    try:
        return candidates_in(path, photo_name(path), choice)
    except PhotoError as error:
        return str(error)


class _AlignedOnce:
    """Faces that a later row needs wait in a file, so that a long list does not fill the memory."""

    def __init__(self, uses: Counter[Path], shelf: IO[bytes]) -> None:
        self._uses, self._shelf = uses, shelf
        self._shelved: dict[Path, tuple[int, int] | str] = {}

    def take(self, paths: list[Path], choice: FaceChoice) -> dict[Path, Candidates | str]:
        self._uses.subtract(paths)
        found = {path: self._unshelve(self._shelved[path]) for path in paths if path in self._shelved}
        new = [path for path in dict.fromkeys(paths) if path not in found]
        aligned = joblib.Parallel(-1, "threading")(
            joblib.delayed(_candidates_or_error)(path, choice) for path in new
        )
        for path, outcome in zip(new, aligned, strict=True):
            found[path] = outcome
            if self._uses[path]:
                self._shelved[path] = outcome if isinstance(outcome, str) else self._shelve(outcome)
        return found

    def _shelve(self, candidates: Candidates) -> tuple[int, int]:
        offset = self._shelf.seek(0, 2)
        for part in candidates.faces:
            np.save(self._shelf, part)
        return offset, candidates.shown

    def _unshelve(self, place: tuple[int, int] | str) -> Candidates | str:
        if isinstance(place, str):
            return place
        self._shelf.seek(place[0])
        return Candidates(Faces(*(np.load(self._shelf) for _ in Faces._fields)), place[1])
