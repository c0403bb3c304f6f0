"""The figures of a comparison: both curves, their difference and their ratio."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from bayescurve.analysis.answers.difference import SIMULTANEOUS
from bayescurve.analysis.answers.pair import converted
from bayescurve.analysis.plots import marks, scales, style
from bayescurve.analysis.plots.overlay import common_scale, overlay, short
from bayescurve.analysis.plots.style import BLUE, GREY, NAVY, SKY, VERMILION
from bayescurve.analysis.text.comparison import Compared
from bayescurve.models.arrays import Floats
from bayescurve.models.errors import InputError

KINDS = ("overlay", "difference", "ratio")


def draw(compared: Compared, kinds: Sequence[str], axes: Sequence[Axes] | None) -> list[Axes]:
    """Each kind on its Axes, or one above the other on a new pyplot figure."""
    for kind in kinds:
        _require(compared, kind)
    if axes is None:
        from matplotlib import pyplot

        size = 6.4, 2.0 + 2.4 * len(kinds)
        shared = compared.difference.pair.a.single_input
        made = pyplot.figure(figsize=size, layout="constrained")
        axes = list(made.subplots(len(kinds), sharex=shared, squeeze=False)[:, 0])
    for kind, ax in zip(kinds, axes, strict=True):
        _PAINTERS[kind](compared, ax)
        if ax.get_shared_x_axes().joined(ax, axes[-1]) and ax is not axes[-1]:
            ax.set_xlabel("")
    return list(axes)


def figure(compared: Compared, kind: str) -> Figure:
    """One of `KINDS` as a figure of its own, without pyplot. Call it within `style.styled`."""
    made = style.new_figure()
    draw(compared, [kind], [made.add_subplot()])
    return made


def _require(compared: Compared, kind: str) -> None:
    if kind != "overlay" and not compared.difference.overlaps:
        raise InputError(f"the fits share no range of x in which to draw their {kind}")
    if kind == "ratio" and compared.difference.on_grid["ratio"].isna().all():
        raise InputError(f"there is no ratio, as {compared.names[1]} may be 0 at every x")


def _overlay(compared: Compared, ax: Axes) -> None:
    pair = compared.difference.pair
    overlay(ax, (pair.a, pair.b), compared.names, compared.difference.prob)


def _difference(compared: Compared, ax: Axes) -> None:
    table = compared.difference.on_grid
    a, b = map(short, compared.names)
    values = table[["estimate", "lower", "upper", *SIMULTANEOUS]].to_numpy()
    _against(compared, ax, values, 0.0, f"{a} − {b}")


def _ratio(compared: Compared, ax: Axes) -> None:
    a, b = map(short, compared.names)
    values = compared.difference.on_grid[["ratio", "ratio_lower", "ratio_upper"]].to_numpy()
    _against(compared, ax, values, 1.0, f"{a} / {b}")


def _against(compared: Compared, ax: Axes, values: Floats, level: float, name: str) -> None:
    """(n, 3 or 5) an estimate, its band and any simultaneous band, against the level of no gap."""
    difference = compared.difference
    pair, table = difference.pair, difference.on_grid
    is_curve = pair.a.single_input and len(values) > 1
    ruler = common_scale((pair.a, pair.b)) if pair.a.single_input else pair.a

    def position(x: Any) -> Floats:
        return scales.position(ruler, converted(x, pair.axis, ruler.data.axis))

    if pair.a.single_input:
        across, x = scales.set_x_scale(ax, ruler), position(pair.grid)
    else:
        across = f"{pair.a.data.y_name}, mean of the two fits"
        x = table[["a", "b"]].mean(axis=1).to_numpy()
    sound = values[np.isfinite(values[:, 0])]
    shown = scales.view(ax.yaxis, np.append(sound[:, 0], level), sound[:, -2:])
    estimate, lower, upper, *whole = scales.within_reach(ax.yaxis, values, shown).T
    each, everywhere = f"{compared.level} at each x", f"{compared.level} over the whole range"
    with scales.showing(ax, np.array([x.min(), x.max()]), shown):
        ax.axhline(level, color=GREY, lw=0.9)
        if is_curve:
            ax.plot(x, estimate, color=NAVY, lw=1.3)
            marks.draw_band(ax, x, lower, upper, each)
            if whole:
                ax.fill_between(x, *whole, fc=to_rgba(SKY, 0.22), ec=SKY, lw=0.7, label=everywhere)
            for region in difference.regions:
                ends, foot = position([region.start, region.end]), ax.get_xaxis_transform()
                bar: dict[str, Any] = {"color": VERMILION, "lw": 3, "solid_capstyle": "butt"}
                ax.plot(ends, [0.015, 0.015], transform=foot, label="the curves differ", **bar)
        else:
            ax.vlines(x, lower, upper, color=BLUE, lw=1.5, label=each)
            if whole:
                ax.vlines(x, whole[0], whole[1], color=SKY, lw=0.8, zorder=1, label=everywhere)
            ax.plot(x, estimate, "o", color=NAVY, ms=3)
    style.label(ax, across, name)
    style.legend(ax)


_PAINTERS = {"overlay": _overlay, "difference": _difference, "ratio": _ratio}
