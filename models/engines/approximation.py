"""A Gaussian approximation to the posterior of any model, by variational row weights.

It alternates an exact Gaussian fit, each row weighted as the noise model now sees it, with a search
for the noise's parameters given that curve. The curve's own parameters maximise the fit's evidence.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats
from bayescurve.models.densities import LOG_TAU, log_normal
from bayescurve.models.engines import newton
from bayescurve.models.engines.gaussian_fit import GaussianFit
from bayescurve.models.engines.likelihood import Likelihood
from bayescurve.models.model import Model
from bayescurve.models.noise.parts import along_x
from bayescurve.models.noise.resistant import apartness
from bayescurve.models.parameters import total_size, values_at
from bayescurve.models.rows import Rows

MOST_ROUNDS = 30
SETTLED = 0.05  # the change in any row's log variance at which the rounds stop
APART = 3.0  # standard deviations from its neighbours, at which a row starts as an outlier
WORST = 2.5  # the same from the curve, for the one worst row
BENT = 0.25  # the leverage of a row that the curve follows closely
STARTS = 64  # draws from the prior on the curve's parameters, of which the best is polished
CLOSE = 0.5  # nats: after a Newton step that gains less, next to nothing is left


@dataclass(frozen=True, eq=False)
class Approximation:
    """The settled fit, the likeliest z and level as one vector, and the noise's `curvature` there.

    If the rounds were given up, `bound` is the log evidence that they had reached.
    """

    fit: GaussianFit
    centre: Floats
    curvature: Floats
    bound: float | None = None

    @cached_property
    def covariance(self) -> Floats:
        return _covariance(self.fit, self.curvature)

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


def without_worst(fit: GaussianFit, like: GaussianFit | None = None) -> GaussianFit | None:
    """The fit with next to no weight on its worst row, if that stands out from the rest."""
    solved = like or fit
    miss = np.abs(solved.misses[0]) / np.sqrt(np.maximum(1 - solved.leverage, 0.05))
    if miss.max() <= WORST * np.median(miss) / special.ndtri(0.75):
        return None
    return replace(fit, weight=np.where(miss == miss.max(), 1e-3, 1.0) * fit.weight)


def settle(
    fit: GaussianFit, bar: float = -np.inf, like: GaussianFit | None = None
) -> Approximation:
    """Improve `fit` until the rows' weights are still, or a log evidence of `bar` is out of reach.

    `like` is the same Gaussian problem as `fit`, where that has been solved under another noise.
    Among many candidates, most rounds keep to the likeliest. The last one has them all.

    Each round gives a variational bound on the evidence. What is left to find is seldom more than
    twice the noise's gain, over the weighted Gaussian or the last round, plus the squares of the
    steps in the rows' log variances.
    """
    likelihood, solved, last = fit.likelihood, like or fit, None
    centre = first_guess(fit, solved)
    for _ in range(MOST_ROUNDS):
        centre, curvature, height = likeliest_noise(fit, solved.moments, centre)
        w, doubt = solved.moments
        variance, weight = likelihood.nearest_gaussian(w, centre[-1], centre[:-1], doubt)
        before, fit = fit, replace(fit, z=centre[:-1], variance=variance, weight=weight, among=None)
        moved = fit.log_variances - before.log_variances
        is_still = np.abs(moved).max() < SETTLED
        if before.among is None:
            # The first round may have started from a guess at the noise's own numbers.
            if is_still and (last is not None or (np.abs(fit.z - before.z) < SETTLED).all()):
                return Approximation(before, centre, curvature)
            whole = solved

        over_gaussian = height - solved.log_likelihood
        bound = solved.integral[1] + over_gaussian + newton.log_volume(curvature)
        over_gaussian += len(fit.z) * LOG_TAU / 2  # without the constant of the prior on z
        gain = max(over_gaussian, 0 if last is None else bound - last, 0)
        is_guess = last is None and likelihood.correlation is not None  # of the memory's length
        if not is_guess and bound + 2 * gain + len(moved) * moved.var() < bar:
            return Approximation(fit, centre, curvature, bound)

        if not is_still and whole.has_many:
            fit = replace(fit, among=whole.likeliest[0])
        solved = fit = _best_curve(fit, fit.z[None])
        centre, last = np.append(fit.z, centre[-1]), bound
    return Approximation(fit if fit.among is None else replace(fit, among=None), centre, curvature)


def first_guess(fit: GaussianFit, solved: GaussianFit) -> Floats:
    """The fit's z, and a level from the typical residual or the known noise."""
    # The squares are in units of the fit's variances, which may hold a level already.
    squares = np.median(solved.squares) * np.median(solved.variance * fit.likelihood.stated)
    level = fit.model.noise.variance or 2 * (squares + fit.likelihood.floor)
    return np.append(fit.z, np.log(level))


def likeliest_noise(
    fit: GaussianFit, moments: tuple[Floats, Floats], start: Floats
) -> tuple[Floats, Floats, float]:
    """The z and level that best explain the residuals of a curve with these `moments`.

    With them come the curvature along `_free`, and the expected log density there.
    """
    (w, doubt), free, heights = moments, _free(fit), []
    block = max(1, 2**18 // doubt.size)

    def expected_log_density(steps: Floats) -> Floats:
        at = start + steps @ free
        parts = (at[i : i + block] for i in range(0, len(at), block))
        found = [
            fit.likelihood.log_density(w[None], p[:, -1:], p[:, :-1], np, doubt) for p in parts
        ]
        heights.append(np.concatenate(found)[:, 0])
        return heights[-1]

    step, curvature = newton.maximise(expected_log_density, len(free), CLOSE)
    return start + step @ free, curvature, float(np.fmax.reduce(heights[-1]))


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
