"""Readings Δx apart have the correlation exp(−|Δx|/length): an Ornstein–Uhlenbeck process."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayescurve.models.arrays import EPS, Floats
from bayescurve.models.errors import InputError
from bayescurve.models.noise.parts import Correlation
from bayescurve.models.parameters import LogNormal, Parameter, Values
from bayescurve.models.rows import Rows
from bayescurve.models.spelling import option

MOST_REPEATS = 0.1  # the share of the rows that may repeat an x
FLOORS = np.array([0.0, 0.01, 0.03, 0.1, 0.25, 0.5, 1.0, 2.0])  # under the steps, in median steps
LENGTHS = 2.0 ** np.array([-1, 0, 1, 2, 4, 8])  # in the same units
WORTH = 2.0  # nats that a floor must gain over none
WILD = 6.0  # times the ninth decile of the squares, beyond which one is an outlier's
MOST_ROWS = 4000  # that the floor is judged on


@dataclass(frozen=True, eq=False)
class Exponential(Correlation):
    """ln length is Gaussian, with its ±1σ at `log_short` and `log_long`.

    Attributes
    ----------
    repeat_step
        Readings at one x would be equal, so they count as this far apart.
    least_step
        No other step counts as shorter than this.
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
        return cls(short + quarter, long - quarter, float(np.median(steps)) / 2, _floor(v, rows))

    def parameters(self) -> tuple[Parameter, ...]:
        meaning = "the distance in x over which the correlation falls to 1/e"
        width = (self.log_long - self.log_short) / 2
        return (LogNormal("length", meaning, self.log_long - width, width),)

    def decay(self, steps: Any, values: Values, xp: Any) -> Any:
        apart = xp.where(steps > 0, xp.maximum(steps, self.least_step), self.repeat_step)
        return apart / values["length"]


def _floor(v: Floats, rows: Rows) -> float:
    """The floor under the steps that the readings ask for, or 0.

    Close readings may differ by a noise of their own, or have a memory that goes by readings and
    not by distance. With no floor, a few such pairs would refute all correlation. A reading's
    distance from the line through its neighbours is nearly free of the curve, so each floor is
    judged by the likelihood of those distances, at the best of a few lengths.
    """
    levels, level, count = np.unique(v, return_inverse=True, return_counts=True)
    steps = np.diff(levels)
    if len(steps) < 2 or steps.min() > 0.99 * (median := np.median(steps)):
        return 0.0
    y, sd = (np.bincount(level, own) / count for own in (rows.y, rows.sd / rows.sd.max()))
    # (3, m) each reading between its neighbours, and the weights that give its distance.
    trios = np.arange(0, len(steps) - 1, 1 + len(steps) // MOST_ROWS) + np.arange(3)[:, None]
    before, after = steps[trios[:2]] / median
    weights = np.array([-after, before + after, -before]) / (before + after)
    squares = ((weights * y[trios]).sum(axis=0) / sd[trios].max(axis=0)) ** 2
    usual = squares <= WILD * np.quantile(squares, 0.9)
    a, b, c = (weights * sd[trios] / sd[trios].max(axis=0))[:, usual, None, None]
    # (m, floors, lengths) 1 − ρ with either neighbour, and the variance of the distance.
    one, other = (
        -np.expm1(-np.maximum(own[usual, None], FLOORS)[..., None] / LENGTHS)
        for own in (before, after)
    )
    lost = a * b * one + b * c * other + a * c * (one + other - one * other)
    variance = np.maximum((a + b + c) ** 2 - 2 * lost, EPS)
    size = np.mean(squares[usual, None, None] / variance, axis=0) + 1e-300
    cost = (usual.sum() * np.log(size) + np.log(variance).sum(axis=0)).min(axis=1) / 2
    return float(median * FLOORS[np.argmin(cost + WORTH * (FLOORS > 0))])
