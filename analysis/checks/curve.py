"""Can the curve follow the data, and does the printed equation follow the curve?"""

from math import comb

import numpy as np
from scipy import special

from bayescurve.analysis.checks.case import DECISIVE, FALSE_ALARM, Case, Check, departure
from bayescurve.analysis.figures import counted, named_rows, odds, percent, rough, to_error
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.refit import log_odds
from bayescurve.models.arrays import EPS
from bayescurve.models.spec import Spec

MOST_TERMS = 300  # in a fit that is made only for comparison
FINEST_SPLINE = 100


def order(case: Case) -> Check | None:
    """The order, or its limit, against a curve with more freedom."""
    spec = case.fitted.spec
    if spec.basis == "spline":
        return _spline(case) if case.refittable else None
    if spec.order is None:
        return _limit(case)
    return _fixed(case) if case.refittable else None


def _limit(case: Case) -> Check:
    spec, probs = case.fitted.spec, case.fitted.solution.order_probs
    found = f"max_order={spec.max_order} has {percent(probs[-1])} of the probability"
    pressed = bool(probs[-1] > 0.5)
    # An even or odd curve has no use for every other order, so the last two are looked at.
    if case.refittable and (probs[-2:].sum() > 0.05 or spec.max_order < Spec.max_order):
        richer = _richer(case)
        gain = log_odds(richer, case.baseline)
        pressed = pressed if richer is None else gain > DECISIVE
        if pressed and richer is not None:
            found = (
                f"the data prefer order {richer.solution.order} to any up to "
                f"max_order={spec.max_order}, by odds of {odds(gain)}"
            )
    if not pressed or case.noise_free:
        return Check("order", True, f"The order has room: {found}.")
    spline = spec.basis == "polynomial" and case.fitted.single_input
    remedy = "Raise max_order" + ', or try basis="spline"' * spline
    return Check("order", False, f"The order presses on its limit: {found}. {_or(case, remedy)}")


def _fixed(case: Case) -> Check | None:
    spec = case.fitted.spec
    given = f"Order {spec.order}" if spec.powers is None else f"powers={list(spec.powers)}"
    if case.noise_free:
        return Check("order", True, f"{given} fits the data to their rounding error.")
    richer = _richer(case)
    if richer is None or case.baseline is None:
        return None
    gain = log_odds(richer, case.baseline)
    if gain <= DECISIVE:
        return Check("order", True, f"{given} is enough: no higher order is clearly better.")
    remedy = f"Use order={richer.solution.order}"
    if spec.powers is not None:
        remedy = "Leave out powers"
    elif spec.prior != "flat":
        remedy += ' or order="auto"'
    return Check(
        "order",
        False,
        f"{given} is too stiff: the data prefer a full order {richer.solution.order} by odds of "
        f"{odds(gain)}, so the bands miss the true curve. {_or(case, remedy)}",
    )


def _spline(case: Case) -> Check:
    size = case.fitted.spec.top_order
    gain = 0.0
    if not case.noise_free:
        gain = log_odds(case.refit(case.sample, order=2 * size), case.refit(case.sample))
    if gain <= DECISIVE:
        return Check("order", True, f"A spline twice as fine as order {size} is no clear gain.")
    remedy = f"Use order={min(2 * size, FINEST_SPLINE)}"
    if size >= FINEST_SPLINE:
        remedy = "Fit shorter ranges of x apart"
    return Check(
        "order",
        False,
        f"The spline of order {size} is too coarse: the data prefer one twice as fine by odds of "
        f"{odds(gain)}. {_or(case, remedy)}",
    )


def _richer(case: Case) -> Fitted | None:
    """The fit with the automatic order and a higher limit."""
    top, inputs = case.fitted.spec.top_order, len(case.fitted.data.axis.names)
    limits = range(top + 1, max(top + 10, Spec.max_order) + 1 if inputs == 1 else top + 4)
    limit = max((m for m in limits if comb(m + inputs, m) <= MOST_TERMS), default=None)
    return None if limit is None else case.refit(order=None, powers=None, max_order=limit)


def _or(case: Case, remedy: str) -> str:
    """The remedy, after any other that the evidence points to."""
    if (better := case.review.better_transform) is not None:
        return f'Try x_transform="{better.name}" first. Otherwise: {remedy[0].lower()}{remedy[1:]}.'
    if case.correlation is not None and case.correlation.log_odds > DECISIVE:
        return f'{remedy}. If the wiggles are drift and not signal, use noise="correlated".'
    return f"{remedy}."


def far_out(case: Case) -> Check | None:
    """Whether the rows on the crowded side of a wide gap are fitted as well as they are alone."""
    fitted = case.fitted
    if fitted.gap is None or not case.refittable:
        return None
    dense = fitted.data.x <= fitted.gap[0]
    dense = dense if 2 * dense.sum() >= len(dense) else ~dense
    alone = case.refit(np.flatnonzero(dense), through=None)
    if alone is None:
        return None
    distance, terms = departure(fitted, alone)
    n, far = alone.data.n, fitted.data.rows[~dense]
    where = f"{named_rows(far)} ({case.place(fitted.data.x[~dense][0])})"
    # The fit without the far rows itself errs by about √(terms/n) times the noise.
    limit = special.fdtri(terms, max(n - terms, 1.0), 0.9)
    if n * distance**2 / terms <= limit or (case.noise_free and len(case.rows) == len(dense)):
        return Check(
            "far-out x",
            True,
            f"The other rows are fitted as well with {where} as without. The curve across the gap "
            "rests on no data.",
        )
    better = case.review.better_transform
    other = "" if better is None else f', or use x_transform="{better.name}"'
    return Check(
        "far-out x",
        False,
        f"One curve cannot serve both the far-out {where} and the other {counted(n, 'row')}: there "
        f"it is {rough(distance)} times their noise away from their own curve. Fit the two parts "
        f"apart{other}.",
    )


def fixed_point(case: Case) -> Check | None:
    """Whether the data, left to themselves, agree with `through`."""
    anchor = case.fitted.spec.anchor
    if anchor is None or not case.refittable or case.noise_free:
        return None
    free = case.refit(through=None)
    if free is None or np.abs(free.posterior.basis.scaled(np.array([anchor[0]]))).max() > 100:
        return None
    curve = free.posterior.curve(np.array([anchor[0]]))
    estimate, err, lower, upper = curve.summary(1 - FALSE_ALARM, case.fitted.y_transform)[0]
    level = float(case.fitted.y_transform.inverse(np.array(anchor[1])))
    found = (
        f"left free, the curve is {to_error(estimate, err)} +/- {rough(err)} at "
        f"{case.place(np.array(anchor[0]))}, where it is fixed at {level:.10g}"
    )
    if lower <= level <= upper:
        return Check("fixed point", True, f"The data agree with through: {found}.")
    return Check("fixed point", False, f"The data contradict through: {found}. Leave through out.")


def equation(case: Case) -> Check:
    """Whether the one printed curve stays inside the 95% band, which allows for every order."""
    fitted, x = case.fitted, case.review.best.x
    x = np.concatenate([x[~fitted.extrapolated(x)], fitted.data.x[fitted.some_rows(20)]])
    with np.errstate(over="ignore", invalid="ignore"):
        values = case.review.equation(x)
    _, _, lower, upper = fitted.posterior.curve(x).summary(0.95).T
    slack = 0.05 * (upper - lower) + 256 * EPS * np.abs(fitted.y).max()
    excess = np.nan_to_num(np.maximum(lower - values, values - upper) - slack, nan=np.inf)
    if excess.max() <= 0:
        return Check("equation", True, "The equation stays inside the 95% band of the curve.")
    best = fitted.solution.order
    cause = "its terms cancel beyond the digits of a float"
    if (prob := fitted.solution.order_probs[best]) < 0.95:
        cause = f"it is order {best} alone, which has {percent(prob)} of the probability"
    return Check(
        "equation",
        False,
        f"The equation leaves the 95% band near {case.place(x[excess.argmax()])}: {cause}. Take "
        "values from predict, or give the order that you want an equation for.",
    )
