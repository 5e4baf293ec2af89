import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from hybrid_tf import HybridTFError, Result
from hybrid_tf.evaluation.report import write_report
from hybrid_tf.evaluation.scored_pairs import ScoredPair
from hybrid_tf.evaluation.summary import VerdictRates, summarise
from hybrid_tf.people.pair_lists import ListedPair
from tests.support import in_this_process


def test_calibration_bins_equal_scikit_learn():
    labels = np.arange(400) % 2 == 0
    probabilities = np.random.default_rng(0).beta(1 + labels, 2 - labels)
    scored = [
        ScoredPair(ListedPair(0, Path(), "a", "b", same), Result(probability, "unsure", 1, ()))
        for same, probability in zip(labels.tolist(), probabilities.tolist(), strict=True)
    ]
    bins = summarise(scored, 0.5, 1).bins
    expected = np.transpose(calibration_curve(labels, probabilities, n_bins=10))
    np.testing.assert_allclose([(each.same_share, each.mean_probability) for each in bins], expected)


def test_the_accuracy_is_at_even_odds_and_an_unsure_or_failed_match_is_a_false_reject():
    outcomes = {
        True: [(0.95, "same"), (0.7, "unsure"), (0.2, "different"), None],
        False: [(0.95, "same"), (0.7, "unsure"), (0.1, "unsure"), (0.1, "different"), None],
    }
    scored = [
        ScoredPair(ListedPair(0, Path(), "a", "b", same), each and Result(*each, 0.9, ()))
        for same, results in outcomes.items()
        for each in results
    ]
    evaluation = summarise(scored, 0.5, 0.9)
    assert evaluation.accuracy == 4 / 9
    assert evaluation.verdicts == VerdictRates(0.9, 2 / 5, 3 / 4, 2 / 5, 1 / 4)


@pytest.mark.parametrize("labels", [[True], [True, False]])
def test_a_report_is_written_even_where_every_pair_failed(labels, tmp_path):
    scored = [ScoredPair(ListedPair(0, Path(), "a", "b", same), error="a: no face") for same in labels]
    write_report(tmp_path / "report.html", summarise(scored, 0.5, 0.9), Path("pairs.csv"))
    assert "a: no face" in (tmp_path / "report.html").read_text()


def test_the_page_shows_the_jsons_figures_and_loads_nothing(browser, portraits, tmp_path):
    rows = [
        "a,b,Same,Group,Fold",
        "collins.png,collins_altered.jpg,1,<b>old</b>,1",
        "collins.png,hopper.jpg,0,<B>OLD</B>,1",
        "collins.png,hopper.jpg,1,new,2",
        "collins_altered.jpg,collins.png,0,new,2",
        "wall.png,hopper.jpg,0,,2",
        "wall.png,gone.jpg,0,,2",
    ]
    (tmp_path / "pairs.csv").write_text("\n".join(rows))
    command = ("evaluate", "--pairs", tmp_path / "pairs.csv", "--root", portraits, "--json", "--report")
    done = in_this_process(*command, tmp_path / "report.html")
    result = json.loads(done.stdout)
    assert [result[key] for key in ("pairs", "failed", "false_accepts", "false_rejects")] == [6, 2, 1, 1]
    assert {name: part["accuracy"] for name, part in result["groups"].items()} == {
        "<b>old</b>": 1,
        "new": 0,
        "": 0,
    }
    assert (result["accuracy"], result["standard_error"]) == pytest.approx((1 / 3, 0.5))
    assert [mistake["same"] for mistake in result["worst_mistakes"]] == [False, True]
    assert result["label_column"] == "Same"
    assert done.stderr.count("wall.png: no face") == 1

    page, addresses = browser.new_page(viewport={"width": 360, "height": 800}), []
    page.on("request", lambda request: addresses.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert addresses == [page.url] and page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 7
    assert page.inner_text("#label-column") == "Same"
    figures = page.inner_text("#figures")
    assert "33.3% ± 50.0" in figures and figures.count("too few pairs") == 3
    assert "<b>old</b>" in page.inner_text("#groups") and "2 pairs" in page.inner_text("#failures")
    with pytest.raises(HybridTFError, match=r"ends in \.html"):
        in_this_process(*command, tmp_path / "pairs.csv")
