"""The checks of a law, for a whole batch of Gaussian fits at once.

A fit of its own has other draws, and so slightly other figures. So each check also says which
curves are too near its limit to call, and those are left for such a fit.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bayescurve.analysis.checks.case import DECISIVE, FALSE_ALARM
from bayescurve.analysis.checks.law import LAW_ALARM
from bayescurve.analysis.checks.noise import LEAST_MISFIT, LEAST_UNEVENNESS
from bayescurve.analysis.validation import departure, heteroscedasticity, plain_noise
from bayescurve.analysis.validation.residuals import outlier_limit
from bayescurve.models.arrays import Flags, Floats
from bayescurve.models.engines.laws.batch import Batch
from bayescurve.models.engines.laws.noises import Linearised
from bayescurve.models.optima.optimum import is_representable
from bayescurve.models.optima.profile import Profile
from bayescurve.models.parameters import values_at
from bayescurve.models.rows import Rows
from bayescurve.models.selection.correlation import contest

# What counts as near: factors on a chance and on a ratio, then nats, and normal deviates.
NEAR_CHANCE, NEAR_LAW, NEAR_RATIO = 1.4, 1.03, 1.1
NEAR_ODDS, NEAR_Z = 0.5, 0.15
NEAR_EDGE = 0.1  # the share of the draws that lie beyond the equation
DRAWS = 200  # that give the curve's mean and spread


class Verdict(NamedTuple):
    """Where a check is sure to fail, and where it may."""

    surely: Any
    possibly: Any


PASSES = Verdict(False, False)


def _is_small(chance: Floats, limit: float = FALSE_ALARM, near: float = NEAR_CHANCE) -> Verdict:
    return Verdict(chance < limit / near, chance < limit * near)


def _matters(found: Verdict, ratio: Floats, least: float) -> Verdict:
    """A fault must also be large enough."""
    surely, possibly = ratio > least * NEAR_RATIO, ratio > least / NEAR_RATIO
    return Verdict(found.surely & surely, found.possibly & possibly)


@dataclass(frozen=True, eq=False)
class BatchCase:
    """The fits of (G, N) rows that share their rising (N,) x."""

    batch: Batch
    rows: Rows

    def judged(self) -> tuple[Flags, dict[str, Flags]]:
        """(G,) where the noise stays Gaussian and every check is clear; and where each fails."""
        is_open = self.batch.is_open.any(axis=1)
        verdicts = {
            "priors": self._priors(),
            "law": self._law(),
            "parameters": Verdict(is_open, is_open),
            "origin": self._origin(),
            "lack of fit": self._lack_of_fit(),
            "autocorrelation": self._autocorrelation(),
            "uneven noise": self._uneven_noise(),
            "outliers": self._outliers(),
            "stated noise": self._stated_noise(),
            "equation": self._equation(),
        }
        clear = plain_noise.is_plain(self.batch.model, self._linear, self.rows.y)
        for verdict in verdicts.values():
            clear &= verdict.surely == verdict.possibly
        return clear, {name: own.surely & clear for name, own in verdicts.items()}

    @property
    def _curve(self) -> Any:
        return self.batch.model.curve

    @cached_property
    def _linear(self) -> Linearised:
        return Linearised.at(self._curve.form, self.batch.mode, self.rows)

    @cached_property
    def _slopes(self) -> Floats:
        return self._linear.columns[:, : len(self.batch.mode)]

    @cached_property
    def _levels(self) -> Any:
        """The distinct x, the first row at each, and the level of each row."""
        return np.unique(self.rows.x, return_index=True, return_inverse=True)

    def _pooled(self, white: Floats) -> Floats:
        """(G, ·, N) whitened values as their whitened means at each distinct x."""
        weight, starts = 1 / self.rows.sd[:, None], self._levels[1]
        sums, totals = (np.add.reduceat(own * weight, starts, axis=-1) for own in (white, weight))
        return np.asarray(sums / np.sqrt(totals))

    @cached_property
    def _draws(self) -> Any:
        """(G, S) of every parameter."""
        z, rest = self.batch.z[:, :DRAWS], self.batch.rest[:, :DRAWS]
        return self._curve.named(rest, values_at(self._curve.parameters(), z))

    @cached_property
    def _curves(self) -> tuple[Floats, Floats]:
        """The distinct x and then the points midway between them, and the (G, S, ·) draws there."""
        levels = self._levels[0]
        x = np.append(levels, (levels[1:] + levels[:-1]) / 2)
        values = {name: own[..., None] for name, own in self._draws.items()}
        return x, self._curve.form.heights(x, values)

    @cached_property
    def _scores(self) -> tuple[Floats, Floats, Floats]:
        """(G, N) as in `leave_one_out.scores`: z, the leverage, and the residual over its noise."""
        curves, level = self._curves[1], self._levels[2]
        noise = np.sqrt(np.median(self.batch.rest[..., -1], axis=1))[:, None] * self.rows.sd
        leverage = np.minimum(curves.var(axis=1)[:, level] / noise**2, 1.0)
        scaled = (self.rows.y - curves.mean(axis=1)[:, level]) / noise
        return scaled / np.sqrt(np.maximum(1 - leverage, 0.25)), leverage, scaled

    def _priors(self) -> Verdict:
        if not (given := sum(bool(own.meaning) for own in self._curve.priors())):
            return PASSES
        free = replace(self._linear, columns=self._slopes)
        gain = np.maximum(np.vecdot(free.residual, free.residual) - free.squares, 0.0)
        return _is_small(special.fdtrc(given, free.spare, gain / given * free.spare / free.squares))

    def _law(self) -> Verdict:
        x, sd = self.rows.x, self.rows.sd[:, None]
        columns, roots = departure.smooth_columns(x)
        bends = departure.second_derivatives(self._curve.form, x, self.batch.mode)
        parts = self._linear.residual, self._slopes, bends / sd, columns / sd, roots
        return _is_small(departure.chance(*parts, LAW_ALARM * NEAR_LAW), LAW_ALARM, NEAR_LAW)

    def _origin(self) -> Verdict:
        x, z = self._levels[0], self.batch.z[:, :DRAWS]
        if not self._curve.form.theta or x[0] <= 0 <= x[-1]:
            return PASSES
        profile = Profile.of(self._curve.form, self._curve.priors(), x, x, None, None)
        share = is_representable(profile, z).reshape(len(z), -1).mean(axis=1)
        return Verdict(False, (share < 1) & ~self.batch.is_open.any(axis=1))

    def _lack_of_fit(self) -> Verdict:
        _, leverage, scaled = self._scores
        levels = len(self._levels[0])
        if (within := self.rows.n - levels) < 3:
            return PASSES
        between = levels - leverage.sum(axis=1)
        misfit = (self._pooled(scaled[:, None]) ** 2).sum(axis=(1, 2))
        pure = np.vecdot(scaled, scaled) - misfit
        ratio = misfit / between / (pure / within)
        found = _matters(_is_small(special.fdtrc(between, within, ratio)), ratio, LEAST_MISFIT)
        # With next to no level to spare, or replicates that are copies, there is no F to judge by.
        has_ratio = (between > 1) & (pure > 1e-9 * misfit)
        return Verdict(found.surely & has_ratio, found.possibly | (pure <= 1e-9 * misfit))

    def _autocorrelation(self) -> Verdict:
        rows, laws = self.rows, self._linear
        found = contest(self.batch.model, Rows(rows.x, rows.y[0]))
        if found is None or (memory := found.correlated.model.noise.correlation) is None:
            return PASSES
        residual = self._pooled(laws.residual[:, None])[:, 0]
        means = Linearised(self._levels[0], laws.heights, self._pooled(laws.columns), residual)
        odds = means.log_odds(memory) - DECISIVE
        # Sigmas that follow y have no such check, which only a fit of its own finds out.
        return Verdict((odds > NEAR_ODDS) & (rows.sigma is None), odds > -NEAR_ODDS)

    def _uneven_noise(self) -> Verdict:
        x, heights = self.rows.x, self._linear.heights
        chance, ratio, _, _ = heteroscedasticity.of_batch(x, heights, self._scores[0])
        return _matters(_is_small(chance), ratio, LEAST_UNEVENNESS)

    def _outliers(self) -> Verdict:
        """The other checks would then leave those rows out."""
        furthest = np.abs(self._scores[0]).max(axis=1)
        return Verdict(False, ~(furthest < outlier_limit(self.rows.n) - NEAR_Z))

    def _stated_noise(self) -> Verdict:
        if (variance := self.batch.model.noise.variance) is None:
            return PASSES
        above = special.chdtrc(self._linear.dof, self._linear.squares / variance)
        return Verdict(False, ~(2 * np.minimum(above, 1 - above) > 2 * FALSE_ALARM))

    def _equation(self) -> Verdict:
        """It holds if the medians of the parameters, or their mode, keep well inside the band."""
        x, curves = self._curves
        medians = {name: np.median(own, axis=1, keepdims=True) for name, own in self._draws.items()}
        below = [
            (curves < self._curve.form.heights(x, values)[:, None]).mean(axis=1)
            for values in (medians, self.batch.mode)
        ]
        inside = np.abs(np.array(below) - 0.5) < 0.5 - NEAR_EDGE
        return Verdict(False, ~inside.all(axis=2).any(axis=0))
