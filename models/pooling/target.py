"""What NUTS samples of a hierarchy: its own log posterior, in coordinates from an `Estimate`.

z holds Bartlett's factor of Σ⁻¹, the noise, standard normal values for μ and for every group, and
any noise of each group's own. The normal values become curves through their Gaussian posterior
given Σ and the noise. So there is no funnel, whether a group's rows say much or little.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from bayescurve.models.densities import log_normal
from bayescurve.models.engines import newton
from bayescurve.models.engines.likelihood import Likelihood
from bayescurve.models.pooling.hierarchy import Heights
from bayescurve.models.pooling.own_noise import OwnNoise
from bayescurve.models.pooling.quadratic import Quadratic
from bayescurve.models.pooling.settling import Estimate


class Point(NamedTuple):
    """`root` is a lower root of Σ⁻¹, and `noise` holds the z of its parameters and its level.

    `ratios` are each group's precision over its estimate, or a single 1 for all.
    """

    root: Any
    noise: Any
    mean: Any
    p: Any
    ratios: Any
    log_jacobian: Any


@dataclass(frozen=True, eq=False)
class Hierarchical:
    """A standard normal z gives the approximate posterior that the fast engine draws from.

    Attributes
    ----------
    group : (N,)
    scale, powers : (m, m) and (m,)
        Ψ; and the power of each diagonal entry of Bartlett's factor, from all priors and Jacobians.
    root, log_diagonal, diagonal_sd, lower : (m, m), (m,), (m,) and (m·m, m(m + 1)/2)
        The root of Σ⁻¹ is `root` times that factor, into whose lower triangle `lower` puts z.
    noise, noise_root, idle : (D + 1,), (D + 1, D + 1) and (D + 1,)
        `idle` is 1 for a level that is fixed, whose z is left a standard normal.
    log_precision
        `quadratic` holds where ln β = log_precision − level is 0.
    """

    heights: Heights
    likelihood: Likelihood
    quadratic: Quadratic
    group: Any
    scale: Any
    powers: Any
    root: Any
    log_diagonal: Any
    diagonal_sd: Any
    lower: Any
    noise: Any
    noise_root: Any
    idle: Any
    log_precision: Any
    own_noise: OwnNoise | None

    @classmethod
    def about(cls, estimate: Estimate) -> Self:
        layout, free, likelihood = estimate.layout, estimate.free, estimate.likelihood
        m, count = layout.varying, estimate.data.count
        powers = layout.dof + count - np.arange(m)
        half = (powers - layout.pooled) / 2  # the mean takes one degree of freedom
        squares = estimate.scale + estimate.squares * (count - layout.pooled) / count
        # The rows that the curves have used up say nothing about the noise.
        left = max(1 - np.mean((estimate.whitened(estimate.doubt) ** 2).sum(axis=0)), 0.1)
        noise_root = free.T @ np.linalg.cholesky(newton.inverse(estimate.curvature) / left) @ free
        information = likelihood.tails.information(likelihood.values(estimate.noise[:-1]))
        return cls(
            estimate.heights,
            likelihood,
            estimate.quadratic,
            group=estimate.data.group,
            scale=estimate.scale,
            powers=powers,
            root=np.linalg.cholesky(np.linalg.inv(squares)),
            log_diagonal=(special.digamma(half) + np.log(2)) / 2,
            diagonal_sd=np.sqrt(special.polygamma(1, half)) / 2,
            lower=np.eye(m * m)[:, np.tri(m, dtype=bool).ravel()],
            noise=estimate.noise,
            noise_root=noise_root,
            idle=1.0 - free.sum(axis=0),
            log_precision=float(estimate.noise[-1] + np.log(information)),
            own_noise=estimate.own_noise,
        )

    @property
    def size(self) -> int:
        of_noise = len(self.noise) + (len(self.own_noise.counts) if self.own_noise else 0)
        of_curves = len(self.quadratic.mean) + self.quadratic.pull.size
        return int(self.lower.shape[1] + of_noise + of_curves)

    def place(self, z: Any, xp: Any = np) -> Point:
        quadratic, leading = self.quadratic, z.shape[:-1]
        (count, m), first = quadratic.pull.shape, self.lower.shape[1]
        second = first + self.noise.shape[0]
        third, eye = second + quadratic.mean.shape[0], xp.eye(m)

        triangle = np.matvec(self.lower, z[..., :first]).reshape((*leading, m, m))
        log_diagonal = self.log_diagonal + self.diagonal_sd * (triangle * eye).sum(axis=-1)
        root = self.root @ (triangle * (1 - eye) + eye * xp.exp(log_diagonal)[..., None])
        noise = self.noise + np.matvec(self.noise_root, z[..., first:second])
        beta = xp.exp(self.log_precision - noise[..., -1, None])
        fourth, ratios, rest = third + count * m, None, 0.0
        if self.own_noise is not None:
            log_ratios = self.own_noise.log_ratios(z[..., fourth:])
            ratios, rest = xp.exp(log_ratios), self.own_noise.log_density(log_ratios, xp)
        given = quadratic.given(root @ root.mT, beta, xp, ratios)
        of_groups = z[..., third:fourth].reshape((*leading, count, m))
        mean_step, steps = given.steps(z[..., second:third], of_groups)
        rest = rest + (self.powers * log_diagonal).sum(axis=-1) + given.log_volume
        rest += (self.idle * log_normal(z[..., first:second] ** 2)).sum(axis=-1)
        p = quadratic.coordinates(mean_step, steps)
        ratios = np.ones((*leading, 1)) if ratios is None else ratios
        return Point(root, noise, quadratic.mean + mean_step, p, ratios, rest)

    def log_density(self, z: Any, xp: Any = np) -> Any:
        root, noise, mean, p, ratios, rest = self.place(z, xp)
        apart = np.matvec(self.quadratic.select, p - mean[..., None, :])
        squares = (np.matvec(root.mT[..., None, :, :], apart) ** 2).sum(axis=(-2, -1))
        squares += (self.scale @ root * root).sum(axis=(-2, -1))
        squares += (self.quadratic.mean_precision * mean**2).sum(axis=-1)
        group, likelihood = self.group, self.likelihood
        if self.own_noise is not None:
            likelihood = replace(likelihood, stated=likelihood.stated * ratios[..., None, group])
        heights = self.heights.at(p[..., group, :], xp)[..., None, :]
        of_y = likelihood.log_density(heights, noise[..., -1, None], noise[..., :-1], xp)
        return of_y[..., 0] - squares / 2 + rest
