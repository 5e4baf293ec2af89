import itertools
import shutil
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import lfw_view2
from benchmarks.accuracy_table import correctness
from benchmarks.lfw_view1 import development_pairs
from hybrid_tf import HybridTFError, Verifier
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.presets.info import ModelInfo
from tests.recipes import TINY_FAST, recipe_file


def test_development_pairs_are_balanced_and_show_only_test_people(lfw):
    pairs = development_pairs(lfw, 2000)
    assert [a.parent == b.parent for a, b in pairs] == [True, False] * 1000
    assert all(a != b for a, b in pairs)
    assert {photo.parent.name for pair in pairs for photo in pair} <= set(lfw.splits(seed=0)["test"])


def test_no_person_of_a_held_out_fold_is_trained_on(lfw):
    trained = set(itertools.chain(*lfw_view2.training_people(lfw, [3, 4]).values()))
    folds = {
        pair.fold for pair in lfw.pairs("pairs.txt") if trained & {path.parent.name for path in pair.paths}
    }
    assert folds == {1, 2, 5, 6, 7, 8, 9, 10}
    # One person, whom LFW names in both folds 5 and 6.
    assert not trained & {"Nan_Wang", "Wang_Nan"}


def test_view_2_says_when_its_table_is_of_stored_scores(lfw, tmp_path, capsys):
    lfw_view2.main(lfw.photo_folder.parent, tmp_path, tmp_path, most_runs=0)
    printed = capsys.readouterr()
    assert "not run again" in printed.err and "all averaged" in printed.out


def test_view_2s_table_has_no_time_for_a_resumed_run():
    rows = lfw_view2.read_rows(lfw_view2.RESULTS)[:2400]
    rows = [{**row, "core_minutes": "nan" if int(row["fold"]) > 2 else "86.6"} for row in rows]
    assert lfw_view2.report(rows, 2).endswith("96.08, 94.00. One trains in 87 core-minutes on average.")
    assert lfw_view2.report(rows[1200:], 2).endswith("The runs score 94.00.")


def test_shares_count_in_part_and_probabilities_whole():
    scores = {"label": np.array([1, 0]), "rbm": np.array([0.8, 0.4]), "probability": np.array([0.8, 0.6])}
    assert correctness(scores, "rbm") == pytest.approx([0.8, 0.6])
    assert correctness(scores, "probability") == pytest.approx([1, 0])


@pytest.mark.slow
def test_view_2_trains_without_a_fold_and_records_its_scores(built_data, small_lfw, tmp_path, capsys):
    source = shutil.copytree(small_lfw, tmp_path / "source")
    people = [person for person, photos in Lfw.in_folder(source).photos.items() if len(photos) == 3]
    rows = [
        row
        for fold in (people[:8], people[8:16])
        for row in [f"{a}\t1\t2" for a in fold]
        + [f"{a}\t1\t{b}\t2" for a, b in zip(fold, fold[::-1], strict=True)]
    ]
    (source / "pairs.txt").write_text("\n".join(["2\t8", *rows]))
    tiny, other = (
        recipe_file(TINY_FAST, tmp_path),
        recipe_file(replace(TINY_FAST, heads=1), tmp_path, "other"),
    )
    arguments = source, built_data, tmp_path / "runs", tmp_path / "scores.csv"
    lfw_view2.main(*arguments, tiny, folds_a_run=1, most_runs=1)
    assert "on 16 pairs, 0 failed" in capsys.readouterr().out

    scores, run = lfw_view2.as_columns(lfw_view2.read_rows(arguments[3])), tmp_path / "runs/without_1"
    assert list(scores["fold"]) == [1] * 16 and list(scores["pair"]) == list(range(1, 17))
    assert list(scores["label"]) == [1] * 8 + [0] * 8
    pairs = Lfw.in_folder(source).pairs("pairs.txt")[:16]
    for column, model in (("probability", run / "model"), ("paper_architecture", run / "relational/model")):
        info, verifier = ModelInfo.read(model), Verifier.load(model)
        assert list(filter(info.seen[0].has_person, people)) == people[8:16]
        assert bool(info.architecture.identity) == (column == "probability")
        expected = [verifier.verify(*pair.paths).probability for pair in pairs]
        assert scores[column] == pytest.approx(expected, abs=1e-4)
    with pytest.raises(HybridTFError, match="other settings"):
        lfw_view2.main(*arguments, other, folds_a_run=1)
