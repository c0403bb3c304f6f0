"""The likelihood of any model, row by row: for models that no reduction can summarise.

Its arguments are the weights (…, C, K) of C candidate curves, their noise levels (…, C), and the z
(…, D) of the model's parameters. A level is about the log of the noise's variance.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.densities import log_normal, special_functions
from bayescurve.models.engines.means import Mean, OverTrueX, mean_of
from bayescurve.models.linear.reduction import common_level
from bayescurve.models.model import Model
from bayescurve.models.noise.chain import log_conditionals, with_doubt
from bayescurve.models.noise.parts import Correlation, Size, Tails, innovations
from bayescurve.models.parameters import Parameter, Values, values_at
from bayescurve.models.priors.precisions import ROUNDED_ROWS, rounding_error
from bayescurve.models.rows import Rows


class Scatter(NamedTuple):
    """The rows about each candidate curve.

    Attributes
    ----------
    miss, precision : (…, C, N)
        The residuals, and the reciprocal of their squared scale.
    log_det, log_variance, log_prior : (…, C)
        −Σ ln (precision · σ²); the log of the common variance; the log prior density of the level.
    """

    miss: Any
    precision: Any
    log_det: Any
    log_variance: Any
    log_prior: Any


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Where the noise is correlated, the rows must be in order of x.

    Attributes
    ----------
    y, stated : (N,)
        The readings, and 1/σ² for their stated sigmas.
    features, steps
        What `size` and `correlation` need of the rows.
    learned
        1 if the common variance is learned, and 0 if the level is its logarithm as given.
    beta_shape, floor, log_unit
        The prior on β = exp(log_unit)/variance, where each row has the share `floor` of s₀².
    """

    mean: Mean
    tails: Tails
    size: Size
    correlation: Correlation | None
    parameters: tuple[Parameter, ...]
    y: Any
    stated: Any
    features: Any
    steps: Any
    learned: Any
    beta_shape: Any
    floor: Any
    log_unit: Any

    @classmethod
    def of(cls, model: Model, rows: Rows) -> Self:
        noise, v, stated = model.noise, model.curve.transformed(rows.x), rows.sd**-2.0
        floor = max(_rounding_variance(rows), ROUNDED_ROWS * noise.rounding / rows.n)
        return cls(
            mean_of(model, rows),
            noise.tails,
            noise.size,
            noise.correlation,
            model.parameters(),
            y=rows.y,
            stated=stated,
            features=noise.size.features(v, rows.sd, np),
            steps=noise.correlation and np.diff(v),
            learned=float(noise.learns_beta),
            beta_shape=model.prior.beta_shape,
            floor=floor,
            log_unit=float(np.log(max(rows.y.var() * stated.mean(), floor))),
        )

    def values(self, z: Any, xp: Any = np) -> Values:
        return values_at(self.parameters, z[..., None, :], xp)

    def scatter(self, w: Any, level: Any, values: Values, xp: Any = np) -> Scatter:
        mean, from_x = self.mean.moments(w, values, xp)
        log_factor = self.size.log_factor(self.features, mean, values, xp) + 0 * self.stated
        if from_x is None:
            log_variance = self.log_variance(level, values, xp)
            log_prior = self.beta_shape * (self.log_unit - log_variance)
            precision = xp.exp(-log_variance)[..., None] * (self.stated * xp.exp(-log_factor))
            log_det = self.y.shape[0] * log_variance + log_factor.sum(axis=-1)
        else:
            from_x = from_x * self.stated + self.floor
            log_variance, log_prior = self._beside_x_errors(level, from_x, xp)
            total = xp.exp(log_variance)[..., None] * xp.exp(log_factor) + from_x
            precision, log_det = self.stated / total, xp.log(total).sum(axis=-1)
        return Scatter(self.y - mean, precision, log_det, log_variance, log_prior)

    def log_variance(self, level: Any, values: Values, xp: Any = np) -> Any:
        """Where x has no errors."""
        return (level[..., None] - 2 * self.learned * self.tails.log_spread(values, xp))[..., 0]

    def _beside_x_errors(self, level: Any, from_x: Any, xp: Any) -> tuple[Any, Any]:
        """The log of the noise's variance e, and the density of the level for √e ~ half-Cauchy.

        Data fix only the whole variance, so that is what a learned level stands for. e is what the
        errors in x leave of it, rounded off so as to stay positive.
        """
        rest, knee = from_x.mean(axis=-1), xp.sqrt(2 / xp.ones_like(self.y).sum())
        excess = (level - xp.log(rest)) / knee
        soft = special_functions(xp).softplus(excess)
        # Where the noise is known this is not used, and must only stay finite.
        log_e = xp.log(rest) + xp.log(xp.expm1(knee * soft + (1 - self.learned)) + 1e-300)
        log_slope = xp.log(rest) + knee * soft + excess - soft
        log_prior = log_slope - log_e / 2 - xp.log1p(xp.exp(log_e - self.log_unit))
        return level + self.learned * (log_e - level), log_prior

    def log_density(self, w: Any, level: Any, z: Any, xp: Any = np, doubt: Any = None) -> Any:
        """(…, C) ln p(y, level, z | w), short of the constant −Σ ln σ.

        With `doubt` (P, N), a root of the curve's own covariance, squares are the expected ones.
        """
        return self.with_variance(w, level, z, xp, doubt)[0]

    def with_variance(
        self, w: Any, level: Any, z: Any, xp: Any = np, doubt: Any = None
    ) -> tuple[Any, Any]:
        """`log_density`, and the log of the noise's common variance that it comes by."""
        values = self.values(z, xp)
        scatter = self.scatter(w, level, values, xp)
        if self.correlation is None:
            miss, fresh = with_doubt(scatter.miss, doubt), 1.0
            each = self.tails.log_density(miss, scatter.precision, values, xp)
        else:
            root = xp.sqrt(scatter.precision)
            rho, fresh = self.correlation.memory(self.steps, values, xp)
            doubt = None if doubt is None else doubt * root
            each = log_conditionals(scatter.miss * root, rho, fresh, self.tails, values, xp, doubt)
        of_y = each.sum(axis=-1) - scatter.log_det / 2
        # The floor goes with each row, or a stretch of equal readings would have no noise at all.
        rounding = self.floor * (scatter.precision / self.stated / fresh).sum(axis=-1) / 2
        total = of_y + self.learned * (scatter.log_prior - rounding)
        if isinstance(self.mean, OverTrueX):
            total = total + self.mean.errors.log_density(self.mean.v, self.mean.sd, values, xp)
        return total + log_normal(z**2).sum(axis=-1)[..., None], scatter.log_variance

    def nearest_gaussian(
        self, w: Floats, level: float, z: Floats, doubt: Floats
    ) -> tuple[Floats, Floats]:
        """About one curve: the (N,) variances of the rows, and the weights of their innovations."""
        values = self.values(z)
        scatter = self.scatter(w[None], np.array([level]), values)
        table = np.vstack([scatter.miss, doubt]) * np.sqrt(scatter.precision)
        if self.correlation is not None:
            table = innovations(table, *self.correlation.memory(self.steps, values, np))
        weights = self.tails.weights((table**2).sum(axis=0, keepdims=True), values)
        return np.asarray(1 / scatter.precision[0]), np.asarray(weights[0])


def _rounding_variance(rows: Rows) -> float:
    """Of one row, in units of its stated sigma."""
    sizes, levels = np.abs(rows.y / rows.sd), np.unique(rows.y)
    # Sampling needs more room above rounding than algebra does.
    size, level = np.median(sizes) or sizes.max(), common_level(rows.y)
    beyond = np.median(np.abs(rows.y - level) / rows.sd) or size
    floor = (1e3 * rounding_error(beyond) + rounding_error(0.0, 4 * size)) ** 2
    if 1 < len(levels) < 0.9 * rows.n:
        # Rounded readings that repeat would otherwise show a core with no noise at all.
        floor = max(floor, np.mean((np.diff(levels).min() / rows.sd) ** 2) / 12)
    return float(floor)
