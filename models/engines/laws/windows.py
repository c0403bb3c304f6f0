"""What NUTS samples of a law: its posterior, with every mode mapped onto one standard normal.

This is the map of `engines.coordinates` in several dimensions. A posterior from few rows has heavy
tails, so each window also stretches the distance from its centre.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.densities import log_sum_exp, normalise, pick
from bayescurve.models.engines.laws.importance import root_of

LEAST_WEIGHT = 0.002  # of a mode that has a window
STRETCH = 0.35


@dataclass(frozen=True, eq=False)
class Windowed:
    """`target` through J windows, with (J, D) centres and (J, D, D) roots and their inverses.

    `log_height` (J,) is each one's share over its volume.
    """

    target: Any
    centre: Any
    root: Any
    inverse: Any
    log_height: Any
    log_share: Any
    several: bool

    @classmethod
    def over(cls, target: Any, points: Floats, weight: Floats, mode: Ints) -> Self:
        """From (S, D) weighted points, and the mode to which each belongs."""
        shares, centres, roots = np.bincount(mode, weight), [], []
        for j in np.flatnonzero(shares >= LEAST_WEIGHT):
            own = weight * (mode == j) / shares[j]
            centres.append(own @ points)
            apart = points - centres[-1]
            roots.append(root_of(apart.T * own @ apart))
        log_share, root = np.log(shares[shares >= LEAST_WEIGHT]), np.array(roots)
        log_height = log_share - np.log(np.linalg.diagonal(root)).sum(axis=-1)
        parts = np.array(centres), root, np.linalg.inv(root), log_height, log_share
        return cls(target, *parts, len(root) > 1)

    def terms(self, z: Any, xp: Any = np) -> tuple[Any, Any]:
        """(…, J, D) what z means in each window, and the (…, J) log density of z by way of it."""
        step = xp.sinh(STRETCH * z) / STRETCH
        log_slope = xp.log(xp.cosh(STRETCH * z)).sum(axis=-1)
        if not self.several:
            point = self.centre[0] + (self.root[0] * step[..., None, :]).sum(axis=-1)
            return point[..., None, :], (self.target.log_density(point, xp) + log_slope)[..., None]
        points = self.centre + (self.root * step[..., None, None, :]).sum(axis=-1)
        apart = points[..., :, None, :] - self.centre
        white = (self.inverse * apart[..., None, :]).sum(axis=-1)
        cover = log_sum_exp(self.log_height - (white**2).sum(axis=-1) / 2, xp)
        own = self.log_share + (log_slope - (step**2).sum(axis=-1) / 2)[..., None]
        return points, self.target.log_density(points, xp) + own - cover

    def log_density(self, z: Any, xp: Any) -> Any:
        terms = self.terms(z, xp)[1]
        return log_sum_exp(terms, xp) if self.several else terms[..., 0]

    def placed(self, z: Floats, rng: np.random.Generator, block: int) -> Floats:
        """(S, D) draws of the target, from those of z."""
        if not self.several:
            return np.asarray(self.centre + np.sinh(STRETCH * z) / STRETCH @ self.root[0].T)
        with np.errstate(all="ignore"):
            parts = [self.terms(z[i : i + block]) for i in range(0, len(z), block)]
        points, terms = map(np.concatenate, zip(*parts, strict=True))
        chosen = pick(rng, normalise(np.nan_to_num(terms, nan=-np.inf), axis=1)[0])
        return np.asarray(points[np.arange(len(z)), chosen])
