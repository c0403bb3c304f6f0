"""Two fits on one x axis, and paired draws of both."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescurve.analysis.dataset import SECONDS, Axis
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.spacing import spacing
from bayescurve.models.arrays import Flags, Floats, Ints
from bayescurve.models.errors import InputError
from bayescurve.models.posterior.components import EVEN_DRAWS
from bayescurve.models.posterior.posterior import Posterior

BLOCK = 32  # points whose draws are held at once
EVEN_POINTS = 41
MOST_ROWS = 60  # of each fit, at whose x the curves are compared too
MOST_SURFACE_ROWS = 200  # the same for several inputs, where there are no other points
HUGE = 1e150  # stands for an infinite draw, so that draws can be subtracted and interpolated
ROUNDING = 64 * np.finfo(float).eps


def time_map(source: Axis, target: Axis) -> tuple[float, float]:
    """(shift, factor) such that x on one axis is shift + factor·x on another of its kind."""
    if source.unit is None or target.unit is None:
        return 0.0, 1.0
    factor = SECONDS[source.unit] / SECONDS[target.unit]
    if source.origin is None or target.origin is None:
        return 0.0, factor
    return (source.origin - target.origin).total_seconds() / SECONDS[target.unit], factor


def converted(x: Any, source: Axis, target: Axis) -> Floats:
    """Points of one axis on another. Several inputs are matched by name where that is possible."""
    points: Floats = np.asarray(x, float)
    if len(source.names) > 1:
        return points[..., input_order(source, target)]
    shift, factor = time_map(source, target)
    return shift + factor * points


def input_order(source: Axis, target: Axis) -> list[int]:
    """Where each input of `target` stands in `source`."""
    if sorted(source.names) == sorted(set(target.names)):
        return [source.names.index(name) for name in target.names]
    return list(range(len(source.names)))


@dataclass(frozen=True, eq=False)
class Pair:
    """Two fits of the same kind of x. Every x here is on the axis of `a`."""

    a: Fitted
    b: Fitted

    def __post_init__(self) -> None:
        one, other = _kind(self.axis), _kind(self.b.data.axis)
        if one != other:
            raise InputError(f"the fits cannot be compared: x is {one} in a, but {other} in b")
        names, others = self.axis.names, self.b.data.axis.names
        matched = [others[j] for j in input_order(self.b.data.axis, self.axis)]
        if any(own != name and own in names for name, own in zip(names, matched, strict=True)):
            raise InputError(
                f"the inputs are {list(names)} in a, but {list(others)} in b: name them alike"
            )

    @property
    def axis(self) -> Axis:
        return self.a.data.axis

    def sides(self, x: Floats) -> tuple[tuple[Fitted, Floats], tuple[Fitted, Floats]]:
        """Each fit, with these points on its own axis."""
        own = converted(x, self.axis, self.b.data.axis)
        if self.axis.unit:  # rounding must not carry b's first date to where a law has no value
            own = np.where(self.is_shared(x), own.clip(*self.b.x_range), own)
        return (self.a, x), (self.b, own)

    def extrapolated(self, x: Floats) -> Flags:
        """Where either fit is outside its data."""
        return np.any([fitted.extrapolated(at) for fitted, at in self.sides(x)], axis=0)

    @cached_property
    def ranges(self) -> Floats:
        """(2, 2) or (2, 2, D): the lower and upper end of each fit."""
        fits = self.a, self.b
        return np.array([converted(own.x_range, own.data.axis, self.axis) for own in fits])

    @cached_property
    def _ends(self) -> tuple[Any, Any]:
        return self.ranges[:, 0].max(axis=0), self.ranges[:, 1].min(axis=0)

    def is_shared(self, x: Floats) -> Flags:
        """Where x lies in the range of both fits."""
        lower, upper = self._ends
        slack = 1e-12 * np.abs(upper - lower)
        within = (x >= lower - slack) & (x <= upper + slack)
        return np.asarray(within if x.ndim == 1 else within.all(axis=1))

    @cached_property
    def grid(self) -> Floats:
        """Rising x that follow both curves over the shared range; for several inputs, rows in it.

        It is empty if there is no such range.
        """
        x = np.concatenate([self._points(self.a), self._points(self.b)])
        x = x[self.is_shared(x)]
        return np.unique(x.clip(*self._ends), axis=0)

    def _points(self, fitted: Fitted) -> Floats:
        axis, curve = fitted.data.axis, fitted.curve
        if not fitted.single_input:
            rows = converted(fitted.data.x, axis, self.axis)
            rows = rows[self.is_shared(rows)]
            return rows[:: len(rows) // MOST_SURFACE_ROWS + 1]
        lower, upper = converted(self._ends, self.axis, axis).clip(*fitted.x_range)
        parts = [
            spacing(fitted).grid(lower, upper, EVEN_POINTS)[1:-1],
            curve.unscaled(curve.mesh(fitted.solution.order, -1.0, 1.0))[1:-1],
            fitted.data.x[fitted.some_rows(MOST_ROWS)],
            np.array(fitted.x_range),
        ]
        return converted(np.concatenate(parts), axis, self.axis)

    @cached_property
    def _curves(self) -> tuple[Posterior, ...]:
        return tuple(own.posterior.even_draws(own.engine.seed) for own in (self.a, self.b))

    @cached_property
    def _largest(self) -> float:
        """The size of y that sets the rounding error of a curve near 0."""
        plain = [own.data.y for own in (self.a, self.b) if own.y_scale is None]
        return float(max((np.abs(y).max() for y in plain), default=0.0))

    @cached_property
    def is_joint(self) -> bool:
        """Whether both are curves of one pooled fit, whose draws go together."""
        if self.a.pooled is None or self.b.pooled is None:
            return False
        return self.a.pooled.source == self.b.pooled.source

    def paired(self, a: Floats, b: Floats) -> tuple[Floats, Floats]:
        """(…, EVEN_DRAWS) pairs from the (…, S) draws of each fit; those of one fit stay in step.

        Two fits with one seed make the same errors in the same draws, which would cancel in a
        difference. So draw i of a meets draw j of b, and j meets i, in couples chosen at random.
        Swapping the fits then changes nothing but the sign.
        """
        own, partner = np.tile(np.arange(EVEN_DRAWS), (2, 1))
        if not self.is_joint:
            couples = np.random.default_rng(0).permutation(own).reshape(-1, 2)
            partner[couples] = couples[:, ::-1]
        return (
            np.take(a, own * a.shape[-1] // EVEN_DRAWS, axis=-1),
            np.take(b, partner * b.shape[-1] // EVEN_DRAWS, axis=-1),
        )

    def draws(self, x: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        """For each block of the points, (n, EVEN_DRAWS) draws of both curves in the units of y."""
        for start in range(0, len(x), BLOCK):
            block = slice(start, start + BLOCK)
            a, b = (
                fitted.y_transform.inverse(curves.curve(at).loc).clip(-HUGE, HUGE)
                for (fitted, at), curves in zip(self.sides(x[block]), self._curves, strict=True)
            )
            a, b = self.paired(a, b)
            # At a point that both curves must pass through, rounding is all that could differ.
            same = np.abs(a - b) <= ROUNDING * (np.abs(a) + self._largest)
            yield block, a, np.where(same.all(axis=1, keepdims=True), a, b)

    @cached_property
    def shares_rows(self) -> bool:
        """Whether the rows of one fit are among those of the other, so far as a sample shows."""

        def table(fitted: Fitted, rows: Ints | Flags) -> pd.MultiIndex:
            x = converted(fitted.data.x[rows], fitted.data.axis, self.axis)
            inputs = [self.axis.decode(x)] if x.ndim == 1 else x.T
            return pd.MultiIndex.from_arrays([*inputs, fitted.data.y[rows]])

        small, large = sorted((self.a, self.b), key=lambda fitted: fitted.data.n)
        some = small.some_rows(MOST_ROWS)
        candidates = np.isin(large.data.y, small.data.y[some])
        return bool(table(small, some).isin(table(large, candidates)).all())


def _kind(axis: Axis) -> str:
    if axis.origin is not None:
        return f"a date with{'out' if axis.origin.tz is None else ''} a time zone"
    if axis.unit is not None:
        return "a duration"
    return "a number" if len(axis.names) == 1 else f"{len(axis.names)} inputs"
