"""Marks that recur in the lessons. The true curve is always dashed green, and a fit navy."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from bayescurve.analysis.plots import marks, style
from bayescurve.analysis.plots.style import GREEN, GREY, NAVY
from bayescurve.lessons.data import truth
from bayescurve.models.arrays import Floats

GRID = np.linspace(0, 1, 301)
TALL = (style.SIZE[0], 4.4)


def single(size: tuple[float, float] = style.SIZE) -> tuple[Figure, Axes]:
    figure = style.new_figure(size)
    return figure, figure.add_subplot()


def panels(rows: int, columns: int, *, share: bool = True) -> tuple[Figure, list[Axes]]:
    figure = style.new_figure(TALL if rows > 1 else style.SIZE)
    figure.subplots(rows, columns, sharex=share, sharey=share)
    return figure, figure.axes


def frame(ax: Axes, t: Floats, noise: float, title: str = "") -> None:
    """Labels, and limits that hold the readings and that a wild fit cannot stretch."""
    reach = max(1 + 3 * noise, 1.1 * np.abs(t).max(), 1.3)
    ax.set(xlim=(-0.03, 1.03), ylim=(-reach, reach), xlabel="x", ylabel="t", title=title)
    ax.set_xticks((0, 0.5, 1), ("0", "0.5", "1"))


def scene(ax: Axes, x: Floats, t: Floats, noise: float, title: str = "") -> None:
    """The data and the true curve."""
    frame(ax, t, noise, title)
    marks.draw_points(ax, x, t)
    ax.plot(GRID, truth(GRID), color=GREEN, ls="--", lw=1.3, zorder=4, label="sin(2πx)")


def curve(ax: Axes, fit: Any, label: str = "fitted curve", **look: Any) -> None:
    (line,) = ax.plot(GRID, fit.predict(GRID), color=NAVY, lw=1.6, zorder=5, label=label)
    line.set(**look)


def shared_legend(figure: Figure) -> None:
    """One legend above panels that share their axes, and labels on the outer ones only."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        ax.label_outer()
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    place: dict[str, Any] = {"loc": "outside upper center", "ncols": 4, "columnspacing": 1.2}
    figure.legend(entries.values(), entries, frameon=False, fontsize="small", **place)


def fits_in_panels(cases: Mapping[str, tuple[Floats, Floats, Any]], noise: float) -> Figure:
    """A panel for each title, with its x, t and fit, on common limits."""
    figure, axes = panels(len(cases) // 2, 2)
    # The last panel drawn sets the limits, so it must be the one whose data reach furthest.
    by_reach = sorted(zip(axes, cases, strict=True), key=lambda p: np.abs(cases[p[1]][1]).max())
    for ax, title in by_reach:
        x, t, fit = cases[title]
        scene(ax, x, t, noise, title)
        curve(ax, fit)
    shared_legend(figure)
    return figure


def errors(
    at: Iterable[float], series: Mapping[str, Any], noise: float, name: str
) -> tuple[Figure, Axes]:
    """RMS errors against a setting, over a line at the noise. Huge ones run off the top."""
    figure, ax = single()
    for (label, values), marker in zip(series.items(), "os", strict=False):
        ax.plot(list(at), values, marker=marker, ms=4, lw=1.4, label=label)
    ax.axhline(noise, color=GREY, ls=":", label="noise sd")
    top = min(np.nanmax([*series.values()]), 2 * np.hypot(noise, 0.5**0.5))
    ax.set(xlabel=name, ylabel="RMS error", ylim=(-0.03 * top, 1.08 * max(top, noise)))
    style.legend(ax)
    return figure, ax


def log_x(ax: Axes, steps: tuple[float, ...] = (1, 2, 5)) -> None:
    """A logarithmic axis of counts, labelled with plain numbers."""
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=steps))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
