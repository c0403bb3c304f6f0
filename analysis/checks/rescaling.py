"""Whether the data would be a simpler curve of a transformed x, or on a logarithmic y."""

from dataclasses import dataclass, replace

import numpy as np

from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.validation.leave_one_out import Scores
from bayescurve.analysis.validation.refit import log_odds, neutral_model, refit
from bayescurve.models.arrays import Ints
from bayescurve.models.curves.curve import USUAL_ORDER
from bayescurve.models.curves.damped import Damped
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.curves.seasonal import Seasonal
from bayescurve.models.selection.alternatives import freer, on_other_scales
from bayescurve.models.selection.correlation import contest
from bayescurve.models.threads import serial_blas

CLEAR = float(np.log(1000))


@dataclass(frozen=True)
class BetterTransform:
    """A transform of x, the log odds in its favour, and the likeliest order with it."""

    name: str
    log_odds: float
    order: int


@serial_blas()
def better_transform(fitted: Fitted, scores: Scores, rows: Ints) -> BetterTransform | None:
    """The transform with the most evidence on these rows, if it clearly beats x as it is."""
    model = neutral_model(fitted)
    is_fixed = model.prior.powers or model.curve.theta or fitted.data.axis.origin is not None
    # A learned axis has been weighed already, and can be any of the transforms.
    is_fixed = is_fixed or fitted.has_open_curve
    if is_fixed or fitted.solution.order == 0 or not (rivals := on_other_scales(model)):
        return None
    plain = refit(fitted, scores, rows, model)
    others = {name: refit(fitted, scores, rows, rival) for name, rival in rivals.items()}
    name = max(others, key=lambda name: log_odds(others[name], plain))
    if plain is None or (other := others[name]) is None or log_odds(other, plain) <= CLEAR:
        return None
    best = BetterTransform(name, log_odds(other, plain), other.solution.order)
    if fitted.single_input:
        # Drifting noise has wiggles that one scale of x may happen to suit, so both are allowed it.
        with_it, without = (contest(own.model, plain.rows) for own in (other, plain))
        if with_it is not None and without is not None:
            best = replace(best, log_odds=with_it.log_evidence - without.log_evidence)
    return best if best.log_odds > CLEAR else None


def log_y_odds(fitted: Fitted, scores: Scores, rows: Ints) -> float:
    """The log odds for even noise about a curve of ln y, over the fit's own noise about one of y.

    0 where a logarithm cannot be taken, or would change the meaning of what the user gave.
    """
    is_given = fitted.sigma is not None or fitted.law or fitted.through or fitted.pooled
    if is_given or fitted.y_scale or not fitted.model.noise.learns_beta or fitted.y.min() <= 0:
        return 0.0
    model = neutral_model(fitted)
    models = [model]
    if fitted.has_open_curve and fitted.curve.is_found:  # it was found for y itself
        models.append(replace(model, curve=Polynomial(*fitted.x_range, USUAL_ORDER)))
    elif supple := freer(model, fitted.rows):  # or a logarithm would win just by bending the curve
        models.append(supple)
    if isinstance(cycle := model.curve, Damped):  # on ln y it may keep its size
        steady = Seasonal(cycle.lower, cycle.upper, cycle.order, None, cycle.period, cycle.trend)
        models.append(replace(model, curve=steady))
    # A stream's summary of all its rows is one of y, so both scales keep to the sample.
    plain = replace(fitted, data=replace(fitted.data, streamed=None))
    logged, even = replace(plain, y_scale="log"), replace(scores, noise=np.ones(plain.data.n))

    def best(scale: Fitted, noise: Scores) -> Fitted | None:
        fits = filter(None, (refit(scale, noise, rows, own) for own in models))
        return max(fits, key=lambda own: own.solution.log_evidence, default=None)

    if (of_log := best(logged, even)) is None or (of_y := best(plain, scores)) is None:
        return 0.0
    return log_odds(of_log, of_y) - float(logged.y[rows].sum())  # the sum is the Jacobian
