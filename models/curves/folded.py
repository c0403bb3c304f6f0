"""A waveform in pieces that repeats: a square wave, a sawtooth, a train of spikes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.linalg import block_diag

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve, Term, phase
from bayescurve.models.curves.piecewise import DEGREE, Piecewise
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.curves.seasonal import REACH

SIDES = -5, 5  # in widths: where a jump or a kink starts and ends
SEAM = 1e-6  # what is left of the prior sd of the gap between the ends
DRIFT = 0.1  # the prior sd of the line under the waveform, beside that of the waveform


@dataclass(frozen=True)
class Folded(Curve):
    """A `Piecewise` curve in the phase, from −½ at each `start` to ½ a period later; then a line.

    The prior joins the waveform's two ends, but not their slopes, so it starts where it is smooth.
    """

    period: float = 1.0
    start: float = 0.0
    knots: tuple[tuple[float, float, int], ...] = ()
    trend: int = DEGREE

    name = "folded"
    saved = (*Curve.saved, "period", "start", "knots", "trend")
    nested = False
    orders = range(1)
    is_offered: ClassVar[bool] = False
    is_found: ClassVar[bool] = True

    @cached_property
    def wave(self) -> Piecewise:
        return Piecewise(-0.5, 0.5, self.order - 1, None, self.knots, self.trend)

    @property
    def words(self) -> str:
        return "cycle in pieces"

    def describe(self) -> str:
        return f"A cycle in pieces, of period {self.period:.6g}."

    def tidied(self) -> Self:
        return replace(self, knots=self.wave.tidied().knots)

    def seams(self) -> Floats:
        return np.pad(np.diff(self.wave.columns(np.array([-0.5, 0.5])), axis=0), ((0, 0), (0, 1)))

    def prior_roots(self) -> Floats:
        seam, roots = self.seams()[0, 1:-1], []
        for root in self.wave.prior_roots():
            unit = seam @ root / np.linalg.norm(seam @ root)
            joined = root - (1 - SEAM) * np.outer(root @ unit, unit)
            roots.append(block_diag(np.linalg.qr(joined.T, "r").T, DRIFT))
        return np.array(roots)

    def _u_of_wave(self, u: Any, xp: Any) -> Any:
        return 2 * phase(self.half_width * u, self.start - self.centre, self.period, xp)

    def expression(self, u: Any, xp: Any) -> list[Any]:
        return [*self.wave.expression(self._u_of_wave(u, xp), xp), u]

    def scaled_slopes(self, u: Floats) -> Floats:
        of_wave = self.wave.scaled_slopes(self._u_of_wave(u, np))
        return np.column_stack([of_wave * 2 * self.half_width / self.period, np.ones(len(u))])

    def terms(self, order: int) -> list[Term]:
        constant, *wave = self.wave.terms(order - 1)
        folded = (Term("folded", (own, self.start, self.period)) for own in wave)
        return [constant, *folded, Term("power", (1,))]

    def to_terms(self, order: int, origin: Any = 0.0, unit: Any = 1.0) -> Floats:
        matrix = np.asarray(block_diag(self.wave.to_terms(order - 1), 1.0))
        matrix[[0, -1], -1] = Polynomial(self.lower, self.upper, 1).to_terms(1, origin, unit)[:, 1]
        return matrix

    def _nodes(self, order: int, lower: float, upper: float) -> Floats:
        """At the knots, and on a lattice that all waveforms of about this period share."""
        ends = np.clip([lower, upper], -REACH, REACH)
        step = 2 ** np.floor(np.log2(self.period / self.half_width / (2 * self.trend + 10)))
        first, last = (self.unscaled(ends) - self.start) / self.period
        knots = [c + w * side for c, w, p in self.knots for side in (SIDES if p < 2 else [0])]
        turns = np.arange(np.floor(first), last)[:, None] + 0.5 + np.array(knots)
        even = step * np.arange(np.ceil(ends[0] / step), ends[1] / step)
        return np.append(even, self.scaled(self.start + self.period * turns.ravel()))
