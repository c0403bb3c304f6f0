"""The Gaussian posterior of all the curves given Σ and the noise, to second order in the rows.

The unknowns are steps from an estimate: Δ in μ, and u_g in the varying coordinates of group g.
Given Δ the groups are independent, so each is eliminated by a small Cholesky factor of its own.
`xp` is `numpy` or `tape.functions`.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from bayescurve.models.arrays import Floats

# A diagonal gains this share, so that what is left of it after elimination stays positive.
EXCESS = 1e-12


def _inverse_root(precision: Any, eye: Any, xp: Any) -> Any:
    """L⁻¹, where LLᵀ is the precision."""
    if xp is np:
        return np.linalg.inv(np.linalg.cholesky(precision))
    return xp.linalg.solve_triangular(xp.linalg.cholesky(precision), eye, lower=True)


class Conditional(NamedTuple):
    """Δ = `mean_root`ᵀ(`mean_pull` + ε), and u_g = `root`ᵀ(`pull` − `cross`·Δ) + `width`ᵀε_g.

    `width` is `root`, unless a group's noise has moved from its estimate.
    """

    root: Any
    width: Any
    cross: Any
    pull: Any
    mean_root: Any
    mean_pull: Any
    log_volume: Any

    def steps(self, of_mean: Any, of_groups: Any) -> tuple[Any, Any]:
        """Δ and u for standard normal (…, K) and (…, G, m) values."""
        mean = np.matvec(self.mean_root.mT, self.mean_pull + of_mean)
        own = self.pull - np.matvec(self.cross, mean[..., None, :])
        return mean, np.matvec(self.root.mT, own) + np.matvec(self.width.mT, of_groups)


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The curvature and gradient of the log likelihood at the estimate, and the prior on μ.

    Attributes
    ----------
    own, pull : (G, m, m) and (G, m)
        In the varying coordinates of each group.
    cross : (G, m, K)
        Between those and the common ones. Here and in the next, the varying ones have zeros.
    common, common_pull : (K, K) and (K,)
    mean, mean_precision : (K,)
        The estimate of μ, and the precision of its prior.
    apart : (G, m)
        The estimate of d.
    select : (m, K)
        The leading rows of the identity.
    """

    own: Any
    pull: Any
    cross: Any
    common: Any
    common_pull: Any
    mean: Any
    mean_precision: Any
    apart: Any
    select: Any

    @classmethod
    def of(cls, products: Floats, mean: Floats, mean_sd: Floats, apart: Floats) -> Self:
        """From each group's (K + 1, K + 1) products of whitened [slopes | residuals]."""
        m, size = apart.shape[1], len(mean)
        is_common, total = np.arange(size) >= m, products.sum(axis=0)[:size]
        return cls(
            own=products[:, :m, :m] * (1 + EXCESS * np.eye(m)),
            pull=products[:, :m, size],
            cross=products[:, :m, :size] * is_common,
            common=total[:, :size] * np.outer(is_common, is_common) * (1 + EXCESS * np.eye(size)),
            common_pull=total[:, size] * is_common,
            mean=mean,
            mean_precision=mean_sd**-2,
            apart=apart,
            select=np.eye(m, size),
        )

    def given(self, precision: Any, beta: Any, xp: Any = np, ratios: Any = None) -> Conditional:
        """For (…, m, m) Σ⁻¹, and a (…, 1) factor on the precision of every row.

        `ratios` are (…, G) further factors for the groups.
        """
        select, each = self.select, precision[..., None, :, :]
        eye, factor = xp.eye(select.shape[1]), beta[..., None, None]
        root = _inverse_root(each + factor * self.own, xp.eye(select.shape[0]), xp)
        cross = root @ (factor * self.cross - each @ select)
        towards = np.matvec(each, self.apart)
        pull = np.matvec(root, beta[..., None] * self.pull - towards)
        of_groups = self.apart.shape[0] * (select.T @ precision @ select)
        whole = eye * self.mean_precision + beta[..., None] * self.common + of_groups
        mean_root = _inverse_root(whole - (cross.mT @ cross).sum(axis=-3), eye, xp)
        gradient = beta * self.common_pull - self.mean_precision * self.mean
        gradient += np.matvec(select.T, towards.sum(axis=-2)) - np.matvec(cross.mT, pull).sum(
            axis=-2
        )
        width = root
        if ratios is not None:
            own = factor * ratios[..., None, None] * self.own
            width = _inverse_root(each + own, xp.eye(select.shape[0]), xp)
        log_volume = _log_diagonal(width, xp).sum(axis=-1) + _log_diagonal(mean_root, xp)
        return Conditional(
            root, width, cross, pull, mean_root, np.matvec(mean_root, gradient), log_volume
        )

    def coordinates(self, mean_step: Any, steps: Any) -> Any:
        """(…, G, K) the p of each group."""
        common = mean_step - np.matvec(self.select.T, np.matvec(self.select, mean_step))
        return (self.mean + common)[..., None, :] + np.matvec(self.select.T, self.apart + steps)


def _log_diagonal(root: Any, xp: Any) -> Any:
    return xp.log((root * xp.eye(root.shape[-1])).sum(axis=-1)).sum(axis=-1)
