"""Fills the docs' marked tables, and draws their plots, from the files in `benchmarks/results`."""

import re
from pathlib import Path

import typer
from matplotlib.figure import Figure

from benchmarks import embedder_view2, lfw_view2
from hybrid_tf.evaluation.metrics import Roc
from hybrid_tf.evaluation.plots import draw_roc
from hybrid_tf.storage import staged, write_text
from hybrid_tf.studies import NAMES
from hybrid_tf.studies.findings import Findings
from hybrid_tf.studies.plots import write_plot

DOCS = Path(__file__).parents[1] / "docs"
_STUDIES = lfw_view2.RESULTS.with_name("studies")
_MARKED = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
_FOLDS_PER_RUN = 2
_VIEW_2 = {"fast-view2": lfw_view2.RESULTS, "convnet-rbm-view2": lfw_view2.CONVNET_RBM_RESULTS}


def _studies() -> list[Findings]:
    return sorted(map(Findings.read, _STUDIES.glob("*.json")), key=lambda each: NAMES.index(each.name))


def _block(name: str) -> str:
    if name in _VIEW_2:
        return lfw_view2.report(lfw_view2.read_rows(_VIEW_2[name]), _FOLDS_PER_RUN) + "\n"
    if name == "embedder-view2":
        return embedder_view2.report(lfw_view2.read_rows(embedder_view2.RESULTS)) + "\n"
    sections = [
        f"### `{each.name}`\n\n{each.markdown()}\n![The plot of `{each.name}`](plots/{each.name}.png)\n"
        for each in _studies()
    ]
    return (
        "\n".join(sections)
        or "The studies have run only at the size of the tests, so there are no figures.\n"
    )


def filled(page: str) -> str:
    return _MARKED.sub(lambda match: match[1] + _block(match[2]) + match[3], page)


def _write_roc(path: Path) -> None:
    figure = Figure(figsize=(6, 4.4), layout="constrained")
    axes = figure.subplots(subplot_kw={"title": "LFW's View 2"})
    for name, results in _VIEW_2.items():
        scores = lfw_view2.as_columns(lfw_view2.read_rows(results))
        roc = Roc(scores["label"] == 1, scores["probability"])
        draw_roc(axes, roc.points(1_000), name.removesuffix("-view2"))
    axes.legend(loc="lower right")
    with staged(path) as draft:
        figure.savefig(draft, dpi=100)


def _write_verdict(path: Path) -> None:
    """The README's picture."""
    from examples.demo import portrait_pairs
    from hybrid_tf import Verifier

    Verifier.load().verify(*next(iter(portrait_pairs().values())), explain=path)
    path.chmod(0o644)


def main() -> None:
    """Rewrite the generated parts of docs/."""
    for page in DOCS.glob("*.md"):
        write_text(page, filled(page.read_text(encoding="utf-8")))
    for findings in _studies():
        write_plot(findings, DOCS / f"plots/{findings.name}.png")
    _write_roc(DOCS / "plots/view2.png")
    _write_verdict(DOCS / "plots/verdict.png")


if __name__ == "__main__":
    typer.run(main)
