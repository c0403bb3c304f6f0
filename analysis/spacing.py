"""The scale on which the readings are spread about evenly along x, as a figure shows them."""

from typing import NamedTuple

import numpy as np

from bayescurve.analysis.fitted import Fitted
from bayescurve.models.arrays import Floats


class Spacing(NamedTuple):
    """Linear, or logarithmic. With controls at x = 0, it is linear below `least`, the next x."""

    is_log: bool
    least: float = 0.0

    def forward(self, x: Floats) -> Floats:
        if not self.is_log:
            return x
        return np.arcsinh(x / self.least) if self.least else np.log(x)

    def inverse(self, v: Floats) -> Floats:
        if not self.is_log:
            return v
        return self.least * np.sinh(v) if self.least else np.exp(v)

    def grid(self, lower: float, upper: float, count: int) -> Floats:
        start, end = self.forward(np.array([lower, upper]))
        return np.clip(self.inverse(np.linspace(start, end, count)), lower, upper)


def wants_log(transform: str | None, values: Floats) -> bool:
    """Whether a quantity fitted on this scale spans enough to be seen best on a log axis."""
    return transform in ("log", "reciprocal") and bool(values.max() >= 10 * values.min())


def spacing(fitted: Fitted) -> Spacing:
    """Logarithmic where a linear axis would squeeze most rows against its left edge."""
    (lower, upper), gap = fitted.x_range, fitted.gap
    if fitted.data.axis.origin is not None:
        return Spacing(False)
    levels = np.unique(fitted.data.x[fitted.some_rows(2000)])
    # In a series of dilutions the middle level is nearer the geometric mean than the arithmetic.
    is_crowded = bool(np.median(levels) < 0.15 * upper)
    positive = levels[levels > 0]
    if lower == 0 and len(positive):
        is_wide = is_crowded and upper >= 200 * positive[0]
        return Spacing(True, positive[0]) if is_wide or _is_series(positive) else Spacing(False)
    squeezed = gap is not None and 0 < lower < gap[0] <= upper / 10
    is_geometric = lower > 0 and ((upper >= 30 * lower and is_crowded) or _is_series(positive))
    return Spacing(
        squeezed
        or bool(is_geometric)
        or wants_log(fitted.curve.transform, np.array(fitted.x_range))
    )


def _is_series(levels: Floats) -> bool:
    """Whether they rise by like factors over a wide range, as in doublings or 1, 2, 5, 10."""
    if len(levels) < 4 or levels[-1] < 16 * levels[0]:
        return False
    ratios = np.diff(np.log(levels))
    return bool(ratios.max() < 2.01 * ratios.min())
