"""Cubic pieces that meet smoothly, in a kink or in a jump: a spline with free knots.

With z = (x − c)/w, a knot at c adds z^p tanh z to one cubic. w is a fraction of the step between
the rows, so this is the truncated power ±z^p: a jump for p = 0, a kink for 1, a bend for 2 or 3.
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
NODES = chebyshev.chebpts1(6) * 0.45 + 0.5  # in each piece, clear of its knots


@dataclass(frozen=True)
class Piecewise(Curve):
    """`knots` holds the (c, w, p) of each term by rising c, and the order is 3 plus their number.

    The columns are those terms made orthonormal, with every piece counting the same. So the prior
    finds a narrow pulse as likely as a broad one of that height.
    """

    knots: tuple[tuple[Any, float, int], ...] = ()

    name = "piecewise"
    saved = (*Curve.saved, "knots")
    nested = False
    orders = range(1)
    is_offered: ClassVar[bool] = False
    is_found: ClassVar[bool] = True

    @cached_property
    def _cubic(self) -> Polynomial:
        return Polynomial(self.lower, self.upper, DEGREE)

    @cached_property
    def _in_u(self) -> list[tuple[Any, float, int]]:
        centre, half = self.centre, self.half_width
        return [((c - centre) / half, w / half, p) for c, w, p in self.knots]

    @property
    def words(self) -> str:
        return "curve in pieces"

    def describe(self) -> str:
        places = {(c, w) for c, w, _ in self.knots}
        jumps = ", ".join(f"{shortened(c, w, -1)[0]:.10g}" for c, w, p in self.knots if not p)
        ending = f", with jumps at x = {jumps}" if jumps else ""
        return f"A curve in {len(places) + 1} cubic pieces{ending}."

    def tidied(self) -> Self:
        return replace(self, knots=tuple((*shortened(c, w, 2), p) for c, w, p in self.knots))

    def prior_roots(self) -> Floats:
        return np.asarray(np.eye(self.order)[None] / np.sqrt(self.order))

    def _powers(self, u: Any, xp: Any) -> list[Any]:
        """The terms, scaled to about 1 at the ends of the range."""
        bent = [(u - c) ** p * xp.tanh((u - c) / w) for c, w, p in self._in_u]
        return self._cubic.expression(u, xp) + bent

    @cached_property
    def _to_columns(self) -> Floats:
        """(…, K, K) upper triangular."""
        places = [c for c, _, _ in self._in_u]
        edges = np.stack(np.broadcast_arrays(-1.0, *places, 1.0), axis=-1)
        edges = edges.reshape(*edges.shape[:-2], -1)
        edges = edges[..., np.append(True, np.diff(np.atleast_2d(edges)[0]) > 0)]
        u = edges[..., :-1, None] + np.diff(edges)[..., None] * NODES
        u = u.reshape(*u.shape[:-2], -1)
        r = np.linalg.qr(np.stack(np.broadcast_arrays(*self._powers(u, np)), axis=-1), "r")
        # A saved fit holds weights of these columns, so their signs must not be left to LAPACK.
        r *= np.sign(np.linalg.diagonal(r))[..., None]
        return np.asarray(np.linalg.inv(r / r[..., :1, :1]))

    def columns(self, x: Floats) -> Floats:
        powers = np.stack(np.broadcast_arrays(*self._powers(self.scaled(x), np)), axis=-1)
        return np.asarray(powers @ self._to_columns)

    def expression(self, u: Any, xp: Any) -> list[Any]:
        columns = xp.stack([own + 0 * u for own in self._powers(u, xp)], axis=-1) @ self._to_columns
        return [columns[..., j] for j in range(self.size)]

    def scaled_slopes(self, u: Floats) -> Floats:
        def slope(c: float, w: float, p: int) -> Floats:
            side = np.tanh((u - c) / w)
            return np.asarray(
                p * (u - c) ** max(p - 1, 0) * side + (u - c) ** p * (1 - side**2) / w
            )

        slopes = [self._cubic.scaled_slopes(u), *(slope(*own) for own in self._in_u)]
        return np.asarray(np.column_stack(slopes) @ self._to_columns)

    def terms(self, order: int) -> list[Term]:
        bent = [Term("feature", ("step", p, c, w)) for c, w, p in self.knots]
        return self._cubic.terms(DEGREE) + bent

    def to_terms(self, order: int, origin: Any = 0.0, unit: Any = 1.0) -> Floats:
        sizes = np.diag([w**p for _, w, p in self._in_u])
        cubic = self._cubic.to_terms(DEGREE, origin, unit)
        return np.asarray(block_diag(cubic, sizes) @ self._to_columns)

    def _nodes(self, order: int, lower: float, upper: float) -> Floats:
        places = dict.fromkeys((c, w) for c, w, _ in self._in_u)
        edges = [-1.0, *(c for c, _ in places), 1.0]
        within = np.linspace(edges[:-1], edges[1:], 13).ravel()
        near = [c + w * np.sinh(np.linspace(-3.5, 3.5, 15)) for c, w in places]
        return np.concatenate([super()._nodes(DEGREE, lower, upper), within, *near]).clip(-1, 1)
