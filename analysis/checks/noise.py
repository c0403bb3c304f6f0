"""Do the readings scatter about the curve as the model says?"""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.polynomial import chebyshev
from scipy import special

from bayescurve.analysis.checks.case import DECISIVE, FALSE_ALARM, Case, Check
from bayescurve.analysis.formatting import counted, listed, odds, rough, rows_at
from bayescurve.analysis.validation.heteroscedasticity import unevenness
from bayescurve.analysis.validation.residuals import outlier_limit
from bayescurve.models.arrays import Ints
from bayescurve.models.selection.correlation import pool
from bayescurve.models.selection.design import Design
from bayescurve.models.selection.periodogram import Peak, highest_peak
from bayescurve.models.spelling import option

# On large data the slightest flaw is significant, so a fault must also be large enough to matter.
LEAST_MISFIT = 1.3  # of the variance that the replicates explain
LEAST_CYCLE = 0.025  # of the power of a cycle for each row: half its share of the variance
LEAST_UNEVENNESS = 1.5  # the largest noise over the smallest
LEAST_MISSTATEMENT = 1.1  # the scatter over the stated noise, or the reverse
CYCLE_ROWS = 20  # distinct x, from which a cycle is looked for


def outliers(case: Case) -> Check | None:
    """Rows that lie too far from what the others predict."""
    data, z = case.fitted.data, case.scores.z
    if np.isnan(z).all() or data.n < 4:
        return None
    rows = np.flatnonzero(case.screening.outlier)
    rows = rows[np.argsort(-np.abs(z[rows]))]
    limit = f"{outlier_limit(data.n_fitted):.1f} for {counted(data.n_fitted, 'row')}"
    if not len(rows):
        return Check(
            "outliers",
            True,
            f"No row {'of the sample ' * (data.streamed is not None)}stands out from the rest: the "
            f"largest leave-one-out |z| is {np.nanmax(np.abs(z)):.1f}, and chance reaches {limit}.",
        )
    named = rows_at(data, rows)
    if case.fitted.model.noise.tails.heavy:
        return Check("outliers", True, f"The robust noise gives little weight to {named}.")
    sizes = listed([f"{value:.1f}" for value in z[rows[:5]]])
    verb, them = ("is an outlier", "it") if len(rows) == 1 else ("are outliers", "them")
    if failed := [own.name for own in case.fitted.assumptions if not own.passed]:
        remedy = f"The rows may be sound: see the check {failed[0]!r} first."
    elif case.too_stiff:
        remedy = "Mend the order first: a stiff curve misses sound rows too."
    elif case.better_noise is None:
        remedy = f"Correct or remove {them}."
    elif "robust" in case.better_noise:
        remedy = f"Correct or remove {them}, or use {case.better_noise}."
    else:
        remedy = f"The noise is not as assumed, and the rows may be sound: use {case.better_noise}."
    return Check(
        "outliers",
        False,
        f"R{named[1:]} {verb}: leave-one-out z of {sizes}, where chance reaches {limit}. {remedy}",
    )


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
    between = levels - case.scores.leverage[rows].sum()
    if within < 3:
        return None
    if between < 0.5:
        return _a_term_for_each_level(case, level)
    residual, noise = (fitted.y - case.scores.curve)[rows], case.scores.noise[rows]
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


def cycle(case: Case) -> Check | None:
    """The highest peak in the periodogram of z, against white noise. Listed only if it fails."""
    fitted, rows = case.fitted, case.sample[np.isfinite(case.scores.z[case.sample])]
    if (
        not (fitted.single_input and case.independent and case.shows_noise)
        or len(rows) < CYCLE_ROWS
    ):
        return None
    x, (lower, upper) = fitted.data.x[rows], fitted.x_range
    if len(levels := np.unique(x)) < CYCLE_ROWS:
        return None
    peak = highest_peak(Design(lower, upper, levels), x, case.scores.z[rows], fitted.data.n)
    if peak is None or peak.power < least_cycle(peak, len(rows)):
        return None
    if case.too_stiff or (case.correlation and case.correlation.log_odds > DECISIVE):
        return None  # another check has named the cause
    return Check(
        "cycle",
        False,
        f"The residuals repeat about {peak.cycles:,.0f} times over the range, which the curve does "
        f"not follow. Give that {option('period')}; if the cycle grows with y, also "
        f"{option('y_transform', 'log')}.",
    )


def least_cycle(peak: Peak, rows: int) -> float:
    """The power from which a peak counts."""
    return float(max(np.log(3 * peak.most / FALSE_ALARM), LEAST_CYCLE * rows))


def uneven_noise(case: Case) -> Check | None:
    """Whether the size of z changes with x or with the height of the curve."""
    if not case.shows_noise or case.too_stiff:
        return None
    rows = case.sample[np.isfinite(case.scores.z[case.sample])]
    x = case.fitted.data.x[rows]
    found = unevenness(x, case.scores.curve[rows], case.scores.z[rows])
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
