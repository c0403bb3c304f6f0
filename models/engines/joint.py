"""A `JointTarget` in the coordinates that the Gaussian approximation gives it, and its evidence."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import lgamma
from typing import Any, NamedTuple

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.densities import log_mean_exp, log_normal, log_sum_exp, systematic, truncated
from bayescurve.models.engines.approximation import (
    Approximation,
    first_fit,
    settle,
    without_ends,
    without_outliers,
    without_worst,
)
from bayescurve.models.engines.gaussian_fit import GaussianFit
from bayescurve.models.engines.joint_target import Coordinates, JointTarget
from bayescurve.models.engines.likelihood import Likelihood
from bayescurve.models.linear.compress import thin
from bayescurve.models.model import Model
from bayescurve.models.rows import Rows
from bayescurve.models.sample import in_order
from bayescurve.models.threads import serial_blas

MOST_CANDIDATES, LEAST_CANDIDATES = 32, 6
WORK = 20_000  # candidates × rows in one evaluation, within those limits
TEMPER = 0.6  # the approximation is too sure of its favourites, so others are kept more readily


class Evaluated(NamedTuple):
    """(n, size) values of z; under each candidate, their (n, C) log densities and ln variances."""

    z: Floats
    terms: Floats
    log_variances: Floats

    def take(self, chosen: Any) -> "Evaluated":
        return Evaluated(*(own[chosen] for own in self))


@dataclass(frozen=True, eq=False)
class Prepared:
    """A posterior that is ready to sample; `chosen` indexes the approximation's candidates."""

    rows: Rows
    approximation: Approximation

    @cached_property
    def _kept(self) -> tuple[JointTarget, Ints, Floats]:
        most = int(np.clip(WORK // self.rows.n, LEAST_CANDIDATES, MOST_CANDIDATES))
        is_costly = self.approximation.fit.model.noise.x_errors
        return joint_target(self.approximation, most // 3 if is_costly else most)

    @property
    def target(self) -> JointTarget:
        return self._kept[0]

    @property
    def chosen(self) -> Ints:
        return self._kept[1]

    @property
    def size(self) -> int:
        return len(self.target.coordinates.idle)

    @cached_property
    def _program(self) -> Callable[[Floats], Floats]:
        from bayescurve.models.engines.tape.program import record

        def both(z: Any, xp: Any) -> Any:
            return xp.concatenate(
                self.target.with_variance(self.target.coordinates.place(z, xp), xp)
            )

        return record(both, self.size)

    def at(self, z: Floats) -> Evaluated:
        return Evaluated(z, *np.split(self._program(z), 2, axis=1))

    def log_ratio(self, found: Evaluated) -> Floats:
        """(n,) ln p(y, z) − ln N(z), with y in the user's units."""
        return self._over_normal(log_sum_exp(found.terms), found.z)

    def _over_normal(self, log_density: Floats, z: Floats) -> Floats:
        return np.asarray(log_density + _to_user(self.rows) - log_normal(z**2).sum(axis=1))

    def trials(self, most: int = 600) -> Floats:
        """`log_ratio` of standard normal draws."""
        # Few rows leave the posterior far from Gaussian, and make more draws cheap.
        count = int(np.clip(WORK // self.rows.n, min(200, most), most))
        z = np.random.default_rng(0).standard_normal((count, self.size))
        return self.log_ratio(self.at(z))

    @cached_property
    def rough_evidence(self) -> float:
        """The log evidence by truncated importance sampling, which errs low.

        The weights vary far more with z than with the candidate, so each z goes to just one.
        An approximation that was given up has only its bound.
        """
        if (bound := self.approximation.bound) is not None:
            return bound + _to_user(self.rows)
        count, share = int(np.clip(WORK // self.rows.n, 128, 400)), self._kept[2]
        z = np.random.default_rng(0).standard_normal((count, self.size))
        own = systematic(share, count)
        # LAPACK may give an axis either sign, so each draw is taken along the data's side of it.
        side = np.where(self.target.coordinates.sz[own] < 0, -1.0, 1.0)
        z[:, self.size - side.shape[1] :] *= side
        terms = -np.log(share[own])
        step = max(1, 100_000 // max(self.rows.n, self.target.directions[0].size // 4))
        for part in (slice(i, i + step) for i in range(0, count, step)):
            target = self.target.take(own[part, None])
            with np.errstate(over="ignore"):
                terms[part] += target.terms(target.coordinates.place(z[part]))[:, 0]
        return log_mean_exp(truncated(self._over_normal(terms, z)))


def _to_user(rows: Rows) -> float:
    """What `Likelihood` leaves out of the log density of the user's y."""
    return float(rows.log_jacobian - np.log(rows.sd).sum())


@serial_blas()
def prepare(
    model: Model, rows: Rows, start: GaussianFit | None = None, bar: float = -np.inf
) -> Prepared:
    """Settle the approximation, from the best of a few starts where the tails are heavy.

    `start` is the fit of a like model to the same rows, which must then be `in_order`. The work
    stops where a log evidence of `bar` is out of reach.
    """
    if model.noise.correlation is not None:
        rows = in_order(rows, model.curve)
    first = first_fit(model, Likelihood.of(model, rows)).continuing(start)
    like = start if start is not None and first.is_like(start) else None
    others: list[GaussianFit | None] = []
    if model.noise.tails.heavy and not (start and start.model.noise.tails.heavy):
        other = (without_ends if rows.x.ndim > 1 else without_outliers)(first, rows)
        worst = without_worst(first, like)
        if other and worst and other.weight[worst.weight.argmin()] < 0.1:
            worst = None  # the other start has dropped that row too
        others = [other, worst]
    bar -= _to_user(rows)
    found = [settle(first, bar, like), *(settle(own, bar) for own in others if own)]
    if len(found) == 1:
        return Prepared(rows, found[0])
    return max((Prepared(rows, own) for own in found), key=lambda own: own.rough_evidence)


def joint_target(approximation: Approximation, most: int) -> tuple[JointTarget, Ints, Floats]:
    """The target over at most `most` candidates, their indices in the spectrum and their shares."""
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
    target = JointTarget(fit.likelihood, offset, directions, log_prior, shape, rate, place)
    share = kept[own] * mass[own] / odds[own]
    return target.trimmed(), chosen, share / share.sum()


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
