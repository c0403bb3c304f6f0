"""What NUTS samples for any other model: weights, α and noise at once, candidates summed out.

Each candidate c maps one nearly standard normal vector z to its own α, parameters and weights,
through the Gaussian approximation. NUTS samples

    p(z) = Σ_c p(y, c, unknowns_c(z)) · |∂ unknowns_c / ∂z|,

and picking c in proportion to its term gives a draw from the true posterior, order and all. The
approximation decides only which candidates take part, and how easy p(z) is to sample.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import lgamma
from typing import Any, NamedTuple

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.densities import LOG_TAU, log_mean_exp, log_normal, log_sum_exp, truncated
from bayescurve.models.engines.approximation import (
    Approximation,
    GaussianFit,
    first_fit,
    settle,
    without_ends,
    without_outliers,
    without_worst,
)
from bayescurve.models.engines.coordinates import skewed
from bayescurve.models.engines.likelihood import Likelihood
from bayescurve.models.linear.compress import thin
from bayescurve.models.model import Model
from bayescurve.models.rows import Rows
from bayescurve.models.sample import in_order
from bayescurve.models.threads import serial_blas

MOST_CANDIDATES, LEAST_CANDIDATES = 32, 6
WORK = 20_000  # candidates × rows in one evaluation, within those limits
TEMPER = 0.6  # the approximation is too sure of its favourites, so others are kept more readily


class Point(NamedTuple):
    """What z means to each candidate; all but `theta`, the z of the parameters, have their axis."""

    log_alpha: Any
    theta: Any
    level: Any
    u: Any
    log_jacobian: Any


@dataclass(frozen=True, eq=False)
class Coordinates:
    """z holds one value for α, D + 1 for the parameters and the level, and P for the weights.

    Attributes
    ----------
    s2, sz : (C, P)
        s² and s·z of the approximation's spectrum.
    sz_slope : (C, P, D) or None
        How s·z moves with the parameters, if the curve has any.
    penalised : (P,)
    alpha_centre, alpha_width, alpha_skew, level_shift : (C,)
    centre, root : (D + 1,) and (D + 1, D + 1)
    log_precision
        The approximation has ln β = log_precision − level.
    idle : (size of z,)
        1 where z stands for something that is fixed, and is left a standard normal.
    log_volume : (C,)
        The part of the Jacobian that is free of z.
    """

    s2: Any
    sz: Any
    sz_slope: Any
    penalised: Any
    alpha_centre: Any
    alpha_width: Any
    alpha_skew: Any
    centre: Any
    root: Any
    level_shift: Any
    log_precision: Any
    idle: Any
    log_volume: Any

    def place(self, z: Any, xp: Any = np) -> Point:
        split = 1 + self.centre.shape[0]
        bent, log_slope = skewed(z[..., 0, None], self.alpha_skew, xp)
        log_alpha = self.alpha_centre + self.alpha_width * bent
        step = (self.root * z[..., None, 1:split]).sum(axis=-1)
        theta, level = (self.centre + step)[..., :-1], (self.centre + step)[..., -1, None]
        level, sz = level + self.level_shift, self.sz
        if self.sz_slope is not None:
            sz = sz + (self.sz_slope * step[..., None, None, :-1]).sum(axis=-1)
        beta = xp.exp(self.log_precision - level)[..., None]
        precision = beta * self.s2 + xp.exp(log_alpha)[..., None] * self.penalised
        u = beta * sz / precision + z[..., None, split:] / xp.sqrt(precision)
        idle = (self.idle * log_normal(z**2)).sum(axis=-1)[..., None]
        log_jacobian = self.log_volume + log_slope - xp.log(precision).sum(axis=-1) / 2 + idle
        return Point(log_alpha, theta, level, u, log_jacobian)


@dataclass(frozen=True, eq=False)
class JointTarget:
    """The prior and the likelihood, in some `coordinates`.

    Attributes
    ----------
    offset, directions : (C, K) and (C, K, P)
        w = offset + directions·u, on the scale that is fitted.
    log_prior : (C,)
        Of the candidate, with the constants of its priors on u and α.
    alpha_shape, alpha_rate
        Of the Gamma prior on α; both 0 if α is fixed.
    """

    likelihood: Likelihood
    offset: Any
    directions: Any
    log_prior: Any
    alpha_shape: Any
    alpha_rate: Any
    coordinates: Coordinates

    def weights(self, u: Any, xp: Any = np) -> Any:
        if xp is np:
            return self.offset + np.matvec(self.directions, u)
        # Compiled, the plain sum is quicker than a batch of small products.
        return self.offset + (self.directions * u[..., None, :]).sum(axis=-1)

    def terms(self, point: Point, xp: Any = np) -> Any:
        """(…, C) the log density of z under each candidate."""
        log_alpha, alpha = point.log_alpha, xp.exp(point.log_alpha)
        of_alpha = self.alpha_shape * log_alpha - self.alpha_rate * alpha
        each = log_alpha[..., None] - LOG_TAU - alpha[..., None] * point.u**2
        of_u = (self.coordinates.penalised * each).sum(axis=-1) / 2
        of_y = self.likelihood.log_density(self.weights(point.u, xp), point.level, point.theta, xp)
        return self.log_prior + of_alpha + of_u + of_y + point.log_jacobian

    def log_density(self, z: Any, xp: Any) -> Any:
        return log_sum_exp(self.terms(self.coordinates.place(z, xp), xp), xp)


@dataclass(frozen=True, eq=False)
class Prepared:
    """A posterior that is ready to sample; `chosen` indexes the approximation's candidates."""

    rows: Rows
    approximation: Approximation
    target: JointTarget
    chosen: Ints

    @property
    def size(self) -> int:
        return len(self.target.coordinates.idle)

    def placed(self, z: Floats) -> list[tuple[Point, Floats]]:
        """The points and terms of (n, size) values, a block at a time."""
        step = max(1, 100_000 // (len(self.chosen) * self.rows.n))
        points = [self.target.coordinates.place(z[i : i + step]) for i in range(0, len(z), step)]
        with np.errstate(over="ignore"):  # far from the peak the density is rightly −∞
            return [(point, self.target.terms(point)) for point in points]

    def log_ratio(self, z: Floats) -> Floats:
        """(n,) ln p(y, z) − ln N(z), with y in the user's units."""
        total = log_sum_exp(np.concatenate([terms for _, terms in self.placed(z)]))
        total += self.rows.log_jacobian - np.log(self.rows.sd).sum()
        return np.asarray(total - log_normal(z**2).sum(axis=1))

    def trials(self, most: int = 600) -> Floats:
        """`log_ratio` of standard normal draws."""
        # Few rows leave the posterior far from Gaussian, and make more draws cheap.
        count = int(np.clip(WORK // self.rows.n, min(200, most), most))
        return self.log_ratio(np.random.default_rng(0).standard_normal((count, self.size)))

    @cached_property
    def rough_evidence(self) -> float:
        """The log evidence by truncated importance sampling (Ionides, 2008), which errs low."""
        return log_mean_exp(truncated(self.trials(300 if self.rows.n <= 200 else 128)))


@serial_blas()
def prepare(model: Model, rows: Rows, start: GaussianFit | None = None) -> Prepared:
    """Settle the approximation, from the best of a few starts where the tails are heavy.

    `start` is the settled fit of a like model to the same rows, which must then be in order of x.
    """
    if model.noise.correlation is not None:
        rows = in_order(rows, model.curve)
    first = first_fit(model, Likelihood.of(model, rows))
    starts = [first]
    if start is not None:
        starts = [first.reweighted(start.variance, start.weight)]
        if start.model.noise.name == model.noise.name:
            starts = [replace(first, z=start.z, variance=start.variance, weight=start.weight)]
    if model.noise.tails.heavy and not (start and start.model.noise.tails.heavy):
        other = (without_ends if rows.x.ndim > 1 else without_outliers)(starts[0], rows)
        worst = without_worst(starts[0])
        if other and worst and other.weight[worst.weight.argmin()] < 0.1:
            worst = None  # the other start has dropped that row too
        starts += [own for own in (other, worst) if own]
    most = int(np.clip(WORK // rows.n, LEAST_CANDIDATES, MOST_CANDIDATES))
    most = most // 3 if model.noise.x_errors else most
    found = [Prepared(rows, own, *joint_target(own, most)) for own in map(settle, starts)]
    return found[0] if len(found) == 1 else max(found, key=lambda own: own.rough_evidence)


def joint_target(approximation: Approximation, most: int) -> tuple[JointTarget, Ints]:
    """The target over at most `most` candidates, and their indices in the spectrum."""
    fit = approximation.fit
    problem, nodes, size = fit.problem, fit.integral[0], fit.model.curve.size
    mass = nodes.weight.sum(axis=0)
    odds = (mass * (mass > 1e-5)) ** TEMPER
    kept, _ = thin(odds / odds.sum(), most, 0.0)
    own = kept > 0
    chosen, precisions = nodes.chosen[own], problem.units.precisions
    spectrum = problem.spectrum.take(chosen)
    active = spectrum.directions.any(axis=(0, 1))
    directions = problem.units.scale * spectrum.directions[:, :size, active]

    # The spectrum's weights hold the approximation's normalisation of y, which is taken out again.
    log_prior = spectrum.log_weight + np.log(kept[own] * odds.sum() / odds[own])
    log_prior += problem.n * np.log(problem.units.noise) + fit.log_variances.sum() / 2
    shape = rate = 0.0
    if precisions.alpha is None:
        shape, rate = precisions.alpha_shape, precisions.alpha_rate
        log_prior += shape * np.log(rate) - lgamma(shape)
    over_t = nodes.weight[:, own] / mass[own]
    place = coordinates(approximation, chosen, kept[own], over_t, active, directions)
    offset = problem.units.scale * spectrum.offset[:, :size]
    return JointTarget(fit.likelihood, offset, directions, log_prior, shape, rate, place), chosen


def coordinates(
    approximation: Approximation,
    chosen: Ints,
    share: Floats,
    over_t: Floats,
    active: Any,
    directions: Floats,
) -> Coordinates:
    """For candidates with (C,) shares and (T, C) distributions of t, along their `active` axes."""
    fit = approximation.fit
    problem, likelihood, t = fit.problem, fit.likelihood, fit.integral[0].t[:, None]
    spectrum, learns_alpha = problem.spectrum.take(chosen), fit.model.prior.learns_alpha
    log_beta = problem.marginal.take(chosen).evaluate(t)[1] + 0 * over_t
    alpha_mean, beta_mean = ((over_t * own).sum(axis=0) for own in (t + log_beta, log_beta))
    alpha_variance = (over_t * (t + log_beta - alpha_mean) ** 2).sum(axis=0) + 2 / problem.n
    alpha_sd = np.sqrt(alpha_variance) * learns_alpha
    alpha_skew = np.minimum(0.5, 0.3 * alpha_sd)

    # Where a row informs less than it weighs, the approximation is widened about its own mean.
    information = likelihood.tails.information(fit.values)
    u = spectrum.conditional(np.arange(len(chosen)), np.exp(alpha_mean - beta_mean))[0]
    along = spectrum.s * u + (spectrum.z - spectrum.s * u) / information
    sz_slope = None
    if fit.model.curve.parameters():
        slopes = np.pad(fit.sensitivity, ((0, len(fit.z) - len(fit.sensitivity)), (0, 0)))
        sz_slope = -directions.mT @ (fit.whitened(fit.columns) @ slopes.T) / problem.units.noise**2

    root, learned = np.linalg.cholesky(approximation.covariance), likelihood.learned
    log_volume = np.log(np.diag(root)[: len(fit.z) + int(learned)]).sum()
    root[-1] *= learned
    idle = np.zeros(1 + len(root) + active.sum())
    idle[[0, len(root)]] = not learns_alpha, not learned
    return Coordinates(
        s2=spectrum.s[:, active] ** 2,
        sz=(spectrum.s * along)[:, active],
        sz_slope=sz_slope,
        penalised=1.0 * (np.flatnonzero(active) >= spectrum.n_flat),
        alpha_centre=alpha_mean + 0.22 * alpha_sd * alpha_skew,  # the bend's mean is 0.22
        alpha_width=alpha_sd,
        alpha_skew=alpha_skew,
        centre=approximation.centre,
        root=root,
        level_shift=(share @ beta_mean - beta_mean) * learned,
        log_precision=np.log(information * problem.units.noise**2) + approximation.centre[-1],
        idle=idle,
        log_volume=log_volume + np.log(alpha_sd + (not learns_alpha)),
    )
