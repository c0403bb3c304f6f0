"""Pieces that meet smoothly, in a kink or in a jump: a spline with free knots.

With z = (x − c)/w, a knot at c adds z^p tanh z to one polynomial trend. w is a fraction of the step
between the rows, so this is the truncated power ±z^p: a jump for p = 0, a kink for 1, or a bend.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.polynomial import chebyshev
from scipy.linalg import block_diag

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve, Term
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.curves.shapes import shortened

DEGREE = 3
DETAIL_SIZES = (0.3, 0.05, 0.008)  # of a trend's terms beyond the cubic, beside all the others


@dataclass(frozen=True)
class Piecewise(Curve):
    """`knots` holds the (c, w, p) of each term by rising c. The order counts them and the trend's.

    The columns are those terms made orthonormal, with every piece counting the same. So the prior
    finds a narrow pulse as likely as a broad one of that height.
    """

    knots: tuple[tuple[float, float, int], ...] = ()
    trend: int = DEGREE

    name = "piecewise"
    saved = (*Curve.saved, "knots", "trend")
    nested = False
    orders = range(1)
    is_offered: ClassVar[bool] = False
    is_found: ClassVar[bool] = True

    @cached_property
    def _trend(self) -> Polynomial:
        return Polynomial(self.lower, self.upper, self.trend)

    @cached_property
    def _in_u(self) -> list[tuple[float, float, int]]:
        centre, half = self.centre, self.half_width
        return [((c - centre) / half, w / half, p) for c, w, p in self.knots]

    @property
    def words(self) -> str:
        return "curve in pieces"

    def describe(self) -> str:
        places = {(c, w) for c, w, _ in self.knots}
        jumps = ", ".join(f"{shortened(c, w, -1)[0]:z.10g}" for c, w, p in self.knots if not p)
        ending = f", with jumps at x = {jumps}" if jumps else ""
        return f"A curve in {len(places) + 1} pieces on a trend of order {self.trend}{ending}."

    def tidied(self) -> Self:
        return replace(self, knots=tuple((*shortened(c, w, 2), p) for c, w, p in self.knots))

    def prior_roots(self) -> Floats:
        main, detail = DEGREE + len(self.knots), self.trend - DEGREE
        sizes = DETAIL_SIZES if detail else (0.0,)
        sds = (np.repeat([1.0, size], [main, detail]) / np.sqrt(main) for size in sizes)
        return np.array([np.diag(sd) for sd in sds])

    def _powers(self, u: Any, xp: Any) -> list[Any]:
        """The terms, scaled to about 1 at the ends of the range."""
        bent = [(u - c) ** p * xp.tanh((u - c) / w) for c, w, p in self._in_u]
        return self._trend.expression(u, xp) + bent

    @cached_property
    def _to_columns(self) -> Floats:
        """(K, K). The columns come from the cubic, then the knots, then the rest of the trend."""
        edges = np.unique([-1.0, *(c for c, _, _ in self._in_u), 1.0])
        clear_of_knots = chebyshev.chebpts1(self.trend + 3) * 0.45 + 0.5
        u = (edges[:-1, None] + np.diff(edges)[:, None] * clear_of_knots).ravel()
        ranks = np.r_[: DEGREE + 1, self.trend + 1 : self.size, DEGREE + 1 : self.trend + 1]
        r = np.linalg.qr(np.column_stack(self._powers(u, np))[:, ranks], "r")
        # A saved fit holds weights of these columns, so their signs must not be left to LAPACK.
        r *= np.sign(np.diag(r))[:, None]
        return np.asarray(np.linalg.inv(r / r[0, 0])[np.argsort(ranks)])

    def columns(self, x: Floats) -> Floats:
        return np.asarray(np.stack(self._powers(self.scaled(x), np), axis=-1) @ self._to_columns)

    def expression(self, u: Any, xp: Any) -> list[Any]:
        columns = xp.stack([own + 0 * u for own in self._powers(u, xp)], axis=-1) @ self._to_columns
        return [columns[..., j] for j in range(self.size)]

    def scaled_slopes(self, u: Floats) -> Floats:
        def slope(c: float, w: float, p: int) -> Floats:
            side = np.tanh((u - c) / w)
            return np.asarray(
                p * (u - c) ** max(p - 1, 0) * side + (u - c) ** p * (1 - side**2) / w
            )

        slopes = [self._trend.scaled_slopes(u), *(slope(*own) for own in self._in_u)]
        return np.asarray(np.column_stack(slopes) @ self._to_columns)

    def terms(self, order: int) -> list[Term]:
        bent = [Term("feature", ("step", p, c, w)) for c, w, p in self.knots]
        return self._trend.terms(self.trend) + bent

    def to_terms(self, order: int, origin: Any = 0.0, unit: Any = 1.0) -> Floats:
        sizes = np.diag([w**p for _, w, p in self._in_u])
        trend = self._trend.to_terms(self.trend, origin, unit)
        return np.asarray(block_diag(trend, sizes) @ self._to_columns)

    def _nodes(self, order: int, lower: float, upper: float) -> Floats:
        places = dict.fromkeys((c, w) for c, w, _ in self._in_u)
        edges = [-1.0, *(c for c, _ in places), 1.0]
        within = np.linspace(edges[:-1], edges[1:], 13).ravel()
        near = [c + w * np.sinh(np.linspace(-3.5, 3.5, 15)) for c, w in places]
        return np.concatenate([super()._nodes(self.trend, lower, upper), within, *near]).clip(-1, 1)
