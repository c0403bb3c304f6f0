"""Any model as an ordinary PyMC model, with explicit weights and the rows as `pm.Data`.

Plain `pm.sample` on it is slow but shares little with the engines, so it is their oracle. PyMC
cannot cross between orders or between the shapes of the smooth prior, so it has one of each.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve
from bayescurve.models.linear.problem import pose
from bayescurve.models.linear.quadrature import integrate
from bayescurve.models.linear.spectrum import diagonalise
from bayescurve.models.noise.chain import PASSING, log_conditionals
from bayescurve.models.noise.noise import Noise
from bayescurve.models.noise.parts import earlier
from bayescurve.models.noise.whitening import reduce_given
from bayescurve.models.noise.x_errors import XErrors, over_true_x, true_x_rule
from bayescurve.models.parameters import Normal, Parameter, Values, total_size, values_at
from bayescurve.models.priors.precisions import ALPHA_RATE
from bayescurve.models.priors.weights import Prior
from bayescurve.models.pymc import priors
from bayescurve.models.rows import Rows
from bayescurve.models.transforms import TRANSFORMS


class Guide(NamedTuple):
    """Which candidate to build, the two sizes that its priors refer to, and a likely point.

    `scale` and `rounding_sd` are those of a `Solution`. The point chooses only the coordinates;
    its α is in the user's units, and its `weights` are the R of a `Components`.
    """

    order: int
    shape: int
    scale: float
    rounding_sd: float
    weights: Floats
    alpha: float
    variance: float
    values: Values


def build(curve: Curve, prior: Prior, noise: Noise, rows: Rows, guide: Guide | None = None) -> Any:
    """The `pm.Model`. Without a `guide`, one comes from a Gaussian fit at central parameters."""
    rows = replace(rows, streamed=None)
    guide = guide or _first_guess(curve, prior, noise, rows)
    top, curve = curve.size, replace(curve, order=guide.order)
    # Without model=None, a model made inside the caller's `with` block would become part of it.
    with priors.in_double_precision(), pm.Model(model=None) as model:
        x = pm.Data("x", rows.x, dims=("obs", "input")[: rows.x.ndim])
        values = {own.name: variable(own, model) for own in curve.parameters() + noise.parameters()}
        weights = _weights(curve, replace(prior, averaged=False), noise, rows, guide, top)
        v, slope = TRANSFORMS[curve.transform].expression(x, pt)

        def height(v: Any) -> Any:
            u = (v - priors.double(curve.centre)) / priors.double(curve.half_width)
            return pt.stack(curve.given(values).expression(u, pt), axis=-1) @ weights

        def through_point(v: Any) -> Any:
            if prior.through is None:
                return height(v)
            x0 = priors.double(curve.transformed([prior.through[0]]))
            return height(v) - height(x0)[0] + priors.double(prior.through[1])

        mean, from_x = pm.Deterministic("mu", through_point(v), dims="obs"), 0.0
        if noise.x_errors is not None:
            sd = true_x_sd(noise.x_errors, rows, v, slope, values)
            nodes, share = true_x_rule(curve.order)
            centre, sd = noise.x_errors.true_x(v, sd, values, pt)
            heights = pt.stack([through_point(centre + node * sd) for node in nodes])
            mean, from_x = over_true_x(heights, share)
        readings(noise, rows, v, mean, variance_of(prior, noise, rows, guide), from_x, values)
    return model


def true_x_sd(errors: XErrors, rows: Rows, v: Any, slope: Any, values: Values) -> Any:
    """The errors of the measured v, which are observed as well if they are from a population."""
    sd = _column("x_sigma", rows.x_sigma) * abs(slope)
    if errors.population:
        spread = pt.sqrt(values["x_sd"] ** 2 + sd**2)
        pm.Normal("x_measured", values["x_mean"], spread, observed=v, dims="obs")
    return sd


def _first_guess(curve: Curve, prior: Prior, noise: Noise, rows: Rows) -> Guide:
    parameters = curve.parameters() + noise.parameters()
    values = values_at(parameters, np.zeros(total_size(parameters)))
    reduced = reduce_given(curve, noise, rows, values, rows.y)
    problem = pose(curve.given(values), prior, reduced, noise.variance, noise.rounding)
    nodes, spectrum, units = integrate(problem)[0], problem.spectrum, problem.units
    mass, orders = nodes.weight.sum(axis=0), spectrum.order[nodes.chosen]
    order = int(np.bincount(orders, mass).argmax())
    column = np.argmax(mass * (orders == order))
    chosen, t = nodes.chosen[[column]], nodes.t[[nodes.weight[:, column].argmax()]]
    beta = problem.beta(chosen, t).item()
    return Guide(
        order,
        spectrum.shape[chosen].item(),
        units.scale,
        units.precisions.s0 * units.noise / np.sqrt(rows.n),
        problem.weights(chosen, t, np.array([beta]))[0][0],
        np.exp(t).item() * beta / (units.scale**2 if prior.raw else 1.0),
        units.noise**2 / beta,
        values,
    )


def variable(parameter: Parameter, model: Any) -> Any:
    if parameter.dim is not None:
        model.add_coord(parameter.dim, np.arange(1, parameter.size + 1))
    parameter = replace(
        parameter, centre=np.float64(parameter.centre), width=np.float64(parameter.width)
    )
    if isinstance(parameter, Normal):
        return parameter.variable(
            pm, transform=priors.Standardising(parameter.centre, parameter.width)
        )
    return parameter.variable(pm)


def _column(name: str, values: Any) -> Any:
    """One number where the rows agree, so that only x need be set for new rows."""
    name = priors.unused(name)
    return pm.Data(name, values[0]) if np.ptp(values) == 0 else pm.Data(name, values, dims="obs")


def _weights(curve: Curve, prior: Prior, noise: Noise, rows: Rows, guide: Guide, top: int) -> Any:
    """The curve's weights. `top` is the number of them at the highest order."""
    size, given = curve.size, curve.given(guide.values)
    height = given.columns(rows.x) @ guide.weights[:size]
    if noise.tails.heavy:
        sd = noise.factor(curve.transformed(rows.x), rows.sd, height, guide.values)
        squares = ((rows.y - height) / sd) ** 2 / guide.variance
        rows = replace(rows, sigma=rows.sd / np.sqrt(noise.tails.weights(squares, guide.values)))
    unit = 1.0 if prior.raw else guide.scale
    r = reduce_given(curve, noise, rows, guide.values, height).r * unit / np.sqrt(guide.variance)
    spectrum = diagonalise(r, prior.candidates(given, unit)).take(guide.shape)
    free = spectrum.directions.any(axis=0)
    own, near = (
        (slice(size, None), guide.weights[top:]) if prior.raw else (slice(size), guide.weights)
    )
    axes = priors.Whitening(
        unit * spectrum.offset[own],
        unit * spectrum.directions[own, free],
        (np.flatnonzero(free) >= spectrum.n_flat).astype(float),
        spectrum.s[free] ** 2,
        (near[:size], guide.alpha),
    )
    alpha = prior.alpha or 1.0
    if prior.learns_alpha:
        alpha = priors.alpha_prior(ALPHA_RATE * (guide.scale / unit) ** 2)
    spread = abs(r[0, 0]) * guide.scale / unit / np.sqrt(max(spectrum.n_flat, 1))
    model = pm.modelcontext(None)
    model.add_coord("power", np.arange(size))
    if prior.raw:
        return curve.from_terms(curve.order) @ priors.weights_prior(
            "w", "power", alpha, axes, spread
        )
    model.add_coord("term", np.arange(size))
    weights = priors.weights_prior("w_basis", "term", alpha, axes, spread)
    with np.errstate(over="ignore", invalid="ignore"):
        pm.Deterministic("w", curve.to_terms(curve.order) @ weights, dims="power")
    return weights


def variance_of(prior: Prior, noise: Noise, rows: Rows, guide: Guide) -> Any:
    if noise.variance is not None:
        return priors.double(noise.variance)
    # The standard deviation of y, in units of the stated sigmas.
    size = np.sqrt(np.mean(rows.sd**-2.0)) * (rows.y.std() or guide.scale)
    if noise.x_errors is not None:
        return 1 / priors.half_cauchy_noise(size, 1 / guide.variance)
    s0 = guide.rounding_sd * np.sqrt(rows.n)
    return 1 / priors.beta_prior(prior.beta_shape, s0, size, 1 / guide.variance)


def readings(
    noise: Noise,
    rows: Rows,
    v: Any,
    mean: Any,
    variance: Any,
    from_x: Any,
    values: Values,
    along: Any = None,
) -> None:
    """Correlation runs `along` this axis, if that is not v."""
    observed = {"observed": rows.y, "shape": mean.shape, "dims": "obs"}
    if rows.has_covariance:
        covariance = pm.Data("covariance", rows.sigma)
        stated = pt.sqrt(pt.diag(covariance))
        extra = pt.diag(noise.factor(v, stated, mean, values, pt) ** 2 - stated**2)
        pm.MvNormal("t", mean, cov=variance * covariance + extra, **observed)
        return
    stated = priors.double(1.0) if rows.sigma is None else _column("sigma", rows.sigma)
    sd = pt.sqrt(variance * noise.factor(v, stated, mean, values, pt) ** 2 + from_x)
    if noise.correlation is None:
        family, keywords, *arguments = noise.tails.distribution(pm, mean, sd + 0 * mean, values)
        family("t", *arguments, **keywords, **observed)
        return
    # As in `along_x`, ties go by y. New rows have no y, and may take any order among their ties.
    by_y = pt.argsort(pt.as_tensor(rows.y)[pt.arange(v.shape[0]) % rows.n], stable=True)
    v = v if along is None else along
    by_x = by_y[pt.argsort(v[by_y], stable=True)]
    rho, fresh = noise.correlation.memory(pt.diff(v[by_x]), values, pt)

    shape = {own.name: values[own.name] for own in noise.tails.parameters()}

    def draw(mean: Any, sd: Any, by_x: Any, rho: Any, fresh: Any, *rest: Any) -> Any:
        own, zeros = dict(zip(shape, rest, strict=False)), pt.zeros_like(mean)
        family, keywords, *arguments = noise.tails.distribution(pm, zeros, zeros + 1, own)
        new = family.dist(*arguments, **keywords, size=mean.shape)

        def step(rho: Any, rho_before: Any, new: Any, lot: Any, *state: Any) -> tuple[Any, ...]:
            """The state is the last two values, and the chance that the last left no trace."""
            last, before, passing, *shaping = state
            lean = pt.switch(lot < passing, rho * rho_before, rho)
            e = lean * pt.switch(lot < passing, before, last) + pt.sqrt(1 - lean**2) * new
            squares, its = (
                (e - rho * last) ** 2 / (1 - rho**2),
                dict(zip(shape, shaping, strict=True)),
            )
            return e, last + 0, PASSING * noise.tails.chance_of_gross(squares, its, pt)

        along = [rho, earlier(rho, pt), new, pm.Uniform.dist(size=mean.shape)]
        start = [priors.double(0.0)] * 3
        e = pytensor.scan(step, along, start, list(own.values()), return_updates=False)[0]
        return mean + sd * e[pt.argsort(by_x)]

    def log_density(t: Any, mean: Any, sd: Any, by_x: Any, rho: Any, fresh: Any, *rest: Any) -> Any:
        e, own = ((t - mean) / sd)[by_x], dict(zip(shape, rest, strict=True))
        return log_conditionals(e, rho, fresh, noise.tails, own, pt)[pt.argsort(by_x)] - pt.log(sd)

    inputs = mean, sd + 0 * mean, by_x, rho, fresh, *shape.values()
    pm.CustomDist("t", *inputs, dist=draw, logp=log_density, class_name="Correlated", **observed)
