"""The checks of the scatter about a curve, for a whole batch of Gaussian fits at once.

A fit of its own has other draws or nodes, and so slightly other figures. So each check also says
which curves are too near its limit to call, and those are left for such a fit.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bayescurve.analysis.checks.case import DECISIVE, FALSE_ALARM
from bayescurve.analysis.checks.noise import LEAST_MISFIT, LEAST_UNEVENNESS
from bayescurve.analysis.validation import heteroscedasticity
from bayescurve.analysis.validation.residuals import outlier_limit
from bayescurve.models.arrays import Floats
from bayescurve.models.engines.laws.noises import Linearised
from bayescurve.models.rows import Rows
from bayescurve.models.selection.correlation import LEAST_LEVELS, memory_over

# What counts as near: factors on a chance and on a ratio, then nats, and normal deviates.
NEAR_CHANCE, NEAR_RATIO = 1.4, 1.1
NEAR_ODDS, NEAR_Z = 0.5, 0.15


class Verdict(NamedTuple):
    """Where a check is sure to fail, and where it may."""

    surely: Any
    possibly: Any


PASSES = Verdict(False, False)


def is_small(chance: Floats, limit: float = FALSE_ALARM, near: float = NEAR_CHANCE) -> Verdict:
    return Verdict(chance < limit / near, chance < limit * near)


def _matters(found: Verdict, ratio: Floats, least: float) -> Verdict:
    """A fault must also be large enough."""
    surely, possibly = ratio > least * NEAR_RATIO, ratio > least / NEAR_RATIO
    return Verdict(found.surely & surely, found.possibly & possibly)


@dataclass(frozen=True, eq=False)
class Scatter(ABC):
    """Of (G, N) rows in order of x, which is (N,) or repeats at the same rows in every curve."""

    rows: Rows

    @property
    @abstractmethod
    def _linear(self) -> Linearised: ...

    @property
    @abstractmethod
    def _scores(self) -> tuple[Floats, Floats, Floats]:
        """(G, N) as in `leave_one_out.scores`: z, the leverage, and the residual over its noise."""

    @cached_property
    def _first_x(self) -> Floats:
        """It has the ranks of every curve's x."""
        return np.asarray(np.atleast_2d(self._linear.x)[0])

    @cached_property
    def _levels(self) -> Any:
        """The distinct x, the first row at each, and the level of each row."""
        return np.unique(self._first_x, return_index=True, return_inverse=True)

    def _pooled(self, white: Floats) -> Floats:
        """(G, ·, N) whitened values as their whitened means at each distinct x."""
        weight, starts = 1 / self.rows.sd[:, None], self._levels[1]
        sums, totals = (np.add.reduceat(own * weight, starts, axis=-1) for own in (white, weight))
        return np.asarray(sums / np.sqrt(totals))

    def _lack_of_fit(self) -> Verdict:
        _, leverage, scaled = self._scores
        levels = len(self._levels[0])
        if (within := self.rows.n - levels) < 3:
            return PASSES
        between = levels - leverage.sum(axis=1)
        misfit = (self._pooled(scaled[:, None]) ** 2).sum(axis=(1, 2))
        pure = np.vecdot(scaled, scaled) - misfit
        ratio = misfit / between / (pure / within)
        found = _matters(is_small(special.fdtrc(between, within, ratio)), ratio, LEAST_MISFIT)
        # With next to no level to spare, or replicates that are copies, there is no F to judge by.
        has_ratio = (between > 1) & (pure > 1e-9 * misfit)
        return Verdict(found.surely & has_ratio, found.possibly | (pure <= 1e-9 * misfit))

    def _autocorrelation(self, near: float = NEAR_ODDS) -> Verdict:
        fits, levels = self._linear, self._linear.x[..., self._levels[1]]
        if levels.shape[-1] < LEAST_LEVELS:
            return PASSES
        residual = self._pooled(fits.residual[:, None])[:, 0]
        means = Linearised(levels, fits.heights, self._pooled(fits.columns), residual)
        odds = means.log_odds(list(map(memory_over, np.atleast_2d(levels)))) - DECISIVE
        # Sigmas that follow y have no such check, which only a fit of its own finds out.
        return Verdict((odds > near) & (self.rows.sigma is None), odds > -near)

    def _uneven_noise(self) -> Verdict:
        x, heights = self._first_x, self._linear.heights
        chance, ratio, _, _ = heteroscedasticity.of_batch(x, heights, self._scores[0])
        return _matters(is_small(chance), ratio, LEAST_UNEVENNESS)

    def _outliers(self) -> Verdict:
        """The other checks would then leave those rows out."""
        furthest = np.abs(self._scores[0]).max(axis=1)
        return Verdict(False, ~(furthest < outlier_limit(self.rows.n) - NEAR_Z))
