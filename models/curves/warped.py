"""A polynomial on a learned axis, which is supple where that axis is stretched."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.polynomial import chebyshev

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.curves.curve import Curve, Term, Warp
from bayescurve.models.curves.kernels import stationary_roots
from bayescurve.models.curves.polynomial import Polynomial, chebyshev_series

TOP_ORDER = 30
JUMP = 1e-7  # a feature this much narrower than the other is a discontinuity
# The lengths of the smooth prior's kernels on the axis, and the orders that each can make use of.
ORDERS = {1.2: (2, 3, 6, 12), 0.65: (8, 16), 0.38: (14, 22), 0.22: (TOP_ORDER,)}


@dataclass(frozen=True)
class Warped(Curve):
    """T₀(z) … T_order(z), where z is Σ bend((x − c)/w) scaled to [−1, 1].

    Attributes
    ----------
    bend
        "asinh" is a logarithm far from c; "atan" levels off slowly, and "tanh" exponentially.
    places
        The (c, w) of each term of the sum: numbers, or (G, 1) for a batch of G axes.
    growth
        The prior expects the curve's detail to be of the size exp(growth · z).
    """

    bend: str = "asinh"
    places: tuple[tuple[Any, Any], ...] = ()
    growth: float = 0.0

    name = "warped"
    saved = (*Curve.saved, "bend", "places", "growth")
    is_offered: ClassVar[bool] = False
    is_found: ClassVar[bool] = True

    @cached_property
    def warp(self) -> Warp:
        unscaled = Warp(self.bend, self.places)
        start, end = unscaled(self.lower), unscaled(self.upper)
        return Warp(self.bend, self.places, (start + end) / 2, (end - start) / 2)

    @cached_property
    def _of_u(self) -> Warp:
        """The same axis as a function of the scaled x."""
        places = tuple(
            ((c - self.centre) / self.half_width, w / self.half_width) for c, w in self.places
        )
        return self.warp._replace(places=places)

    @property
    def words(self) -> str:
        (c, w), *more = self.places
        if more and w < JUMP * more[0][1]:
            return "curve with a jump"
        where = "at the start" if c < self.lower else "at the end" if c > self.upper else "inside"
        return f"polynomial on an axis stretched {'at both ends' if more else where}"

    def describe(self) -> str:
        return f"A {self.words}, of learned order."

    def candidates(self, orders: range) -> tuple[Ints, Ints]:
        if len(orders) == 1:
            return super().candidates(orders)
        pairs = {(min(m, self.order), j) for j, own in enumerate(ORDERS.values()) for m in own}
        order, shape = np.transpose(sorted(pairs))
        return order, shape

    def prior_roots(self) -> Floats:
        return stationary_roots(self.order, tuple(ORDERS), self.growth)

    def expression(self, u: Any, xp: Any) -> list[Any]:
        return chebyshev_series(self._of_u(u, xp), self.order, xp)

    @cached_property
    def _in_z(self) -> Polynomial:
        return Polynomial(-1.0, 1.0, self.order)

    def fill(self, x: Floats, out: Floats) -> None:
        self._in_z.fill(self._of_u(self.scaled(x)), out)

    def scaled_slopes(self, u: Floats) -> Floats:
        return self._in_z.scaled_slopes(self._of_u(u)) * self._of_u.slope(u)[..., None]

    def terms(self, order: int) -> list[Term]:
        return self._in_z.terms(order)

    def to_terms(self, order: int, origin: Any = 0.0, unit: Any = 1.0) -> Floats:
        return self._in_z.to_terms(order)

    def _nodes(self, order: int, lower: float, upper: float) -> Floats:
        """Chebyshev points in z, with some that are even in x, which z may all but skip."""
        steps = np.sinh(np.linspace(-30, 30, 1201))
        even = chebyshev.chebpts2(33)
        u = np.unique(np.clip([c + w * steps for c, w in self._of_u.places], -1, 1))
        return np.append(np.interp(super()._nodes(order, lower, upper), self._of_u(u), u), even)
