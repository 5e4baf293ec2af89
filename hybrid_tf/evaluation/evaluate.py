"""Measuring a model on labelled pairs, from the raw photos."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hybrid_tf.errors import HybridTFError
from hybrid_tf.evaluation.drawn_pairs import drawn_pairs
from hybrid_tf.evaluation.leaks import seen_people, seen_photos
from hybrid_tf.evaluation.scored_pairs import score_with_progress
from hybrid_tf.evaluation.summary import Evaluation, summarise
from hybrid_tf.inference.verifier import Verifier
from hybrid_tf.people.collection import Collection
from hybrid_tf.people.pair_lists import LabelledList, ListedPair, read_labelled_list
from hybrid_tf.presets.seen import Seen
from hybrid_tf.verdict import EVEN_ODDS


def evaluate(
    pair_list: Path,
    root: Path | None,
    model_folder: Path,
    allow_seen: bool,
    threshold: float | None = None,
    label: str | None = None,
) -> Evaluation:
    listed = _whole_list(pair_list, root, label)
    pairs, verifier = listed.pairs, Verifier.load(model_folder)
    known = seen_photos((path for pair in pairs for path in pair.paths), verifier.info.seen)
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
    unchecked = any(record.overlap_unchecked for record in verifier.info.seen)
    return replace(
        _measure(verifier, pairs, threshold),
        label_column=listed.label_column,
        seen=seen,
        overlap_unchecked=unchecked,
    )


def evaluate_people(
    collection: Collection,
    model_folder: Path,
    allow_seen: bool,
    most_pairs: int,
    threshold: float | None = None,
    also_seen: Sequence[Seen] = (),
) -> Evaluation:
    """On pairs of those people whom the model has not seen or, with `allow_seen`, of all.

    The people of `also_seen`, another model's record, are left out either way.
    """
    verifier = Verifier.load(model_folder)
    known = seen_people(collection, verifier.info.seen)
    left_out = seen_people(collection, also_seen) | (set() if allow_seen else known)
    pairs = drawn_pairs(collection, left_out, most_pairs)
    person_of = {photo.path: photo.person for photo in collection.photos}
    return replace(
        _measure(verifier, pairs, threshold),
        seen=sum(person_of[pair.a] in known or person_of[pair.b] in known for pair in pairs),
        people=len({person_of[path] for pair in pairs for path in (pair.a, pair.b)}),
        people_left_out=len(left_out),
        overlap_unchecked=any(
            record.overlap_unchecked and record.collection != collection.kind for record in verifier.info.seen
        ),
    )


def _whole_list(pair_list: Path, root: Path | None, label: str | None) -> LabelledList:
    listed = read_labelled_list(pair_list, root, label)
    for pair in listed.pairs:
        if pair.error:
            raise HybridTFError(f"{pair_list}: {pair.error}")
        if pair.same is None:
            raise HybridTFError(
                f"{pair_list}: line {pair.line} has no label in column {listed.label_column!r}; "
                "write 1 or 0 there, or name another column with --label"
            )
        if listed.has_folds and pair.fold is None:
            raise HybridTFError(
                f"{pair_list}: line {pair.line} has no fold; write a whole number for each pair"
            )
    return listed


def _measure(verifier: Verifier, pairs: list[ListedPair], threshold: float | None) -> Evaluation:
    """Unless a `threshold` is asked for, the accuracy is at even odds, and the verdicts are the default."""
    of_verdicts = verifier.info.threshold if threshold is None else threshold
    scored = score_with_progress(verifier, pairs, of_verdicts)
    evaluation = summarise(scored, EVEN_ODDS if threshold is None else threshold, of_verdicts)
    return replace(evaluation, model=verifier.name)
