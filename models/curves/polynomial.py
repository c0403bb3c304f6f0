"""Polynomials in one input, as Chebyshev series."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.polynomial import chebyshev

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve, Term
from bayescurve.models.curves.kernels import polynomial_roots
from bayescurve.models.errors import InputError

LARGEST_DECADE = 280  # of a power of x, and so of its coefficient


@dataclass(frozen=True)
class Polynomial(Curve):
    """T₀(u) … T_order(u), reported as powers of x."""

    name = "polynomial"
    in_powers = True

    def prior_roots(self) -> Floats:
        return polynomial_roots(self.order)

    def expression(self, u: Any, xp: Any) -> list[Any]:
        return chebyshev_series(u, self.order, xp)

    def fill(self, x: Floats, out: Floats) -> None:
        u, columns = self.scaled(x), list(np.moveaxis(out, -1, 0))
        columns[0][...], out[..., 1:2], twice = 1.0, u[..., None], 2 * u
        for before, last, column in zip(columns, columns[1:], columns[2:], strict=False):
            np.multiply(twice, last, out=column)
            column -= before

    def scaled_slopes(self, u: Floats) -> Floats:
        derivative = _derivative(self.size)
        return np.asarray(chebyshev.chebvander(u, len(derivative) - 1) @ derivative)

    def terms(self, order: int) -> list[Term]:
        return [Term("power", (j,)) for j in range(order + 1)]

    def to_terms(self, order: int, origin: Any = 0.0, unit: Any = 1.0) -> Floats:
        shift, slope = (origin - self.centre) / self.half_width, unit / self.half_width
        matrix = np.tile(np.eye(order + 1), (*np.shape(shift)[:-1], 1, 1))
        for j in range(1, order + 1):
            times_u = shift * matrix[..., j - 1]
            times_u[..., 1:] += slope * matrix[..., :-1, j - 1]
            matrix[..., j] = times_u if j == 1 else 2 * times_u - matrix[..., j - 2]
        return matrix

    def from_terms(self, order: int) -> Floats:
        reach = abs(self.centre) + self.half_width
        if abs(np.log10(reach)) * order > LARGEST_DECADE:
            raise InputError(
                f"x^{order} is beyond the range of floating-point numbers for x near {reach:.3g}: "
                "change the units of x, or use lower powers"
            )
        # No term cancels here, as they would in an inverse.
        times_u, matrix = _times_u(order), np.eye(order + 1)
        for j in range(1, order + 1):
            last = matrix[:, j - 1]
            matrix[:, j] = self.centre * last + self.half_width * (times_u @ last)
        return matrix

    def from_narrower(self, narrow: Self, shift: float) -> Floats:
        """Column j is the series in the narrow u of T_j(slope·u + offset).

        No entry exceeds 2, however narrow the range, so nothing is lost.
        """
        # Rows at a single x say nothing of a slope, and their half-width of 1 means nothing.
        spread = narrow.transformed(narrow.lower) != narrow.transformed(narrow.upper)
        slope = narrow.half_width * spread / self.half_width
        offset = (narrow.centre - self.centre) / self.half_width
        times_u, matrix = _times_u(self.order), np.eye(self.size)
        for j in range(1, self.size):
            times_v = slope * (times_u @ matrix[:, j - 1]) + offset * matrix[:, j - 1]
            matrix[:, j] = times_v if j == 1 else 2 * times_v - matrix[:, j - 2]
        return matrix


def chebyshev_series(u: Any, order: int, xp: Any) -> list[Any]:
    """T₀(u) … T_order(u), by T_j = 2u T_{j−1} − T_{j−2}."""
    series, twice = [xp.ones_like(u), u], 2 * u
    while len(series) <= order:
        series.append(twice * series[-1] - series[-2])
    return series[: order + 1]


def _times_u(order: int) -> Floats:
    """What multiplies a Chebyshev series by u: u T_j = (T_{j+1} + T_{j−1})/2, and u T₀ = T₁."""
    matrix = (np.eye(order + 1, k=1) + np.eye(order + 1, k=-1)) / 2
    matrix[1:2, 0] = 1.0
    return matrix


@cache
def _derivative(size: int) -> Floats:
    """Column j holds the Chebyshev series of the slope of T_j."""
    return np.asarray(chebyshev.chebder(np.eye(size)))
