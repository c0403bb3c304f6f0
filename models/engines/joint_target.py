"""What NUTS samples for any other model: weights, α and noise at once, candidates summed out.

Each candidate c maps one nearly standard normal vector z to its own α, parameters and weights,
through the Gaussian approximation. NUTS samples

    p(z) = Σ_c p(y, c, unknowns_c(z)) · |∂ unknowns_c / ∂z|,

and picking c in proportion to its term gives a draw from the true posterior, order and all. The
approximation decides only which candidates take part, and how easy p(z) is to sample.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bayescurve.models.densities import LOG_TAU, log_normal, log_sum_exp
from bayescurve.models.engines.coordinates import skewed
from bayescurve.models.engines.likelihood import Likelihood
from bayescurve.models.engines.means import OverTrueX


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

    def take(self, chosen: Any) -> "Coordinates":
        shared = "penalised", "centre", "root", "log_precision", "idle"
        own = {name: value for name, value in vars(self).items() if name not in shared}
        return replace(self, **{k: v[chosen] for k, v in own.items() if v is not None})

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

    def take(self, chosen: Any) -> "JointTarget":
        own = {name: getattr(self, name)[chosen] for name in ("offset", "directions", "log_prior")}
        return replace(self, coordinates=self.coordinates.take(chosen), **own)

    def trimmed(self) -> "JointTarget":
        """Without the powers of the true x that no candidate uses, which are costly."""
        if not isinstance(mean := self.likelihood.mean, OverTrueX):
            return self
        used = np.flatnonzero(self.directions.any(axis=(0, 2)) | self.offset.any(axis=0))
        mean = replace(mean, to_powers=mean.to_powers[:, : used.max(initial=1) + 1])
        return replace(self, likelihood=replace(self.likelihood, mean=mean))

    def weights(self, u: Any) -> Any:
        return self.offset + np.matvec(self.directions, u)

    def terms(self, point: Point, xp: Any = np) -> Any:
        """(…, C) the log density of z under each candidate."""
        return self.with_variance(point, xp)[0]

    def with_variance(self, point: Point, xp: Any = np) -> tuple[Any, Any]:
        """The `terms`, and the log variance of each candidate's noise."""
        log_alpha, alpha = point.log_alpha, xp.exp(point.log_alpha)
        of_alpha = self.alpha_shape * log_alpha - self.alpha_rate * alpha
        each = log_alpha[..., None] - LOG_TAU - alpha[..., None] * point.u**2
        of_u = (self.coordinates.penalised * each).sum(axis=-1) / 2
        w = self.weights(point.u)
        of_y, log_variance = self.likelihood.with_variance(w, point.level, point.theta, xp)
        return self.log_prior + of_alpha + of_u + of_y + point.log_jacobian, log_variance

    def log_density(self, z: Any, xp: Any) -> Any:
        return log_sum_exp(self.terms(self.coordinates.place(z, xp), xp), xp)
