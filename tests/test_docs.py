"""The manual against the product."""

import math
import re
import shlex
import statistics

import pytest
import typer.main

from benchmarks import embedder_view2, lfw_view2, pages
from hybrid_tf.cli.main import application
from tests.support import ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    *sorted(ROOT.glob("saved_models/*/README.md")),
    *sorted(pages.DOCS.glob("*.md")),
]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def test_generated_tables_are_those_of_the_committed_results():
    texts = [page.read_text() for page in PAGES]
    assert [pages.filled(text) for text in texts] == texts
    for results in (lfw_view2.RESULTS, lfw_view2.CONVNET_RBM_RESULTS):
        assert lfw_view2.report(lfw_view2.read_rows(results), 2) in (pages.DOCS / "results.md").read_text()


@pytest.mark.parametrize(
    ("results", "recipe"),
    [
        (lfw_view2.RESULTS, "fast"),
        (lfw_view2.CONVNET_RBM_RESULTS, "convnet-rbm"),
        (embedder_view2.RESULTS, embedder_view2.RECIPE),
    ],
)
def test_view_2s_committed_scores_are_of_its_pairs_in_order_and_of_their_recipe(lfw, results, recipe):
    rows = lfw_view2.read_rows(results)
    pairs = lfw.pairs("pairs.txt")
    expected = [(pair.fold, index % 600 + 1, pair.same) for index, pair in enumerate(pairs)]
    assert [(int(row["fold"]), int(row["pair"]), row["label"] == "1") for row in rows] == expected
    assert {row["settings"] for row in rows} == {lfw_view2.settings_tag(lfw_view2.scored_recipe(recipe), 2)}


def right_verdicts(results):
    return [
        (float(row["probability"]) > 0.5) == (row["label"] == "1") for row in lfw_view2.read_rows(results)
    ]


@pytest.mark.parametrize("results", [lfw_view2.RESULTS, lfw_view2.CONVNET_RBM_RESULTS], ids=["fast", "paper"])
def test_view_2s_headline_and_its_gap_to_the_paper_follow_from_the_committed_scores(results):
    right = right_verdicts(results)
    folds = [100 * statistics.mean(right[start : start + 600]) for start in range(0, 6000, 600)]
    mean, error = statistics.mean(folds), statistics.stdev(folds) / math.sqrt(10)
    gap, margin = mean - 93.83, 2 * math.hypot(error, 0.52)
    readme, page = (" ".join(each.read_text().split()) for each in (PAGES[0], pages.DOCS / "results.md"))
    assert f"{mean:.2f} ± {error:.2f}" in page
    assert f"{mean:.2f} ± {error:.2f}" in readme or results == lfw_view2.RESULTS
    assert abs(gap) <= margin and "too close to tell apart" in readme
    assert (
        f"{gap:.2f} points above the paper, and twice the combined standard error is {margin:.2f}, "
        "so the two are too close to tell apart"
    ) in page


def test_the_readmes_steps_beside_the_paper_follow_from_the_committed_scores():
    rows = lfw_view2.read_rows(lfw_view2.CONVNET_RBM_RESULTS)
    readme = PAGES[0].read_text()
    for step, paper in (("convnet", 85.05), ("rbm", 93.45), ("fine_tuned", 93.58)):
        right = statistics.mean(1 - abs(float(row[step]) - int(row["label"])) for row in rows)
        assert f"| {paper} | {100 * right:.2f} |" in readme
    assert f"| 14,400 | {statistics.mean(float(row['core_minutes']) for row in rows) / 60:.2f} |" in readme


@every_page
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@every_page
def test_every_command_and_option_exists(page):
    blocks = "".join(re.findall(r"```.*?```", page.read_text(), re.DOTALL))
    for line in re.findall(r"^hybrid-tf (.*)", blocks, re.MULTILINE):
        words, command = (
            shlex.split(re.sub(r"[][\\]", "", line), comments=True),
            typer.main.get_command(application()),
        )
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        ours = words[: words.index("--")] if "--" in words else words
        known = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in ours if word.startswith("--")} <= known, line


def test_every_commands_help_has_an_example_of_its_own_options():
    top = typer.main.get_command(application()).commands
    commands = {f"beam {name}": each for name, each in top.pop("beam").commands.items()} | top
    for name, command in commands.items():
        [options] = re.findall(rf"Example: hybrid-tf {name} (.*)", command.help)
        assert set(re.findall(r"--[\w-]+", options)) <= {x for each in command.params for x in each.opts}


@pytest.mark.parametrize("guide", ["back-end", "identifying"])
def test_a_guides_script_runs(guide, portraits, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, photo in (("A.jpg", "collins.png"), ("B.jpg", "collins_altered.jpg")):
        (tmp_path / name).symlink_to(portraits / photo)
    exec(re.findall(r"```python\n(.*?)```", (pages.DOCS / f"{guide}.md").read_text(), re.DOTALL)[0], {})
    assert {"back-end": "True\n", "identifying": "\nAnn 0.99"}[guide] in capsys.readouterr().out
