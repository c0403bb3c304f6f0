"""Penalised cubic splines, for shapes that one polynomial fits badly.

The columns are the modes of the second-difference penalty on evenly spaced B-splines (Eilers and
Marx, 1996): a constant, a line, then ever faster wiggles. That penalty gives mode j a prior
standard deviation near j⁻²; here the power is averaged over, so the data choose the smoothness.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from math import factorial
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import LEAST_CELLS, MAX_ORDER, Curve, Term
from bayescurve.models.curves.polynomial import Polynomial

POWERS = (1.0, 2.0, 3.0, 5.0)


@dataclass(frozen=True)
class Spline(Curve):
    """order + 1 columns over order − 2 equal pieces, reported as a cubic plus |x − knot|³ terms."""

    name = "spline"
    nested = False
    orders = range(3, MAX_ORDER + 1)

    @classmethod
    def usual_order(cls, rows: int) -> int:
        """Fine enough that the penalty, and not the knots, sets the smoothness."""
        return int(np.clip(rows // 2, 20, MAX_ORDER))

    def describe(self) -> str:
        pieces = f"{self.order - 2} piece{'s' * (self.order > 3)}"
        return f"A cubic spline of {pieces}, smoothed as the data ask."

    def prior_roots(self) -> Floats:
        return np.array([np.diag(self.degrees[1:] ** -power) for power in POWERS])

    @cached_property
    def _breaks(self) -> Floats:
        return np.linspace(-1, 1, self.order - 1)

    @property
    def _modes(self) -> Any:
        return _modes(self.order)

    def terms(self, order: int) -> list[Term]:
        knots = self.centre + self.half_width * self._breaks[1:-1]
        return [Term("power", (j,)) for j in range(4)] + [Term("knot", k) for k in knots.tolist()]

    def to_terms(self, order: int, origin: Any = 0.0, unit: Any = 1.0) -> Floats:
        # The third derivative of |u − knot|³ jumps by 12 at its knot.
        middles = (self._breaks[1:] + self._breaks[:-1]) / 2
        kinks = np.diff(self._modes(middles, 3), axis=0) / 12
        u = chebyshev.chebpts2(4)
        rest = self._modes(u) - np.abs(u[:, None] - self._breaks[1:-1]) ** 3 @ kinks
        cubic = Polynomial(self.lower, self.upper, 3, self.transform).to_terms(3, origin, unit)
        powers = cubic @ np.linalg.solve(chebyshev.chebvander(u, 3), rest)
        return np.vstack([powers, kinks * (unit / self.half_width) ** 3])

    def columns(self, x: Floats) -> Floats:
        columns: Floats = self._modes(self.scaled(x))
        columns[..., 0] = 1.0
        return columns

    def expression(self, u: Any, xp: Any) -> list[Any]:
        """Each mode as the cubic of the piece that u lies in, or is nearest to."""
        middles, pieces = (self._breaks[1:] + self._breaks[:-1]) / 2, self.order - 2
        piece = xp.clip(xp.floor((u + 1) / 2 * pieces), 0, pieces - 1).astype("int64")
        step = (u - xp.take(middles, piece))[:, None]
        taylor = [self._modes(middles, k) / factorial(k) for k in range(4)]
        modes: Any = sum(xp.take(taylor[k], piece, axis=0) * step**k for k in range(4))
        return [modes[:, j] for j in range(self.size)]

    def scaled_slopes(self, u: Floats) -> Floats:
        return np.asarray(self._modes(u, 1))

    def _nodes(self, order: int, lower: float, upper: float) -> Floats:
        """Knots are nodes, so that the curve is one cubic in each cell."""
        pieces = self.order - 2
        return np.linspace(-1, 1, pieces * max(4, LEAST_CELLS // pieces) + 1)


@cache
def _modes(order: int) -> Any:
    from scipy.interpolate import BSpline

    size = order + 1
    knots = -1 + np.arange(-3, size + 1) * 2 / (order - 2)
    wiggles = np.linalg.svd(np.diff(np.eye(size), 2, axis=0), full_matrices=False).Vh[::-1]
    # A saved fit holds weights of these modes, so their signs must not be left to LAPACK.
    wiggles = wiggles * np.sign(wiggles[:, :1]) * np.sqrt(size / 2)
    return BSpline(knots, np.vstack([np.ones(size), knots[2:-2], wiggles]).T, 3)
