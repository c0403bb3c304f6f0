"""Noise with one long tail and a mean of zero: Johnson's S_U, standardised.

    e = (sinh(A + skew · z) − its mean)/(its standard deviation),    z ~ N(0, 1)

With A at 2 that is a log-normal whose bound is softened, mirrored where `skew` is negative. The
curve stays the mean of the readings, where heavy tails would pull it to their peak.
"""

from typing import Any

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats
from bayescurve.models.densities import log_normal
from bayescurve.models.noise.parts import Spread, Tails
from bayescurve.models.parameters import Parameter, Uniform, Values

A = 2.0
# A long upper tail is the commoner kind. Further out, the mean would rest on an unseen tail.
SKEW = 0.1, 1.0
NODES = 4000  # quantiles that stand for a reading, over all components together


def _moments(skew: Any, xp: Any = np) -> tuple[Any, Any]:
    """The mean of sinh(A + skew · z), and its standard deviation with the sign of `skew`."""
    square = skew**2
    ratio = xp.expm1(square) / square * (xp.exp(square) * np.cosh(2 * A) + 1) / 2
    return xp.exp(square / 2) * np.sinh(A), skew * xp.sqrt(ratio)


def _noise(z: Any, skew: Any, xp: Any = np) -> Any:
    mean, sd = _moments(skew, xp)
    return (xp.sinh(A + skew * z) - mean) / sd


class Skewed(Tails):
    """Its rows keep their weights, so that the fast engine gives the mean whatever the shape."""

    name = "skewed"
    description = "is skewed (the curve is the mean of the readings)"
    residuals = "They should reach further on one side, as the noise is skewed."
    heavy = False
    least_rows_to_show = 20

    def parameters(self) -> tuple[Parameter, ...]:
        meaning = "the σ of the log-normal that the noise resembles; below 0, its tail points down"
        return (Uniform("skew", meaning, *SKEW),)

    def detail(self, v: Floats, values: Values, scale: float) -> str:
        return f"its long tail points {'up' if values['skew'].item() > 0 else 'down'}"

    def deviates(self, e: Any, values: Values, xp: Any = np) -> Any:
        mean, sd = _moments(values["skew"], xp)
        return (xp.arcsinh(mean + sd * e) - A) / values["skew"]

    def log_density(self, miss: Any, precision: Any, values: Values, xp: Any) -> Any:
        e, (mean, sd) = miss * xp.sqrt(precision), _moments(values["skew"], xp)
        log_slope = xp.log(sd / values["skew"]) - xp.log1p((mean + sd * e) ** 2) / 2
        return log_normal(self.deviates(e, values, xp) ** 2) + log_slope

    def draws(self, rng: np.random.Generator, values: Values, size: Any) -> Floats:
        return np.asarray(_noise(rng.standard_normal(size), values["skew"]))

    def spread(self, count: int, values: Values) -> Spread:
        """Each component takes evenly spaced quantiles, which fall between those of the others."""
        skew = values["skew"]
        each = -(-NODES // len(skew))
        offset = np.arange(1, len(skew) + 1)[:, None] * (np.sqrt(5) - 1) / 2 % 1
        z = special.ndtri((np.arange(each) + offset) / each)
        # A mean of readings has about 1/√count of their skew.
        e = _noise(z, skew / np.sqrt(count)) / np.sqrt(count)
        return Spread(np.full(each, 1 / each), e, np.full(each, 0.03 / np.sqrt(count)), None)

    def distribution(self, pm: Any, mu: Any, sigma: Any, values: Values) -> tuple[Any, ...]:
        def noise(mu: Any, sigma: Any, skew: Any, size: Any) -> Any:
            import pytensor.tensor as pt

            return mu + sigma * _noise(pm.Normal.dist(size=size), skew, pt)

        return pm.CustomDist, {"dist": noise, "class_name": "Skewed"}, mu, sigma, values["skew"]
