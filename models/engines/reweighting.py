"""The Gaussian problem that stands for a model, at any number of rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.densities import log_normal
from bayescurve.models.engines.approximation import Approximation
from bayescurve.models.engines.collapse import Collapsed, collapse
from bayescurve.models.linear.quadrature import Nodes, integrate
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.rows import Rows
from bayescurve.models.threads import spread

PASSES = 3
BLOCK = 2**15  # rows at a time, so that their columns are never all in memory


@dataclass(frozen=True, eq=False)
class Reweighted:
    """All the rows of large data, each weighted by the noise that was learned on a sample.

    `log_gap` is what the model's own likelihood adds to that of the weighted Gaussian rows.
    """

    collapsed: Collapsed
    log_gap: float

    @cached_property
    def integral(self) -> tuple[Nodes, float]:
        return integrate(self.collapsed.problem)


def reweighted(model: Model, rows: Rows, sampled: Approximation) -> Reweighted:
    """Iteratively reweighted least squares, for noise that is independent from row to row."""
    fit, noise = sampled.fit, model.noise
    variance, values = sampled.variance(sampled.centre[None])[0], fit.values
    gaussian = replace(model, noise=Noise(None if noise.learns_size else 1.0))
    w = fit.moments[0]

    def weigh(start: int) -> tuple[Floats, float]:
        own = rows.take(slice(start, start + BLOCK))
        columns = np.empty((own.n, len(w)), order="F")
        model.curve.fill(own.x, columns)
        height = columns @ w
        sd = np.sqrt(variance) * noise.factor(
            model.curve.transformed(own.x), own.sd, height, values
        )
        squares = ((own.y - height) / sd) ** 2
        weight = noise.tails.weights(squares, values)
        gap = noise.tails.log_density(own.y - height, sd**-2, values, np) - log_normal(
            weight * squares
        )
        return sd / np.sqrt(weight), float((gap - np.log(weight) / 2).sum())

    for _ in range(PASSES):
        sigma, gaps = zip(*spread(weigh, range(0, rows.n, BLOCK)), strict=True)
        weighted = Rows(rows.x, rows.y, np.concatenate(sigma))
        found = Reweighted(collapse(gaussian, weighted), sum(gaps))
        mean = found.collapsed.posterior(found.integral[0]).mean_weights
        w = np.pad(mean, (0, len(w) - len(mean)))
    return found
