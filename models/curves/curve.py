"""What every curve y(x) = Σ wⱼ φⱼ(x; θ) offers: columns to fit in, and terms to report in."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.polynomial import chebyshev

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.curves.shapes import SHAPES, shortened
from bayescurve.models.errors import InputError
from bayescurve.models.kinds import Kind
from bayescurve.models.parameters import Parameter, Values
from bayescurve.models.spelling import option
from bayescurve.models.transforms import TRANSFORMS

MAX_ORDER = 100
USUAL_ORDER = 20  # the highest that is averaged over, unless another is asked for
DECAYS = (1.0, 0.7, 0.5, 0.3)
LEAST_CELLS = 64
CELLS_PER_TURN = 6  # between a maximum and the next minimum of the fastest column
FIRST_STEP, GROWTH = 2e-3, 1.25  # of the cells beyond the range of the data


class Term(NamedTuple):
    """A readable function of v = g(x), the transformed x.

    "power": Π_d ((v_d − origin_d)/unit_d)^value_d.   "knot": |(v − value)/unit|³.
    "exp": of (v − c) · rate for the value (c, rate); for (c, rate, w), that of |v − c| · rate,
    times 1 + tanh((v − c)/w).
    "cos" and "sin": of 2π · value[0] · v / value[1], times the "exp" of any further values.
    "tone": f(2π v / period) for the value (name of f, period); for (…, c, w), times (v − c)/w.
    "folded": another term of the `phase` of v, for the value (that term, start, period).
    "feature": f(z) · z^power with z = (v − c)/w, for the value (name of f, power, c, w).
    """

    kind: Literal["power", "knot", "cos", "sin", "exp", "tone", "folded", "feature"]
    value: Any

    def __call__(self, v: Floats, origin: Any = 0.0, unit: Any = 1.0) -> Floats:
        if self.kind == "power":
            scaled = ((v - origin) / unit).reshape(-1, len(self.value))
            return np.asarray(
                prod(own**power for own, power in zip(scaled.T, self.value, strict=True))
            )
        if self.kind == "knot":
            return np.asarray(np.abs((v - self.value) / unit) ** 3)
        if self.kind == "exp":
            c, rate, *w = self.value
            if w:
                return np.asarray(np.exp(np.abs(v - c) * rate) * (1 + np.tanh((v - c) / w[0])))
            return np.asarray(np.exp((v - c) * rate))
        if self.kind == "tone":
            name, period, *drift = self.value
            size = (v - drift[0]) / drift[1] if drift else 1.0
            return np.asarray(size * Term(name, (1, period))(v))
        if self.kind == "folded":
            term, start, period = self.value
            return np.asarray(term(phase(v, start, period, np)))
        if self.kind == "feature":
            shape, power, c, w = self.value
            return np.asarray(SHAPES[shape].value((v - c) / w, np) * ((v - c) / w) ** power)
        wave = np.cos if self.kind == "cos" else np.sin
        harmonic, period, *envelope = self.value
        size = Term("exp", envelope)(v) if envelope else 1.0
        return np.asarray(size * wave(2 * np.pi * harmonic * v / period))


def phase(x: Any, start: Any, period: float, xp: Any) -> Any:
    """From −½ at `start` to ½ just before each further period."""
    turns = (x - start) / period
    return turns - xp.floor(turns) - 0.5


# The name of each bend in NumPy and PyTensor, and its derivative.
BENDS: dict[str, tuple[str, Callable[[Floats], Floats]]] = {
    "asinh": ("arcsinh", lambda v: 1 / np.hypot(1, v)),
    "atan": ("arctan", lambda v: np.hypot(1, v) ** -2),
    "tanh": ("tanh", lambda v: 1 - np.tanh(v) ** 2),
}


class Warp(NamedTuple):
    """A learned axis: z = (Σ bend((x − c)/w) − middle)/half over the (c, w) of `places`."""

    bend: str
    places: tuple[tuple[Any, Any], ...]
    middle: Any = 0.0
    half: Any = 1.0

    def __call__(self, x: Any, xp: Any = np) -> Any:
        bend = getattr(xp, BENDS[self.bend][0])
        return (sum(bend((x - c) / w) for c, w in self.places) - self.middle) / self.half

    def slope(self, x: Floats) -> Floats:
        slopes = (BENDS[self.bend][1]((x - c) / w) / w for c, w in self.places)
        return np.asarray(sum(slopes) / self.half)

    def rounded(self, digits: int) -> "Warp":
        """With each c as fine as its w, and `middle` as fine as `half`."""
        places = tuple(shortened(c, w, digits) for c, w in self.places)
        return Warp(self.bend, places, *shortened(self.middle, self.half, digits))


@dataclass(frozen=True)
class Curve(Kind, ABC):
    """K columns, of which the first is constant and a lower order uses the leading ones.

    Attributes
    ----------
    lower, upper
        The range of x in the user's units: numbers, tuples for several inputs, or (G, 1) for a
        batch of G curves.
    order
        The highest order.
    transform
        The name of g. The columns are functions of u = (g(x) − centre)/half_width, in [−1, 1].
    theta
        The values of the parameters in `priors`, once they are `given`.
    """

    lower: Any
    upper: Any
    order: int
    transform: str | None = None
    theta: Values = field(default_factory=dict, compare=False, kw_only=True)

    kinds: ClassVar[dict[str, Any]] = {}
    saved: ClassVar[tuple[str, ...]] = ("lower", "upper", "order", "transform")

    # Whether the columns stay the same as the order rises, so that orders can be averaged over.
    nested: ClassVar[bool] = True
    # Whether the terms are the powers 0, 1, … of a single x.
    in_powers: ClassVar[bool] = False
    # Whether `basis` can name it.
    is_offered: ClassVar[bool] = True
    # Whether its settings come from a search among many curves.
    is_found: ClassVar[bool] = False
    # The orders that it can have. A curve of a set form has just one.
    orders: ClassVar[range] = range(MAX_ORDER + 1)

    @classmethod
    def usual_order(cls, rows: int) -> int | None:
        """The order to use when none is given, or None to average over orders."""
        return None if cls.nested else cls.orders[0]

    @property
    def inputs(self) -> int:
        return 1

    @property
    def cycle(self) -> float | None:
        """The period in x, if the curve repeats."""
        return None

    @property
    def warp(self) -> Warp | None:
        """The axis whose powers its terms are, if that is not the transformed x."""
        return None

    @property
    def words(self) -> str:
        """Its kind, for a table of alternatives."""
        return self.name

    def priors(self) -> tuple[Parameter, ...]:
        """θ: what the columns depend on besides x."""
        return ()

    def parameters(self) -> tuple[Parameter, ...]:
        """What is still unknown of θ: all of it, or nothing once it is `given`."""
        return () if self.theta else self.priors()

    def given(self, values: Values) -> Self:
        """With θ taken from `values`. Values of shape (S, 1) give S sets of columns."""
        own = {parameter.name: values[parameter.name] for parameter in self.parameters()}
        return replace(self, theta=own) if own else self

    def tidied(self) -> Self:
        """With the settings that a search found cut to the digits that matter."""
        return self

    def describe(self) -> str:
        """The curve as a sentence, where its order alone would not say what it is."""
        return ""

    def transformed(self, x: Any) -> Floats:
        values: Any = np.asarray(x) if isinstance(x, tuple | list) else x
        return TRANSFORMS[self.transform].forward(values)

    def argument(self, x: Any) -> Floats:
        """The v of its terms."""
        return self.transformed(x) if self.warp is None else np.asarray(self.warp(np.asarray(x)))

    @cached_property
    def centre(self) -> Any:
        return (self.transformed(self.lower) + self.transformed(self.upper)) / 2

    @cached_property
    def half_width(self) -> Any:
        half = abs(self.transformed(self.upper) - self.transformed(self.lower)) / 2
        return half + (half <= 0)

    def scaled(self, x: Floats) -> Floats:
        """u."""
        return np.asarray((self.transformed(x) - self.centre) / self.half_width)

    def unscaled(self, u: Floats) -> Floats:
        """The x that has this u."""
        return TRANSFORMS[self.transform].inverse(self.centre + self.half_width * u)

    def stretch(self, x: Floats) -> Floats:
        """du/dx for a single x; infinite at 0 under the sqrt transform."""
        return np.asarray(TRANSFORMS[self.transform].slope(x) / self.half_width)

    def grid(self, count: int) -> Floats:
        """(…, count) rising x over the range of a single x, even after any transform."""
        x = np.sort(self.unscaled(np.linspace(-1, 1, count)))
        x[..., :1], x[..., -1:] = self.lower, self.upper
        return np.asarray(np.clip(x, self.lower, self.upper))

    @property
    def size(self) -> int:
        return len(self.degrees)

    @cached_property
    def degrees(self) -> Ints:
        """(K,) the lowest order that has each column."""
        return np.arange(self.order + 1)

    def count(self, order: int) -> int:
        """The number of columns that an order uses."""
        return int(np.count_nonzero(self.degrees <= order))

    def candidates(self, orders: range) -> tuple[Ints, Ints]:
        """The order and the shape of each Gaussian in the smooth prior."""
        shapes = len(self.prior_roots())
        return np.repeat(orders, shapes), np.tile(np.arange(shapes), len(orders))

    def prior_roots(self) -> Floats:
        """(shapes, K − 1, K − 1) lower-triangular roots of the smooth prior's covariances at α = 1.

        Unless a curve knows better, a column of degree j has standard deviation ρ^(j−1).
        """
        sd = np.array(DECAYS)[:, None] ** (self.degrees[1:] - 1)
        return np.asarray(sd[:, None, :] * np.eye(self.size - 1))

    def seams(self) -> Floats:
        """(m, K) the jumps of the columns that their slopes do not show, and that must cancel."""
        return np.zeros((0, self.size))

    @abstractmethod
    def expression(self, u: Any, xp: Any) -> list[Any]:
        """The K columns at u, where `xp` is `numpy` or a module like it."""

    @abstractmethod
    def scaled_slopes(self, u: Floats) -> Floats:
        """(…, n, K) the derivatives of the columns with respect to u, for a single x."""

    def columns(self, x: Floats) -> Floats:
        """(…, n, K) at x. Each column is contiguous in memory, as LAPACK wants it."""
        return np.moveaxis(
            np.array(np.broadcast_arrays(*self.expression(self.scaled(x), np))), 0, -1
        )

    def fill(self, x: Floats, out: Floats) -> None:
        """Write `columns` into `out`. Doing so in place saves a copy on large data."""
        out[...] = self.columns(x)

    @abstractmethod
    def terms(self, order: int) -> list[Term]:
        """The readable terms of an order, as many as it has columns."""

    def to_terms(self, order: int, origin: Any = 0.0, unit: Any = 1.0) -> Floats:
        """(…, k, k) taking the weights of an order to the coefficients of its terms.

        Unless a curve knows better, its columns are its terms.
        """
        return np.eye(self.count(order))

    def from_terms(self, order: int) -> Floats:
        """The inverse of `to_terms`."""
        return np.linalg.inv(self.to_terms(order))

    def from_narrower(self, narrow: Self, shift: float) -> Floats | None:
        """M with Φ = Φ_narrow M, where `narrow` is this curve over a part of its range.

        `shift` is where x counted as 0 for `narrow`. None says that there is no such M, so that
        the range must be known before any row is reduced.
        """
        return None

    def mesh(self, order: int, lower: float, upper: float) -> Floats:
        """Rising u from `lower` to `upper`, so close that each cell holds about a parabola.

        The nodes between the two ends do not move when those do.
        """
        reach = max(abs(lower), abs(upper), 1.0)
        beyond = 1 + FIRST_STEP * GROWTH ** np.arange(np.log(reach / FIRST_STEP) / np.log(GROWTH))
        parts = [self._nodes(order, lower, upper), beyond, -beyond, np.array([lower, upper])]
        nodes = np.unique(np.concatenate(parts))
        return np.asarray(nodes[(nodes >= lower) & (nodes <= upper)])

    def _nodes(self, order: int, lower: float, upper: float) -> Floats:
        return np.asarray(chebyshev.chebpts2(max(LEAST_CELLS, CELLS_PER_TURN * order) + 1))


def spanning(x: Floats, through: tuple[Any, float] | None = None) -> tuple[Any, Any]:
    """The `lower` and `upper` of (N,) or (N, D) x. A point that the curve must meet counts too."""
    ends = np.array([x.min(axis=0), x.max(axis=0), *([through[0]] if through else [])])
    lower, upper = ends.min(axis=0).tolist(), ends.max(axis=0).tolist()
    return (lower, upper) if x.ndim == 1 else (tuple(lower), tuple(upper))


def require_spread(curve: Curve) -> None:
    """Refuse a range of x that cannot show anything but a constant."""
    same = np.equal(curve.lower, curve.upper)
    if same.any() and curve.order:
        which, remedy = "x", f"{option('order', 0)} gives the mean of y"
        if curve.inputs > 1:
            which, remedy = f"value of input {same.argmax() + 1}", "leave that input out"
        raise InputError(f"every {which} is the same, so the data show no curve: {remedy}")
