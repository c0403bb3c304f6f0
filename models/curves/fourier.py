"""Sines and cosines, for periodic data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.curves.curve import CELLS_PER_TURN, LEAST_CELLS, Curve, Term


@dataclass(frozen=True)
class Fourier(Curve):
    """1, then cos(2πk x/period) and sin(2πk x/period) for each harmonic k up to the order."""

    period: float = 1.0

    name = "fourier"
    saved = (*Curve.saved, "period")

    @property
    def cycle(self) -> float:
        return self.period

    @cached_property
    def degrees(self) -> Ints:
        return np.arange(1, 2 * self.order + 2) // 2

    def _phase(self, u: Any) -> Any:
        """Whole periods go first, so that a large x keeps its digits."""
        turns = (self.centre % self.period + self.half_width * u) / self.period
        return 2 * np.pi * (turns % 1)

    def expression(self, u: Any, xp: Any) -> list[Any]:
        """By the addition of angles, which is several times as quick as cos and sin."""
        phase = self._phase(u)
        waves = {1: (xp.cos(phase), xp.sin(phase))} if self.order else {}
        for k in range(2, self.order + 1):
            (cos_a, sin_a), (cos_b, sin_b) = waves[k // 2], waves[k - k // 2]
            waves[k] = cos_a * cos_b - sin_a * sin_b, sin_a * cos_b + cos_a * sin_b
        return [xp.ones_like(u), *(wave for pair in waves.values() for wave in pair)]

    def scaled_slopes(self, u: Floats) -> Floats:
        out = np.array(self.expression(u, np))
        out[1::2], out[2::2] = -out[2::2], out[1::2].copy()
        return np.asarray(out.T * (2 * np.pi * self.half_width / self.period * self.degrees))

    def terms(self, order: int) -> list[Term]:
        waves = [
            wave
            for k in range(1, order + 1)
            for wave in (Term("cos", (k, self.period)), Term("sin", (k, self.period)))
        ]
        return [Term("power", (0,)), *waves]

    def from_narrower(self, narrow: Self, shift: float) -> Floats:
        """cos k(θ + φ) and sin k(θ + φ) in terms of cos kθ and sin kθ."""
        angles = 2 * np.pi * (shift / self.period % 1) * np.arange(1, self.order + 1)
        turns = [[[c, s], [-s, c]] for c, s in zip(np.cos(angles), np.sin(angles), strict=True)]
        return np.asarray(block_diag(1.0, *turns))

    def _nodes(self, order: int, lower: float, upper: float) -> Floats:
        step = self.period / self.half_width / max(LEAST_CELLS, 2 * CELLS_PER_TURN * order)
        even = step * np.arange(np.ceil(lower / step), upper / step)
        return np.concatenate([super()._nodes(order, lower, upper), even])
