"""How far each reading lies from what the others predict, in closed form.

In one Gaussian component, with residual r, noise s and leverage h = var(curve)/s², a reading lies

    t = r / (s √(1 − h))

from the prediction of the rest. Where the noise is learned, leaving it out also takes t² from the
sum of squares and one from the degrees of freedom. Across components, each weight is divided by
the density that the component gives the reading. z is the normal deviate with the same tail area.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescurve.analysis.fitted import Fitted
from bayescurve.models.arrays import EPS, Flags, Floats, Ints
from bayescurve.models.densities import log_t, normalise
from bayescurve.models.noise.parts import along_x, given_neighbours, innovations
from bayescurve.models.posterior.components import Components
from bayescurve.models.posterior.posterior import Posterior
from bayescurve.models.threads import spread

FEW_ROWS = 200  # with more, one row cannot move the weights of the components, so they are merged
LARGE_DOF = 100


@dataclass(frozen=True, eq=False)
class Scores:
    """(n,) each, on the scale that is fitted.

    Attributes
    ----------
    z
        NaN where the other rows cannot show the noise.
    leverage
        The share of a reading's own value in the curve there; their sum counts the fitted terms.
    curve, noise
        The mean of the curve, and the typical scale of the noise.
    variance
        The common factor in that noise: one number.
    """

    z: Floats
    leverage: Floats
    curve: Floats
    noise: Floats
    variance: float


def scores(fitted: Fitted, posterior: Posterior, used: Flags) -> Scores:
    """Of every row, under a `posterior` that has seen the `used` ones."""
    (x, x_sigma), y, sigma, n = fitted.true_x, fitted.y, fitted.stated_sigma, fitted.data.n
    if x_sigma is not None:
        # The data only see blurred curves, so the rare high orders swing freely between the rows.
        posterior = fitted.solution.leading.given_order(fitted.solution.order)
    leading: Components = posterior.parts[0]
    model, (variance, values) = leading.model.noise, leading.typical
    # Otherwise the curve's variance does not tell how much of it one row is answerable for.
    is_linear = not posterior.is_draws and model.correlation is None and model.reducible
    least_free = 1e-12 if is_linear else 0.25
    one_by_one = is_linear and n <= FEW_ROWS and posterior is leading
    posterior = posterior if one_by_one else posterior.condensed()
    tail_dof, rounding = model.tails.dof(values), 32 * EPS * np.abs(y).max()
    shared_dof = leading.dof
    if not model.reducible:  # the variances are then not the components' own sums of squares
        shared_dof, tail_dof = np.inf, np.array([leading.dof]) if tail_dof is None else tail_dof
    z, leverage, mean, noise = np.empty((4, n))
    v, is_matrix = leading.basis.transformed(x), fitted.rows.has_covariance

    def score(part: slice) -> None:
        rows, shift = posterior.design(x[part])
        mean[part] = shift + rows @ posterior.mean_weights
        noise[part] = np.sqrt(variance) * model.factor(v[part], sigma[part], mean[part], values)
        target, sd = y[part] - shift, noise[part, None]
        if is_matrix:
            given_rest, left = _conditioning(noise_covariance(fitted, noise, variance), used)
            rows, target, sd = given_rest @ rows, given_rest @ target, left[:, None]
        curve = posterior.linear(rows)
        if not one_by_one:
            curve = curve.merged()
        elif is_matrix:
            sd = sd * np.sqrt(leading.variance / variance)
        else:
            sd = leading.noise_sd(x[part], sigma[part])
        if x_sigma is not None:
            sd = np.hypot(sd, posterior.slope(x[part]).merged().loc * x_sigma[part, None])
        assert curve.scale is not None
        share = (curve.scale / sd) ** 2
        leverage[part] = np.minimum(share, 1) @ curve.weight * used[part]
        free = np.where(used[part, None], np.maximum(1 - share, least_free), 1 + share)
        t = (target[:, None] - curve.loc) / np.sqrt(sd**2 * free + rounding**2)
        t = model.tails.deviates(t, values)
        z[part] = deviate(
            curve.weight, shared_dof, tail_dof, t, sd / np.sqrt(free), used[part, None]
        )

    spread(score, [slice(None)] if is_matrix else list(posterior.blocks(n)))
    if model.correlation is not None:
        # The doubt about the curve is left out: it moves a row and its neighbours alike.
        by_x = along_x(v, y)
        e = ((y - mean) / noise)[by_x]
        expected, sd = given_neighbours(e, *model.correlation.memory(np.diff(v[by_x]), values, np))
        z[by_x] = (e - expected) / sd
    return Scores(z, leverage, mean, noise, variance)


def innovations_at(fitted: Fitted, found: Scores, rows: Ints) -> Floats:
    """What is new in the noise of each of these rows, given the one of them before it in x."""
    correlation = fitted.model.noise.correlation
    if correlation is None:
        return found.z[rows]
    v, y = fitted.curve.transformed(fitted.data.x[rows]), fitted.y[rows]
    by_x, e = along_x(v, y), (y - found.curve[rows]) / found.noise[rows]
    memory = correlation.memory(np.diff(v[by_x]), fitted.solution.leading.typical[1], np)
    e[by_x] = innovations(e[by_x], *memory)
    return np.asarray(e)


def noise_covariance(fitted: Fitted, noise: Floats, variance: float) -> Floats:
    """(N, N): the stated matrix times `variance`, with any scatter that raises it to `noise`."""
    stated = variance * np.asarray(fitted.sigma)
    return np.asarray(stated + np.diag(noise**2 - stated.diagonal()))


def gaussian_equivalent(t: Floats, dof: Floats) -> Floats:
    """The normal deviate with the tail area of Student's t, however far out t lies."""
    if np.isinf(dof).all():
        return t
    if dof.min() >= LARGE_DOF:
        return np.asarray(np.sign(t) * np.sqrt((dof - 0.5) * np.log1p(t**2 / dof)))
    tail = special.stdtr(dof, -np.abs(t))
    with np.errstate(divide="ignore"):
        log_tail = np.log(tail)
        if (tail < 1e-290).any():  # there the tail is the density times Mills's ratio
            far = log_t(t**2, dof) + np.log(1 / np.abs(t) + np.abs(t) / dof)
            log_tail = np.where(tail < 1e-290, far, log_tail)
    return np.asarray(-np.sign(t) * special.ndtri_exp(log_tail))


def deviate(
    weight: Floats,
    shared_dof: float,
    tail_dof: Floats | None,
    t: Floats,
    width: Floats,
    used: Flags,
) -> Floats:
    """(n,) z from (n, S) t; `width` is the scale of each component's prediction of a used row."""
    dof = np.atleast_1d(shared_dof if tail_dof is None else tail_dof)
    if np.isfinite(shared_dof):
        left = np.where(dof > 1, dof - 1, np.nan)
        shrink = np.where(used, np.sqrt(np.maximum(dof - t**2, EPS * dof) / left), 1.0)
        t, width, dof = t / shrink, width * shrink, np.where(used, left, dof)
    z = gaussian_equivalent(t, dof)
    if z.shape[1] == 1:
        return z[:, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        log_weight = np.log(weight) + used * (np.log(width) - log_t(t**2, dof))
        log_weight -= normalise(log_weight, axis=1)[1][:, None]
        below, above = (normalise(log_weight + special.log_ndtr(s * z), axis=1)[1] for s in (1, -1))
    return np.asarray(np.sign(above - below) * special.ndtri_exp(np.minimum(below, above)))


def _conditioning(covariance: Floats, used: Flags) -> tuple[Floats, Floats]:
    """A, and the (N,) standard deviations of A·noise: a row's noise given the other used ones."""
    precision = np.linalg.inv(covariance[np.ix_(used, used)])
    across = covariance[np.ix_(~used, used)]
    given_rest, variance = np.eye(len(used)), covariance.diagonal().copy()
    given_rest[np.ix_(used, used)] = precision / precision.diagonal()[:, None]
    given_rest[np.ix_(~used, used)] = -across @ precision
    variance[used] = 1 / precision.diagonal()
    variance[~used] -= np.vecdot(across @ precision, across)
    return given_rest, np.sqrt(variance)
