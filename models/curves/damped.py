"""A cycle that fades or grows exponentially, on top of a trend."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Term
from bayescurve.models.curves.seasonal import Seasonal


@dataclass(frozen=True)
class Damped(Seasonal):
    """Each harmonic is multiplied by exp(rate · (x − lower)), scaled to an RMS of 1."""

    rate: Any = 0.0

    name = "damped"
    saved = (*Seasonal.saved, "rate")

    @property
    def words(self) -> str:
        return f"{'fading' if self.rate < 0 else 'growing'} {super().words}"

    @property
    def strongest(self) -> float:
        """The x at which the cycle has its greatest size."""
        return float(self.lower if self.rate < 0 else self.upper)

    def describe(self) -> str:
        change = "halves" if self.rate < 0 else "doubles"
        return f"{super().describe()} Its size {change} every {np.log(2) / abs(self.rate):.3g}."

    def tidied(self) -> Self:
        return replace(super().tidied(), rate=float(f"{self.rate:.6g}"))

    @property
    def _rms(self) -> Any:
        return np.sqrt(special.exprel(4 * self.rate * self.half_width))

    def _envelope(self, u: Any, xp: Any) -> Any:
        return xp.exp(self.rate * self.half_width * (u + 1)) / self._rms

    def _log_slope(self, u: Floats) -> Any:
        """Of the envelope."""
        return self.rate * self.half_width

    def expression(self, u: Any, xp: Any) -> list[Any]:
        envelope, waves = self._envelope(u, xp), self._waves.expression(u, xp)[1:]
        return self._trend.expression(u, xp) + [envelope * wave for wave in waves]

    def scaled_slopes(self, u: Floats) -> Floats:
        slopes, waves = super().scaled_slopes(u), np.transpose(self._waves.expression(u, np)[1:])
        slopes[:, self.trend + 1 :] += self._log_slope(u) * waves
        slopes[:, self.trend + 1 :] *= self._envelope(u, np)[:, None]
        return slopes

    def terms(self, order: int) -> list[Term]:
        waves = self._waves.terms(order)[1:]
        envelope = self.lower, self.rate
        return self._trend.terms(self.trend) + [Term(k, (*own, *envelope)) for k, own in waves]

    def to_terms(self, order: int, origin: Any = 0.0, unit: Any = 1.0) -> Floats:
        matrix = super().to_terms(order, origin, unit)
        matrix[self.trend + 1 :] /= self._rms
        return matrix
