"""Where a fit's numbers lie on a figure: dates, log scales and the range in view."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from bayescurve.analysis.dataset import SECONDS
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.spacing import spacing
from bayescurve.models.arrays import Floats
from bayescurve.models.transforms import TRANSFORMS

MARGIN = 0.05  # the curve runs on beyond the data by this share of their range
LEAST_POINTS, MOST_POINTS = 201, 4001


def position(fitted: Fitted, x: Floats) -> Floats:
    """x as Matplotlib counts it, so that the user's own dates land in the same place."""
    axis = fitted.data.axis
    if axis.origin is None or axis.unit is None:
        return x
    return np.asarray(dates.date2num(axis.origin.to_datetime64()) + x * SECONDS[axis.unit] / 86400)


def set_x_scale(ax: Axes, fitted: Fitted) -> str:
    """Give the x axis the ticks that suit a single input, and return its label."""
    axis = fitted.data.axis
    if axis.origin is None:
        if (scale := spacing(fitted)).least:
            _set_log_with_zero(ax, scale.least, fitted.x_range[1])
        elif scale.is_log:
            ax.set_xscale("log")
        elif ax.get_xscale() == "linear":
            ax.locator_params("x", nbins=6)
        return axis.meaning
    zone = axis.origin.tz
    ax.xaxis_date(zone)
    locator = dates.AutoDateLocator(zone, minticks=3, maxticks=8)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))
    return axis.name if zone is None else f"{axis.name} ({zone})"


def _set_log_with_zero(ax: Axes, least: float, most: float) -> None:
    """Logarithmic from `least`, with 0 a short way before it and no tick between."""
    decades = np.log10(most / least)
    ax.set_xscale("symlog", linthresh=least, linscale=0.1 + decades / 8)
    ticks = ticker.LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,), numticks=9)
    values = np.asarray(ticks.tick_values(least, most))
    ax.xaxis.set_major_locator(ticker.FixedLocator([0, *values[values >= 0.9 * least]]))
    ax.xaxis.set_minor_locator(ticker.NullLocator())
    ax.xaxis.set_major_formatter("{x:g}")


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(ticker.MaxNLocator(10, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def drawing_grid(fitted: Fitted, *, margin: float = MARGIN) -> Floats:
    """Rising x that trace the curve smoothly, both on the figure and on the scale of the fit."""
    (lower, upper), curve = fitted.x_range, fitted.curve
    periods = (upper - lower) / curve.cycle if curve.cycle else 0.5
    count = int(np.clip(16 * periods * fitted.solution.order, LEAST_POINTS, MOST_POINTS))
    scale = spacing(fitted)
    start, end = scale.forward(np.array([lower, upper]))
    has_detail = curve.transform or curve.is_found or fitted.law
    detail = fitted.detailed_grid(count) if has_detail else np.zeros(0)
    steps = max(7, int(margin * len(detail)))
    beyond = np.linspace(0, margin, steps)[1:] * ((end - start) or abs(start) or 1.0)
    inside = np.linspace(start, end, count)[1:-1]
    even = scale.inverse(np.concatenate([start - beyond, inside, end + beyond]))
    # The bands pinch at a lone reading, and bend where the stated sigma does.
    parts = [even, np.array([lower, upper]), fitted.data.x[fitted.some_rows(60)], detail]
    if fitted.gap:
        parts += [np.linspace(lower, fitted.gap[0], 50), np.linspace(fitted.gap[1], upper, 50)]
    x = np.unique(np.concatenate(parts))
    if scale.least:
        x = x[x >= -scale.least / 30]
    if fitted.law:  # it may have no value just beyond the data, as below a dose of 0
        columns = fitted.law.given(fitted.solution.leading.values).columns
        beyond = x[(x < lower) | (x > upper)]
        x = np.setdiff1d(x, [at for at in beyond if not np.abs(columns(at[None])).max() < 1e100])
    if curve.transform:
        # Near 0 a transform sends a small step beyond the data very far beyond them.
        x = x[TRANSFORMS[curve.transform].allows(x)]
        x = x[np.abs(curve.scaled(x)) <= 1 + 4 * MARGIN]
    return x


def view(axis: Axis, data: Floats, bands: Floats) -> Floats:
    """The (2,) range that shows all data and the (n, 2) bands, except where those flare."""
    scale = axis.get_transform()
    ends = scale.transform(np.array([data.min(), data.max()]))
    placed = scale.transform(bands.ravel()).reshape(bands.shape)
    # Matplotlib puts 0 at −1000 on a log scale.
    placed = placed[(np.isfinite(bands) & ((bands > 0) | (axis.get_scale() != "log"))).all(axis=1)]
    if len(placed):
        lower, upper = np.quantile(placed[:, 0], 0.25), np.quantile(placed[:, 1], 0.75)
        ends = np.array([min(ends[0], lower), max(ends[1], upper)])
        reach = ends + np.ptp(ends) * np.array([-0.5, 0.5])
        ends = np.clip([min(ends[0], placed.min()), max(ends[1], placed.max())], *reach)
    return np.asarray(scale.inverted().transform(ends))


def within_reach(axis: Axis, values: Floats, shown: Floats) -> Floats:
    """`values`, held a hundred views away where they are further: infinity cannot be drawn."""
    scale = axis.get_transform()
    ends = scale.transform(shown)
    with np.errstate(over="ignore"):
        reach = scale.inverted().transform(ends + 100 * np.ptp(ends) * np.array([-1, 1]))
    return np.asarray(np.clip(values, *np.clip(reach, -1e300, 1e300)))


@contextmanager
def showing(ax: Axes, x: Floats, y: Floats) -> Iterator[None]:
    """Let these ranges, and not all that is drawn inside the block, count for the Axes' limits."""
    before = ax.dataLim.frozen()
    yield
    ax.dataLim = before
    ax.update_datalim(np.column_stack([x, y]))
    ax.autoscale_view()
