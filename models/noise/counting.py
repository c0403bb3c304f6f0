"""The size of the noise on counts: a variance in proportion to the curve, above a floor."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescurve.models.arrays import Flags, Floats
from bayescurve.models.noise.proportional import Proportional
from bayescurve.models.parameters import Values


@dataclass(frozen=True, eq=False)
class Counting(Proportional):
    """The factor is learned, as counts are often more scattered than Poisson's, or have a gain."""

    name = "counting"
    description = "grows with the square root of the curve, as that of counts does"
    least_rows_to_show = 8

    @classmethod
    def could_show(cls, y: Floats) -> Flags:
        return np.asarray((y == np.abs(np.round(y))).all(axis=-1))

    def detail(self, v: Floats, values: Values, scale: float) -> str:
        knee = values["knee"].item()
        ratio = scale**2 / np.hypot(knee, self.height)
        floor, ratio = (float(f"{number:.2g}") for number in (np.sqrt(ratio * knee), ratio))
        return f"its variance is {ratio:g} times the curve, and it has a floor of {floor:g}"

    def log_factor(self, features: Any, curve: Any, values: Values, xp: Any) -> Any:
        return super().log_factor(features, curve, values, xp) / 2
