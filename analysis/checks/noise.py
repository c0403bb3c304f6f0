"""Do the readings scatter about the curve as the model says?"""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.polynomial import chebyshev
from scipy import special

from bayescurve.analysis.checks.case import DECISIVE, FALSE_ALARM, Case, Check
from bayescurve.analysis.checks.cycle import CYCLE_ROWS, LEAST_CORRELATION
from bayescurve.analysis.formatting import counted, odds, rough
from bayescurve.analysis.validation.heteroscedasticity import unevenness
from bayescurve.analysis.validation.leave_one_out import scores
from bayescurve.analysis.validation.patterns import lags
from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.selection.correlation import pool
from bayescurve.models.spelling import option

# On large data the slightest flaw is significant, so a fault must also be large enough to matter.
LEAST_MISFIT = 1.3  # of the variance that the replicates explain
LEAST_UNEVENNESS = 1.5  # the largest noise over the smallest
LEAST_MISSTATEMENT = 1.1  # the scatter over the stated noise, or the reverse


def lack_of_fit(case: Case) -> Check | None:
    """The F test of the means of replicates about the curve, against the scatter within them."""
    if not case.independent or case.noise_free:
        return None
    fitted, rows = case.fitted, case.rows
    x = pd.DataFrame(fitted.data.x[rows])
    if np.count_nonzero(np.diff(np.sort(x[0])) == 0) < 3:  # far quicker than grouping
        return None
    level = x.groupby(list(x.columns), sort=False).ngroup().to_numpy()
    within = len(rows) - (levels := level.max() + 1)
    if within < 3:
        return None
    residual, terms = _residuals_and_terms(case)
    between, noise = levels - terms, case.scores.noise[rows]
    if between < 0.5:
        return _a_term_for_each_level(case, level)
    means, errors = pool(level, residual, noise)
    pure = np.sum(((residual - means[level]) / noise) ** 2) / within
    misfit = np.sum((means / errors) ** 2) / between
    if pure < 1e-12 * misfit:
        # A few equal readings are chance at a coarse resolution; many are copies.
        return None if within < max(5, len(rows) / 4) else _copies(within)
    ratio = misfit / pure
    found = (
        f"the curve misses the means at {levels:,} values of x by {rough(np.sqrt(ratio))} times "
        f"what their replicates explain (F = {rough(ratio)})"
    )
    if ratio < LEAST_MISFIT or special.fdtrc(between, within, ratio) > FALSE_ALARM:
        return Check("lack of fit", True, f"Within chance: {found}.")
    fault = "the law is wrong" if fitted.law else "the curve needs a higher order"
    return Check(
        "lack of fit",
        False,
        f"T{found[1:]}. Either {fault}, or replicates share an error: then fit their means.",
    )


def _residuals_and_terms(case: Case) -> tuple[Floats, float]:
    """Of `rows`, and how many terms the curve has spent on them.

    Leverages count terms only in a linear-Gaussian fit. Elsewhere the spread of the curve also
    holds the doubt about the noise, which each engine weighs in its own way. So the Gaussian refit
    speaks for such a fit.
    """
    fitted, own, rows = case.fitted, case.scores, case.rows
    if fitted.solution.exact is None and fitted.law is None and (refit := case.baseline):
        own = scores(refit, refit.posterior, np.ones(len(rows), bool))
        return refit.y - own.curve, float(own.leverage.sum())
    return (fitted.y - own.curve)[rows], float(own.leverage[rows].sum())


def _a_term_for_each_level(case: Case, level: Ints) -> Check | None:
    """A curve that meets every mean shows no misfit, but a smooth one has ever smaller terms."""
    fitted, levels = case.fitted, level.max() + 1
    is_automatic = fitted.model.order is None and fitted.model.prior.has_shapes
    if levels < 7 or not is_automatic or not (fitted.curve.in_powers or fitted.curve.warp):
        return None
    curve, x = fitted.curve, pool(level, fitted.data.x[case.rows], np.ones(len(level)))[0]
    means = pool(level, fitted.y[case.rows], case.scores.noise[case.rows])[0]
    for axis in curve.scaled(x), *([curve.warp(x)] if curve.warp else []):
        series = np.linalg.lstsq(chebyshev.chebvander(axis, levels - 1), means)[0]
        lower, higher = map(np.linalg.norm, np.array_split(series[2:], 2))
        if higher < lower / 4:
            return None
    return Check(
        "lack of fit",
        False,
        f"The curve spends a term on each of {levels} values of x, and the terms do not shrink. "
        "Either it has detail between them, or replicates share an error: then fit their means.",
    )


def _copies(count: int) -> Check:
    return Check(
        "lack of fit",
        False,
        f"{counted(count, 'row')} repeat another's x and y exactly, though the rest scatter. "
        "Copies narrow the bands without adding anything: keep one of each.",
    )


def autocorrelation(case: Case) -> Check | None:
    """The evidence for correlated noise, with the order chosen afresh."""
    if case.fitted.model.noise.correlation is not None:
        return _left_in_innovations(case)
    found = case.correlation
    if found is None:
        return None
    if found.log_odds <= DECISIVE:
        side = "for" if found.log_odds > 0 else "against"
        return Check(
            "autocorrelation",
            True,
            f"No clear sign that neighbours share their noise: the odds are "
            f"{odds(abs(found.log_odds))} {side}.",
        )
    remedy = "give the curve more freedom if the pattern is signal, or fit the means of runs"
    if case.better_noise is not None:
        remedy = f"use {case.better_noise}, or more freedom for the curve if the pattern is signal"
    return Check(
        "autocorrelation",
        False,
        f"Neighbours in x stray from the curve together (correlation {found.neighbours:.2f}, odds "
        f"of {odds(found.log_odds)}), so the bands are too narrow. {case.advice(remedy)}",
    )


def _left_in_innovations(case: Case) -> Check | None:
    """Whether correlated noise leaves innovations that are independent. Listed only if not."""
    if case.series is None or len(np.unique(case.series[0])) < CYCLE_ROWS:
        return None
    found = lags(*case.series)
    left, chance = min(found.correlation[1], 1), special.ndtr(-abs(found.deviate[1]))
    if abs(left) < LEAST_CORRELATION or chance > FALSE_ALARM:
        return None
    if left > 0:
        fault = (
            "The residuals are smoother than correlated noise is: with that taken out, neighbours "
            f"still have a correlation of {left:.2f}."
        )
        remedy = "give the curve more freedom, or fit the means of runs if the data were smoothed"
    elif len(shocks := np.setdiff1d(case.sample, case.innovations[0])):
        # Innovations alternate where a memory was taken out of rows that have none.
        largest = case.fitted.data.x[shocks[np.abs(case.scores.z[shocks]).argmax()]]
        fault = (
            f"The correlated noise stands in for jumps in the data, as near {case.place(largest)}: "
            "between them, neighbours share far less of their noise."
        )
        remedy = "fit the stretches between the jumps apart"
    else:
        return None
    return Check("autocorrelation", False, f"{fault} {case.advice(remedy)}")


def uneven_noise(case: Case) -> Check | None:
    """Whether the size of the innovations changes with x or with the height of the curve."""
    if not case.shows_noise or case.too_stiff:
        return None
    rows, z = case.innovations
    x = case.fitted.data.x[rows]
    found = unevenness(x, case.scores.curve[rows], z)
    if found is None:
        return None
    stated = "" if case.fitted.sigma is None else ", relative to sigma,"
    ends = [found.noisiest, found.quietest]
    places = [f"near {case.place(own)}" for own in x[ends]]
    if places[0] == places[1]:  # as with the curves of several groups
        heights = case.fitted.y_transform.inverse(case.scores.curve[rows][ends])
        places = [f"where the curve is {rough(own)}" for own in heights]
    sentence = (
        f"The noise{stated} is about {rough(found.ratio)} times as large {' as '.join(places)}"
    )
    if found.p > FALSE_ALARM:
        return Check("uneven noise", True, f"{sentence}, which is within chance.")
    if found.ratio < LEAST_UNEVENNESS:
        return Check("uneven noise", True, f"{sentence}, which is too little to matter.")
    remedy = "give each row its own sigma"
    if case.better_noise is not None:
        remedy = f"use {case.better_noise}, or {remedy}"
    return Check(
        "uneven noise",
        False,
        f"{sentence}, so the bands are too narrow in places. {case.advice(remedy)}",
    )


def stated_noise(case: Case) -> Check | None:
    """χ² per degree of freedom, from a fit with the noise set free.

    The fit itself cannot tell: given sigmas that are too small, it raises the order to meet them.
    """
    model = case.fitted.model
    if model.noise.learns_size or model.noise.x_errors:
        return None
    given = "beta" if case.fitted.sigma is None else "sigma"
    if case.noise_free:
        return Check(
            "stated noise", True, f"No noise was seen, so the bands rest on {given} alone."
        )
    if (scatter := _about_own_group(case) if case.fitted.pooled else _set_free(case)) is None:
        return None
    chi2, chance = scatter
    found = (
        f"the readings scatter {rough(np.sqrt(chi2))} times as much as {given} says (chi-squared "
        f"per degree of freedom {rough(chi2)})"
    )
    if min(chance, 1 - chance) > FALSE_ALARM / 2:
        return Check("stated noise", True, f"Within chance: {found}.")
    if abs(np.log(chi2)) < 2 * np.log(LEAST_MISSTATEMENT):
        return Check("stated noise", True, f"Close enough: {found}.")
    remedy = f"Use {option('sigma_mode', 'relative')}" + ' or "extra"' * (chi2 > 1)
    if case.fitted.sigma is None:
        remedy = "Leave beta out, and it is learned"
    effect = "too narrow" if chi2 > 1 else "wider than they need be"
    return Check("stated noise", False, f"T{found[1:]}, so the bands are {effect}. {remedy}.")


def _set_free(case: Case) -> tuple[float, float] | None:
    """χ² per degree of freedom, and the chance of as much."""
    model, neutral = case.fitted.model, case.neutral
    if (correlation := model.noise.correlation) is not None:
        free = case.refit(replace(neutral, noise=neutral.noise.having(correlation)))
    elif model.prior.penalises or case.fitted.law:
        free = case.baseline
    else:
        free = case.refit(replace(neutral, prior=model.prior))
    if free is None:
        return None
    posterior = free.solution.leading
    # In each component, dof · variance is χ² with that many degrees of freedom if sigma is right.
    chance = posterior.weight @ special.chdtrc(posterior.dof, posterior.dof * posterior.variance)
    return posterior.typical[0], float(chance)


def _about_own_group(case: Case) -> tuple[float, float] | None:
    """The same for pooled rows, which no one curve follows."""
    rows = case.rows[np.isfinite(case.scores.z[case.rows])]
    spare = 1 - case.scores.leverage[rows]
    if (dof := spare.sum()) < 1:
        return None
    squares = spare @ case.scores.z[rows] ** 2
    return float(squares / dof), float(special.chdtrc(dof, squares))
