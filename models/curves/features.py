"""A gentle trend, with peaks, steps or kinks on it.

With v = (x − c)/w, a feature is its plain shape f(v) plus Hermite functions of v. Those fade within
a few widths, so they correct the shape where it lies and leave the rest of the curve alone.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import zip_longest
from math import factorial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.polynomial import hermite
from scipy.linalg import block_diag

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.curves.curve import Curve, Term
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.curves.shapes import SHAPES, shortened

TOP_ORDER = 14
TREND, TREND_DECAY = 3, 0.3
# The shapes of the prior. Beside the feature itself, they give the size of the trend and of the
# first correction, the power of j by which the j-th is smaller, and the order. Real shapes are less
# smooth than a geometric decay would have them, and its bands would be too narrow.
PRIORS = [
    (trend, *corrections)
    for trend in (0.15, 0.6)
    for corrections in ((0.12, 1.25, 8), (0.3, 1.0, TOP_ORDER), (0.6, 0.6, TOP_ORDER))
]
REACH = 8.0  # in v: beyond it, no correction is left


class Feature(NamedTuple):
    """A key of `SHAPES`, its place and its width."""

    shape: str
    c: Any
    w: Any


@dataclass(frozen=True)
class Features(Curve):
    """A cubic, and `order` columns for each of the `features`, or as many as its `limits` allow."""

    features: tuple[tuple[str, float, float], ...] = ()
    limits: tuple[int, ...] = ()

    name = "features"
    saved = (*Curve.saved, "features", "limits")
    is_offered: ClassVar[bool] = False
    is_found: ClassVar[bool] = True

    @cached_property
    def _trend(self) -> Polynomial:
        return Polynomial(self.lower, self.upper, TREND)

    @cached_property
    def _in_u(self) -> list[Feature]:
        centre, half = self.centre, self.half_width
        return [Feature(shape, (c - centre) / half, w / half) for shape, c, w in self.features]

    @property
    def words(self) -> str:
        counts = Counter(sorted(shape.split()[-1] for shape, _, _ in self.features))
        named = (
            f"a {noun}" if count == 1 else f"{count} {noun}s" for noun, count in counts.items()
        )
        return f"trend with {' and '.join(named)}"

    def each_order(self, order: int) -> list[int]:
        """The number of columns that each feature has at an order."""
        return [min(order, own) for own in self.limits] or [order] * len(self.features)

    @property
    def rigid(self) -> list[int]:
        """The features whose corrections cannot mimic a change in c and w, as no kink's can."""
        each = zip(self.features, self.each_order(self.order), strict=True)
        return [j for j, (own, order) in enumerate(each) if order < 3 or own[0] == "kink"]

    def describe(self) -> str:
        places = ", ".join(f"{shortened(c, w, 2)[0]:.10g}" for _, c, w in self.features)
        return f"A {self.words}, of learned shape, at x = {places}."

    def tidied(self) -> Self:
        short = tuple((shape, *shortened(c, w, 6)) for shape, c, w in self.features)
        return replace(self, features=short)

    @cached_property
    def degrees(self) -> Ints:
        of_features = _by_order(range(1, own + 1) for own in self.each_order(self.order))
        return np.append(np.zeros(TREND + 1, np.intp), of_features)

    def candidates(self, orders: range) -> tuple[Ints, Ints]:
        return np.minimum([own[-1] for own in PRIORS], self.order), np.arange(len(PRIORS))

    def prior_roots(self) -> Floats:
        return _prior_roots(tuple(self.degrees[TREND + 1 :].tolist()))

    def expression(self, u: Any, xp: Any) -> list[Any]:
        def columns(own: Feature, order: int) -> list[Any]:
            v, degrees = (u - own.c) / own.w, _corrections(own.shape, order)
            plain = _height(own) * SHAPES[own.shape].value(v, xp)
            return [plain, *_hermite(v, degrees.stop, xp)[degrees.start :]]

        each = map(columns, self._in_u, self.each_order(self.order))
        return self._trend.expression(u, xp) + _by_order(each)

    def scaled_slopes(self, u: Floats) -> Floats:
        def slopes(own: Feature, order: int) -> list[Any]:
            v, degrees = (u - own.c) / own.w, _corrections(own.shape, order)
            h = _hermite(v, degrees.stop + 1, np)
            in_v = [v * h[j] - np.sqrt(2 * j + 2) * h[j + 1] for j in degrees]
            return [slope / own.w for slope in (_height(own) * SHAPES[own.shape].slope(v), *in_v)]

        each = map(slopes, self._in_u, self.each_order(self.order))
        return np.column_stack([self._trend.scaled_slopes(u), *_by_order(each)])

    def terms(self, order: int) -> list[Term]:
        def terms(feature: tuple[str, float, float], order: int) -> list[Term]:
            shape, c, w = feature
            each = [(shape, 0), *(("peak", power) for power in _corrections(shape, order))]
            return [Term("feature", (*own, c, w)) for own in each]

        each = map(terms, self.features, self.each_order(order))
        return self._trend.terms(TREND) + _by_order(each)

    def to_terms(self, order: int, origin: Any = 0.0, unit: Any = 1.0) -> Floats:
        orders = self.each_order(order)
        owners = np.array(_by_order([j] * own for j, own in enumerate(orders)), int)
        features = np.zeros((len(owners), len(owners)))
        for j, own in enumerate(self._in_u):
            degrees, block = _corrections(own.shape, orders[j]), np.ix_(owners == j, owners == j)
            plain = [] if degrees.start else [_height(own)]
            features[block] = block_diag(*plain, _hermite_powers(degrees.stop))
        return np.asarray(block_diag(self._trend.to_terms(TREND, origin, unit), features))

    def _nodes(self, order: int, lower: float, upper: float) -> Floats:
        close = np.sinh(np.linspace(-1, 1, 12 * order + 41) * np.arcsinh(REACH))
        far = REACH * 1.3 ** np.arange(1, 40)
        near = [c + w * np.concatenate([close, far, -far]) for _, c, w in self._in_u]
        return np.append(super()._nodes(TREND, lower, upper), np.clip(near, -1, 1))


@lru_cache
def _prior_roots(degrees: tuple[int, ...]) -> Floats:
    trend, j = TREND_DECAY ** np.arange(TREND), np.array(degrees) - 1
    sds = [
        np.append(size * trend, 2 * np.where(j == 0, 1.0, first * np.maximum(j, 1) ** -power))
        for size, first, power, _ in PRIORS
    ]
    return np.array([np.diag(sd) for sd in sds])


def _corrections(shape: str, order: int) -> range:
    """The degrees of the Hermite functions. A Gaussian peak is itself the one of degree 0."""
    first = int(shape == "peak")
    return range(first, first + order - 1)


def _height(feature: Feature) -> Any:
    """What makes a plain shape about 1 high over the range, for w in units of u."""
    return feature.w if feature.shape == "kink" else 1.0


def _by_order(features: Iterable[Iterable[Any]]) -> list[Any]:
    """The first column of each feature, then the second of each, and so on."""
    return [own for columns in zip_longest(*features) for own in columns if own is not None]


def _hermite(v: Any, count: int, xp: Any) -> list[Any]:
    """H_j(v) exp(−v²/2)/√(2^j j!) for j below `count`."""
    series = [0.0, xp.exp(-(v**2) / 2)]
    for j in range(1, count):
        series.append(np.sqrt(2 / j) * v * series[-1] - np.sqrt(1 - 1 / j) * series[-2])
    return series[1 : count + 1]


def _hermite_powers(count: int) -> Floats:
    """Column j holds the coefficients of H_j(v)/√(2^j j!) in rising powers of v."""
    matrix = np.zeros((count, count))
    for j in range(count):
        matrix[: j + 1, j] = hermite.herm2poly(np.eye(j + 1)[j]) / np.sqrt(2.0**j * factorial(j))
    return matrix
