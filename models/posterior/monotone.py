"""A posterior in which every curve rises, or every curve falls, over the range of x.

Each draw moves to the nearest such curve of its own kind, in the least squares of the rows. That
lowers its likelihood by about exp(−distance/2), and the draws are resampled by what this costs
beyond chance. So an order, or a value of a law's parameter, that can only obey by missing the data
gives way to others. To count every small move would favour stiff curves, and raise the error.
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.curves.law import Law
from bayescurve.models.densities import normalise, systematic
from bayescurve.models.errors import InputError
from bayescurve.models.posterior.average import Average
from bayescurve.models.posterior.components import Components
from bayescurve.models.posterior.posterior import Posterior
from bayescurve.models.posterior.projection import BY_CHANCE, Projection
from bayescurve.models.posterior.solution import Mode, Solution

LEAST_EFFECTIVE = 0.3  # of the draws. The factor is tempered to leave as many, against any data
LEADING_DRAWS = 2048
MORE_TERMS = 1.0  # their cost in an average, whose order and equation are worked out apart


class Reversal(NamedTuple):
    """How far the mean of a free curve goes against a direction.

    `distance` is that to the nearest monotone sequence, and `chance` is how often the curve's own
    error would give as much if the truth were flat, which is the hardest case to tell. The largest
    move the wrong way is from `start` to `end`, where the curve has the two `heights`.
    """

    distance: float
    chance: float
    start: float
    end: float
    heights: Floats


def reversal(draws: Posterior, x: Floats, sign: int) -> Reversal:
    """At rising x."""
    curves = sign * draws.curve(x).loc.T
    middle = np.median(curves, axis=0)
    errors = curves[:: len(curves) // 2000 + 1] - middle
    weight = 1 / (np.median(errors**2, axis=0) + (1e-12 * np.abs(middle).max()) ** 2 + 1e-300)
    weight /= weight.max()

    def distance(curve: Floats) -> float:
        return float(weight @ (curve - optimize.isotonic_regression(curve, weights=weight).x) ** 2)

    found = distance(middle)
    chance = np.mean([distance(error) >= found for error in errors])
    end = int((np.maximum.accumulate(middle) - middle).argmax())
    start = int(middle[: end + 1].argmax())
    return Reversal(found, float(chance), x[start], x[end], sign * middle[[start, end]])


def restricted(free: Solution, onto: Projection, seed: int) -> tuple[Solution, float]:
    """It has no closed form and no evidence. Also the median distance that its draws have moved."""
    draws = free.draws
    moved, distance = _projected(draws.points, onto)
    chosen = _resampled(distance)
    if isinstance(moved, Average):
        own = free.leading
        own, cost = onto(own if own.is_draws else own.even_draws(seed, LEADING_DRAWS))
        leading = own.take(_resampled(cost))
    else:
        leading = moved.take(chosen)
    order_probs = np.bincount(leading.order, leading.weight, len(free.order_probs))
    order = int(order_probs.argmax())
    # As in any average, the model and order that are described come first, however rare they are.
    described = (moved.order == order) & (getattr(moved, "source", 0) == 0)
    chosen[0] = np.where(described, distance, np.inf).argmin() if described.any() else chosen[0]
    points = moved.take(chosen)

    found = {name: v.reshape(-1, *v.shape[2:])[chosen] for name, v in draws.variables.items()}
    if isinstance(law := leading.basis, Law):
        named = law.named(points.mean, points.values)
        found |= {name: named[name] for name in law.form.linear}
    variables = {name: found[name].reshape(v.shape) for name, v in draws.variables.items()}
    solution = replace(
        free,
        posterior=points,
        exact=None,
        order_probs=order_probs,
        log_evidence=None,
        make_draws=partial(replace, draws, points=points, variables=variables, leading=None),
        make_mode=partial(_mode, free, leading.given_order(order), onto),
        whole_leading=leading if isinstance(moved, Average) else None,
    )
    return solution, float(np.median(distance[chosen]))


def _projected(points: Posterior, onto: Projection) -> tuple[Any, Floats]:
    if not isinstance(points, Average):
        return onto(points.parts[0])
    supple = replace(onto, more_terms=MORE_TERMS)
    members, distances = zip(*map(supple, points.parts), strict=True)
    distance = np.empty(len(points.weight))
    for member, own in enumerate(distances):
        distance[points.source == member] = own
    return replace(points, members=members), distance


def _resampled(distance: Floats) -> Ints:
    """As many draws as there are, in their own sequence, by systematic resampling."""
    possible = np.isfinite(distance)
    if not possible.any():
        raise InputError(
            "no curve of this form that is near the data goes only that way: leave out monotone"
        )

    def weights(log_power: float) -> Floats:
        return normalise(-np.exp(log_power) * np.maximum(distance - BY_CHANCE, 0) / 2)[0]

    def spare(log_power: float) -> float:
        return float(1 / np.sum(weights(log_power) ** 2) - LEAST_EFFECTIVE * possible.sum())

    log_power = 0.0 if spare(0.0) >= 0 else optimize.brentq(spare, -300.0, 0.0, xtol=0.01)
    return systematic(weights(log_power), len(distance))


def _mode(free: Solution, leading: Components, onto: Projection) -> Mode:
    """The free mode, moved as a draw is; or where it no longer leads, the most central draw."""
    point, distance = onto(free.mode.point)
    if point.order != leading.order[0] or np.isinf(distance):
        curves = leading.curve(onto.x).loc.T
        point = leading.take([((curves - curves.mean(axis=0)) ** 2 @ onto.weight).argmin()])
    return replace(free.mode, point=point)
