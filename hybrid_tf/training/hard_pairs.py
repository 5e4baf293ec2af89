"""Pairs that random draws seldom give, and that the RBMs must get right."""

from collections.abc import Callable

import numpy as np

from hybrid_tf.data.augmentation import AugmentedSplit
from hybrid_tf.data.split import Split
from hybrid_tf.people.sampling import Pairs, joined

_DRAWS_PER_LOOK_ALIKE = 20
_LOOK_ALIKES_PER_DUPLICATE = 10
_POOR_SHARE = 0.7


def hard_pairs(
    split: Split, compare: Callable[[Pairs], np.ndarray], look_alikes: int, rng: np.random.Generator
) -> Pairs:
    """The strangers that the identity signal finds most alike, and a few faces paired with themselves.

    Without the latter, the RBMs could take two copies of one photo for a shared condition.
    """
    count = _DRAWS_PER_LOOK_ALIKE * look_alikes
    if isinstance(split, AugmentedSplit):
        # Apart, because poor strangers would take every place.
        poor = int(_POOR_SHARE * count)
        drawn = [
            split.draw(n, rng, split.mix._replace(poor_share=x)) for n, x in ((count - poor, 0), (poor, 1))
        ]
    else:
        drawn = [split.draw(count, rng)]
    parts = []
    for pairs in drawn:
        strangers = pairs.take(~pairs.same)
        most_alike = np.argsort(-compare(strangers)[:, 0], kind="stable")
        parts.append(strangers.take(most_alike[: len(pairs.same) // _DRAWS_PER_LOOK_ALIKE]))
    faces = drawn[0].a[: look_alikes // _LOOK_ALIKES_PER_DUPLICATE]
    return joined([*parts, Pairs(faces, faces, np.full(len(faces), True))])
