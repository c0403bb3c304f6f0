"""A size that follows the curve: a floor, and a share of the curve's height, in quadrature."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.noise.parts import Size
from bayescurve.models.parameters import LogNormal, Parameter, Values
from bayescurve.models.rows import Rows

OVER_FLOOR = 40  # the least typical height, beside a floor that readings on both sides of 0 show


@dataclass(frozen=True, eq=False)
class Proportional(Size):
    """The common variance is that at `height`, a typical reading, where the data fix it best."""

    height: float

    name = "proportional"
    saved = ("height",)
    description = "grows with the height of the curve"
    residuals = "The band should widen where the curve is high."
    relative = follows_curve = True
    reducible = False
    least_rows_to_show = 5  # standards over decades are often no more

    @classmethod
    def over(cls, v: Floats, rows: Rows) -> Self:
        sizes = np.abs(rows.y[rows.y != 0])
        typical = np.exp(np.log(sizes).mean()) if len(sizes) else 1.0
        # Readings on both sides of 0 show a floor, and no noise is many times its own reading.
        return cls(float(max(typical, OVER_FLOOR * min(rows.y.max(), -rows.y.min()))))

    def parameters(self) -> tuple[Parameter, ...]:
        meaning = "the height at which the floor and the share of the curve are equal"
        return (LogNormal("knee", meaning, np.log(self.height / 4), 2.0),)

    def detail(self, v: Floats, values: Values, scale: float) -> str:
        knee = values["knee"].item()
        share = scale / np.hypot(knee, self.height)
        floor, percent = (float(f"{number:.2g}") for number in (share * knee, 100 * share))
        return f"it is a floor of {floor:g} and {percent:g}% of the curve"

    def log_factor(self, features: Any, curve: Any, values: Values, xp: Any) -> Any:
        knee = values["knee"] / self.height
        return xp.log(knee**2 + (curve / self.height) ** 2) - xp.log1p(knee**2)
