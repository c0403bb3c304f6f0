"""A Gaussian approximation to the posterior of any model, by variational row weights.

It alternates an exact Gaussian fit, each row weighted as the noise model now sees it, with a search
for the noise's parameters given that curve. The curve's own parameters maximise the fit's evidence.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.densities import log_normal
from bayescurve.models.engines import newton
from bayescurve.models.engines.collapse import Collapsed, require_rows
from bayescurve.models.engines.likelihood import Likelihood
from bayescurve.models.linear.compress import thin
from bayescurve.models.linear.problem import Problem, units
from bayescurve.models.linear.quadrature import Accuracy, Nodes, integrate
from bayescurve.models.linear.reduction import reduce_rows
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.noise.parts import along_x, innovations
from bayescurve.models.noise.resistant import apartness
from bayescurve.models.parameters import Values, total_size, values_at
from bayescurve.models.posterior.components import Components
from bayescurve.models.rows import Rows

MOST_ROUNDS = 30
SETTLED = 0.05  # the change in any row's log variance at which the rounds stop
APART = 3.0  # standard deviations from its neighbours, at which a row starts as an outlier
WORST = 2.5  # the same from the curve, for the one worst row
BENT = 0.25  # the leverage of a row that the curve follows closely
STARTS = 64  # draws from the prior on the curve's parameters, of which the best is polished
CLOSE = 0.5  # nats: after a Newton step that gains less, next to nothing is left
FEW = 5  # candidates that stand for all, in the moments of the curve
STEP = 1e-4  # of a finite difference in a squared residual
COARSE = Accuracy(depth=12.0, nodes=12)


@dataclass(frozen=True, eq=False)
class GaussianFit:
    """The exact fit when the parameters are at z, and the rows have these variances and weights.

    The variances are taken as they are, or up to a factor where the model learns their size.
    `among` restricts the fit to some of the prior's candidates.
    """

    model: Model
    likelihood: Likelihood
    z: Floats
    variance: Floats
    weight: Floats
    among: Ints | None = None

    @cached_property
    def values(self) -> Values:
        return values_at(self.likelihood.parameters, self.z)

    @cached_property
    def columns(self) -> Floats:
        """(K, N)."""
        return self.likelihood.mean.columns(self.values)

    @cached_property
    def _memory(self) -> tuple[Floats, Floats] | None:
        correlation = self.likelihood.correlation
        steps = self.likelihood.steps
        return None if correlation is None else correlation.memory(steps, self.values, np)

    def whitened(self, table: Floats) -> Floats:
        """(…, N) values at the rows, in units in which their noise is independent and standard."""
        table = table / np.sqrt(self.variance)
        return (innovations(table, *self._memory) if self._memory else table) * np.sqrt(self.weight)

    def reweighted(self, variance: Floats, weight: Floats) -> "GaussianFit":
        """With the weights of independent rows. An outlier among them spoils two innovations."""
        if self.likelihood.correlation is not None:
            weight = np.minimum(weight, np.append(1.0, weight[:-1]))
        return replace(self, variance=variance, weight=weight)

    @cached_property
    def leverage(self) -> Floats:
        """(N,) the share of each reading's own value in the curve there, for independent rows."""
        posterior = self.likeliest[1]
        share = (self.moments[1] ** 2).sum(axis=0) * self.weight / self.variance
        return np.asarray(share / (posterior.weight @ posterior.variance))

    @cached_property
    def information(self) -> Floats:
        """(N,) the observed information of each row about the curve, as a share of its weight.

        A row pulls with its weight times its residual, and this is the slope of that pull. Under
        heavy tails it is below 1, as the weight falls when the curve moves away.
        """
        (w, doubt), weights = self.moments, self.likelihood.tails.weights
        table = self.whitened(np.vstack([self.likelihood.y - w @ self.columns, doubt]))
        each = table**2 / self.weight
        squares = each.sum(axis=0)
        slope = np.log(weights(squares + STEP, self.values) / weights(squares, self.values)) / STEP
        return np.asarray(1 + 2 * each[0] * slope)

    @cached_property
    def log_variances(self) -> Floats:
        """(N,) of what is new in each row."""
        return np.log(self.variance * (self._memory[1] if self._memory else 1.0) / self.weight)

    @cached_property
    def problem(self) -> Problem:
        model, table = self.model, np.vstack([self.columns, self.likelihood.y])
        reduced = reduce_rows(self.whitened(table).T, self.log_variances.sum() / 2)
        # The size of y, to which the prior refers, is that of the readings and not of their steps.
        plain = reduced
        if self._memory:
            plain = reduce_rows((table * np.sqrt(self.weight / self.variance)).T, 0.0)
        own = units(plain, model.prior, None if model.noise.learns_size else 1.0)
        candidates = model.prior.candidates(model.curve.given(self.values), own.scale)
        return own.problem(
            reduced, candidates if self.among is None else candidates.take(self.among)
        )

    @cached_property
    def integral(self) -> tuple[Nodes, float]:
        require_rows(self.model, self.problem)
        return integrate(self.problem, COARSE)

    @cached_property
    def collapsed(self) -> Collapsed:
        """As a model with no parameters left but its weights and precisions."""
        curve = self.model.curve.given(self.values)
        return Collapsed(replace(self.model, curve=curve, noise=Noise()), self.problem)

    @cached_property
    def likeliest(self) -> tuple[Ints, Components]:
        """A few candidates that stand for all, and their posterior, each at its mean of ln λ."""
        nodes = self.integral[0]
        mass = nodes.weight.sum(axis=0)
        share = thin(mass, FEW, 1e-4)[0]
        own = np.flatnonzero(share)
        t = nodes.t @ nodes.weight[:, own] / mass[own]
        return nodes.chosen[own], self.collapsed.components(nodes.chosen[own], t, share[own])

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The mean weights (K,), and a (P, N) root of the covariance of the curve at the rows."""
        posterior, w = self.likeliest[1], np.zeros(len(self.columns))
        doubt = posterior.pooled_root().T @ self.columns[: posterior.size]
        if self._memory is None:  # only each row's own variance is needed
            doubt = np.linalg.norm(doubt, axis=0, keepdims=True)
        w[: posterior.size] = posterior.mean_weights
        return w, doubt

    @cached_property
    def sensitivity(self) -> Floats:
        """(D, N) the whitened derivatives of the curve with respect to the z of its parameters."""
        from scipy import differentiate

        w, count = self.moments[0], total_size(self.model.curve.parameters())

        def heights(own: Floats) -> Floats:
            z = np.tile(self.z, (own[0].size, 1))
            z[:, :count] = own.reshape(count, -1).T
            found = self.likelihood.mean.moments(w[None], self.likelihood.values(z))[0]
            return np.asarray(found[:, 0].T.reshape(-1, *own.shape[1:]))

        slopes = differentiate.jacobian(
            heights, self.z[:count], order=2, maxiter=1, initial_step=1e-5
        ).df
        return self.whitened(slopes.T)


@dataclass(frozen=True, eq=False)
class Approximation:
    """The settled fit, and the likeliest z and level as one vector, with their covariance."""

    fit: GaussianFit
    centre: Floats
    covariance: Floats

    def draws(self, rng: np.random.Generator, count: int, spread: float, level: bool) -> Floats:
        """(count, D + 1) of z and the level. Without `level`, that only follows z."""
        root = np.linalg.cholesky(self.covariance)
        root[-1] *= self.fit.likelihood.learned
        root[-1, -1] *= level
        half = rng.standard_normal((-(-count // 2), len(root)))
        mirrored = np.stack([half, -half], axis=1).reshape(-1, len(root))[:count]
        return np.asarray(self.centre + spread * mirrored @ root.T)

    def variance(self, at: Floats) -> Floats:
        """The common factor of the noise at each of those draws, if x has no errors."""
        likelihood = self.fit.likelihood
        log_variance = likelihood.log_variance(at[:, -1:], likelihood.values(at[:, :-1]))
        return np.asarray(np.exp(log_variance[:, 0]))


def first_fit(model: Model, likelihood: Likelihood) -> GaussianFit:
    """With light tails, and the noise's parameters at the centre of their priors."""
    z, y = np.zeros(total_size(likelihood.parameters)), likelihood.y
    log_factor = likelihood.size.log_factor(
        likelihood.features, y, values_at(model.parameters(), z), np
    )
    variance = (model.noise.variance or 1.0) * np.exp(log_factor) / likelihood.stated
    fit = GaussianFit(model, likelihood, z, variance, np.ones(len(y)))
    return _best_curve(fit, np.random.default_rng(0).standard_normal((STARTS, len(z))))


def without_ends(fit: GaussianFit, rows: Rows) -> GaussianFit:
    """The fit with no weight on the outermost rows, which a high order would bend to meet."""
    variance = fit.variance.copy()
    variance[np.append(rows.x.argmin(axis=0), rows.x.argmax(axis=0))] *= 1e12
    return replace(fit, variance=variance)


def without_outliers(
    fit: GaussianFit, rows: Rows, leverage: Floats | float = 0.0
) -> GaussianFit | None:
    """The fit with next to no weight on rows that stand apart from their neighbours, if any do.

    Among few rows, the curve's own bends hide how far one stands apart. So the furthest counts too
    if its `leverage` shows that a curve has bent to meet it.
    """
    by_x = along_x(rows.x, rows.y)
    distance = apartness(rows.y[by_x], np.sqrt(fit.variance[by_x]))[np.argsort(by_x)]
    far = distance > APART
    far[distance.argmax()] |= np.broadcast_to(leverage, rows.n)[distance.argmax()] > BENT
    if not far.any():
        return None
    return fit.reweighted(fit.variance, np.where(far, (10 * np.maximum(distance, 1)) ** -2, 1.0))


def without_worst(fit: GaussianFit) -> GaussianFit | None:
    """The fit with next to no weight on its worst row, if that stands out from the rest."""
    miss = np.abs(fit.whitened(fit.likelihood.y - fit.moments[0] @ fit.columns))
    miss /= np.sqrt(np.maximum(1 - fit.leverage, 0.05))
    if miss.max() <= WORST * np.median(miss) / special.ndtri(0.75):
        return None
    return replace(fit, weight=np.where(miss == miss.max(), 1e-3, 1.0) * fit.weight)


def settle(fit: GaussianFit) -> Approximation:
    """Improve `fit` until the rows' weights stop moving.

    Most rounds keep to the likeliest candidates, which is far quicker. The last one has them all.
    """
    likelihood, centre, fresh = fit.likelihood, first_guess(fit), True
    for _ in range(MOST_ROUNDS):
        centre, curvature = likeliest_noise(fit, centre)
        w, doubt = fit.moments
        variance, weight = likelihood.nearest_gaussian(w, centre[-1], centre[:-1], doubt)
        before, fit = fit, replace(fit, z=centre[:-1], variance=variance, weight=weight, among=None)
        is_still = np.abs(fit.log_variances - before.log_variances).max() < SETTLED
        if before.among is None and not fresh and is_still:
            fit = before
            break
        if not is_still:
            fit = replace(fit, among=before.likeliest[0] if before.among is None else before.among)
        fit, fresh = _best_curve(fit, fit.z[None]), False
        centre = np.append(fit.z, centre[-1])
    fit = fit if fit.among is None else replace(fit, among=None)
    return Approximation(fit, centre, _covariance(fit, curvature))


def first_guess(fit: GaussianFit) -> Floats:
    """The fit's z, and a level from the typical residual or the known noise."""
    (w, doubt), likelihood = fit.moments, fit.likelihood
    squares = fit.whitened(likelihood.y - w @ fit.columns) ** 2 + (fit.whitened(doubt) ** 2).sum(0)
    level = fit.model.noise.variance or 2 * (np.median(squares) + likelihood.floor)
    return np.append(fit.z, np.log(level))


def likeliest_noise(fit: GaussianFit, start: Floats) -> tuple[Floats, Floats]:
    """The z and level that best explain the residuals of `fit`, and the curvature along `_free`."""
    (w, doubt), free = fit.moments, _free(fit)
    block = max(1, 2**18 // doubt.size)

    def expected_log_density(steps: Floats) -> Floats:
        at = start + steps @ free
        parts = (at[i : i + block] for i in range(0, len(at), block))
        found = [
            fit.likelihood.log_density(w[None], p[:, -1:], p[:, :-1], np, doubt) for p in parts
        ]
        return np.concatenate(found)[:, 0]

    step, curvature = newton.maximise(expected_log_density, len(free), CLOSE)
    return start + step @ free, curvature


def _free(fit: GaussianFit) -> Floats:
    """Unit vectors along the noise's own parameters, and along its level if that is learned."""
    first, size = total_size(fit.model.curve.parameters()), len(fit.z)
    return np.eye(size + 1)[first : size + fit.model.noise.learns_beta]


def _best_curve(fit: GaussianFit, starts: Floats) -> GaussianFit:
    """With the curve's parameters where the evidence peaks, searched from the best of `starts`."""
    if not (count := total_size(fit.model.curve.parameters())):
        return fit
    from scipy import optimize

    def at(own: Floats) -> GaussianFit:
        return replace(fit, z=np.append(own, fit.z[count:]))

    def cost(own: Floats) -> float:
        return float(-at(own).integral[1] - log_normal(own**2).sum())

    start = min(starts[:, :count], key=cost)
    options = {"initial_simplex": start + np.eye(count + 1, count, -1) / 10, "xatol": np.inf}
    return at(optimize.minimize(cost, start, method="Nelder-Mead", options=options).x)


def _covariance(fit: GaussianFit, of_noise: Floats) -> Floats:
    """The inverse curvature, given the noise's part of it. What is fixed gets 1."""
    curvature, own = np.eye(len(fit.z) + 1), np.flatnonzero(_free(fit).any(axis=0))
    curvature[np.ix_(own, own)] = of_noise
    if count := total_size(fit.model.curve.parameters()):
        # Gauss–Newton, for what a change in the weights cannot make up for.
        nodes, slopes = fit.integral[0], fit.sensitivity
        best = fit.collapsed.posterior(nodes)
        best = best.take([best.weight.argmax()])
        along = slopes @ fit.whitened(best.root[0, : len(fit.columns)].T @ fit.columns).T
        curvature[:count, :count] += (
            slopes @ slopes.T - along @ along.T / best.variance
        ) / best.variance
    return newton.inverse(curvature)
