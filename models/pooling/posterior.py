"""From the estimate of a hierarchy to draws of every curve in it."""

from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.law import Law
from bayescurve.models.engines import sampler
from bayescurve.models.engines.engine import Engine
from bayescurve.models.parameters import values_at
from bayescurve.models.pooling.hierarchy import Layout
from bayescurve.models.pooling.settling import Estimate
from bayescurve.models.pooling.target import Hierarchical, Point
from bayescurve.models.posterior.components import Components
from bayescurve.models.posterior.population import Population
from bayescurve.models.posterior.solution import Draws, Mode, Solution

BLOCK = 2**18  # numbers in the largest array of the draws that are placed at once


@dataclass(frozen=True, eq=False)
class Joint:
    """S joint draws of a hierarchy, chain after chain, and after them its estimate as one more.

    Attributes
    ----------
    scale : (m, m)
        Ψ.
    mean, new : (S + 1, K)
        The coordinates of the population's curve, and of a new group's.
    varying : (G, S + 1, m)
        Those that are each group's own.
    spread : (S + 1, m, m)
        A root of Σ.
    variance, noise : (S + 1,) and (S + 1, D)
        The common factor of the noise, and the z of its parameters.
    own_variances, own_dof : (S + 1, G), and ν
        Where groups differ in noise, the further factor of each. Otherwise a column of 1, and None.
    """

    layout: Layout
    scale: Floats
    mean: Floats
    new: Floats
    varying: Floats
    spread: Floats
    variance: Floats
    noise: Floats
    own_variances: Floats
    own_dof: float | None
    rounding_sd: float
    stats: dict[str, Any]
    attempts: int

    def of_group(self, g: int) -> Components:
        p = np.hstack([self.varying[g], self.mean[:, self.layout.varying :]])
        return self._with_noise(p, self.own_variances[:, g if self.own_dof else 0])

    def curves(self, p: Floats) -> Components:
        """With the noise of the average group."""
        return self._with_noise(p, self.own_variances.mean(axis=1))

    def _with_noise(self, p: Floats, factor: Floats) -> Components:
        values = values_at(self.layout.model.noise.parameters(), self.noise)
        return self.layout.components(p, self.variance * factor, values)

    def named(self, p: Floats) -> dict[str, Floats]:
        """(S + 1,) of each parameter of those curves."""
        curves = self.curves(p)
        if isinstance(curves.basis, Law):
            return curves.basis.named(curves.mean, curves.values)
        return {f"w{j}": own for j, own in enumerate(curves.in_terms(self.layout.order).mean.T)}

    @cached_property
    def between(self) -> dict[str, Floats]:
        """(S,) the standard deviation of each parameter between the groups.

        It is from the curves one standard deviation to either side of the mean, along each axis.
        """
        steps = self.spread.mT @ np.eye(self.layout.varying, self.layout.size)
        squares = dict.fromkeys(self.named(self.mean), np.zeros(len(self.mean)))
        for step in np.moveaxis(steps, 1, 0):
            high, low = self.named(self.mean + step), self.named(self.mean - step)
            squares = {n: own + ((high[n] - low[n]) / 2) ** 2 for n, own in squares.items()}
        # What is common to all differs only by rounding.
        least = {name: np.mean((1e-9 * own) ** 2) for name, own in self.named(self.mean).items()}
        return {n: np.sqrt(own[:-1]) * (own.mean() > least[n]) for n, own in squares.items()}

    def between_at(self, x: Floats) -> Floats:
        """(N,) the median standard deviation of the groups' curves, if they are linear."""
        layout = self.layout
        slopes = layout.heights(x).slopes(self.mean)[:, : layout.varying]
        return np.asarray(np.median(np.linalg.norm(slopes @ self.spread, axis=-1), axis=0))

    def of_population(self, engine: Engine) -> Solution:
        mean, new = self.curves(self.mean), self.curves(self.new)
        both = Population(*(getattr(mean, own.name) for own in fields(mean)), new=new)
        varying = {f"{name}_sd": own for name, own in self.between.items() if own.any()}
        return self.solution(both, engine, varying if self.layout.pooled else {})

    def solution(self, curves: Components, engine: Engine, more: Any = None) -> Solution:
        points, best, layout = curves.take(slice(-1)), curves.take([-1]), self.layout
        named = engine.noise_variables(points)
        if isinstance(law := points.basis, Law):
            named = {law.spare_name(n) if n == "beta" else n: own for n, own in named.items()}
            drawn = law.named(points.mean, points.values)
            more = {name: drawn[name] for name in law.form.statement.free} | (more or {})
        named = {name: own.reshape(engine.chains, -1) for name, own in (more or {}).items()} | named
        return Solution(
            posterior=points,
            exact=None,
            order_probs=np.eye(layout.model.curve.order + 1)[layout.order],
            log_evidence=None,
            scale=float(np.abs(best.mean).max()) or 1.0,
            rounding_sd=self.rounding_sd,
            make_draws=partial(Draws, points, engine.chains, named, self.stats, self.attempts),
            make_mode=partial(Mode, best, 0.0, 1 / best.variance.item(), 0, float(layout.size)),
        )


def solve(estimate: Estimate, engine: Engine) -> Joint:
    """By NUTS; or without it, from the approximation that gives NUTS its coordinates."""
    target, layout, rng = Hierarchical.about(estimate), estimate.layout, engine.rng(5)
    count, stats, attempts = engine.chains * engine.draws, {}, 1
    if engine.samples:
        chains = sampler.sample(target, target.size, engine, heavy=True)
        z, stats, attempts = chains.z.reshape(count, -1), chains.stats, chains.attempts
    else:
        z = rng.standard_normal((count, target.size))
    step = BLOCK // (estimate.apart.size * layout.size**2) + 1
    points = [target.place(z[start : start + step]) for start in range(0, count, step)]
    root = np.linalg.cholesky(estimate.precision)
    best = (root, estimate.noise, estimate.mean, estimate.p, np.ones_like(points[0].ratios[0]), 0.0)
    points.append(Point(*(np.asarray(own)[None] for own in best)))
    root, noise, mean, p, ratios, _ = map(np.concatenate, zip(*points, strict=True))

    spread, likelihood = np.linalg.inv(root).mT, estimate.likelihood
    apart = np.matvec(
        spread, np.pad(rng.standard_normal((count, layout.varying)), ((0, 1), (0, 0)))
    )
    log_variance = likelihood.log_variance(noise[:, -1:], likelihood.values(noise[:, :-1]))
    return Joint(
        layout,
        estimate.scale,
        mean,
        mean + apart @ np.eye(layout.varying, layout.size),
        np.ascontiguousarray(p[..., : layout.varying].swapaxes(0, 1)),
        spread,
        np.exp(log_variance[:, 0]),
        noise[:, :-1],
        1 / (ratios * estimate.own_noise.precisions) if estimate.own_noise else ratios,
        estimate.own_noise.dof if estimate.own_noise else None,
        float(np.sqrt(likelihood.floor)),
        stats,
        attempts,
    )
