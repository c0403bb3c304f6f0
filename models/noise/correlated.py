"""Readings Δx apart have the correlation exp(−|Δx|/length): an Ornstein–Uhlenbeck process."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.errors import InputError
from bayescurve.models.noise.parts import Correlation
from bayescurve.models.parameters import LogNormal, Parameter, Values
from bayescurve.models.rows import Rows
from bayescurve.models.spelling import option

MOST_REPEATS = 0.1  # the share of the rows that may repeat an x


@dataclass(frozen=True, eq=False)
class Exponential(Correlation):
    """ln length is Gaussian, with its ±1σ at `log_short` and `log_long`.

    Attributes
    ----------
    repeat_step
        Readings at one x would be equal, so they count as this far apart.
    least_step
        No other step between rows counts as shorter than this. Real readings that are very close
        still differ, and a few such pairs would otherwise refute all correlation.
    """

    log_short: float
    log_long: float
    repeat_step: float
    least_step: float = 0.0

    name = "correlated"
    saved = ("log_spacing", "log_range", "repeat_step", "least_step")
    description = "is correlated between neighbours in x"
    residuals = "Waves are to be expected, as neighbours share their noise."
    least_rows_to_show = 20

    @classmethod
    def over(cls, v: Floats, rows: Rows) -> Self:
        steps = np.diff(np.sort(v))
        if not len(steps) or np.mean(steps == 0) > MOST_REPEATS:
            raise InputError(
                f"{option('noise', cls.name)} needs readings at different x, and many of these "
                "repeat an x: average the replicates first"
            )
        # ±2σ spans from half the spacing to a third of the range. Anything slower is the curve.
        short, long = np.log(np.ptp(v) / np.array([2 * rows.n, 3])).tolist()
        quarter = (long - short) / 4
        # The geometric mean keeps the correlation within pairs of readings that lie far apart.
        median, geometric = float(np.median(steps)), float(np.exp(np.log(steps[steps > 0]).mean()))
        return cls(short + quarter, long - quarter, median / 2, min(median, geometric))

    def parameters(self) -> tuple[Parameter, ...]:
        meaning = "the distance in x over which the correlation falls to 1/e"
        width = (self.log_long - self.log_short) / 2
        return (LogNormal("length", meaning, self.log_long - width, width),)

    def decay(self, steps: Any, values: Values, xp: Any) -> Any:
        return steps / values["length"]

    def memory(self, steps: Any, values: Values, xp: Any) -> tuple[Any, Any]:
        apart = xp.where(steps > 0, xp.maximum(steps, self.least_step), self.repeat_step)
        return super().memory(apart, values, xp)
