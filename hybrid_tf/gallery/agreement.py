"""Which of the photos that are offered for one person show that person."""

from collections.abc import Sequence

from hybrid_tf.gallery.looks import best_probabilities, looks_of
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.template import Template

# Below this probability a face is clearly someone else's. Under 2% of LFW's genuine pairs are.
_MISMATCH = 0.15
# Among this many of the largest looks, the one is sought that most photos agree with.
_LOOKS_TRIED = 5

_ADVICE = "check who it shows, or enroll it with force"
STRANGER = f"does not match the person's other photos; {_ADVICE}"
DISAGREEMENT = f"the photos show different people, and none is in more of them than another; {_ADVICE}"


def mismatches(engine: Engine, known: Sequence[Template], offered: Sequence[Template]) -> dict[int, str]:
    """The numbers of the `offered` faces that are not the person's, with the reason."""
    everyone = set(range(len(offered)))
    if known:
        return dict.fromkeys(everyone - _agreeing(engine, known, offered, set()), STRANGER)
    sets = list[set[int]]()
    for look in looks_of(engine, offered)[:_LOOKS_TRIED]:
        if not any(set(look.photos) <= each for each in sets):
            sets.append(_agreeing(engine, [], offered, set(look.photos)))
    largest, *others = sorted(sets, key=len, reverse=True) or [everyone]
    if any(len(each) == len(largest) and not each & largest for each in others):
        return dict.fromkeys(everyone, DISAGREEMENT)
    return dict.fromkeys(everyone - largest, STRANGER)


def _agreeing(
    engine: Engine, known: Sequence[Template], offered: Sequence[Template], start: set[int]
) -> set[int]:
    """A face that agrees may vouch for another in turn, as someone's photos do over the years."""
    kept = set(start)
    while rest := [number for number in range(len(offered)) if number not in kept]:
        person = [*known, *(offered[number] for number in sorted(kept))]
        scores = best_probabilities(engine, [offered[number] for number in rest], person)
        if not (more := {number for number, x in zip(rest, scores, strict=True) if x >= _MISMATCH}):
            break
        kept |= more
    return kept
