"""Do the groups of a pooled fit follow their curves, and come from one population?

These need all the groups, so they are made once with the fit, and every curve of it keeps them.
"""

import numpy as np
from scipy import special

from bayescurve.analysis.assumptions import FALSE_ALARM, Assumption
from bayescurve.analysis.checks.case import Case
from bayescurve.analysis.checks.sampler import convergence
from bayescurve.analysis.formatting import group_names, listed, rough
from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.pooling.settling import Estimate
from bayescurve.models.pooling.sharing import heterogeneity
from bayescurve.models.spelling import option

STRETCHES = 12  # of x, over each of which the residuals of all groups are averaged
# On many rows the slightest flaw is significant, so a fault must also be large enough to matter.
LEAST_MISFIT, LEAST_CORRELATION = 0.25, 0.15


def assumptions(case: Case, estimate: Estimate) -> tuple[Assumption, ...]:
    sampled = convergence(case)
    found = [sampled and Assumption(sampled.name, "", sampled.passed, sampled.message)]
    found += [_sharing(case, estimate), _structure(case), _population(case)]
    return tuple(own for own in found if own)


def _sharing(case: Case, estimate: Estimate) -> Assumption | None:
    assert case.fitted.pooled is not None
    shared = case.fitted.pooled.shared
    if not shared or (found := heterogeneity(estimate)) is None:
        return None
    (ratio, chance), names = found, listed(shared)
    if chance >= FALSE_ALARM:
        message = f"Left free, the groups would differ in {names} only as much as chance allows."
        return Assumption("shared", "", True, message)
    message = (
        f"Left free, the groups would differ in {names} by {rough(np.sqrt(ratio))} times what "
        f"chance explains (F = {rough(ratio)}), so their curves are biased. Take "
        f"{'it' if len(shared) == 1 else 'those that may differ'} out of {option('share')}."
    )
    return Assumption("shared", "", False, message)


def _structure(case: Case) -> Assumption | None:
    """What all groups miss alike at some x, and what neighbours within a group miss alike."""
    fitted, name = case.fitted, "group curves"
    assert fitted.pooled is not None
    if not fitted.single_input or case.noise_free:
        return None
    group = np.searchsorted(fitted.pooled.starts, case.rows, "right")
    x, scores = fitted.data.x[case.rows], case.scores
    e = np.clip((fitted.y - scores.curve) / scores.noise, -3, 3)[case.rows]
    remedy = "try another law, or none" if fitted.law else "give a higher order, or none"

    misfit, chance, worst = _common_misfit(x, e)
    if chance < FALSE_ALARM and misfit > LEAST_MISFIT:
        message = (
            f"The groups miss their curves alike, by {rough(misfit)} times the noise and most near "
            f"{case.place(worst)}, so the mean curve is biased: {remedy}."
        )
        return Assumption(name, "", False, message)
    correlation, pairs = _neighbours(group, x, e)
    is_clear = special.ndtr(-correlation * np.sqrt(pairs)) < FALSE_ALARM
    if is_clear and correlation > LEAST_CORRELATION and fitted.model.noise.correlation is None:
        message = (
            f"Within a group, neighbours stray from its curve together (correlation "
            f"{correlation:.2f}): {remedy}, or use {option('noise', 'correlated')}."
        )
        return Assumption(name, "", False, message)
    return Assumption(name, "", True, "The rows show no pattern about their own group's curve.")


def _common_misfit(x: Floats, e: Floats) -> tuple[float, float, float]:
    """The RMS of the mean residuals along x, its chance under noise, and the x of the worst."""
    levels, level = np.unique(x, return_inverse=True)
    stretch = level * min(STRETCHES, len(levels)) // len(levels)
    count = np.bincount(stretch)
    squares = np.bincount(stretch, e) ** 2 / count
    chance = special.chdtrc(len(count), squares.sum() / max(e.var(), 1.0))
    worst = np.median(x[stretch == squares.argmax()])
    return float(np.sqrt(squares.sum() / len(e))), float(chance), float(worst)


def _neighbours(group: Ints, x: Floats, e: Floats) -> tuple[float, int]:
    """The correlation of successive residuals within the groups, and the number of such pairs."""
    by_x = np.lexsort((x, group))
    is_pair, e = np.diff(group[by_x]) == 0, e[by_x]
    return float((e[1:] * e[:-1])[is_pair].sum() / (e @ e)), int(is_pair.sum())


def _population(case: Case) -> Assumption | None:
    """Each group's distance from the mean, in the covariance of the other groups.

    That is taken over all that varies and, for more power among few groups, over each coordinate.
    """
    pooled = case.fitted.pooled
    assert pooled is not None
    assert pooled.joint is not None
    joint, count, m = pooled.joint, len(pooled.labels), pooled.joint.layout.varying
    if not pooled.is_population or count < 4:
        return None
    own = joint.varying[:, :: joint.varying.shape[1] // 200 + 1].swapaxes(0, 1)
    apart = own - own.mean(axis=1, keepdims=True)
    squares, far = apart.mT @ apart + joint.scale, np.zeros(count, bool)
    for kept in [*np.arange(m)[:, None], *[np.arange(m)] * (count >= m + 3)]:
        own, size = apart[..., kept], len(kept)
        leverage = np.vecdot(own @ np.linalg.inv(squares[:, kept][..., kept]), own)
        # For a Gaussian population this share of the sum of squares has a beta distribution.
        share = np.minimum(np.median(leverage, axis=0) * count / (count - 1), 1.0)
        chance = special.betaincc(size / 2, (count - size - 1) / 2, share)
        far |= chance < FALSE_ALARM / count / (m + 1)
    if not far.any():
        return Assumption("population", "", True, "No group lies far outside the others' spread.")
    message = (
        f"Far outside the spread of the other groups: {group_names(pooled.labels[far])}. That "
        "widens the population's bands. Look for a cause, and if there is one pool without it."
    )
    return Assumption("population", "", False, message)
