"""Figures of the parameters two by two, and of a law beside a free curve."""

import numpy as np
from matplotlib.axes import Axes

from bayescurve.analysis.answers import bands, parameters
from bayescurve.analysis.plots import marks, scales
from bayescurve.analysis.plots.style import BLUE, GREY, VERMILION, label
from bayescurve.analysis.review import Review
from bayescurve.analysis.validation.refit import free_curve
from bayescurve.models.arrays import Floats
from bayescurve.models.errors import InputError

MOST_PARAMETERS, MOST_DOTS = 8, 1500
SHOWN = [0.005, 0.995]  # the quantiles at which each axis ends


def pairs(review: Review, ax: Axes, prob: float) -> None:
    """The draws of each pair of parameters, and the distribution of each alone."""
    drawn = {name: v for name, v in parameters.draws(review.fitted).items() if np.ptp(v) > 0}
    shown = dict(map(_readable, list(drawn.items())[:MOST_PARAMETERS]))
    if not shown or not np.isfinite(list(shown.values())).all():
        raise InputError("the parameters have no finite spread to show")
    ends = {name: np.quantile(values, SHOWN) for name, values in shown.items()}
    ax.set_axis_off()
    step = 1 / len(shown)
    for row, (up, y) in enumerate(shown.items()):
        for column, (across, x) in enumerate(list(shown.items())[: row + 1]):
            panel = ax.inset_axes((column * step, 1 - (row + 1) * step, 0.92 * step, 0.92 * step))
            if row == column:
                panel.hist(x, 30, range=tuple(ends[across]), color=BLUE, histtype="stepfilled")
                panel.set_yticks([])
            else:
                some = slice(None, None, len(x) // MOST_DOTS + 1)
                panel.plot(
                    x[some], y[some], ".", color=BLUE, ms=2, alpha=0.3, mew=0, rasterized=True
                )
                panel.set_ylim(*ends[up])
                panel.locator_params("y", nbins=3)
            is_last, is_first = row == len(shown) - 1, column == 0 < row
            panel.set_xlim(*ends[across])
            panel.locator_params("x", nbins=3)
            panel.tick_params(labelbottom=is_last, labelleft=is_first, labelsize="x-small")
            panel.grid(False)
            for axis in (panel.xaxis, panel.yaxis):
                axis.set_major_formatter("{x:.6g}")
            panel.tick_params("x", labelrotation=45)
            label(panel, across * is_last, up * is_first)


def _readable(parameter: tuple[str, Floats]) -> tuple[str, Floats]:
    """One that spans decades is shown by its logarithm."""
    name, values = parameter
    lower, upper = np.quantile(values, SHOWN)
    if 0 < 30 * lower < upper:
        return f"log₁₀ {name}", np.log10(np.maximum(values, lower / 10))
    return name, values


def departure(review: Review, ax: Axes, prob: float) -> None:
    """The residuals, and a curve of no set form through the same data, both less the fit."""
    fitted, data = review.fitted, review.fitted.data
    fitted.require_single_input("a free curve to compare with")
    name, grid = scales.set_x_scale(ax, fitted), scales.drawing_grid(fitted, margin=0.0)
    own, free = (bands.predict(fit, grid, prob) for fit in (fitted, free_curve(fitted)))
    x, middle = scales.position(fitted, grid), own["estimate"].to_numpy()
    residual = review.residuals["residual"].to_numpy()
    edges = free[["curve_lower", "curve_upper"]].to_numpy() - middle[:, None]
    with scales.showing(ax, x[[0, -1]], scales.view(ax.yaxis, residual, edges)):
        marks.draw_points(ax, scales.position(fitted, data.x), residual)
        lower, upper = (own[f"curve_{side}"].to_numpy() - middle for side in ("lower", "upper"))
        marks.draw_band(ax, x, lower, upper, f"the law, {marks.percent(prob)}")
        ax.axhline(0, color=GREY, lw=0.8)
        ax.fill_between(x, *edges.T, color=VERMILION, alpha=0.18, lw=0)
        ax.plot(x, free["estimate"] - middle, color=VERMILION, lw=1.3, label="a free curve")
    label(ax, name, f"{data.y_name}, less the law")
