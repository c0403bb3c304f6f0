"""Quick fits of other rows or other models by the exact engine, to hold the user's fit against."""

from dataclasses import replace

import numpy as np

from bayescurve.analysis.answers import parameters
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.validation.leave_one_out import Scores, noise_covariance
from bayescurve.models.arrays import Flags, Ints
from bayescurve.models.curves.curve import USUAL_ORDER, require_spread, spanning
from bayescurve.models.curves.law import Tangent
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.engines.exact import Exact
from bayescurve.models.engines.task import Task
from bayescurve.models.errors import InputError
from bayescurve.models.linear.reduction import Reduced, Streamed
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.posterior.posterior import Posterior
from bayescurve.models.priors.weights import Smooth
from bayescurve.models.rows import Rows
from bayescurve.models.selection import alternatives
from bayescurve.models.selection.freedom import Freedom

NOISE_ROWS = 400  # enough to show a kind of noise that fails a check


def without(fitted: Fitted, out: Flags) -> Posterior | None:
    """The likeliest model over the same range without some rows; None if too few are left."""
    rows = fitted.rows.take(np.flatnonzero(~out))
    if not rows.n:
        return None
    if fitted.gap and np.ptp(fitted.curve.scaled(rows.x)) < 0.2:
        return None  # the rest lie on one side of a wide gap, and say nothing about the other
    try:
        return Exact().solve(Task(fitted.model, rows)).posterior
    except InputError:
        return None


def with_all_weighed(fitted: Fitted) -> Fitted:
    """The same rows with their curve and their noise left to the data."""
    from bayescurve.models.engines.fast import Fast
    from bayescurve.models.selection import large

    model = Model(Polynomial(*fitted.x_range, USUAL_ORDER), Smooth(), Noise())
    rows, data = replace(fitted.rows, streamed=None), replace(fitted.data, streamed=None)
    found = large.at_any_size(model, rows, Freedom(True, True))(Fast())
    return Fitted(data, found.engine, found.solution, fitted.y_scale)


def likeliest_noise(fitted: Fitted, most_rows: int = NOISE_ROWS) -> tuple[Noise, dict[str, float]]:
    """The noise that the data would choose about this curve, and the log odds of those weighed."""
    from bayescurve.models.sample import representative
    from bayescurve.models.selection import choice

    if fitted.rows.has_covariance or fitted.rows.x_sigma is not None:
        return Noise(), {}
    rows = representative(replace(fitted.rows, streamed=None), most_rows)
    model = neutral_model(fitted)
    if fitted.law is not None:  # an absolute sigma leaves the size of the noise no freedom
        model = replace(model, noise=Noise(fitted.model.noise.variance))
        if fitted.single_input and rows.n >= choice.LEAST_ROWS and _is_plain(fitted, model, rows):
            return Noise(), {Noise().name: 0.0}
    try:
        (account,), odds = choice.weigh(model, rows, Freedom(False, True))
    except InputError:
        return Noise(), {}
    return account.given.model.noise, odds


def _is_plain(fitted: Fitted, model: Model, rows: Rows) -> bool:
    from bayescurve.models.engines.laws.noises import Linearised
    from bayescurve.models.selection.plain_noise import is_plain

    assert fitted.law is not None
    best = parameters.named(fitted, fitted.solution.mode.point)
    one = Rows(rows.x, rows.y[None], rows.sd[None])
    law = Linearised.at(fitted.law.form, {name: own[:, None] for name, own in best.items()}, one)
    return bool(is_plain(model, law, one.y).item())


def neutral_model(fitted: Fitted) -> Model:
    """`alternatives.neutral`, with any parameters of the curve held where the fit has them."""
    curve = fitted.curve
    if fitted.law is not None:
        values = parameters.named(fitted, fitted.solution.mode.point)
        curve = Tangent.at(fitted.law, values, fitted.data.x[fitted.some_rows(2000)])  # type: ignore[arg-type]
    return alternatives.neutral(replace(fitted.model, curve=curve))


def free_curve(fitted: Fitted) -> Fitted:
    """The same rows with their curve left to the data, and their noise unless it is Gaussian."""
    from bayescurve.models.engines.fast import Fast
    from bayescurve.models.selection import large

    noise, rows = fitted.model.noise, fitted.rows
    model = Model(Polynomial(*fitted.x_range, USUAL_ORDER), Smooth(), Noise())
    freedom = Freedom(not rows.has_covariance, bool(noise.departures))
    found = large.at_any_size(model, rows, freedom)(Fast())
    return Fitted(fitted.data, found.engine, found.solution, fitted.y_scale)


def refit(fitted: Fitted, scores: Scores, chosen: Ints, model: Model) -> Fitted | None:
    """Some rows under a variant of `neutral_model`; None if they are too few for it.

    Its sigmas are the noise in `scores`, so the factor that it learns is 1 where they are right.
    All the rows of a stream's sample stand for all the rows of the stream.
    """
    data, sigma = fitted.data, scores.noise
    if fitted.rows.has_covariance:
        sigma = noise_covariance(fitted, scores.noise, scores.variance)
    rows = replace(fitted.rows, sigma=sigma, x_sigma=None).take(chosen)
    streamed = _all_rows(fitted, scores, model) if len(chosen) == data.n else None
    try:
        if streamed is None and not model.curve.theta:
            lower, upper = spanning(rows.x, model.prior.through)
            model = replace(model, curve=replace(model.curve, lower=lower, upper=upper))
            require_spread(model.curve)
        solution = Exact().solve(Task(model, replace(rows, streamed=streamed)))
    except InputError:
        return None
    some = replace(
        data,
        x=rows.x,
        y=rows.y,
        sigma=rows.sigma,
        x_sigma=None,
        rows=data.rows[chosen],
        streamed=streamed,
    )
    return Fitted(some, Exact(seed=fitted.engine.seed), solution)


def _all_rows(fitted: Fitted, scores: Scores, model: Model) -> Streamed | None:
    """A stream's rows in the model's columns, with the noise in `scores`, if that can be had."""
    streamed = fitted.data.streamed
    if streamed is None or fitted.model.noise.departures or not streamed.serves(model.curve):
        return None
    reduced, factor = streamed.up_to(model.curve), scores.noise[0] / fitted.stated_sigma[0]
    log_det = reduced.log_det + reduced.n * np.log(factor)
    return Streamed(model.curve, Reduced(reduced.r / factor, reduced.n, log_det))


def log_odds(one: Fitted | None, other: Fitted | None) -> float:
    """The log of the evidence for one fit over another of the same rows; 0 if either is missing."""
    if one is None or other is None:
        return 0.0
    return float((one.solution.log_evidence or 0.0) - (other.solution.log_evidence or 0.0))
