"""From the templates of pairs of photos to verdicts."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hybrid_tf.errors import PhotoError
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.reasons import why_unsure
from hybrid_tf.inference.template import Template
from hybrid_tf.inference.thresholds import threshold_for_best_of, verdict_on
from hybrid_tf.verdict import Result

# The best match takes a comparison for every face of one photo with every face of the other.
MAX_COMPARISONS = 2_500


@dataclass(frozen=True)
class Candidates:
    """The faces of two photos that are to be compared: one of each or, for the best match, all."""

    a: Sequence[Template]
    b: Sequence[Template]
    names: Sequence[str]

    def __post_init__(self) -> None:
        if len(self.a) * len(self.b) > MAX_COMPARISONS:
            cause = f"shows {len(self.b):,} faces, too many to compare with the other photo's {len(self.a):,}"
            raise PhotoError(cause, "crop either photo", "too_many_faces").about(self.names[1], 1)


def best_matches(engine: Engine, photos: Sequence[Candidates], threshold: float) -> Iterator[Result]:
    """Yields each pair's best-matching faces. `threshold` is for one comparison, and rises for several."""
    tries = [list(itertools.product(each.a, each.b)) for each in photos]
    scored = engine.compare(list(itertools.chain(*tries)))
    for pairs, each in zip(tries, photos, strict=True):
        probability, (a, b) = max(((float(next(scored).probability), x) for x in pairs), key=lambda x: x[0])
        yield result_of(engine, probability, (a, b), each.names, threshold, len(pairs))


def result_of(
    engine: Engine,
    probability: float,
    pair: Sequence[Template],
    names: Sequence[str],
    threshold: float,
    tries: int,
) -> Result:
    """The verdict on the `pair` that was the best of so many `tries`."""
    if tries > 1:
        threshold = threshold_for_best_of(engine.info, tries, threshold, ceiling(engine, *pair))
    faces = replace(pair[0].face, pixels=None), replace(pair[1].face, pixels=None)
    verdict = verdict_on(probability, threshold, faces)
    reason = why_unsure(engine.info, probability, faces, names) if verdict == "unsure" else None
    return Result(probability, verdict, threshold, faces, engine.preset.name, reason)


def ceiling(engine: Engine, *templates: Template) -> float:
    """The highest probability that these faces get with themselves. The RBMs saturate short of 1."""
    return float(engine.probabilities([(each, each) for each in templates]).max())
