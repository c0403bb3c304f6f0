"""The data, the model and its solution: what every answer, check and plot starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bayescurve.analysis.assumptions import Assumption
from bayescurve.analysis.dataset import Dataset
from bayescurve.analysis.pooled import Pooled
from bayescurve.models.arrays import Flags, Floats, Ints
from bayescurve.models.curves.curve import Curve, spanning
from bayescurve.models.curves.law import Law
from bayescurve.models.engines.engine import Engine
from bayescurve.models.errors import InputError
from bayescurve.models.model import Model
from bayescurve.models.posterior.posterior import Posterior
from bayescurve.models.posterior.solution import Solution
from bayescurve.models.rows import Rows
from bayescurve.models.transforms import TRANSFORMS, Transform

MOST_KNOTS = 512
GAP = 10.0  # an empty stretch this many times as long as the rest of the range is outside the data


@dataclass(frozen=True, eq=False)
class Fitted:
    """A finished fit.

    Attributes
    ----------
    y_scale
        The name of the transform of y, if there is one.
    noise_odds
        If the data chose the noise model, the log odds for it over Gaussian noise, which has 0.
    options
        The keywords of `fit` that were in force, for the record.
    alternatives
        The kinds of curve and noise that were weighed, and the probability of each pair.
    pooled
        If the curve is one of several that were fitted together, what it is to the others.
    """

    data: Dataset
    engine: Engine
    solution: Solution
    y_scale: str | None = None
    noise_odds: float | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    alternatives: tuple[tuple[str, str, float], ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    pooled: Pooled | None = None

    @property
    def posterior(self) -> Posterior:
        return self.solution.posterior

    @property
    def model(self) -> Model:
        """The likeliest one."""
        return self.solution.model

    @cached_property
    def curve(self) -> Curve:
        """That model's curve, with the median of any parameters."""
        curve = self.model.curve
        return curve.given(self.solution.leading.typical[1]) if curve.parameters() else curve

    @property
    def law(self) -> Law | None:
        """The model's curve, if that is a law."""
        curve = self.model.curve
        return curve if isinstance(curve, Law) else None

    @cached_property
    def rows(self) -> Rows:
        """The data on the scale that is fitted, which is the posterior's."""
        return self.data.numbers.transformed(self.y_scale)

    @property
    def y(self) -> Floats:
        return self.rows.y

    @property
    def sigma(self) -> Floats | None:
        return self.rows.sigma

    @cached_property
    def true_x(self) -> tuple[Floats, Floats | None]:
        """Where each row's x is expected to lie, and its standard deviation if x has errors."""
        x, x_sigma, errors = self.data.x, self.data.x_sigma, self.model.noise.x_errors
        if x_sigma is None or errors is None or not errors.population:
            return x, x_sigma
        transform, values = TRANSFORMS[self.curve.transform], self.solution.leading.typical[1]
        slope = np.abs(transform.slope(x))
        v, sd = errors.true_x(transform.forward(x), x_sigma * slope, values)
        return transform.inverse(v), sd / slope

    @property
    def y_transform(self) -> Transform:
        return TRANSFORMS[self.y_scale]

    @property
    def through(self) -> tuple[Any, float] | None:
        """The point that the curve passes through, in the units of the data."""
        point = self.model.prior.through
        return point and (point[0], float(self.y_transform.inverse(np.array(point[1]))))

    @property
    def has_open_curve(self) -> bool:
        """Whether the data chose the kind of curve."""
        return self.options.get("basis") == "auto"

    @property
    def has_open_noise(self) -> bool:
        """Whether they chose the kind of noise."""
        return self.noise_odds is not None

    @property
    def single_input(self) -> bool:
        return self.data.x.ndim == 1

    def require_single_input(self, question: str) -> None:
        if not self.single_input:
            raise InputError(
                f"{question} needs a single x, and this fit has the inputs {self.data.axis.name}"
            )

    @property
    def x_range(self) -> tuple[Any, Any]:
        """The range of the data, and of the point that the curve must pass through."""
        return self.curve.lower, self.curve.upper

    def grid(self, count: int) -> Floats:
        """Rising x over `x_range`, even after any transform; for several inputs, some rows."""
        if not self.single_input:
            return self.data.x[self.some_rows(count)]
        return self.curve.grid(count)

    def detailed_grid(self, count: int) -> Floats:
        """`grid`, with more points where a learned axis is stretched or a cycle is short."""
        x, curve = self.grid(count), self.curve
        if not (curve.is_found or (self.law and self.single_input)):
            return x
        nodes = curve.unscaled(curve.mesh(self.solution.order, -1.0, 1.0))
        return np.union1d(x, np.clip(nodes, *self.x_range))

    def some_rows(self, most: int) -> Ints:
        """The positions of all rows, or of a seeded sample of `most`, in order."""
        return some_rows(self.data.n, most, self.engine.seed)

    @cached_property
    def gap(self) -> tuple[float, float] | None:
        """The empty stretch between a far-out x and the rest, if there is one."""
        if not self.single_input or self.posterior.cycle:
            return None
        start, end = gap(self.curve, self.data.x).ravel().tolist()
        return (start, end) if start < end else None

    def extrapolated(self, x: Floats) -> Flags:
        """Where x lies outside the data's range, or in its `gap`."""
        lower, upper = np.array(self.x_range)
        # The rows need not fill the range that a stream states, or that of a whole pooled table.
        if not self.curve.nested or (self.pooled and self.pooled.role == "group"):
            lower, upper = np.array(spanning(self.data.x, self.through))
        beyond = outside(x, lower, upper, *(self.gap or (0.0, 0.0)))
        return np.asarray(beyond if self.single_input else beyond.any(axis=1))

    @cached_property
    def stated_sigma(self) -> Floats:
        """(N,) the stated standard deviation of each row on the fitted scale, or 1."""
        return self.rows.sd

    def sigma_at(self, x: Floats) -> Floats:
        """The sigma, on the fitted scale, of a new reading for which none is given.

        It is the stated ones interpolated in x; for several inputs, their RMS.
        """
        knots, sigma = self.sigma_knots
        return np.interp(x, knots, sigma) if len(knots) > 1 else np.full(len(x), sigma[0])

    @cached_property
    def sigma_knots(self) -> tuple[Floats, Floats]:
        """The RMS sigma at each distinct x, pooled among neighbours where there are very many."""
        sigma = self.stated_sigma
        if self.sigma is None or sigma.min() == sigma.max():
            return np.zeros(1), sigma[:1]
        if not self.single_input:
            return np.zeros(1), np.sqrt(np.mean(sigma**2, keepdims=True))
        return pooled_sigma(self.data.x, sigma)


def gap(curve: Curve, x: Floats) -> Floats:
    """(2, …, 1) the ends of the empty stretch between a far-out x and the rest, or else zeros."""
    below = x <= curve.unscaled(np.zeros(1))
    keep: Any = {"axis": -1, "keepdims": True}
    ends = np.array(
        [np.where(below, x, curve.lower).max(**keep), np.where(below, curve.upper, x).min(**keep)]
    )
    empty = np.ptp(curve.scaled(ends), axis=0) / 2
    # Two levels are a design, and so is a fixed point far from the standards.
    is_gap = (empty > GAP / (GAP + 1)) & (empty < 1 - 1e-12)
    return np.where(is_gap & below.any(**keep) & ~below.all(**keep), ends, 0.0)


def outside(x: Floats, lower: Any, upper: Any, start: Any, end: Any) -> Flags:
    """Where x lies beyond the range, or within the gap from `start` to `end`."""
    slack = 1e-12 * (upper - lower)
    within = (x > start + slack) & (x < end - slack)
    return np.asarray((x < lower - slack) | (x > upper + slack) | within)


def some_rows(n: int, most: int, seed: int) -> Ints:
    """The positions of all `n` rows, or of a seeded sample of `most`, in order."""
    if n <= most:
        return np.arange(n)
    return np.sort(np.random.default_rng(seed).choice(n, most, False))


def pooled_sigma(x: Floats, sigma: Floats) -> tuple[Floats, Floats]:
    """Rising values of x, and the RMS sigma of the rows pooled at each."""
    levels, level = np.unique(x, return_inverse=True)
    pool = (np.arange(len(levels)) * min(MOST_KNOTS, len(levels)) // len(levels))[level]
    count = np.bincount(pool)
    return np.bincount(pool, x) / count, np.sqrt(np.bincount(pool, sigma**2) / count)
