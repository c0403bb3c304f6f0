"""Can the curve follow the data, and does the printed equation follow the curve?"""

from dataclasses import replace

import numpy as np

from bayescurve.analysis.answers.equation import MOST_DIGITS
from bayescurve.analysis.checks.case import DECISIVE, FALSE_ALARM, Case, Check, departure
from bayescurve.analysis.formatting import counted, odds, percent, rough, rows_at, to_error
from bayescurve.analysis.spacing import spacing
from bayescurve.analysis.validation.refit import log_odds
from bayescurve.models.curves.curve import MAX_ORDER
from bayescurve.models.spelling import option

GRID = 61
MOST_OPEN = 0.2  # of the range
OPEN_RATIO = 3.0  # of the band there to the usual one at the rows
CROWDED = 0.05  # the median x, as a share of the largest


def order(case: Case) -> Check | None:
    """The order, or its limit, against a curve with more freedom."""
    model, stiffness = case.fitted.model, case.stiffness
    if case.noise_free:
        miss = np.abs(case.fitted.y - case.scores.curve)[case.sample].mean()
        return Check("order", True, f"The curve follows noise-free data to about {rough(miss)}.")
    if model.curve.is_found:
        return Check("order", True, "Stiffer and freer curves were weighed, and are less likely.")
    if model.order is None:
        return _limit(case)
    if stiffness is None:
        return None
    powers = model.prior.powers
    given = f"Order {model.order}" if powers is None else option("powers", list(powers))
    if not case.too_stiff:
        return Check("order", True, f"{given} is enough: no higher order is clearly better.")
    better, remedy = (
        f"order {stiffness.order}",
        f"use {option('order', min(stiffness.order, MAX_ORDER))}",
    )
    if not model.curve.nested:
        better = f"a {model.curve.name} twice as fine"
        if model.order >= MAX_ORDER:
            remedy = "fit shorter ranges of x apart"
    elif powers is not None:
        better, remedy = f"all powers up to {stiffness.order}", "leave out powers"
    elif model.prior.penalises:
        remedy += f" or {option('order', 'auto')}"
    return Check(
        "order",
        False,
        f"{given} is too stiff: the data prefer {better} by odds of {odds(stiffness.log_odds)}, "
        f"so the bands miss the true curve. {case.advice(remedy)}",
    )


def _limit(case: Case) -> Check:
    curve, top, stiffness = case.fitted.curve, case.fitted.solution.order_probs[-1], case.stiffness
    limit = option("max_order", curve.order)
    found = f"{limit} has {percent(top)} of the probability"
    if stiffness is None and top <= 0.5:
        return Check("order", True, f"The order has room: {found}.")
    if stiffness is not None:
        if not case.too_stiff:
            return Check("order", True, f"A higher limit is no clear gain: {found}.")
        found = (
            f"the data prefer order {stiffness.order} to any up to {limit}, by "
            f"odds of {odds(stiffness.log_odds)}"
        )
    spline = f", or try {option('basis', 'spline')}" * curve.in_powers
    advice = case.advice(f"raise {option('max_order')}{spline}")
    return Check("order", False, f"The order presses on its limit: {found}. {advice}")


def determined(case: Case) -> Check | None:
    """Whether, between the readings, the band is both far wider than at them and wide beside y."""
    fitted = case.fitted
    if not fitted.single_input or not np.ptp(fitted.y):
        return None
    x = spacing(fitted).grid(*fitted.x_range, GRID)
    lower, upper = fitted.posterior.curve(x).quantiles(np.array([0.025, 0.975])).T
    at_rows = fitted.posterior.curve(fitted.data.x[fitted.some_rows(GRID)])
    usual = np.median(np.ptp(at_rows.quantiles(np.array([0.025, 0.975])), axis=1))
    spread = np.ptp(fitted.y[case.rows])
    is_open = (upper - lower > spread / 2) & (upper - lower > OPEN_RATIO * usual)
    if is_open.mean() <= MOST_OPEN:
        return None
    return Check(
        "range",
        False,
        f"The data leave the curve open over {percent(is_open.mean())} of the range, from "
        f"{case.place(x[is_open][0])} to {case.place(x[is_open][-1])}: its band there is over "
        "half as wide as y's spread. "
        + case.advice("add readings there, or give the form of the curve"),
    )


def far_out(case: Case) -> Check | None:
    """Whether the rows on the crowded side of a wide gap are fitted as well as they are alone."""
    fitted = case.fitted
    if not case.refittable:
        return None
    if fitted.gap is None:
        return _crowded_at_zero(case)
    dense = fitted.data.x <= fitted.gap[0]
    dense = dense if 2 * dense.sum() >= len(dense) else ~dense
    alone = case.refit(case.unconstrained, np.flatnonzero(dense))
    if alone is None:
        return None
    distance, chance = departure(fitted, alone)
    n, far = alone.data.n, np.flatnonzero(~dense)
    where = f"{rows_at(fitted.data, far)} ({case.place(fitted.data.x[~dense][0])})"
    # Where the two share their noise, a sound fit is far closer than chance.
    if chance > (0.1 if fitted.data.streamed is None else FALSE_ALARM):
        return Check(
            "far-out x",
            True,
            f"The other rows are fitted as well with {where} as without. The curve across the gap "
            "rests on no data.",
        )
    better = case.better_transform
    others = counted(n, "row") if fitted.data.streamed is None else "rows"
    other = "" if better is None else f", or use {option('x_transform', better.name)}"
    return Check(
        "far-out x",
        False,
        f"One curve cannot serve both the far-out {where} and the other {others}: there "
        f"it is {rough(distance)} times their noise away from their own curve. Fit the two parts "
        f"apart{other}.",
    )


def _crowded_at_zero(case: Case) -> Check | None:
    """x over several decades, with a blank at 0 that keeps the log transform from being tried."""
    fitted, rows = case.fitted, case.sample
    model, x = case.unconstrained, fitted.data.x[rows]
    curve, is_date = model.curve, fitted.data.axis.origin is not None
    if curve.transform or curve.cycle or curve.theta or model.prior.powers or x.ndim > 1 or is_date:
        return None
    if fitted.has_open_curve or x.min() != 0 or np.median(np.unique(x)) >= CROWDED * x.max():
        return None
    plain, logged = (
        case.refit(replace(model, curve=replace(curve, transform=g)), rows[x > 0])
        for g in (None, "log")
    )
    if (gain := log_odds(logged, plain)) <= DECISIVE:
        return None
    return Check(
        "far-out x",
        False,
        f"x spans decades, and a curve in x itself cannot follow the crowded end: log x is better "
        f"by odds of {odds(gain)}. Leave out the rows at 0 and use {option('x_transform', 'log')}.",
    )


def fixed_point(case: Case) -> Check | None:
    """Whether the data, left to themselves, agree with `through`."""
    anchor = case.fitted.model.prior.through
    if anchor is None or not case.refittable or case.noise_free:
        return None
    free = case.refit(case.unconstrained)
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
    fitted, (x, apart, excess) = case.fitted, case.equation_misses
    if excess.max() <= 0:
        if apart.max() <= 1:
            return Check("equation", True, "The equation is within curve_err of the drawn curve.")
        return Check(
            "equation",
            True,
            f"The equation is {apart.max():.1f} times curve_err from the drawn curve near "
            f"{case.place(x[apart.argmax()])}, but stays inside its 95% band. predict gives the "
            "drawn curve itself.",
        )
    best = fitted.solution.order
    cause = "it is one curve, where the band averages over several"
    remedy = "give the order that you want an equation for"
    if fitted.law is not None:
        cause, remedy = "no one set of parameters stands for them all", "fix a parameter"
    elif case.equation.digits > MOST_DIGITS:
        cause = "its terms cancel beyond the digits of a float"
    elif (prob := fitted.solution.order_probs[best]) < 0.95:
        cause = f"it is order {best} alone, which has {percent(prob)} of the probability"
    return Check(
        "equation",
        False,
        f"The equation leaves the 95% band near {case.place(x[excess.argmax()])}: {cause}. "
        + case.advice(f"take values from predict, or {remedy}"),
    )
