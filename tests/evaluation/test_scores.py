from collections import Counter

import pytest

from hybrid_tf.data.pair_lists import ListedPair
from hybrid_tf.evaluation import scores


def test_rows_stream_and_each_photo_is_aligned_once(tiny_model, portraits, monkeypatch):
    aligned, align = Counter(), scores.candidates_in
    monkeypatch.setattr(
        scores, "candidates_in", lambda path, *rest: aligned.update([path.name]) or align(path, *rest)
    )
    names = [("collins.png", "hopper.jpg"), ("wall.png", "hopper.jpg")] * 12 + [
        ("collins_altered.jpg", "hopper.jpg")
    ]
    rows = scores.score_pairs(tiny_model, [ListedPair(0, portraits, *pair) for pair in names], None)
    first = next(rows)
    assert "collins_altered.jpg" not in aligned
    failed, *_, late, late_failed, last = rows
    assert set(aligned.values()) == {1} and len(aligned) == 4
    assert late.result.faces == first.result.faces and late_failed.error == failed.error
    assert first.result.probability == pytest.approx(late.result.probability, abs=1e-5)
    assert last.result.faces[1] == first.result.faces[1] and last.result.faces[0] != first.result.faces[0]
