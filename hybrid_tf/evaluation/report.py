"""An evaluation as one HTML page that loads nothing from elsewhere."""

import base64
import io
from collections.abc import Callable
from pathlib import Path

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from hybrid_tf.evaluation import plots
from hybrid_tf.evaluation.summary import Evaluation
from hybrid_tf.faces.photos import read_photo
from hybrid_tf.storage import staged

_THUMBNAIL_SIDE = 160
# A thumbnail's side, over that of the face's box.
_SURROUNDINGS = 1.6


def write_report(path: Path, evaluation: Evaluation, source: Path) -> None:
    drawn = {"Probabilities": _plot(lambda axes: plots.draw_histograms(axes, evaluation))}
    if evaluation.roc:
        drawn = {"ROC curve": _plot(lambda axes: plots.draw_roc(axes, evaluation.roc)), **drawn}
        drawn["Calibration"] = _plot(lambda axes: plots.draw_calibration(axes, evaluation))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {
        "percent": lambda share: "\N{EN DASH}" if share is None else f"{100 * share:.1f}%",
        "thumbnail": _thumbnail,
        "short_path": lambda photo: Path(*Path(photo).parts[-2:]),
    }
    page = environment.get_template("report.html").render(
        it=evaluation, source=source, model=evaluation.model, plots=drawn
    )
    with staged(path, private=True) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _address(media_type: str, file: io.BytesIO) -> str:
    return f"data:{media_type};base64,{base64.b64encode(file.getvalue()).decode()}"


def _plot(draw: Callable[[Axes], None]) -> str:
    figure, file = Figure(figsize=(4, 3.4), layout="constrained"), io.BytesIO()
    draw(figure.subplots())
    figure.savefig(file, format="svg")
    return _address("image/svg+xml", file)


def _thumbnail(photo: str, box: tuple[int, int, int, int]) -> str:
    left, top, right, bottom = box
    x, y, half = (
        (left + right) // 2,
        (top + bottom) // 2,
        round(_SURROUNDINGS * max(right - left, bottom - top) / 2),
    )
    face, file = (
        Image.fromarray(read_photo(photo)).crop((x - half, y - half, x + half, y + half)),
        io.BytesIO(),
    )
    face.resize((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE)).save(file, "JPEG")
    return _address("image/jpeg", file)
