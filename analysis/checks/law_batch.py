"""The checks of a law, for a whole batch of Gaussian fits at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayescurve.analysis.checks.batch import PASSES, Scatter, Verdict, is_small
from bayescurve.analysis.checks.case import FALSE_ALARM
from bayescurve.analysis.checks.law import LAW_ALARM
from bayescurve.analysis.validation import departure
from bayescurve.models.arrays import Flags, Floats
from bayescurve.models.engines.laws.batch import Batch
from bayescurve.models.engines.laws.noises import Linearised
from bayescurve.models.optima.optimum import is_representable
from bayescurve.models.optima.profile import Profile
from bayescurve.models.parameters import values_at
from bayescurve.models.selection import plain_noise

NEAR_LAW = 1.03  # as `NEAR_CHANCE`
NEAR_EDGE = 0.1  # the share of the draws that lie beyond the equation
DRAWS = 200  # that give the curve's mean and spread


@dataclass(frozen=True, eq=False)
class BatchCase(Scatter):
    """The fits of (G, N) rows that share their rising (N,) x."""

    batch: Batch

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
        return is_small(special.fdtrc(given, free.spare, gain / given * free.spare / free.squares))

    def _law(self) -> Verdict:
        x, sd = self.rows.x, self.rows.sd[:, None]
        columns, roots = departure.smooth_columns(x)
        bends = departure.second_derivatives(self._curve.form, x, self.batch.mode)
        parts = self._linear.residual, self._slopes, bends / sd, columns / sd, roots
        return is_small(departure.chance(*parts, LAW_ALARM * NEAR_LAW), LAW_ALARM, NEAR_LAW)

    def _origin(self) -> Verdict:
        x, z = self._levels[0], self.batch.z[:, :DRAWS]
        if not self._curve.form.theta or x[0] <= 0 <= x[-1]:
            return PASSES
        profile = Profile.of(self._curve.form, self._curve.priors(), x, x, None, None)
        share = is_representable(profile, z).reshape(len(z), -1).mean(axis=1)
        return Verdict(False, (share < 1) & ~self.batch.is_open.any(axis=1))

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
