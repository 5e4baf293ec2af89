"""Labelled pairs, drawn from a collection of people."""

from collections.abc import Set
from pathlib import Path

import numpy as np

from hybrid_tf.errors import HybridTFError
from hybrid_tf.people.collection import Collection
from hybrid_tf.people.pair_lists import ListedPair
from hybrid_tf.people.sampling import draw_distinct_pairs, random_stream


def drawn_pairs(
    collection: Collection, left_out: Set[str], most: int, impostors_per_match: int = 1
) -> list[ListedPair]:
    """The same every time. Copies of a photo make no pair."""
    photos = [photo for photo in collection.distinct()[0] if photo.person not in left_out]
    people = np.array([photo.person for photo in photos])
    pairs = draw_distinct_pairs(people, most, random_stream(0, "drawn pairs"), impostors_per_match)
    if not len(pairs.same):
        seen = f" besides the {len(left_out)} whom the model has already seen" if left_out else ""
        raise HybridTFError(
            f"{collection.source}: pairs need two people, one with two photos, "
            f"and it has {len(set(people))} people{seen}; give other people"
        )
    return [
        ListedPair(number, Path(), photos[a].path, photos[b].path, bool(same))
        for number, (a, b, same) in enumerate(zip(*pairs, strict=True), start=1)
    ]
