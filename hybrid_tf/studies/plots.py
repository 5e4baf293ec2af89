"""A study's plot, from its findings alone."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hybrid_tf.storage import staged
from hybrid_tf.studies.findings import Findings

_FILTERS, _FILTER_SIDE = 20, 4


def write_plot(findings: Findings, path: Path) -> None:
    second = {"structures": _draw_curves, "regions": _draw_regions}.get(findings.name)
    figure = Figure(figsize=(10 if second or findings.series else 7, 4.4), layout="constrained")
    if findings.name == "filters":
        _draw_filters(figure, findings)
    elif second:
        left, right = figure.subplots(1, 2)
        _draw_cells(left, findings)
        second(right, findings)
    else:
        _draw_cells(figure.subplots(), findings)
    with staged(path) as draft:
        figure.savefig(draft, dpi=100)


def _draw_cells(axes: Axes, findings: Findings) -> None:
    rows, columns = findings.rows, findings.columns
    for number, column in enumerate(columns):
        cells = [cell for cell in findings.cells if cell.column == column]
        heights = np.array([rows.index(cell.row) for cell in cells]) + 0.14 * (
            number - (len(columns) - 1) / 2
        )
        ours, errors = [cell.percent for cell in cells], [cell.standard_error for cell in cells]
        axes.errorbar(
            ours, heights, xerr=errors, fmt="o", color=f"C{number}", label=column if columns[1:] else "ours"
        )
        axes.plot([cell.paper or np.nan for cell in cells], heights, "x", color=f"C{number}")
    axes.plot([], [], "x", color="grey", label="the paper")
    axes.set_yticks(range(len(rows)), rows)
    axes.set(xlabel="accuracy, %, with its standard error", ylim=(len(rows) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=6, frameon=False, columnspacing=1)


def _draw_curves(axes: Axes, findings: Findings) -> None:
    for name, curve in findings.series.items():
        axes.plot(range(1, len(curve) + 1), curve, marker=".", label=name)
    axes.set(xlabel="epoch", ylabel="training accuracy, %", xticks=range(1, len(curve) + 1))
    axes.grid(alpha=0.3)
    axes.legend(ncols=2)


def _draw_regions(axes: Axes, findings: Findings) -> None:
    ranked = sorted(findings.series, key=lambda name: findings.series[name], reverse=True)
    shown = list(dict.fromkeys(ranked[:6] + ranked[-6:]))
    axes.plot([findings.series[name][0] for name in shown], shown, "o")
    axes.set(xlabel="one ConvNet's accuracy, %", title="The best and the worst regions")
    axes.invert_yaxis()
    axes.grid(alpha=0.3)


def _draw_filters(figure: Figure, findings: Findings) -> None:
    figure.set_figheight(1.5 * len(findings.series))
    for part, (name, values) in zip(
        figure.subfigures(len(findings.series), squeeze=False).flat, findings.series.items(), strict=True
    ):
        part.suptitle(f"{name}: the first face's filters above the second's", fontsize="medium")
        pairs = np.reshape(values, (_FILTERS, 2, _FILTER_SIDE, _FILTER_SIDE, -1))
        for column, pair in zip(part.subplots(2, _FILTERS).T, pairs, strict=True):
            for axes, weights in zip(column, pair, strict=True):
                axes.imshow(0.5 + weights / (2 * np.abs(pair).max() + 1e-9), cmap="grey", vmin=0, vmax=1)
                axes.set_axis_off()
