import pytest

from hybrid_tf.evaluation.scored_pairs import score_pairs
from hybrid_tf.people.pair_lists import ListedPair


def test_rows_keep_their_order_and_their_own_errors(tiny_verifier, portraits):
    names = [("collins.png", "hopper.jpg"), ("wall.png", "hopper.jpg")] * 12
    pairs = [ListedPair(line, portraits, *pair) for line, pair in enumerate(names)]
    pairs.insert(1, ListedPair(99, portraits, "collins.png", "", error="line 99: expected two photo paths"))
    rows = list(score_pairs(tiny_verifier, pairs, 0.5))
    first, spoiled, failed, *_, late, late_failed = rows
    assert [row.pair for row in rows] == pairs and spoiled.error.startswith("line 99")
    assert late_failed.error == failed.error and failed.error.startswith(f"{portraits / 'wall.png'}: no face")
    assert late.result.faces == first.result.faces
    assert first.result.probability == pytest.approx(late.result.probability, abs=1e-5)
