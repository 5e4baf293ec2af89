import pytest

from hybrid_tf import HybridTFError
from hybrid_tf.evaluation.evaluate import evaluate
from hybrid_tf.presets.names import BUNDLED_MODEL
from tests.support import in_this_process


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.jpg,b.jpg", "line 1 has no label"),
        ("a.jpg,b.jpg,1", "check --root"),
        ("a,b,fold\na.jpg,b.jpg,1", "line 2 has no label"),
        ("a,b,glasses,same_person\na.jpg,b.jpg,0,1", "choose with --label"),
        ("a,b,same,fold\na.jpg,b.jpg,1,A", "line 2 has no fold"),
    ],
)
def test_a_list_that_cannot_be_measured_is_refused(tmp_path, row, cause):
    (tmp_path / "pairs.csv").write_text(row)
    with pytest.raises(HybridTFError, match=cause):
        evaluate(tmp_path / "pairs.csv", None, BUNDLED_MODEL, allow_seen=False)


def test_the_chosen_label_column_is_used_and_named(portraits, tiny_folder, tmp_path):
    (tmp_path / "pairs.csv").write_text("a,b,glasses,same_person\nhopper.jpg,hopper.jpg,0,1")
    where = ("--pairs", tmp_path / "pairs.csv", "--root", portraits, "--model", tiny_folder)
    words = in_this_process("evaluate", *where, "--label", "same_person").stdout
    assert "label column   same_person" in words and "100.00%" in words


def test_view_2_is_refused_for_the_bundled_model(lfw):
    with pytest.raises(HybridTFError, match="--allow-seen"):
        in_this_process("evaluate", "--pairs", lfw.lists["pairs.txt"])


def test_the_bundled_model_is_accurate_on_a_quarter_of_the_test_pairs(lfw, tmp_path):
    (tmp_path / "pairs.txt").write_text(
        "\n".join(lfw.lists["pairsDevTest.txt"].read_text().splitlines()[1::4])
    )
    result = evaluate(tmp_path / "pairs.txt", lfw.photo_folder, BUNDLED_MODEL, allow_seen=False)
    assert (result.pairs, result.failed) == (250, 0)
    assert result.threshold == 0.5 < result.verdicts.threshold
    assert result.verdicts.false_accept_rate <= 0.04 and result.verdicts.false_reject_rate <= 0.3
    assert result.accuracy >= 0.92 and result.auc > 0.98
