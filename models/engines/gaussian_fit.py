"""The exact Gaussian fit of rows that are weighted as some other noise has them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.densities import LOG_TAU
from bayescurve.models.engines.collapse import Collapsed, require_rows
from bayescurve.models.engines.likelihood import Likelihood
from bayescurve.models.linear.compress import thin
from bayescurve.models.linear.problem import Problem, Units, units
from bayescurve.models.linear.quadrature import COARSE, Nodes, integrate
from bayescurve.models.linear.reduction import Reduced, reduce_rows
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.noise.parts import innovations
from bayescurve.models.parameters import Values, total_size, values_at
from bayescurve.models.posterior.components import Components
from bayescurve.models.priors.candidates import Candidates

FEW = 5  # candidates that stand for all, in the moments of the curve
MANY = 20  # candidates, beyond which keeping to the likeliest saves time
STEP = 1e-4  # of a finite difference in a squared residual


@dataclass(frozen=True, eq=False)
class GaussianFit:
    """The exact fit when the parameters are at z, and the rows have these variances and weights.

    The variances are taken as they are, or up to a factor where the model learns their size.
    `among` restricts the fit to some of the prior's candidates, and adds these logs to their odds.
    """

    model: Model
    likelihood: Likelihood
    z: Floats
    variance: Floats
    weight: Floats
    among: tuple[Ints, Floats] | None = None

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

    @property
    def fresh(self) -> Floats | float:
        """(N,) the share of each row's variance that the row before does not predict."""
        return self._memory[1] if self._memory else 1.0

    def whitened(self, table: Floats) -> Floats:
        """(…, N) values at the rows, in units in which their noise is independent and standard."""
        table = table / np.sqrt(self.variance)
        return (innovations(table, *self._memory) if self._memory else table) * np.sqrt(self.weight)

    def reweighted(self, variance: Floats, weight: Floats) -> "GaussianFit":
        """With the weights of independent rows. An outlier among them spoils two innovations."""
        if self.likelihood.correlation is not None:
            weight = np.minimum(weight, np.append(1.0, weight[:-1]))
        return replace(self, variance=variance, weight=weight)

    def continuing(self, other: "GaussianFit | None") -> "GaussianFit":
        """With the row weights and the noise's parameters of a fit whose noise is part of ours."""
        if other is None or not other.model.noise.departures:
            return self
        theirs, z = _z_by_name(other), _z_by_name(self)
        z |= {own.name: theirs[own.name] for own in other.model.noise.parameters()}
        fit = replace(self, z=np.concatenate(list(z.values())))
        if other.likelihood.correlation is None:
            return fit.reweighted(other.variance, other.weight)
        return replace(fit, variance=other.variance, weight=other.weight)

    def is_like(self, other: "GaussianFit") -> bool:
        """Whether another fit of these rows is the same Gaussian problem."""
        is_same = self.model.curve == other.model.curve and not self.model.curve.parameters()
        return is_same and np.array_equal(self.log_variances, other.log_variances)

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
        squares, weights = self.squares / self.weight, self.likelihood.tails.weights
        slope = np.log(weights(squares + STEP, self.values) / weights(squares, self.values)) / STEP
        return np.asarray(1 + 2 * self.misses[0] ** 2 / self.weight * slope)

    @cached_property
    def log_variances(self) -> Floats:
        """(N,) of what is new in each row."""
        return np.log(self.variance * self.fresh / self.weight)

    @cached_property
    def _reduced(self) -> Reduced:
        table = np.vstack([self.columns, self.likelihood.y])
        return reduce_rows(self.whitened(table).T, self.log_variances.sum() / 2)

    @cached_property
    def units(self) -> Units:
        """The size of y, to which the prior refers, is that of the readings, not their steps."""
        plain = self._reduced
        if self._memory:
            table = np.vstack([self.columns[:1], self.likelihood.y])
            plain = reduce_rows((table * np.sqrt(self.weight / self.variance)).T, 0.0)
        noise = self.model.noise
        rounding = 0.0 if noise.departures else noise.rounding  # others have `Likelihood.floor`
        return units(plain, self.model.prior, None if noise.learns_size else 1.0, rounding)

    @cached_property
    def _candidates(self) -> Candidates:
        prior = self.model.prior.candidates(self.model.curve.given(self.values), self.units.scale)
        if self.among is None:
            return prior
        chosen, more = self.among
        return replace(prior.take(chosen), log_prior=prior.log_prior[chosen] + more)

    @property
    def has_many(self) -> bool:
        """Whether it pays to weigh the candidates first, and to solve only the likeliest."""
        return len(self._candidates.order) > MANY

    @cached_property
    def problem(self) -> Problem:
        return self.units.problem(self._reduced, self._candidates)

    @cached_property
    def integral(self) -> tuple[Nodes, float]:
        weighed = self._reduced, self._candidates
        problem = self.units.problem(*weighed, for_evidence=True) if self.has_many else self.problem
        require_rows(self.model, problem)
        return integrate(problem, COARSE)

    @cached_property
    def _gaussian(self) -> Model:
        """With no parameters left but its weights and precisions."""
        return replace(self.model, curve=self.model.curve.given(self.values), noise=Noise())

    @cached_property
    def collapsed(self) -> Collapsed:
        return Collapsed(self._gaussian, self.problem)

    @cached_property
    def likeliest(self) -> tuple[tuple[Ints, Floats], Components]:
        """A few candidates that stand for all, as `among`; their posterior at each mean of ln λ."""
        nodes = self.integral[0]
        mass = nodes.weight.sum(axis=0)
        share = thin(mass, FEW, 1e-4)[0]
        own = np.flatnonzero(share)
        t, chosen = nodes.t @ nodes.weight[:, own] / mass[own], nodes.chosen[own]
        among = chosen, np.log(share[own] / mass[own])
        if not self.has_many:
            return among, self.collapsed.components(chosen, t, share[own])
        few = Collapsed(
            self._gaussian, self.units.problem(self._reduced, self._candidates.take(chosen))
        )
        return among, few.components(np.arange(len(chosen)), t, share[own])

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
    def misses(self) -> Floats:
        """(1 + P, N) the whitened residuals, and then the doubt about the curve."""
        w, doubt = self.moments
        return self.whitened(np.vstack([self.likelihood.y - w @ self.columns, doubt]))

    @cached_property
    def squares(self) -> Floats:
        """(N,) the expected square of each whitened residual."""
        return np.asarray((self.misses**2).sum(axis=0))

    @cached_property
    def log_likelihood(self) -> float:
        """Its expected value, with any common factor of the variances integrated out."""
        n, total = len(self.squares), self.squares.sum() + 1e-300
        constant = -(n * LOG_TAU + self.log_variances.sum()) / 2
        if not self.model.noise.learns_size:
            return float(constant - total / 2)
        prior = self.model.prior.beta_shape * np.log(self.units.noise**2 * n / total)
        return float(constant - n / 2 * (np.log(total / n) + 1) + np.log(4 * np.pi / n) / 2 + prior)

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


def _z_by_name(fit: GaussianFit) -> dict[str, Floats]:
    parameters = fit.likelihood.parameters
    parts = np.split(fit.z, np.cumsum([own.size for own in parameters]))
    return {own.name: part for own, part in zip(parameters, parts, strict=False)}
