"""Figures along x: the curve, its residuals and its slope."""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator
from scipy import special

from bayescurve.analysis.answers import bands
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.plots import marks, scales
from bayescurve.analysis.plots.style import GREEN, GREY, NAVY, label
from bayescurve.analysis.review import Review
from bayescurve.analysis.spacing import wants_log
from bayescurve.models.arrays import Floats

EDGES = ["curve_lower", "curve_upper", "obs_lower", "obs_upper"]
MOST_BAND_ROWS = 300
MOST_LINEAR_Z = 20

_PREDICTED: WeakKeyDictionary[Review, dict[float, pd.DataFrame]] = WeakKeyDictionary()


def curve(review: Review, ax: Axes, prob: float) -> None:
    """The data with both bands; for several inputs, observed against fitted."""
    fitted, data = review.fitted, review.fitted.data
    name = _set_across(ax, fitted)
    # On a logarithmic x alone, a straight line over decades would look like an exponential.
    is_plain = fitted.curve.in_powers and fitted.curve.transform is None
    spans_decades = ax.get_xscale() == "log" and 0 < 30 * data.y.min() < data.y.max()
    if wants_log(fitted.y_scale, data.y) or (is_plain and spans_decades):
        ax.set_yscale("log")
    table = _predictions(review, prob)
    y = data.y if fitted.through is None else np.append(data.y, fitted.through[1])
    shown = _view(ax, table, y)
    if np.ptp(shown) <= 1e-12 * (size := abs(y[0]) or 1.0) and not np.ptp(y):
        # Constant readings have bands as wide as their rounding error, which is nothing to see.
        shown = y[0] + 0.05 * size * np.array([-1, 1])
    _draw_all(review, ax, table, prob, data.y, _stated_sd(fitted), shown)
    if has_thin_bands(review):
        ax.plot([], [], " ", label="(too thin to see: plot the residuals)")
    if fitted.through is not None:
        x0, y0 = fitted.through
        at = scales.position(fitted, np.array([x0])) if fitted.single_input else y0
        ax.plot(at, y0, "D", color=GREEN, mec="white", ms=7, zorder=4, label="fixed point")
    label(ax, name, data.y_name)


def has_thin_bands(review: Review) -> bool:
    """Whether the bands about the curve are hardly wider than its line."""
    fitted = review.fitted
    widest = bands.predict(fitted, fitted.grid(9), 0.95)["obs_err"].max()
    return bool(widest < 0.004 * np.ptp(fitted.data.y))


def residuals(review: Review, ax: Axes, prob: float) -> None:
    """The same with the curve taken away, which shows bands too narrow to see about the curve."""
    fitted, data = review.fitted, review.fitted.data
    name = _set_across(ax, fitted)
    table = _predictions(review, prob)
    # A log transform says that the noise is a share of y, and so does a noise that follows the
    # curve, as long as that keeps well clear of 0.
    is_clear = bool((table["obs_lower"] > table["estimate"] / 2).all() and data.y.min() > 0)
    relative = fitted.y_scale == "log" or (fitted.model.noise.size.follows_curve and is_clear)
    with np.errstate(invalid="ignore", divide="ignore"):
        unit = table["estimate"] / 100 if relative else 1.0
        for column in [*EDGES, "estimate"]:
            table[column] = (table[column] - table["estimate"]) / unit
        unit = review.residuals["fitted"].to_numpy() / 100 if relative else 1.0
        y = review.residuals["residual"].to_numpy() / unit
        sd = None if (stated := _stated_sd(fitted)) is None else stated / unit
    _draw_all(review, ax, table, prob, y, sd, _view(ax, table, np.append(y[np.isfinite(y)], 0.0)))
    label(ax, name, "residual, % of the curve" if relative else f"residual of {data.y_name}")


def leave_one_out(review: Review, ax: Axes, prob: float) -> None:
    """How far each reading lies from what the others predict for it."""
    name = _set_across(ax, review.fitted)
    x, z = _across(review), review.residuals["z"].to_numpy()
    limit = special.ndtri((1 + prob) / 2)
    if (furthest := np.abs(z[np.isfinite(z)]).max(initial=0.0)) > MOST_LINEAR_Z:
        # One wild reading would otherwise flatten all the rest against the axis.
        decades = int(np.log10(furthest))
        ax.set_yscale("symlog", linthresh=4, linscale=decades)
        ticks = np.array([2, 4, *10.0 ** np.arange(decades, 1, -(decades // 4 + 1))[::-1]])
        ticks = np.array([*-ticks[::-1], 0, *ticks, *([-20, 20] if decades == 1 else [])])
        ax.yaxis.set_major_locator(FixedLocator(np.sort(ticks).tolist()))
        ax.yaxis.set_major_formatter("{x:g}")
    marks.draw_points(ax, x, z, name=None)
    marks.ring_outliers(ax, x, z, z, review.residuals["outlier"].to_numpy())
    ax.axhline(0, color=NAVY, lw=1.0)
    for side in (-limit, limit):
        ax.axhline(side, color=GREY, lw=0.9, ls="--", label=f"{marks.percent(prob)} lie within")
    label(ax, name, "leave-one-out z")


def slope(review: Review, ax: Axes, prob: float) -> None:
    """dy/dx with its band."""
    from bayescurve.analysis.answers.calculus import derivative

    fitted, data = review.fitted, review.fitted.data
    fitted.require_single_input("a slope")
    name = scales.set_x_scale(ax, fitted)
    grid = scales.drawing_grid(fitted, margin=0.0)
    values = derivative(fitted, grid, prob)[["estimate", "lower", "upper"]].to_numpy()
    sound = values[~fitted.extrapolated(grid) & np.isfinite(values[:, 0])]
    shown = scales.view(ax.yaxis, sound[:, 0] if len(sound) else np.zeros(1), sound[:, 1:])
    estimate, lower, upper = scales.within_reach(ax.yaxis, values, shown).T
    x = scales.position(fitted, grid)
    with scales.showing(ax, x[[0, -1]], shown):
        ax.plot(x, estimate, color=NAVY, lw=1.3, label="slope")
        marks.draw_band(ax, x, lower, upper, f"{marks.percent(prob)} band")
        if shown[0] < 0 < shown[1]:
            ax.axhline(0, color=GREY, lw=0.8)
        if fitted.gap:
            start, end = scales.position(fitted, np.array(fitted.gap))
            marks.hatch(ax, start, end, layer=3)
    label(ax, name, f"{data.y_name} per {data.axis.unit or data.axis.name}")


def _set_across(ax: Axes, fitted: Fitted) -> str:
    """Set up the horizontal axis, which holds x or else the fitted values; return its label."""
    if fitted.single_input:
        return scales.set_x_scale(ax, fitted)
    if wants_log(fitted.y_scale, fitted.data.y):
        ax.set_xscale("log")
    return f"fitted {fitted.data.y_name}"


def _across(review: Review) -> Floats:
    """(N,) where each row lies on that axis."""
    if review.fitted.single_input:
        return scales.position(review.fitted, review.fitted.data.x)
    return np.asarray(review.residuals["fitted"])


def _predictions(review: Review, prob: float) -> pd.DataFrame:
    """The table of `predict` along that axis, with x as its place there. Three figures share it."""
    known = _PREDICTED.setdefault(review, {})
    if prob not in known:
        known[prob] = _predicted(review, prob)
    return known[prob].copy()


def _predicted(review: Review, prob: float) -> pd.DataFrame:
    fitted = review.fitted
    if fitted.single_input:
        grid = scales.drawing_grid(fitted)
        return bands.predict(fitted, grid, prob).assign(x=scales.position(fitted, grid))
    across = _across(review)
    rows = np.union1d(fitted.some_rows(MOST_BAND_ROWS), [across.argmin(), across.argmax()])
    table = bands.predict(fitted, fitted.data.x[rows], prob).sort_values("estimate")
    return table.assign(x=table["estimate"])


def _stated_sd(fitted: Fitted) -> Floats | None:
    """The stated sigmas, unless they are only relative and so say nothing in the units of y."""
    sigma = fitted.data.sigma
    if sigma is None or fitted.model.noise.learns_beta:
        return None
    return fitted.data.numbers.sd


def _view(ax: Axes, table: pd.DataFrame, y: Floats) -> Floats:
    inside = table.loc[~table["extrapolated"], ["obs_lower", "obs_upper"]]
    return scales.view(ax.yaxis, y, inside.to_numpy())


def _draw_all(
    review: Review,
    ax: Axes,
    table: pd.DataFrame,
    prob: float,
    y: Floats,
    sd: Floats | None,
    shown: Floats,
) -> None:
    fitted, x, dense = review.fitted, _across(review), len(y) > marks.MOST_POINTS
    columns = ["estimate", *EDGES]
    table[columns] = scales.within_reach(ax.yaxis, table[columns].to_numpy(), shown)
    ends = drawn = table["x"].to_numpy()[[0, -1]]
    if fitted.single_input and fitted.x_range[0] < fitted.x_range[1]:
        ends = scales.position(fitted, np.array(fitted.x_range))
    if (x_sd := fitted.data.x_sigma) is not None:
        x_sd = scales.position(fitted, fitted.data.x + x_sd) - x
    with scales.showing(ax, ends, shown):
        marks.draw_points(ax, x, y, sd, x_sd)
        marks.draw_bands(ax, table, prob, on_top=dense)
        marks.ring_outliers(
            ax, x, y, review.residuals["z"].to_numpy(), review.residuals["outlier"].to_numpy()
        )
        if fitted.single_input:
            known = scales.position(fitted, np.sort([*fitted.x_range, *(fitted.gap or ())]))
            for start, end in np.r_[drawn[0], known, drawn[1]].reshape(-1, 2):
                marks.hatch(ax, start, end, layer=3.8 if dense else 1.8)
