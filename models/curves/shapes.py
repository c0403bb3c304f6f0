"""The plain shapes of features, as functions of v = (x − c)/w."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bayescurve.models.arrays import Floats


class Shape(NamedTuple):
    """`value` takes v and `numpy` or a module like it; `slope` is its derivative."""

    value: Callable[[Any, Any], Any]
    slope: Callable[[Floats], Floats]


SHAPES = {
    "peak": Shape(lambda v, xp: xp.exp(-(v**2) / 2), lambda v: -v * np.exp(-(v**2) / 2)),
    "tailed peak": Shape(lambda v, xp: 1 / (1 + v**2), lambda v: -2 * v / (1 + v**2) ** 2),
    "step": Shape(lambda v, xp: xp.tanh(v), lambda v: 1 - np.tanh(v) ** 2),
    "kink": Shape(lambda v, xp: xp.sqrt(1 + v**2), lambda v: v / np.hypot(1, v)),
}


def shortened(value: float, unit: float, digits: int) -> tuple[float, float]:
    """`unit` to that many digits, and `value` to the same decimal place."""
    decimals = digits - 1 - int(np.floor(np.log10(unit)))
    return round(float(value), decimals), round(float(unit), decimals)
