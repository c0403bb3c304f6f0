"""Do new rows agree with the earlier fit that is their prior?

The earlier posterior predicts the new table many times over. Every reading, real or predicted,
becomes the normal score of its rank at that x, which serves any noise. Two things are then held
against the predicted tables: the smooth part of the scores, and the scatter of the rest.
"""

import numpy as np
from scipy import special

from bayescurve.analysis.assumptions import FALSE_ALARM, Assumption
from bayescurve.analysis.fitted import Fitted, some_rows
from bayescurve.analysis.formatting import counted, place, rough
from bayescurve.models.arrays import Floats
from bayescurve.models.posterior.components import Components
from bayescurve.models.rows import Rows
from bayescurve.models.sample import in_order

NAME = "earlier fit"
MOST_ROWS, TABLES = 500, 4000
OF_CURVE, OF_SCATTER = 0.6 * FALSE_ALARM, 0.2 * FALSE_ALARM  # the scatter's on either side
REACH = 100  # in half ranges: the earlier curve says nothing about rows that lie further out


def agreement(earlier: Fitted, new: Rows) -> Assumption:
    """`new` has x on the earlier fit's axis, and y on its fitted scale."""
    statement = f"all that an earlier fit learned from its {counted(earlier.data.n, 'row')} holds"
    near = np.flatnonzero((np.abs(earlier.curve.scaled(new.x)) < REACH).reshape(new.n, -1).all(1))
    if not len(near):
        return Assumption(NAME, statement, True, "The new rows lie too far from it to test it.")
    rows = in_order(new.take(near[some_rows(len(near), MOST_ROWS, earlier.engine.seed)]))
    points, rng = earlier.solution.draws.points, earlier.engine.rng(7)
    points = points.take(np.arange(TABLES) % len(points.weight))
    tables = np.vstack([rows.y, *(_predicted(part, rows, rng) for part in points.parts)])
    scores = special.ndtri((tables.argsort(axis=0).argsort(axis=0) + 0.5) / len(tables))

    basis = _smooth_basis(rows.x)
    along = scores @ basis
    apart = (np.linalg.qr(along).Q ** 2).sum(axis=1)  # the squared Mahalanobis length of each
    if np.mean(apart >= apart[0]) < OF_CURVE:
        return Assumption(NAME, statement, False, _shifted(earlier, rows, tables, basis))
    if rows.n > basis.shape[1]:
        # Ranks run out where a reading is far off, so the scatter is that of the readings.
        middle = np.median(tables[1:], axis=0)
        miss = (tables - middle) / np.median(np.abs(tables[1:] - middle), axis=0)
        scatter = np.abs(miss - miss @ basis @ basis.T).mean(axis=1)
        if min(np.mean(scatter >= scatter[0]), np.mean(scatter <= scatter[0])) < OF_SCATTER:
            ratio = rough(scatter[0] / np.median(scatter))
            found = f"they scatter {ratio} times as much as it predicts"
            return Assumption(NAME, statement, False, _contradiction(found))
    return Assumption(NAME, statement, True, "The new rows lie and scatter as it predicts.")


def _predicted(points: Components, rows: Rows, rng: np.random.Generator) -> Floats:
    """(S, n) a table of readings for each draw, at rows in order of x."""
    noise, mean = points.model.noise, points.curve(rows.x).loc.T
    e = noise.tails.draws(rng, points.values, mean.shape)
    if rows.has_covariance:
        e = e @ np.linalg.cholesky(np.asarray(rows.sigma) / np.outer(rows.sd, rows.sd)).T
    if noise.correlation is not None:
        steps = np.diff(points.basis.transformed(rows.x))
        rho, fresh = noise.correlation.memory(steps, points.values, np)
        for i in range(1, rows.n):
            e[:, i] = rho[:, i] * e[:, i - 1] + np.sqrt(fresh[:, i]) * e[:, i]
    if rows.x_sigma is not None:
        mean = mean + points.slope(rows.x).loc.T * rng.normal(0, rows.x_sigma, mean.shape)
    return np.asarray(mean + points.noise_sd(rows.x, rows.sd).T * e)


def _smooth_basis(x: Floats) -> Floats:
    """(n, k) orthonormal columns: a constant, and a parabola in the rank of each input."""
    ranks = [np.unique(own, return_inverse=True)[1] / len(x) for own in np.atleast_2d(x.T)]
    columns = np.column_stack([np.ones(len(x)), *ranks, *np.square(ranks)])
    basis, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(basis[:, sizes > 1e-8 * sizes[0]])


def _shifted(earlier: Fitted, rows: Rows, tables: Floats, basis: Floats) -> str:
    """Where the smooth part of the misses is the least expected, and how large it is there."""
    low, middle, high = np.quantile(tables[1:], [0.25, 0.5, 0.75], axis=0)
    smooth = basis @ basis.T @ ((rows.y - middle) / (high - low))
    at = np.abs(smooth).argmax()
    ends = earlier.y_transform.inverse(middle[at] + np.array([0, smooth[at] * (high - low)[at]]))
    lower, upper = np.array(earlier.x_range)
    where = place(earlier.data.axis, rows.x[at], upper - lower)
    side = "above" if ends[1] > ends[0] else "below"
    return _contradiction(f"near {where} they lie about {rough(np.ptp(ends))} {side} its curve")


def _contradiction(found: str) -> str:
    return (
        f"The new rows contradict the earlier fit: {found}, far beyond chance. This fit is a "
        "compromise between the two. Fit the new rows without that prior, and compare the fits."
    )
