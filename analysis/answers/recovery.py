"""How well the equation gives the standards back: R², and each level's recovery and scatter."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from bayescurve.analysis.answers.coefficients import BestCurve
from bayescurve.analysis.answers.survey import cross, survey
from bayescurve.analysis.fitted import Fitted
from bayescurve.models.arrays import EPS, Floats

ROUNDING = 1000 * EPS


def r_squared(y: Floats, residual: Floats) -> float:
    """1 − Σr²/Σ(y − ȳ)², unweighted and in the units of y; NaN where every y is the same."""
    if not (unit := np.ptp(y)):
        return np.nan
    return float(1 - np.mean((residual / unit) ** 2) / np.var(y / unit))


def levels(fitted: Fitted, best: BestCurve) -> pd.DataFrame:
    """By each distinct x, the standards read back through the equation.

    Returns
    -------
    DataFrame
        The count `n`, mean `y` and `y_sd` of the readings; how many of them the curve does not
        give (`lost`); of the others the mean x `found`, and that over the level (`recovery`) and
        their standard deviation over it (`rsd`). A blank has neither of the last two.
    """
    x, y = fitted.data.x, fitted.data.y
    rows = pd.DataFrame({"x": x, "y": y, "found": _read_back(fitted, best)})
    rows = rows.iloc[fitted.data.earlier :]  # those of an earlier fit were its to show
    table = rows.groupby("x").agg(
        n=("y", "size"),
        y=("y", "mean"),
        y_sd=("y", "std"),
        read=("found", "count"),
        found=("found", "mean"),
        sd=("found", "std"),
    )
    amount = table.index.to_series().replace(0.0, np.nan)
    return table.assign(
        lost=table["n"] - table.pop("read"),
        recovery=table["found"] / amount,
        rsd=(table.pop("sd") / table["found"].abs()).where(amount.notna()),
    )


def _read_back(fitted: Fitted, best: BestCurve) -> Floats:
    """(N,) the x at which the equation gives each y, on the rise or fall that holds the row."""
    curve, x = _equation(fitted, best), np.sort(survey(fitted).x)
    x = x[np.isfinite(curve(x))]
    # A step that is lost in rounding has no sign, and would pass for a turn.
    x = x[np.abs(np.diff(curve(x), prepend=np.inf)) > ROUNDING * np.abs(fitted.y).max()]
    heights, found = curve(x), np.full(fitted.data.n, np.nan)
    if len(x) < 2:
        return found
    signs = np.where(np.diff(heights) > 0, 1, -1)
    stretch = np.cumsum(np.diff(signs, prepend=0) != 0)  # of each cell
    home = stretch[np.searchsorted(x, fitted.data.x).clip(max=len(stretch) - 1)]

    for own in np.unique(home):
        cells, rows = np.flatnonzero(stretch == own), np.flatnonzero(home == own)
        sign, edges = signs[cells[0]], heights[cells[0] : cells[-1] + 2]
        j = np.searchsorted(sign * edges, sign * fitted.y[rows], "right") - 1
        given = (j >= 0) & (j < len(cells))
        rows, cell = rows[given], cells[j[given]]
        y = fitted.y[rows]
        ends = x[cell], x[cell + 1], heights[cell] - y, heights[cell + 1] - y
        found[rows] = cross(lambda at, y: curve(at) - y, *ends, y)
    return found


def _equation(fitted: Fitted, best: BestCurve) -> Callable[[Floats], Floats]:
    """The printed curve, on the scale that is fitted."""
    if (law := fitted.law) is not None:
        return lambda x: law.form.heights(x, dict(zip(law.names, best.weights, strict=True)))
    return lambda x: fitted.curve.columns(x)[:, : len(best.weights)] @ best.weights
