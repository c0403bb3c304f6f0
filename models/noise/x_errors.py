"""Errors in x: the reading y belongs to a true ξ, of which x is a noisy measurement.

With ξ ~ N(μ, τ²) over the population, x alone has the variance τ² + σ², and

    ξ | x ~ N(μ + k (x − μ), k σ²),    k = τ²/(τ² + σ²);    a flat prior on ξ has k = 1.

All of these are on the scale of v, the transformed x. ξ is integrated out by taking y | x as a
Gaussian with the mean of f(ξ), and the variance of f(ξ) plus that of the noise. For a line that is
exact. For a curve, higher moments are ignored, which spares the sampler a parameter for every row.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.polynomial import hermite_e

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve
from bayescurve.models.errors import InputError
from bayescurve.models.parameters import LogNormal, Normal, Parameter, Values
from bayescurve.models.rows import Rows
from bayescurve.models.spelling import option

MOST_ERROR = 0.8  # the share of the variance of x that may be error
LOG_POPULATION_SD = (float(np.log(0.5)), 1.5)  # where the data span [−1, 1]


@dataclass(frozen=True, eq=False)
class XErrors:
    """`population` is False for a flat prior on ξ. The data lie within `centre` ± `half_width`."""

    population: bool
    centre: Any
    half_width: Any

    @classmethod
    def over(cls, curve: Curve, rows: Rows, population: bool) -> Self:
        errors = np.asarray(rows.x_sigma) * curve.stretch(rows.x)
        # One end of the range may be a fixed point, whose x has no error.
        if np.median(errors**2) > MOST_ERROR * np.append(curve.scaled(rows.x), [-1, 1]).var():
            raise InputError(
                f"{option('x_sigma')} is about as large as the spread of x itself, so the data "
                "show no curve: check that it is a standard deviation in the units of x"
            )
        return cls(population, float(curve.centre), float(curve.half_width))

    def parameters(self) -> tuple[Parameter, ...]:
        if not self.population:
            return ()
        log_sd, doubt = LOG_POPULATION_SD
        return (
            Normal("x_mean", "the mean of the true x", self.centre, self.half_width),
            LogNormal("x_sd", "the spread of the true x", log_sd + np.log(self.half_width), doubt),
        )

    def true_x(self, v: Any, sd: Any, values: Values, xp: Any = np) -> tuple[Any, Any]:
        """The mean and standard deviation of ξ, given measurements v with errors `sd`."""
        if not self.population:
            return v, sd
        keep = 1 / (1 + (sd / values["x_sd"]) ** 2)
        return values["x_mean"] + keep * (v - values["x_mean"]), xp.sqrt(keep) * sd

    def log_density(self, v: Any, sd: Any, values: Values, xp: Any = np) -> Any:
        """Of the measurements themselves, summed over the rows and up to a constant."""
        if not self.population:
            return 0.0
        spread = (values["x_sd"] ** 2 + sd**2) / self.half_width**2
        squares = ((v - values["x_mean"]) / self.half_width) ** 2
        return -(squares / spread + xp.log(spread)).sum(axis=-1) / 2


def true_x_rule(order: int) -> tuple[Floats, Floats]:
    """Nodes and weights for averaging over a standard normal: exact up to a cubic's variance."""
    nodes, weight = hermite_e.hermegauss(2 if order < 2 else 4)
    return nodes, weight / weight.sum()


def over_true_x(heights: Any, weight: Any) -> tuple[Any, Any]:
    """The (…, N) mean and variance of a curve that has (…, Q, N) heights at the nodes."""
    mean = (heights * weight[:, None]).sum(axis=-2)
    return mean, ((heights - mean[..., None, :]) ** 2 * weight[:, None]).sum(axis=-2)
