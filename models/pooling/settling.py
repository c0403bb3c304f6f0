"""The likeliest Σ and noise of a hierarchy, by expectation and maximisation.

Each round finds the Gaussian posterior of all the curves, with a law linearised about every group's
own mode and the rows weighted as the noise has them. Σ and the noise then follow from its moments.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.densities import LOG_TAU
from bayescurve.models.engines import newton
from bayescurve.models.engines.laws.noisy import Heights as Given
from bayescurve.models.engines.likelihood import Likelihood
from bayescurve.models.noise.parts import innovations
from bayescurve.models.noise.resistant import widened
from bayescurve.models.parameters import total_size
from bayescurve.models.pooling.hierarchy import Heights, Layout
from bayescurve.models.pooling.own_noise import ODDS, OwnNoise
from bayescurve.models.pooling.quadratic import Conditional, Quadratic
from bayescurve.models.rows import Rows
from bayescurve.models.selection.odds import NOISES

MOST_ROUNDS = 60
SETTLED = 0.02  # the gain in the bound on the evidence at which the rounds stop
APART = 3.0  # standard deviations from its neighbours, at which a row starts as an outlier
LEAST_VARIANCE = 1e-10  # of Σ's diagonal, along any axis: less would be lost in rounding


@dataclass(frozen=True, eq=False)
class GroupedRows:
    """Rows in order of their group, and within that of x. Group g starts at `starts[g]`."""

    rows: Rows
    starts: Ints

    @property
    def count(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def group(self) -> Ints:
        return np.repeat(np.arange(self.count), np.diff(self.starts))

    @cached_property
    def slices(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(self.starts.tolist())]

    def along(self, v: Floats) -> Floats:
        """v with the groups so far apart that no noise remembers another's."""
        return np.asarray(v - v.min() + self.group * 1e3 * np.ptp(v))


@dataclass(frozen=True, eq=False)
class Estimate:
    """Of all the curves, with the Σ and the noise under which the next round works.

    Attributes
    ----------
    mean, apart, covariance : (K,), (G, m) and (m, m)
        μ, d and Σ.
    noise, curvature
        The z of the noise's parameters and its level, and their curvature.
    variance, weight : (N,)
        As in `GaussianFit`.
    own_noise
        Where the groups differ in that. The `likelihood` then takes its factors as stated sigmas.
    """

    layout: Layout
    data: GroupedRows
    heights: Heights
    likelihood: Likelihood
    mean: Floats
    apart: Floats
    covariance: Floats
    noise: Floats
    curvature: Floats
    variance: Floats
    weight: Floats
    own_noise: OwnNoise | None

    @classmethod
    def first(
        cls, layout: Layout, data: GroupedRows, p: Floats, covariance: Floats, own_noise: bool
    ) -> Self:
        """From (G, K) coordinates, with little weight on stray rows if the tails are heavy."""
        model, rows, m = layout.model, data.rows, layout.varying
        own = model.noise.parameters()
        likelihood = replace(Likelihood.of(model, rows), mean=Given(), parameters=own)  # type: ignore[arg-type]
        distinct = np.unique(np.column_stack([rows.x, rows.y]), axis=0, return_index=True)[1]
        if len(distinct) == len(np.unique(rows.x, axis=0)):  # copies are no sign of rounding
            likelihood = replace(likelihood, floor=Likelihood.of(model, rows.take(distinct)).floor)
        if model.noise.correlation is not None:
            steps = np.diff(data.along(model.curve.transformed(rows.x)))
            likelihood = replace(likelihood, steps=steps)
        z, mean = np.zeros(total_size(own)), np.median(p, axis=0)
        mean[:m] *= layout.pooled
        sd = model.noise.factor(
            model.curve.transformed(rows.x), rows.sd, rows.y, likelihood.values(z)
        ).ravel()
        wide = widened(rows.y, sd, np.arange(rows.n), APART) if model.noise.tails.heavy else sd
        # Second differences hold some of the curve too, so this starts on the large side.
        level = np.median(np.diff(rows.y, 2) ** 2 / sd[1:-1] ** 2) / 3 + likelihood.floor
        level = model.noise.variance or level
        return cls(
            layout,
            data,
            layout.heights(rows.x),
            likelihood,
            mean,
            (p - mean)[:, :m],
            covariance if layout.pooled else np.diag(layout.breadth[:m] ** 2),
            np.append(z, np.log(level)),
            np.eye(0),
            level * sd**2,
            (sd / wide) ** 2,
            OwnNoise.even(np.diff(data.starts).astype(float)) if own_noise else None,
        )

    @cached_property
    def p(self) -> Floats:
        """(G, K)."""
        return self.mean + self.apart @ np.eye(self.layout.varying, self.layout.size)

    @cached_property
    def fitted(self) -> Floats:
        """(N,) the curve of each row's group there."""
        return np.asarray(self.heights.at(self.p[self.data.group]))

    def whitened(self, table: Floats) -> Floats:
        """(…, N) values at the rows, in units in which their noise is independent and standard."""
        table, likelihood = table / np.sqrt(self.variance), self.likelihood
        if likelihood.correlation is not None:
            values = likelihood.values(self.noise[:-1])
            table = innovations(table, *likelihood.correlation.memory(likelihood.steps, values, np))
        return np.asarray(table * np.sqrt(self.weight))

    @cached_property
    def slopes(self) -> Floats:
        return self.heights.slopes(self.p[self.data.group])

    @cached_property
    def quadratic(self) -> Quadratic:
        table = self.whitened(np.vstack([self.slopes.T, self.data.rows.y - self.fitted]))
        products = np.array([table[:, own] @ table[:, own].T for own in self.data.slices])
        return Quadratic.of(products, self.mean, self.layout.mean_sd, self.apart)

    @cached_property
    def precision(self) -> Floats:
        """Σ⁻¹, by a route that leaves it symmetric however ill-conditioned it is."""
        root = np.linalg.inv(np.linalg.cholesky(self.covariance))
        return np.asarray(root.T @ root)

    @cached_property
    def conditional(self) -> Conditional:
        return self.quadratic.given(self.precision, np.ones(1))

    @cached_property
    def _roots(self) -> tuple[Floats, Floats]:
        """Of the posterior covariances: (G, K, K + m) of p, and (G, m, K + m) of d."""
        found, select = self.conditional, self.quadratic.select
        of_mean = found.mean_root.T
        own = np.concatenate([-found.root.mT @ found.cross @ of_mean, found.root.mT], axis=2)
        of_mean = np.pad(of_mean, ((0, 0), (0, len(select))))
        return of_mean + select.T @ (own - select @ of_mean), own - select @ of_mean

    @cached_property
    def doubt(self) -> Floats:
        """(P, N) a root of the covariance of the curves at the rows, within each group."""
        pairs = zip(self.data.slices, self._roots[0], strict=True)
        doubt = np.vstack([self.slopes[own] @ root for own, root in pairs]).T
        is_independent = self.likelihood.correlation is None
        return np.asarray(np.linalg.norm(doubt, axis=0, keepdims=True) if is_independent else doubt)

    @cached_property
    def scale(self) -> Floats:
        """Ψ."""
        layout, m = self.layout, self.layout.varying
        if not layout.pooled:
            return np.asarray(layout.dof * self.covariance)
        own = np.linalg.inv(self.quadratic.own.mean(axis=0) + np.eye(m) / layout.plausible**2)
        return np.asarray((own + own.T) / 2 + LEAST_VARIANCE * self.squares * np.eye(m))

    @cached_property
    def squares(self) -> Floats:
        """The expected Σ d_g d_gᵀ."""
        return np.asarray(self.apart.T @ self.apart + (self._roots[1] @ self._roots[1].mT).sum(0))

    @property
    def free(self) -> Floats:
        """Unit vectors along the noise's own parameters, and along its level if that is learned."""
        return np.eye(len(self.noise))[: len(self.noise) - 1 + self.layout.model.noise.learns_beta]

    def expected(self, noise: Floats) -> Floats:
        """The expected log likelihood, with the priors of the (n, D + 1) values of the noise."""
        at = noise[:, -1:], noise[:, :-1]
        return np.asarray(self.likelihood.log_density(self.fitted[None], *at, np, self.doubt)[:, 0])

    @cached_property
    def bound(self) -> float:
        """On the log evidence given Σ and the noise."""
        layout, found = self.layout, self.conditional
        variances = (found.mean_root**2).sum(axis=0)
        of_mean = np.sum(
            (self.mean**2 + variances) / layout.mean_sd**2 + 2 * np.log(layout.mean_sd)
        )
        of_groups = np.trace(np.linalg.solve(self.covariance, self.squares))
        of_groups += self.data.count * np.linalg.slogdet(self.covariance)[1]
        entropy = found.log_volume + (layout.size + self.apart.size) / 2
        of_rows = self.expected(self.noise[None])[0] + (
            self.own_noise.bound if self.own_noise else 0
        )
        return float(of_rows + entropy - (of_mean + of_groups) / 2)

    @property
    def log_evidence(self) -> float:
        """By Laplace's method for the noise, and by Schwarz's for Σ. It serves to compare."""
        m, spread = self.layout.varying, newton.inverse(self.curvature)
        of_noise = (np.linalg.slogdet(spread)[1] + len(spread) * LOG_TAU) / 2
        of_spread = -m * (m + 1) / 4 * np.log(self.data.count) * self.layout.pooled
        return float(self.bound + of_noise + of_spread)

    @property
    def shows_noise(self) -> bool:
        """Whether most residuals are more than the rounding of the readings."""
        rows = self.data.rows
        return bool(np.median(((rows.y - self.fitted) / rows.sd) ** 2) > self.likelihood.floor)

    @property
    def score(self) -> float:
        """The log evidence, with the prior odds of the noise."""
        odds = [NOISES.get(part.name, 1.0) for part in self.layout.model.noise.departures]
        return float(self.log_evidence + np.log([*odds, ODDS if self.own_noise else 1.0]).sum())

    def with_curves(self) -> Self:
        """A step of Gauss and Newton, which each group takes only as far as it gains by."""
        quadratic, group, m = self.quadratic, self.data.group, self.layout.varying
        mean_step, steps = self.conditional.steps(np.zeros(1), np.zeros(m))
        strides, tried = np.array(self.heights.strides)[:, None, None], []
        for stride in self.heights.strides:
            mean, p = (
                self.mean + stride * mean_step,
                quadratic.coordinates(stride * mean_step, strides * steps),
            )
            apart = (p - mean)[..., :m]
            with np.errstate(all="ignore"):
                squares = self.whitened(self.data.rows.y - self.heights.at(p[:, group])) ** 2
            cost = np.add.reduceat(squares, self.data.starts[:-1], axis=1)
            cost += np.vecdot(apart @ self.precision, apart)
            cost = np.nan_to_num(cost, nan=np.inf, posinf=np.inf)
            total = cost.min(axis=0).sum() + np.sum((mean / self.layout.mean_sd) ** 2)
            tried.append((total, mean, apart[cost.argmin(axis=0), np.arange(self.data.count)]))
        _, mean, apart = min(tried, key=lambda own: own[0])
        return replace(self, mean=mean, apart=apart)

    def with_level(self) -> Self:
        """At least the mean square: from far below that, Newton's method loses its way."""
        if not self.layout.model.noise.learns_beta or self.layout.model.noise.tails.heavy:
            return self
        noise = self.noise.copy()
        noise[-1] += np.log(max(np.mean(self.whitened(self.data.rows.y - self.fitted) ** 2), 1.0))
        return replace(self, noise=noise)

    def with_spread_and_noise(self) -> Self:
        free = self.free
        step, curvature = newton.maximise(
            lambda steps: self.expected(self.noise + steps @ free), len(free), 0.5
        )
        noise = self.noise + step @ free
        variance, weight = self.likelihood.nearest_gaussian(
            self.fitted, noise[-1], noise[:-1], self.doubt
        )
        estimate = replace(
            self,
            covariance=(self.scale + self.squares) / self.data.count
            if self.layout.pooled
            else self.covariance,
            noise=noise,
            curvature=curvature,
            variance=variance,
            weight=weight,
        )
        return estimate.with_own_noise(self.doubt)

    def with_own_noise(self, doubt: Floats) -> Self:
        if self.own_noise is None:
            return self
        data, before = self.data, self.own_noise.precisions
        squares = self.whitened(np.vstack([data.rows.y - self.fitted, doubt])) ** 2
        total, terms = (np.bincount(data.group, own.sum(axis=0)) for own in (squares, squares[1:]))
        own = OwnNoise.of(total / before, terms, self.own_noise.counts)
        change = (own.precisions / before)[data.group]
        likelihood = replace(self.likelihood, stated=self.likelihood.stated * change)
        return replace(self, likelihood=likelihood, variance=self.variance / change, own_noise=own)

    def settled(self) -> Self:
        estimate, before = self.with_curves().with_level(), -np.inf
        for _ in range(MOST_ROUNDS):
            estimate = estimate.with_spread_and_noise().with_curves()
            if abs(estimate.bound - before) < SETTLED:
                break
            before = estimate.bound
        return estimate


def likeliest(estimates: Iterable[Estimate]) -> Estimate:
    return max(estimates, key=lambda estimate: estimate.score)
