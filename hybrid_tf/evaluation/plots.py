"""An evaluation's plots."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, PercentFormatter

from hybrid_tf.evaluation.summary import Evaluation

_SAME, _DIFFERENT = "#2166ac", "#d6604d"


def draw_roc(axes: Axes, points: Sequence[tuple[float, float]], label: str | None = None) -> None:
    false_accepts, true_accepts = np.array([point for point in points if point[0] > 0]).T
    axes.semilogx(false_accepts, true_accepts, label=label)
    axes.set(
        xlabel="false accepts", ylabel="true accepts", xlim=(min(false_accepts[0], 0.01), 1), ylim=(0, 1.02)
    )
    axes.xaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)


def draw_histograms(axes: Axes, evaluation: Evaluation) -> None:
    starts, width = np.array([each.low for each in evaluation.bins]), 1 / len(evaluation.bins)
    for place, kind, colour in ((0.3, "different", _DIFFERENT), (0.7, "same", _SAME)):
        counts = [getattr(each, kind) for each in evaluation.bins]
        axes.bar(starts + place * width, counts, 0.4 * width, color=colour, label=kind)
    axes.axvline(evaluation.threshold, color="black", linestyle=":", label="threshold")
    axes.set(xlabel="probability", ylabel="pairs", xlim=(0, 1))
    axes.legend(loc="upper center", framealpha=1)


def draw_calibration(axes: Axes, evaluation: Evaluation) -> None:
    filled = [each for each in evaluation.bins if each.same + each.different]
    sizes = np.sqrt([each.same + each.different for each in filled])
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    stated, found = np.array([(each.mean_probability, each.same_share) for each in filled]).reshape(-1, 2).T
    axes.scatter(stated, found, 160 * sizes / sizes.max(initial=1), color=_SAME)
    axes.set(xlabel="stated probability", ylabel="share that are one person")
    axes.grid(alpha=0.3)
