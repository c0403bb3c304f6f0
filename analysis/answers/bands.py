"""The curve, the band in which it lies, and the wider band in which a new reading will fall."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bayescurve.analysis.answers.interpolation import tabulate
from bayescurve.analysis.fitted import Fitted, some_rows
from bayescurve.models.arrays import Floats
from bayescurve.models.posterior.components import Components
from bayescurve.models.posterior.mixture import Mixture
from bayescurve.models.posterior.posterior import Posterior
from bayescurve.models.posterior.same_run import continuing
from bayescurve.models.rows import Rows
from bayescurve.models.transforms import Transform

COLUMNS = (
    "estimate",
    "curve_err",
    "curve_lower",
    "curve_upper",
    "obs_err",
    "obs_lower",
    "obs_upper",
)
TYPICAL_ROWS = 201  # over which the typical noise is taken


def predict(
    fitted: Fitted, x: Floats, prob: float, sigma: Floats | None = None, run: Rows | None = None
) -> pd.DataFrame:
    """Both bands at each x, for new readings with (n,) standard deviations `sigma`.

    They share any correlated noise with the rows of `run`, which are on the fitted scale.
    """
    posterior, transform = fitted.posterior, fitted.y_transform

    def usual(at: Floats) -> Floats:
        return bands(posterior, at, prob, fitted.sigma_at(at), transform)

    def stated(at: Floats, sigma: Floats | None) -> Floats:
        values = bands(posterior, at, prob, None, transform)
        if sigma is None:
            new, sigma = posterior, fitted.sigma_at(at)
        else:
            new, sigma = for_stated_sigma(fitted), sigma * np.abs(transform.slope(values[:, 0]))
        if run is not None:
            new = new.each(lambda part: continuing(part, run, fitted.engine.seed))
        for part in new.blocks(len(at)):
            reading = new.reading(new.curve(at[part]), at[part], sigma[part])
            values[part, 4:] = reading.summary(prob, transform)[:, 1:]
        return values

    if run is not None:  # such a band turns at every row, so it cannot be interpolated
        values = stated(x, sigma)
    elif sigma is None:
        values = tabulate(usual, x, posterior, fitted.sigma_knots[0])
    elif (sigma == sigma[:1]).all():
        values = tabulate(lambda at: stated(at, sigma[:1]), x, posterior)
    else:
        values = stated(x, sigma)
    where = {"x": fitted.data.axis.decode(x)} if fitted.single_input else input_columns(x)
    columns = dict(zip(COLUMNS, values.T, strict=True))
    return pd.DataFrame(where | columns | {"extrapolated": fitted.extrapolated(x)}, copy=False)


def input_columns(x: Floats) -> dict[str, Floats]:
    """Several inputs as x1, x2, …: names that no other column of a result has."""
    return {f"x{j}": column for j, column in enumerate(x.T, 1)}


def for_stated_sigma(fitted: Fitted) -> Posterior:
    """The posterior for new readings that come with a sigma of their own."""
    posterior = fitted.posterior
    return posterior.each(Components.with_known_noise) if fitted.sigma is None else posterior


def bands(
    posterior: Posterior, x: Floats, prob: float, sigma: Floats | None, transform: Transform
) -> Floats:
    """(…, n, 7) in the order of `COLUMNS`; without `sigma`, only the curve's four are filled in."""
    batch = posterior.weight.shape[:-1]
    count = x.shape[len(batch)]
    values = np.empty((*batch, count, len(COLUMNS)))
    for block in posterior.blocks(count):
        part = (*(slice(None) for _ in batch), block)
        curve = posterior.curve(x[part])
        values[part][..., :4] = curve.summary(prob, transform)
        if sigma is not None:
            reading = posterior.reading(curve, x[part], sigma[part])
            values[part][..., 4:] = reading.summary(prob, transform)[..., 1:]
    return values


def curve_draws(fitted: Fitted, x: Floats) -> Floats:
    """(draws, n) posterior draws of the curve."""
    return fitted.y_transform.inverse(fitted.solution.draws.points.curve(x).loc.T)


def noise_sd(
    posterior: Components, rows: Rows, stretch: Floats, seed: int, tolerance: float = 1e-9
) -> Floats:
    """(…) the posterior median of the noise on a typical reading, in the units of y.

    `stretch` is the slope of the transform of y at each row.
    """
    some: Any = (*(slice(None) for _ in rows.y.shape[:-1]), some_rows(rows.n, TYPICAL_ROWS, seed))
    factor = (
        posterior.noise_factor(rows.x[some], rows.sd[some]) / np.abs(stretch[some])[..., None, :]
    )
    scale = np.sqrt(posterior.variance) * np.median(factor, axis=-1)
    if np.isfinite(posterior.dof):
        return _median_noise(posterior.weight, scale, posterior.dof, tolerance)
    if scale.ndim > 1:  # in a batch, such noise is known
        return np.asarray(scale[:, 0])
    # Each node stands for a cell, half of whose weight lies below it.
    levels, level = np.unique(scale, return_inverse=True)
    weight = np.bincount(level, posterior.weight)
    return np.asarray(np.interp(0.5, np.cumsum(weight) - weight / 2, levels))


def _median_noise(weight: Floats, scale: Floats, dof: float, tolerance: float) -> Floats:
    """In a component the noise is scale · √(dof/χ²), and the cube root of χ² is nearly Gaussian.

    That rule (Wilson and Hilferty, 1931) brackets the median, and bisection does the rest.
    """
    root, middle = scale[..., None, :] ** (-2 / 3), np.cbrt(special.chdtri(dof, 0.5) / dof)
    error = min(0.2, 0.03 / dof + 0.1 / dof**3)  # of the rule's probabilities
    rule = Mixture(weight, root * middle, root * np.sqrt(2 / (9 * dof)))
    ends = rule.quantiles(np.array([0.5 + error, 0.5 - error]))[..., 0, :] ** -1.5
    lower, upper = ends[..., 0], ends[..., 1]
    while True:
        noise = np.sqrt(lower) * np.sqrt(upper)
        if not (upper > lower * (1 + tolerance)).any():
            return np.asarray(noise)
        low = np.vecdot(weight, special.chdtrc(dof, dof * (scale / noise[..., None]) ** 2)) < 0.5
        lower, upper = np.where(low, noise, lower), np.where(low, upper, noise)
