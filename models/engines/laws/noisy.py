"""The posterior of a law under any noise, where nothing can be integrated out.

Its coordinates are the z of all parameters, the level of the noise if that is learned, and an ε for
each weight:  w = ŵ(θ) + s·R(θ)⁻¹ε,  where ŵ and R are those of least squares with each row weighted
as the noise has it at the mode, and s follows the level. So the weights keep up with θ however
curved their ridge is. That choice makes the posterior easier to sample, and does not change it.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.densities import LOG_TAU
from bayescurve.models.engines import newton
from bayescurve.models.engines.laws.true_x import LawOverTrueX
from bayescurve.models.engines.likelihood import Likelihood
from bayescurve.models.model import Model
from bayescurve.models.optima.descent import Descent, descend
from bayescurve.models.optima.profile import Profile, dot, project, stacked
from bayescurve.models.parameters import Values, total_size
from bayescurve.models.rows import Rows

ROUNDS = 12
SETTLED = 0.05  # the change in any row's log variance at which they stop


@dataclass(frozen=True, eq=False)
class Heights:
    """For `Likelihood`: the mean of each row is given as it is."""

    def moments(self, w: Any, values: Values, xp: Any = np) -> tuple[Any, Any]:
        return w, None


@dataclass(frozen=True, eq=False)
class Noisy:
    """`stated` and `settled` are one curve's rows with their stated sigmas, and as weighted.

    `level` is that of the noise at the mode, and `count` is the size of z.
    """

    likelihood: Likelihood
    stated: Profile
    settled: Profile
    level: Any
    weight_variance: Any
    count: int
    learns_level: bool

    @property
    def size(self) -> int:
        return self.count + self.learns_level + len(self.stated.form.linear)

    def _rise(self, q: Any) -> Any:
        return q[..., self.count, None] if self.learns_level else 0 * q[..., 0, None]

    def _place(self, q: Any, xp: Any) -> tuple[Any, list[Any], list[Any], Any]:
        """The (…, 1) level, the weights, the terms, and ln |∂w/∂ε|."""
        rise, terms = self._rise(q), self.settled.terms(q, xp)
        found, first = self.settled.project(terms, xp), self.count + self.learns_level
        shifts = [xp.exp(rise / 2) * q[..., j, None] for j in range(first, self.size)]
        log_jacobian = len(shifts) * rise[..., 0] / 2 - found.log_det(xp)
        return self.level + rise, found.weights(shifts), terms, log_jacobian

    def log_density(self, q: Any, xp: Any = np) -> Any:
        level, weights, terms, log_jacobian = self._place(q, xp)
        fitted = sum((w * term for w, term in zip(weights, terms, strict=False)), 0 * terms[0])
        heights = sum(terms[len(weights) :], fitted)
        curve = (
            heights if isinstance(self.likelihood.mean, Heights) else _padded(weights, level, xp)
        )
        of_y = self.likelihood.log_density(curve[..., None, :], level, q[..., : self.count], xp)
        # The g-prior, whose density in w has the determinant of the columns.
        columns = [self.stated.whitened(term) for term in terms[: len(weights)]]
        white = self.stated.whitened(fitted)
        basis = project(columns, white, xp)
        of_weights = basis.log_det(xp) + basis.log_wall(xp)
        of_weights -= dot(white, white, xp)[..., 0] / self.weight_variance / 2
        of_weights -= len(weights) / 2 * (LOG_TAU + xp.log(self.weight_variance))
        return of_y[..., 0] + of_weights + log_jacobian

    def complete(self, q: Floats) -> Floats:
        """(1, S, K + 1) the weights and then the variance, at (1, S, size) points."""
        return stacked([*self._place(q, np)[1], self.variance(q)], q, q)

    def variance(self, q: Floats) -> Floats:
        """(…, 1) the common factor of the noise."""
        likelihood, level = self.likelihood, self.level + self._rise(q)
        if isinstance(likelihood.mean, Heights):
            return np.asarray(np.exp(likelihood.log_variance(level, likelihood.values(q))))
        w = _padded(self._place(q, np)[1], level, np)[..., None, :]
        return np.asarray(np.exp(likelihood.scatter(w, level, likelihood.values(q)).log_variance))


def _padded(weights: list[Any], like: Any, xp: Any) -> Any:
    """(…, K + 1) the weights, and then that of any offset."""
    return xp.concatenate([*weights, 1 + 0 * like], axis=-1)


def settle(model: Model, rows: Rows, start: Profile, optima: Descent) -> tuple[Noisy, Descent]:
    """The target, and its optima in the z of θ followed by all its other coordinates.

    It alternates least squares under the rows' weights with a search for the noise's parameters.
    `start` has first weights for the rows, under which the `optima` were found.
    """
    law: Any = model.curve
    errors = model.noise.x_errors
    mean: Any = LawOverTrueX.of(law, errors, rows, law.priors()) if errors else Heights()
    likelihood = replace(Likelihood.of(model, rows), mean=mean)
    form, priors, learned = start.form, start.parameters, model.noise.learns_beta
    count, profile, before = total_size(model.parameters()), start, np.inf
    free, noise = np.eye(count + 1)[start.size : count + learned], np.zeros(count + 1)

    no_doubt = np.zeros((1, rows.n))

    def heights_at(profile: Profile, z: Floats) -> Floats:
        unit = 1.0 if profile.whitening is None else profile.whitening[0, 0]
        return np.asarray((profile.y - profile.residuals(z[:, :1]))[0, 0] / unit)

    miss = (rows.y - heights_at(start, optima.z)) / rows.sd
    noise[-1] = np.log(model.noise.variance or 2 * (np.median(miss**2) + likelihood.floor))
    for _ in range(ROUNDS):
        heights, noise[: start.size] = heights_at(profile, optima.z), optima.z[0, 0]
        curve = np.append(profile.best_weights(optima.z[:, :1]), 1.0) if errors else heights

        def log_density(steps: Floats, curve: Floats = curve, noise: Floats = noise) -> Floats:
            at = noise + steps @ free
            return np.asarray(likelihood.log_density(curve[None], at[:, -1:], at[:, :-1])[:, 0])

        step, curvature = newton.maximise(log_density, len(free), 0.05)
        noise = noise + step @ free
        variance, weight = likelihood.nearest_gaussian(curve, noise[-1], noise[:-1], no_doubt)
        variance = np.broadcast_to(variance / weight, rows.y.shape)
        # Errors in x move the mean of a row off the curve, so least squares is given y less that.
        shift = mean.moments(curve[None], likelihood.values(noise[:-1]))[0][0] - heights
        profile = Profile.of(form, priors, rows.x, rows.y - shift, np.sqrt(variance), 1.0)
        optima = descend(profile, optima.z, 1.0).ranked()
        if np.abs(np.log(variance) - before).max() < SETTLED:
            break
        before = np.log(variance)  # type: ignore[assignment]
    stated = Profile.of(form, priors, rows.x, rows.y, rows.sigma, model.noise.variance)
    breadth = stated.weight_variance.item()
    target = Noisy(likelihood, stated.take(0), profile.take(0), noise[-1], breadth, count, learned)
    rest = np.zeros(target.size)
    rest[:count] = noise[:count]
    z, whole = (
        np.tile(rest, (*optima.cost.shape, 1)),
        np.tile(np.eye(target.size), (*optima.cost.shape, 1, 1)),
    )
    own, theirs = slice(start.size), slice(start.size, count + learned)
    z[..., own], whole[..., own, own] = optima.z, optima.curvature
    whole[..., theirs, theirs] = np.linalg.inv(newton.inverse(curvature))
    return target, Descent(z, optima.cost, whole)
