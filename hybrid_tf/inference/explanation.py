"""A picture of why a pair got its verdict: both faces, their landmarks, and how each region voted."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hybrid_tf.faces.geometry import CANVAS_HEIGHT, CANVAS_WIDTH, Region
from hybrid_tf.inference.scorer import Scores
from hybrid_tf.storage import staged
from hybrid_tf.verdict import Face, Result


def draw_explanation(
    path: Path, result: Result, faces: Sequence[Face], scores: Scores, regions: Sequence[Region]
) -> None:
    figure = Figure(figsize=(10, 6.4), layout="constrained")
    axes = figure.subplot_mosaic("AV;BV", width_ratios=(1, 2.3))
    for key, face in zip("AB", faces, strict=True):
        _draw_face(axes[key], key, face)
    if regions:
        _draw_votes(axes["V"], scores.region_votes, regions)
    else:
        axes["V"].set(xticks=[], yticks=[], title="This model has no ConvNets, so no region votes")
    verdict = "Same person" if result.same else "Different people"
    figure.suptitle(
        f"{verdict}: probability {result.probability:.3f}, threshold {result.threshold:.3g}", weight="bold"
    )
    for identity in scores.identity:
        axes["V"].set_xlabel(
            f"The identity signal, which also goes into the verdict, is {identity:+.2f}.\n"
            'Above zero it speaks for "same".',
            labelpad=10,
        )
    with staged(path, private=True) as draft:
        figure.savefig(draft, format="png", dpi=110)


def _draw_face(axes: Axes, letter: str, face: Face) -> None:
    if face.aligned:  # The template of a model without ConvNets has no pixels.
        axes.imshow(face.aligned.image, extent=(0, CANVAS_WIDTH, CANVAS_HEIGHT, 0))
        x, y = face.aligned.landmarks.T
        axes.scatter(x, y, s=22, color="yellow", edgecolors="black")
    axes.set_title(f"Photo {letter}" + (f", one of {face.count} faces" if face.count > 1 else ""))
    axes.set_axis_off()


def _draw_votes(axes: Axes, votes: np.ndarray, regions: Sequence[Region]) -> None:
    cells = [(region.place, region.name.removeprefix(f"{region.place}_")) for region in regions]
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    grid = np.full((len(rows), len(columns)), np.nan)
    for (place, kind), vote in zip(cells, votes, strict=True):
        row, column = rows.index(place), columns.index(kind)
        grid[row, column] = vote
        axes.text(column, row, f"{vote:+.2f}", ha="center", va="center")
    # Wider than the votes, so that black text stays legible on the strongest.
    axes.imshow(grid, cmap="RdBu", vmin=-1.6, vmax=1.6, aspect="auto")
    axes.set_xticks(range(len(columns)), [name.replace("_", "\n") for name in columns])
    axes.set_yticks(range(len(rows)), [name.replace("_", " ") for name in rows])
    axes.set_title(f'{np.sum(votes > 0)} of {len(votes)} regions vote "same" (+1), not "different" (-1)')
