"""A fading cycle that starts inside the range, as a ringdown does after its trigger."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special
from scipy.linalg import block_diag

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.curves.curve import Term
from bayescurve.models.curves.damped import Damped
from bayescurve.models.curves.shapes import shortened


@dataclass(frozen=True)
class Struck(Damped):
    """The waves are switched on by a step at the (c, w) of `onset`, which may also move the level.

    That step's column lies between those of the trend and those of the waves.
    """

    onset: tuple[Any, float] = (0.0, 1.0)

    name = "struck"
    saved = (*Damped.saved, "onset")

    @property
    def words(self) -> str:
        return f"{super().words} after a trigger"

    @property
    def strongest(self) -> float:
        return float(self.onset[0])

    def describe(self) -> str:
        return f"{super().describe()} It starts at x = {shortened(*self.onset, -1)[0]:z.10g}."

    def tidied(self) -> Self:
        return replace(super().tidied(), onset=shortened(*self.onset, 2))

    @cached_property
    def degrees(self) -> Ints:
        return np.append(np.zeros(self.trend + 1, np.intp), self._waves.degrees)

    def prior_roots(self) -> Floats:
        sds = np.insert(np.linalg.diagonal(super().prior_roots()), self.trend, 0.5, axis=1)
        return np.asarray(sds[:, None] * np.eye(self.size - 1))

    @property
    def _rms(self) -> Any:
        return np.sqrt(special.exprel(2 * self.rate * (self.upper - self.onset[0])))

    def _since(self, u: Any) -> Any:
        return self.centre - self.onset[0] + self.half_width * u

    def _step(self, u: Any, xp: Any) -> Any:
        return xp.tanh(self._since(u) / self.onset[1])

    def _envelope(self, u: Any, xp: Any) -> Any:
        return xp.exp(self.rate * abs(self._since(u))) * (1 + self._step(u, xp)) / (2 * self._rms)

    def _log_slope(self, u: Floats) -> Any:
        rising = (1 - self._step(u, np)) / self.onset[1]
        return (self.half_width * (self.rate * np.sign(self._since(u)) + rising))[:, None]

    def expression(self, u: Any, xp: Any) -> list[Any]:
        columns = super().expression(u, xp)
        return [*columns[: self.trend + 1], self._step(u, xp), *columns[self.trend + 1 :]]

    def scaled_slopes(self, u: Floats) -> Floats:
        of_step = (1 - self._step(u, np) ** 2) * self.half_width / self.onset[1]
        return np.insert(super().scaled_slopes(u), self.trend + 1, of_step, axis=1)

    def terms(self, order: int) -> list[Term]:
        c, w = self.onset
        waves = [Term(kind, (*own, c, self.rate, w)) for kind, own in self._waves.terms(order)[1:]]
        return [*self._trend.terms(self.trend), Term("feature", ("step", 0, c, w)), *waves]

    def to_terms(self, order: int, origin: Any = 0.0, unit: Any = 1.0) -> Floats:
        trend = self._trend.to_terms(self.trend, origin, unit)
        return np.asarray(block_diag(trend, 1.0, np.eye(2 * order) / (2 * self._rms)))

    def _nodes(self, order: int, lower: float, upper: float) -> Floats:
        near = self.onset[0] + self.onset[1] * np.sinh(np.linspace(-3.5, 3.5, 15))
        return np.append(super()._nodes(order, lower, upper), self.scaled(near))
