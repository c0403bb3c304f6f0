"""Data and bands on any Axes, from plain arrays and prediction tables."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgba

from bayescurve.analysis.plots.style import BLUE, GREY, INK, NAVY, SKY, VERMILION
from bayescurve.models.arrays import Flags, Floats

MOST_VECTOR_POINTS = 400  # more are stored as pixels, which keeps a file small
MOST_VECTOR_VERTICES = 1200
MOST_POINTS = 5000  # more are drawn as a density
MOST_ERROR_BARS = 300
MOST_RINGS = 200
CELLS = (220, 130)


def percent(prob: float) -> str:
    return f"{100 * prob:.10g}%"


def draw_bands(ax: Axes, table: pd.DataFrame, prob: float = 0.95, *, on_top: bool = False) -> None:
    """The curve and both bands of a table from `predict`, whose x are in order.

    `on_top` puts them over the data, for a cloud that would hide them.
    """
    x, layer = table["x"], 3.0 if on_top else 1.0
    ax.plot(x, table["estimate"], color=NAVY, lw=1.3, zorder=layer + 0.6, label="fitted curve")
    name = f"{percent(prob)} band: "
    draw_band(ax, x, table["curve_lower"], table["curve_upper"], name + "the curve", layer + 0.2)
    ax.fill_between(
        x,
        table["obs_lower"],
        table["obs_upper"],
        facecolor=to_rgba(SKY, 0.22),
        edgecolor=BLUE if on_top else SKY,
        lw=1.0 if on_top else 0.7,
        zorder=layer,
        rasterized=len(x) > MOST_VECTOR_VERTICES,
        label=name + "a new reading",
    )


def draw_band(ax: Axes, x: Any, lower: Any, upper: Any, name: str, layer: float = 1.2) -> None:
    """One band, in the colour that stands for the uncertainty of the curve."""
    band = ax.fill_between(x, lower, upper, fc=to_rgba(BLUE, 0.38), lw=0, zorder=layer, label=name)
    band.set_rasterized(len(x) > MOST_VECTOR_VERTICES)


def draw_points(
    ax: Axes,
    x: Floats,
    y: Floats,
    sigma: Floats | None = None,
    x_sigma: Floats | None = None,
    *,
    name: str | None = "data",
) -> None:
    """Readings, with ±σ bars while those can be told apart; very many, as a density.

    The scales of the axes must be set already.
    """
    if len(y) > MOST_POINTS:
        _draw_density(ax, x, y, name)
        return
    crowd = max(len(y) / 60, 1.0)
    look: dict[str, Any] = {
        "ls": "none",
        "marker": "o",
        "ms": 3.8 * crowd**-0.2,
        "mew": 0,
        "color": INK,
        "alpha": 0.9 * crowd**-0.2,
        "zorder": 2,
        "label": name,
    }
    if (sigma is None and x_sigma is None) or len(y) > MOST_ERROR_BARS:
        ax.plot(x, y, rasterized=len(y) > MOST_VECTOR_POINTS, **look)
    else:
        look["label"] = name and f"{name} ± σ"
        ax.errorbar(x, y, sigma, x_sigma, ecolor=GREY, elinewidth=0.8, **look)


def _draw_density(ax: Axes, x: Floats, y: Floats, name: str | None) -> None:
    """Counts in cells, on a log scale of greys on which a lone reading still shows."""
    usable = np.isfinite(x) & np.isfinite(y)
    (column, x_edges), (row, y_edges) = map(
        _cells, (ax.xaxis, ax.yaxis), (x[usable], y[usable]), CELLS
    )
    counts = np.bincount(row * CELLS[0] + column, minlength=np.prod(CELLS)).reshape(CELLS[::-1])
    greys = LinearSegmentedColormap.from_list("density", ["#c4c4c4", "#6a6a6a"])
    mesh = ax.pcolormesh(
        x_edges,
        y_edges,
        np.ma.masked_equal(counts, 0),
        cmap=greys,
        norm=LogNorm(1, max(counts.max(), 2)),
        rasterized=True,
        zorder=2,
    )
    mesh.sticky_edges.x.clear()
    mesh.sticky_edges.y.clear()
    ax.plot([], [], "s", color="#8c8c8c", label=name and f"{name} (darker is denser)")


def _cells(axis: Axis, values: Floats, count: int) -> tuple[Any, Floats]:
    """The cell of each value, and the edges of cells that look even on this axis."""
    scale = axis.get_transform()
    placed = scale.transform(values)
    lower, width = placed.min(), np.ptp(placed)
    if width == 0:
        width = 0.1 * (abs(lower) or 1.0)
        lower -= width / 2
    cell = np.minimum(((placed - lower) / width * count).astype(np.intp), count - 1)
    return cell, scale.inverted().transform(np.linspace(lower, lower + width, count + 1))


def ring_outliers(ax: Axes, x: Floats, y: Floats, z: Floats, outlier: Flags) -> None:
    """Rings round the outliers, or round those of largest |z| where there are too many."""
    rows = np.flatnonzero(outlier)
    if len(rows):
        worst = rows[np.argsort(-np.abs(z[rows]))[:MOST_RINGS]]
        name = "outlier" if len(worst) == len(rows) else f"the {len(worst)} worst outliers"
        size = 8 if len(worst) <= 20 else 4
        ring: dict[str, Any] = {"ms": size, "mew": size / 6, "mfc": "none", "mec": VERMILION}
        ax.plot(x[worst], y[worst], "o", zorder=4, label=name, **ring)


def hatch(ax: Axes, start: float, end: float, *, layer: float = 1.8) -> None:
    """Veil a stretch of x on which the curve does not rest on data."""
    veil, lines = to_rgba("#f1f2f4", 0.6), to_rgba(GREY, 0.4)
    ax.axvspan(
        start, end, fc=veil, ec=lines, lw=0, hatch="////", zorder=layer, label="extrapolated"
    )
