"""Are there rows that the curve and its noise cannot account for?"""

import numpy as np
from scipy import special

from bayescurve.analysis.checks.case import FALSE_ALARM, Case, Check
from bayescurve.analysis.formatting import counted, listed, percent, rows_at
from bayescurve.analysis.validation.leave_one_out import innovations_at
from bayescurve.analysis.validation.patterns import longest_run
from bayescurve.analysis.validation.residuals import (
    MOST_SHARE,
    beyond_bulk,
    last_steps,
    outlier_limit,
)
from bayescurve.models.arrays import Ints
from bayescurve.models.spelling import option

BAND_ROWS = 200  # enough to tell a twentieth from a quarter


def band(case: Case) -> Check | None:
    """Whether the band of a new reading holds the readings. Listed only if it fails.

    Gaussian noise grows until it does. Heavy tails can excuse a curve that misses most of them.
    """
    fitted, noise = case.fitted, case.fitted.model.noise
    if not (noise.tails.heavy and noise.learns_size) or noise.x_errors or fitted.pooled:
        return None
    rows, posterior = fitted.some_rows(BAND_ROWS), fitted.posterior.condensed()
    x, y = fitted.data.x[rows], fitted.y[rows]
    reading = posterior.reading(posterior.curve(x), x, fitted.stated_sigma[rows])
    lower, upper = reading.quantiles(np.array([0.025, 0.975])).T
    outside = (y < lower) | (y > upper)
    chance = special.bdtrc(outside.sum() - 1, len(rows), 0.05)
    if outside.mean() <= MOST_SHARE or chance > FALSE_ALARM or case.noise_free:
        return None
    cause = "the heavy tails excuse a curve that misses them, as where the data jump"
    remedy = "fit the stretches between any jumps apart, or give the curve more freedom"
    if np.median((np.abs(y - case.scores.curve[rows]) - last_steps(fitted, rows))[outside]) <= 0:
        cause = "the noise was taken for less than the rounding of the readings"
        remedy = f"give a third of their last digit as {option('sigma')}"
    return Check(
        "band",
        False,
        f"{percent(outside.mean()).capitalize()} of the rows lie outside the 95% band of a new "
        f"reading: {cause}. {case.advice(remedy)}",
    )


def outliers(case: Case) -> Check | None:
    """Rows that lie too far from what the others predict."""
    data, z = case.fitted.data, case.scores.z
    if np.isnan(z).all() or data.n < 4:
        return None
    if (run := _run(case)) is not None:
        return Check("outliers", False, _missed_stretch(case, run))
    rows = np.flatnonzero(case.screening.outlier)
    rows = rows[np.argsort(-np.abs(z[rows]))]
    limit, largest = outlier_limit(data.n_fitted), np.nanmax(np.abs(z))
    chance = f"chance reaches {limit:.1f} for {counted(data.n_fitted, 'row')}"
    if not len(rows):
        reason = f"the largest leave-one-out |z| is {largest:.1f}, and {chance}"
        if largest > limit:
            reason = "none lies further from the curve than their scatter and rounding explain"
        of = "of the sample " * (data.streamed is not None)
        return Check("outliers", True, f"No row {of}stands out from the rest: {reason}.")
    named = rows_at(data, rows)
    if case.fitted.model.noise.tails.heavy:
        return Check("outliers", True, f"The robust noise gives little weight to {named}.")
    sizes = listed([f"{value:.1f}" for value in z[rows[:5]]])
    verb = "is an outlier" if len(rows) == 1 else "are outliers"
    return Check(
        "outliers",
        False,
        f"R{named[1:]} {verb}: leave-one-out z of {sizes}, where {chance}. {_remedy(case)}",
    )


def _run(case: Case) -> Ints | None:
    """Outliers side by side, more than chance would put there."""
    fitted = case.fitted
    if not fitted.single_input or fitted.pooled:
        return None
    rows, is_out = np.arange(fitted.data.n), case.screening.outlier
    miss = fitted.y - case.scores.curve
    if fitted.model.noise.correlation is not None:  # one shock to such noise moves many rows
        miss = innovations_at(fitted, case.scores, rows)
        is_out = beyond_bulk(fitted, case.scores, miss)
    if is_out.sum() < 2:
        return None
    run = longest_run(fitted.data.x, np.sign(miss) * is_out)
    return run.rows if run.chance < FALSE_ALARM else None


def _missed_stretch(case: Case, rows: Ints) -> str:
    x = case.fitted.data.x[rows]
    ends = case.place(x.min()), case.place(x.max())
    where = f"at {ends[0]}" if ends[0] == ends[1] else f"from {ends[0]} to {ends[1]}"
    remedy = "try another law" if case.fitted.law else "fit a shorter range of x around them"
    advice = _earlier_cause(case) or case.advice(remedy)
    return (
        f"The curve misses {counted(len(rows), 'neighbouring row')} on one side, {where} "
        f"({rows_at(case.fitted.data, rows)}). Chance outliers do not come in runs: unless those "
        f"readings share a fault, this is a real feature. {advice}"
    )


def _earlier_cause(case: Case) -> str | None:
    if failed := [own.name for own in case.fitted.assumptions if not own.passed]:
        return f"The rows may be sound: see the check {failed[0]!r} first."
    return "Mend the order first: a stiff curve misses sound rows too." if case.too_stiff else None


def _remedy(case: Case) -> str:
    """A large z does not show that a reading is wrong, so it is never a reason to drop one."""
    if (cause := _earlier_cause(case)) is not None:
        return cause
    noise = case.better_noise
    if noise is not None and "robust" not in noise:
        advice = case.advice(f"use {noise}")
        return f"The noise is not as assumed, and the rows may be sound. {advice}"
    look = "look for a fault in the record, and keep any row in which you find none"
    if noise is not None:
        return case.advice(f"use {noise}, or {look}")
    return f"{case.advice(look)} A sharp bend or an error in x can put a sound row this far out."
