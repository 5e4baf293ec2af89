"""An explanation as a PNG: both faces with the telling parts marked, and the probability on a scale."""

import textwrap
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from hybrid_tf.faces.geometry import CANVAS_HEIGHT, CANVAS_WIDTH
from hybrid_tf.inference.explanation import Explanation, leans_to_same
from hybrid_tf.storage import staged
from hybrid_tf.verdict import Result

_HEADLINES_AND_COLOURS = {
    "same": ("Same person", "#1c62a8"),
    "unsure": ("Unsure", "#e89c00"),
    "different": ("Different people", "#b3312b"),
}
_LINE_LENGTH = 120


def draw_explanation(path: Path, result: Result, explanation: Explanation) -> None:
    figure = Figure(figsize=(10, 5.2), layout="constrained")
    axes = figure.subplot_mosaic("ABP;SSS", height_ratios=(9, 1))
    (verdict, colour), parts = _HEADLINES_AND_COLOURS[result.verdict], explanation.parts
    for key, face, found in zip("AB", explanation.faces, result.faces, strict=True):
        axes[key].imshow(face.image, extent=(0, CANVAS_WIDTH, CANVAS_HEIGHT, 0))
        axes[key].set_title(f"Photo {key}" + (f", one of {found.count} faces" if found.count > 1 else ""))
        axes[key].set_axis_off()
        for part in parts:
            for left, top, right, bottom in part.boxes:
                alpha = 0.5 * part.share / (parts[0].share or 1)
                axes[key].add_patch(
                    Rectangle((left, top), right - left, bottom - top, fc=colour, alpha=alpha)
                )
    axes["P"].barh([part.name for part in parts], [100 * part.share for part in parts], color=colour)
    axes["P"].set_title(f"Share of the {'likeness' if leans_to_same(result) else 'difference'}, %")
    axes["P"].invert_yaxis()
    _draw_scale(axes["S"], result, colour)
    lines = *textwrap.wrap(result.reason or "", _LINE_LENGTH), explanation.strangers, explanation.summary
    axes["S"].set_xlabel("\n".join(lines), labelpad=8, parse_math=False)
    figure.suptitle(
        f"{verdict}: probability {result.probability:.4f}, by {result.model}", weight="bold", parse_math=False
    )
    with staged(path, private=True) as draft:
        figure.savefig(draft, format="png", dpi=100)


def _draw_scale(axes: Axes, result: Result, colour: str) -> None:
    axes.barh(0, result.probability, color=colour)
    axes.axvline(result.threshold, color="black", linewidth=2)
    axes.set(xlim=(0, 1), yticks=[])
    axes.secondary_xaxis("top").set_xticks([result.threshold], [f"threshold {result.threshold:.4g}"])
