"""From the templates of pairs of photos to verdicts."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from hybrid_tf.inference.reasons import why_unsure
from hybrid_tf.inference.scorer import Scorer
from hybrid_tf.inference.template import Template
from hybrid_tf.inference.thresholds import threshold_for_best_of, verdict_on
from hybrid_tf.verdict import Result


class Candidates(NamedTuple):
    """The faces of two photos that are to be compared: one of each or, for the best match, all."""

    a: Sequence[Template]
    b: Sequence[Template]
    names: Sequence[str]


def best_matches(scorer: Scorer, photos: Sequence[Candidates], threshold: float) -> Iterator[Result]:
    """Yields each pair's best-matching faces. `threshold` is for one comparison, and rises for several."""
    tries = [list(itertools.product(a, b)) for a, b, _ in photos]
    scored = scorer.compare(list(itertools.chain(*tries)))
    for pairs, (*_, names) in zip(tries, photos, strict=True):
        (a, b), scores = max(((pair, next(scored)) for pair in pairs), key=lambda each: each[1].probability)
        probability, needed = float(scores.probability), threshold
        if len(pairs) > 1:
            needed = threshold_for_best_of(scorer.info, len(pairs), threshold, ceiling(scorer, a, b))
        faces = replace(a.face, pixels=None), replace(b.face, pixels=None)
        verdict = verdict_on(probability, needed, faces)
        reason = why_unsure(scorer.info, probability, faces, names) if verdict == "unsure" else None
        yield Result(probability, verdict, needed, faces, scorer.name, reason)


def ceiling(scorer: Scorer, *templates: Template) -> float:
    """The highest probability that these faces get with themselves. The RBMs saturate short of 1."""
    return max(float(scores.probability) for scores in scorer.compare([(each, each) for each in templates]))
