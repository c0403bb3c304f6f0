"""A cycle on top of a trend."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.linalg import block_diag

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.curves.curve import Curve, Term
from bayescurve.models.curves.fourier import Fourier
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.curves.shapes import shortened

TREND_SIZES = (0.3, 5.0)  # beside the first harmonic
TREND_DECAY = 0.5
HARMONIC_POWERS = (0.7, 2.0)  # the j-th harmonic is smaller by such a power of j
REACH = 3.0  # in u: how far beyond the data single cycles are told apart


@dataclass(frozen=True)
class Seasonal(Curve):
    """A polynomial of degree `trend`, and then the harmonics of `period` up to the order."""

    period: Any = 1.0
    trend: int = 1

    name = "seasonal"
    saved = (*Curve.saved, "period", "trend")
    is_offered: ClassVar[bool] = False
    is_found: ClassVar[bool] = True

    @cached_property
    def _trend(self) -> Polynomial:
        return Polynomial(self.lower, self.upper, self.trend)

    @cached_property
    def _waves(self) -> Fourier:
        return Fourier(self.lower, self.upper, self.order, None, self.period)

    @property
    def words(self) -> str:
        return "cycle on a trend" if self.trend else "cycle"

    def describe(self) -> str:
        under = f", on a trend of order {self.trend}" * bool(self.trend)
        return f"A cycle of period {self.period:.6g} and its harmonics{under}."

    def tidied(self) -> Self:
        """To a hundred-thousandth of a cycle over the whole range."""
        drift = self.period**2 / (self.upper - self.lower)
        return replace(self, period=shortened(self.period, drift, 6)[0])

    @cached_property
    def degrees(self) -> Ints:
        return np.append(np.zeros(self.trend, np.intp), self._waves.degrees)

    def candidates(self, orders: range) -> tuple[Ints, Ints]:
        return super().candidates(orders[1:] or orders)

    def prior_roots(self) -> Floats:
        return _prior_roots(self.order, self.trend)

    def expression(self, u: Any, xp: Any) -> list[Any]:
        return self._trend.expression(u, xp) + self._waves.expression(u, xp)[1:]

    def scaled_slopes(self, u: Floats) -> Floats:
        return np.hstack([self._trend.scaled_slopes(u), self._waves.scaled_slopes(u)[:, 1:]])

    def terms(self, order: int) -> list[Term]:
        return self._trend.terms(self.trend) + self._waves.terms(order)[1:]

    def to_terms(self, order: int, origin: Any = 0.0, unit: Any = 1.0) -> Floats:
        trend = self._trend.to_terms(self.trend, origin, unit)
        return np.asarray(block_diag(trend, np.eye(2 * order)))

    def _nodes(self, order: int, lower: float, upper: float) -> Floats:
        return self._waves._nodes(order, max(lower, -REACH), min(upper, REACH))


@cache
def _prior_roots(order: int, degree: int) -> Floats:
    trend, harmonic = TREND_DECAY ** np.arange(degree), np.repeat(np.arange(order) + 1, 2)
    sds = [
        np.append(size * trend, harmonic**-power) / np.hypot(size, 1)
        for size in (TREND_SIZES if degree else (1.0,))
        for power in HARMONIC_POWERS
    ]
    return np.array([np.diag(sd) for sd in sds])
