"""A few fits on one Axes: the data, the curve and its band of each, in a colour of its own."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from bayescurve.analysis.answers import bands
from bayescurve.analysis.answers.pair import converted
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.plots import marks, scales, style
from bayescurve.analysis.spacing import spacing, wants_log
from bayescurve.models.arrays import Floats

# Beyond the first six colours, the shapes and the dashes tell the fits apart.
MARKERS = "os^Dv<>PXph*"
MOST_FITS = len(MARKERS)
MOST_POINTS = 2000  # over all fits; more would bury the curves
LONGEST_NAME = 30


def common_scale(fits: Sequence[Fitted]) -> Fitted:
    """The fit whose x scale can show them all: a linear one, or else one that reaches 0."""
    return min(fits, key=lambda own: ((s := spacing(own)).is_log, not s.least, s.least))


def overlay(
    ax: Axes, fits: Sequence[Fitted], names: Sequence[str], prob: float, title: str = ""
) -> None:
    """Each curve keeps to its own range. For several inputs, observed against fitted."""
    first = fits[0]
    if all(map(_wants_log_y, fits)):
        ax.set_yscale("log")
    if first.single_input:
        ruler = common_scale(fits)
        across = scales.set_x_scale(ax, ruler)
    else:
        ruler, across = first, f"fitted {first.data.y_name}"
        ax.set_xscale(ax.get_yscale())
    handles = []
    for j, (fitted, colour, marker) in enumerate(zip(fits, cycle(style.COLOURS), MARKERS)):
        dashes = "-" if j < len(style.COLOURS) else "--"
        look: dict[str, Any] = {"color": colour, "marker": marker, "ls": dashes}
        _draw(ax, fitted, ruler, prob, look, len(fits))
        handles.append(Line2D([], [], ms=4.5, mew=0, lw=1.3, **look))
    style.label(ax, across, first.data.y_name)
    _legend(ax, handles, names, title)


def _wants_log_y(fitted: Fitted) -> bool:
    """As for one fit; and for dilutions with proportional noise, whose low ends would coincide."""
    y = fitted.data.y
    is_relative = fitted.model.noise.size.follows_curve and y.min() > 0
    is_series = is_relative and fitted.single_input and spacing(fitted).is_log
    return wants_log("log" if is_series else fitted.y_scale, y)


def _draw(
    ax: Axes, fitted: Fitted, ruler: Fitted, prob: float, look: dict[str, Any], count: int
) -> None:
    rows = fitted.some_rows(MOST_POINTS // count)
    x, y = fitted.data.x[rows], fitted.data.y[rows]

    def position(x: Floats) -> Floats:
        return scales.position(ruler, converted(x, fitted.data.axis, ruler.data.axis))

    if fitted.single_input:
        grid = scales.drawing_grid(fitted, margin=0.0).clip(*fitted.x_range)
        table, along, at = bands.predict(fitted, grid, prob), position(grid), position(x)
    else:
        table = bands.predict(fitted, x, prob)
        at, table = table["estimate"].to_numpy(), table.sort_values("estimate")
        along = table["estimate"].to_numpy()
    values = table[["estimate", "curve_lower", "curve_upper"]].to_numpy()
    shown = scales.view(ax.yaxis, y, values[:, 1:])
    estimate, lower, upper = scales.within_reach(ax.yaxis, values, shown).T
    crowd = max(count * len(y) / 100, 1.0)
    with scales.showing(ax, along[[0, -1]], shown):
        # Overlapping bands add up, so the more there are, the fainter is each.
        fill = to_rgba(look["color"], max(0.5 / count, 0.06))
        many = len(along) > marks.MOST_VECTOR_VERTICES
        ax.fill_between(along, lower, upper, fc=fill, lw=0, zorder=1, rasterized=many)
        ax.plot(along, estimate, lw=1.3, zorder=3, color=look["color"], ls=look["ls"])
        dots = {"ms": 4.5 * crowd**-0.25, "mew": 0, "alpha": 0.9 * crowd**-0.2, "ls": "none"}
        many = count * len(y) > marks.MOST_VECTOR_POINTS
        ax.plot(at, y, zorder=2, rasterized=many, **look | dots)


def _legend(ax: Axes, handles: list[Line2D], names: Sequence[str], title: str) -> None:
    """Above the Axes, where it hides nothing, in as many columns as the names leave room for."""
    names = [short(name) for name in names]
    inches = ax.bbox.width / ax.figure.dpi
    columns = int(np.clip(inches / (0.62 + 0.075 * max(map(len, names))), 1, len(names)))
    by_rows = sorted(range(len(names)), key=lambda j: j % columns)  # a legend fills its columns
    legend = ax.legend(
        [handles[j] for j in by_rows],
        [names[j] for j in by_rows],
        title=short(title),
        ncols=columns,
        fontsize="small",
        title_fontsize="small",
        alignment="left",
        columnspacing=1.2,
        **style.over(ax),
    )
    for text in (*legend.get_texts(), legend.get_title()):
        style.as_written(text)


def short(name: str) -> str:
    """A long name without its middle, as names often differ at either end."""
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"
