"""Measuring a model on a labelled pair list, from the raw photos."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hybrid_tf.data.pair_lists import ListedPair, read_pair_list
from hybrid_tf.errors import HybridTFError
from hybrid_tf.evaluation.leaks import seen_photos
from hybrid_tf.evaluation.metrics import area_under_roc, standard_error
from hybrid_tf.evaluation.scores import ScoredPair, score_pairs
from hybrid_tf.model.manifest import Manifest
from hybrid_tf.progress import progress_bar
from hybrid_tf.verifier import Verifier


@dataclass(frozen=True)
class Evaluation:
    """`failed` pairs could not be scored, and count as wrong. `seen` pairs show someone the model knows."""

    pairs: int
    accuracy: float
    standard_error: float
    auc: float | None
    false_accepts: int
    false_rejects: int
    failed: int
    seen: int


def evaluate(
    pair_list: Path, root: Path | None, model_folder: Path, allow_seen: bool, far: float | None = None
) -> Evaluation:
    pairs = _labelled_pairs(pair_list, root)
    known = seen_photos((path for pair in pairs for path in pair.paths), Manifest.read(model_folder).seen)
    seen = sum(not known.isdisjoint(pair.paths) for pair in pairs)
    if seen and not allow_seen:
        raise HybridTFError(
            f"{pair_list}: the model has already seen people in {seen} of these {len(pairs)} pairs "
            f"(such as {min(known)}), so its score would be inflated; "
            "use other people, or pass --allow-seen"
        )
    if not any(path.is_file() for pair in pairs for path in pair.paths):
        raise HybridTFError(
            f"{pair_list}: none of its photos exists (such as {pairs[0].paths[0]}); check --root"
        )

    scored = []
    with progress_bar("Scoring pairs", len(pairs)) as bar:
        for row in score_pairs(Verifier.load(model_folder), pairs, far):
            scored.append(row)
            bar.advance(1)
            if row.error:
                bar.say(f"line {row.pair.line} counts as wrong: {row.error}")
    return _summarise(scored, seen)


def _labelled_pairs(pair_list: Path, root: Path | None) -> list[ListedPair]:
    pairs = read_pair_list(pair_list, root)
    for pair in pairs:
        if pair.error:
            raise HybridTFError(f"{pair_list}: {pair.error}")
        if pair.same is None:
            raise HybridTFError(
                f"{pair_list}: line {pair.line} has no label; "
                "write 1 or 0 after the two photos, or in a column headed 'same'"
            )
    return pairs


def _summarise(scored: list[ScoredPair], seen: int) -> Evaluation:
    labels = np.array([row.pair.same for row in scored])
    probabilities = np.array([row.result.probability if row.result else np.nan for row in scored])
    failed = np.isnan(probabilities)
    correct = np.array([row.result is not None and row.result.same == row.pair.same for row in scored])
    return Evaluation(
        pairs=len(scored),
        accuracy=float(correct.mean()),
        standard_error=standard_error(correct, np.array([row.pair.fold or 0 for row in scored])),
        auc=area_under_roc(labels, probabilities),
        false_accepts=int(np.sum(~correct & ~failed & ~labels)),
        false_rejects=int(np.sum(~correct & ~failed & labels)),
        failed=int(failed.sum()),
        seen=seen,
    )
