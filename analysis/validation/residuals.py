"""Residuals, their leave-one-out z, and which rows are outliers.

The closed form alone misses two things. A high order bends to meet an outlier at either end, and
then the low orders that would expose it have no weight left. And outliers hide one another by
inflating the noise. So the few suspects are really left out, and the rest fitted again.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from bayescurve.analysis.answers import bands
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.members import has_members, members
from bayescurve.analysis.validation.leave_one_out import (
    FEW_ROWS,
    Scores,
    scores,
)
from bayescurve.analysis.validation.refit import neutral_model, refit, with_all_weighed, without
from bayescurve.models.arrays import EPS, Flags, Floats, Ints
from bayescurve.models.curves.curve import USUAL_ORDER
from bayescurve.models.priors.precisions import rounding_error
from bayescurve.models.selection.rounding import reading_step

FALSE_ALARM = 0.01  # the chance that clean data have a row beyond the limit
MOST_SHARE = 0.25  # more rows than this are no exceptions
ROUNDS = 5
SUSPECT = 3.0  # times the spread of z, among few rows
TRUNCATION = 1e-6  # of the spread of y
MEDIAN_ROWS = 2000  # with more, the curve's mean stands in for its median


@dataclass(frozen=True, eq=False)
class Screening:
    """The outliers, and every row's scores under a fit that has not seen them."""

    scores: Scores
    outlier: Flags


def residuals(fitted: Fitted, screening: Screening | None = None) -> pd.DataFrame:
    """By the original row labels: x, y, fitted, residual, z and outlier.

    `fitted` and `residual` are in the units of y and belong to the fit of all rows. `z` says how
    far a reading lies from what the other rows predict, outliers apart, as a normal deviate.
    Robust noise adds `outlier_score`, from 0 to 1.
    """
    data, screening = fitted.data, screening or screen(fitted)
    if data.n <= MEDIAN_ROWS:
        posterior, middle = fitted.posterior, np.array([0.5])
        parts = [posterior.curve(data.x[p]).quantiles(middle) for p in posterior.blocks(data.n)]
    else:
        posterior = fitted.posterior.condensed()
        parts = [posterior.mean_curve(data.x[p])[:, None] for p in posterior.blocks(data.n)]
    curve = fitted.y_transform.inverse(np.concatenate(parts)[:, 0])
    where = {"x": data.axis.decode(data.x)} if fitted.single_input else bands.input_columns(data.x)
    values = {"y": data.y, "fitted": curve, "residual": data.y - curve}
    judged = {"z": screening.scores.z, "outlier": screening.outlier}
    if fitted.model.noise.tails.heavy:
        judged["outlier_score"] = outlier_scores(fitted)
    table = pd.DataFrame(where | values | judged).set_axis(data.rows)
    if data.streamed is not None:
        table.columns.name = f"sample of {data.n_fitted:,} rows"
    return table


def outlier_scores(fitted: Fitted) -> Floats:
    """(N,) under heavy tails, the probability that a row's noise is over three times the usual."""
    if has_members(fitted):
        return np.concatenate([outlier_scores(own) for own in members(fitted)])
    points, x = fitted.solution.leading, fitted.data.x
    points = points.take(slice(None, None, max(1, len(points.weight) // 200)))
    tails, found = fitted.model.noise.tails, np.empty(len(x))
    for part in points.blocks(len(x)):
        miss = fitted.y[part, None] - points.curve(x[part]).loc
        z = miss / points.noise_sd(x[part], fitted.stated_sigma[part])
        found[part] = tails.outlier_scores(z.T**2, points.values, 3.0).mean(axis=0)
    return found


def outlier_limit(n: int) -> float:
    """The |z| that the largest of `n` clean rows passes with probability `FALSE_ALARM`."""
    return float(-special.ndtri(FALSE_ALARM / 2 / n))


def resolution(fitted: Fitted) -> float:
    """The size of residual that arithmetic leaves on data with no noise at all.

    That is rounding or, where the series has run into its highest order, the terms cut off.
    """
    solution, model, rows = fitted.solution, fitted.model, fitted.some_rows(MEDIAN_ROWS)
    least_noise = solution.rounding_sd * float(np.median(fitted.stated_sigma[rows]))
    # The least noise also allows for readings with few digits, whose rounding is real noise.
    size = float(np.abs(fitted.y[rows]).max())
    rounding = 10 * float(np.clip(least_noise, 5 * EPS * size, 1e3 * rounding_error(size)))
    cut_off = model.order is None and solution.order >= max(model.curve.order, USUAL_ORDER) - 3
    return max(rounding, cut_off * TRUNCATION * float(fitted.y[rows].std()))


def _first_scores(fitted: Fitted) -> Scores:
    """With every row seen. Each row of a population is held against its own group's curve."""
    if not has_members(fitted):
        exact = fitted.solution.exact
        posterior = exact.parts[0] if exact else fitted.solution.leading
        return scores(fitted, posterior, np.ones(fitted.data.n, bool))
    each = [_first_scores(own) for own in members(fitted)]
    z, leverage, curve, noise = np.hstack([(s.z, s.leverage, s.curve, s.noise) for s in each])
    return Scores(z, leverage, curve, noise, each[0].variance)


def screen(fitted: Fitted) -> Screening:
    """Score every row under the leading model, and find the outliers."""
    n, exact = fitted.data.n, fitted.solution.exact
    # A curve that was searched for can bend to meet an outlier. Only heavy tails show that it has.
    is_weighed = fitted.has_open_noise or fitted.model.noise.departures or fitted.pooled
    if fitted.curve.is_found and not is_weighed:
        weighed = with_all_weighed(fitted)
        if weighed.model.noise.tails.heavy:
            return screen(weighed)
    everything = np.ones(n, bool)
    first = _first_scores(fitted)
    if fitted.model.noise.tails.heavy:
        # Heavy tails make any reading plausible, so outliers are judged by the bulk of the rest.
        return Screening(first, beyond_bulk(fitted, first, (fitted.y - first.curve) / first.noise))
    if fitted.model.noise.correlation is not None:
        return Screening(first, _beyond(fitted, first, everything) & _peaks(fitted.data.x, first.z))
    if exact is None:
        return Screening(first, _beyond(fitted, first, everything))
    if np.abs(fitted.y - first.curve).max() < resolution(fitted) and first.leverage.sum() < n - 3:
        return Screening(first, ~everything)  # with rows to spare, the curve meets every one

    ends = _ends(fitted, first)
    for row in {*ends[:2].tolist(), *_most_doubtful(first)}:
        alone = _rescored(fitted, np.arange(n) == row)
        first.z[row] = np.nan if alone is None else alone.z[row]
    plain = _beyond(fitted, first, everything)
    if (out := _under_free_noise(fitted, first)) is None:
        out = _suspects(first.z, plain, ends)
    if n > FEW_ROWS and np.sum(first.z[out] ** 2) < 0.02 * n and not out[ends].any():
        return Screening(first, plain)  # too few to have moved the curve or the noise

    best = Screening(first, plain)
    for attempt in range(ROUNDS):
        if not out.any() or (latest := _rescored(fitted, out)) is None:
            break
        found = _beyond(fitted, latest, ~out)
        if (found == out).all():
            return Screening(latest, found)
        if attempt and found.any():
            best = Screening(latest, found)
        # Among many suspects too few rows may be left to convict one that stood out alone.
        out = found if attempt or found.any() else plain
    return best


def _peaks(x: Floats, z: Floats) -> Flags:
    """Where |z| exceeds both neighbours'. Under correlated noise an outlier raises theirs too."""
    along, peak = np.argsort(x), np.empty(len(x), bool)
    size = np.pad(np.abs(z[along]), 1)
    peak[along] = (size[1:-1] >= size[:-2]) & (size[1:-1] >= size[2:])
    return peak


def _rescored(fitted: Fitted, out: Flags) -> Scores | None:
    posterior = without(fitted, out)
    return None if posterior is None else scores(fitted, posterior, ~out)


def _ends(fitted: Fitted, first: Scores) -> Ints:
    """Rows that the curve could bend to meet: the two outermost, then their neighbours."""
    x = fitted.data.x
    if fitted.single_input and len(x) <= FEW_ROWS:
        return np.argsort(x)[[0, -1, 1, -2][: len(x)]]
    high = np.flatnonzero(first.leverage > 0.3)
    return high[np.argsort(-first.leverage[high])[:4]]


def _most_doubtful(first: Scores) -> list[int]:
    """The row with the largest z, if leaving it out might change the picture."""
    size = np.nan_to_num(np.abs(first.z))
    return [int(size.argmax())] if len(size) <= FEW_ROWS and size.max() > 2 else []


def _under_free_noise(fitted: Fitted, first: Scores) -> Flags | None:
    """The outliers when the noise is learned. Stated noise can force the curve through any row."""
    if fitted.model.noise.learns_beta or fitted.data.n > FEW_ROWS:
        return None
    free = refit(fitted, first, np.arange(fitted.data.n), neutral_model(fitted))
    if free is None or free.solution.leading.typical[0] < 1.5:
        return None
    outlier = screen(free).outlier
    return outlier if outlier.any() else None


def _suspects(z: Floats, plain: Flags, ends: Ints) -> Flags:
    """The rows to leave out together: those far from the bulk, and the ends."""
    n, size = len(z), np.nan_to_num(np.abs(z))
    out = plain | (size > (SUSPECT if n <= FEW_ROWS else outlier_limit(n)) * _spread(size))
    # Under stated noise one wild row drags the curve off all the others, and so off the bulk.
    out[size.argmax()] |= size.max() > outlier_limit(n)
    out = _capped(out, size)
    out[ends[: ends_left_out(n)]] = True
    return out


def ends_left_out(n: int) -> int:
    """How many of the outermost rows can be spared together."""
    return 2 * (n // 12)


def _beyond(fitted: Fitted, found: Scores, used: Flags) -> Flags:
    size, miss = np.nan_to_num(np.abs(found.z)), np.abs(fitted.y - found.curve)
    # Sigmas that are all too small are a fault of their own, and make no row an exception.
    spread = 1.0 if fitted.model.noise.learns_beta else _spread(size[used])
    limit = outlier_limit(fitted.data.n_fitted) * (spread if spread > 1.4 else 1.0)
    out = _past_rounding(fitted, found, size, limit)
    if np.mean(miss[used]) < (least := resolution(fitted)):
        out &= miss > 100 * least
    return _capped(out, size)


def bulk_limit(scaled: Floats) -> float:
    """How far residuals reach by chance, in units of the noise, if they scatter as most do."""
    return outlier_limit(len(scaled)) * max(_spread(scaled), 1.0)


def beyond_bulk(fitted: Fitted, found: Scores, scaled: Floats) -> Flags:
    """Where (N,) such residuals lie beyond that."""
    return _past_rounding(fitted, found, np.abs(scaled), bulk_limit(scaled))


def last_steps(fitted: Fitted, rows: Ints | Flags) -> Floats:
    """One last digit of each of these readings, on the scale that is fitted; 0 if unrounded.

    That much of a residual may be rounding: half in the reading, and half in a curve through such.
    """
    digit, y = reading_step(fitted.data.y[fitted.some_rows(MEDIAN_ROWS)]), fitted.data.y[rows]
    return np.asarray(digit * np.abs(fitted.y_transform.slope(y)) if digit else np.zeros(len(y)))


def _past_rounding(fitted: Fitted, found: Scores, size: Floats, limit: float) -> Flags:
    """Where `size` would pass the limit even were the reading one last digit nearer the curve."""
    if (out := size > limit).any():
        miss = np.abs(fitted.y - found.curve)[out]
        out[out] = size[out] * (miss - last_steps(fitted, out)) >= limit * miss
    return out


def _capped(out: Flags, size: Floats) -> Flags:
    """At most `MOST_SHARE` of the rows: the furthest."""
    rows = np.flatnonzero(out)
    out[rows[np.argsort(-size[rows])[int(MOST_SHARE * len(out)) :]]] = False
    return out


def _spread(z: Floats) -> float:
    """A standard deviation that outliers do not move."""
    return float(np.median(np.abs(z)) / special.ndtri(0.75))
