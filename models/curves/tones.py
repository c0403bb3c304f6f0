"""Sinusoids of unrelated periods, on top of a trend."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, ClassVar, Self

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.curves.curve import Curve, Term
from bayescurve.models.curves.fourier import Fourier
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.curves.seasonal import HARMONIC_POWERS, REACH, TREND_SIZES
from bayescurve.models.curves.shapes import shortened

TOP_ORDER = 13
TREND_DECAYS = (0.3, 0.65)
DRIFT = 0.2  # the prior sd of a tone's change from the middle to an end: in radians, or of its size


@dataclass(frozen=True)
class Tones(Curve):
    """1; then cos, sin, u·cos and u·sin for each period; then a trend of degree order − 1.

    The last two columns of a tone are its derivative with respect to the frequency. So they carry
    the doubt about the period, and the curve stays linear. The strongest tone comes first.
    """

    periods: tuple[float, ...] = ()

    name = "tones"
    saved = (*Curve.saved, "periods")
    is_offered: ClassVar[bool] = False
    is_found: ClassVar[bool] = True

    @property
    def period(self) -> float:
        return self.periods[0]

    @property
    def words(self) -> str:
        return "sum of cycles"

    def describe(self) -> str:
        *others, last = (f"{period:.6g}" for period in self.periods)
        return f"Cycles of the periods {', '.join(others)} and {last}, on a trend."

    def tidied(self) -> Self:
        """To a thousandth of a cycle over the whole range."""
        span = self.upper - self.lower
        return replace(self, periods=tuple(shortened(p, p**2 / span, 4)[0] for p in self.periods))

    def retuned(self, w: Floats) -> tuple[Self, Floats]:
        """Much the same curve, with the drift of each phase taken into the period; and its w."""
        w, tones = w.copy(), slice(1, 1 + 4 * len(self.periods))
        steady, drift = (w[tones].reshape(-1, 2, 2) @ [1, -1j]).T  # as complex amplitudes
        before = 1 / np.array(self.periods)
        after = before + (drift / steady).imag.clip(-1, 1) / (2 * np.pi * self.half_width)
        curve = replace(self, periods=tuple((1 / after).tolist())).tidied()
        change = 2 * np.pi * (1 / np.array(curve.periods) - before)
        turned = np.array([steady, drift - 1j * change * self.half_width * steady])
        turned *= np.exp(-1j * change * self.centre)
        w[tones] = np.stack([turned.T.real, -turned.T.imag], axis=-1).ravel()
        return curve, w

    @cached_property
    def _trend(self) -> Polynomial:
        return Polynomial(self.lower, self.upper, max(self.order - 1, 0))

    @cached_property
    def _waves(self) -> list[Fourier]:
        return [Fourier(self.lower, self.upper, 1, None, period) for period in self.periods]

    @cached_property
    def degrees(self) -> Ints:
        return np.array([0, *[1] * 4 * len(self.periods), *range(2, self.order + 1)])

    def candidates(self, orders: range) -> tuple[Ints, Ints]:
        return super().candidates(orders[1:] or orders)

    def prior_roots(self) -> Floats:
        return _prior_roots(len(self.periods), self._trend.order)

    def expression(self, u: Any, xp: Any) -> list[Any]:
        constant, *trend = self._trend.expression(u, xp)
        pairs = (own.expression(u, xp)[1:] for own in self._waves)
        return [constant, *(own for c, s in pairs for own in (c, s, u * c, u * s)), *trend]

    def scaled_slopes(self, u: Floats) -> Floats:
        trend, tones = self._trend.scaled_slopes(u), []
        for own in self._waves:
            slopes = own.scaled_slopes(u)[:, 1:]
            tones += [slopes, u[:, None] * slopes + np.transpose(own.expression(u, np)[1:])]
        return np.hstack([trend[:, :1], *tones, trend[:, 1:]])

    @property
    def _drift_axis(self) -> tuple[float, float]:
        """The centre and half-width of u, as short numbers for the equation."""
        return shortened(self.centre, self.half_width, 2)

    def terms(self, order: int) -> list[Term]:
        constant, *trend = self._trend.terms(order - 1)
        tones = [
            Term("tone", (wave, period, *drift))
            for period in self.periods
            for drift in ((), self._drift_axis)
            for wave in ("cos", "sin")
        ]
        return [constant, *tones, *trend]

    def to_terms(self, order: int, origin: Any = 0.0, unit: Any = 1.0) -> Floats:
        matrix = np.eye(self.count(order))
        trend = np.flatnonzero(self.degrees[: len(matrix)] != 1)
        matrix[np.ix_(trend, trend)] = self._trend.to_terms(order - 1, origin, unit)
        (c, w), drifts = (
            self._drift_axis,
            np.flatnonzero(np.arange(4 * len(self.periods)) % 4 > 1) + 1,
        )
        matrix[drifts, drifts] = w / self.half_width
        matrix[drifts - 2, drifts] = (c - self.centre) / self.half_width
        return matrix

    def _nodes(self, order: int, lower: float, upper: float) -> Floats:
        fastest = min(self._waves, key=lambda own: own.period)
        return fastest._nodes(1, max(lower, -REACH), min(upper, REACH))


@cache
def _prior_roots(count: int, degree: int) -> Floats:
    """A tone is smaller by a power of its rank, as a harmonic is."""
    rank, drift = np.repeat(np.arange(count) + 1, 4), np.tile([1, 1, DRIFT, DRIFT], count)
    sds = [
        np.append(rank**-power * drift, size * decay ** np.arange(degree)) / np.hypot(size, 1)
        for size in TREND_SIZES
        for decay in TREND_DECAYS
        for power in HARMONIC_POWERS
    ]
    return np.array([np.diag(sd) for sd in sds])
