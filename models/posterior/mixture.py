"""A mixture of Student-t or Gaussian distributions for each of many quantities."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats
from bayescurve.models.transforms import TRANSFORMS, Transform

ONE_SIGMA = float(special.ndtr(1.0))


@dataclass(frozen=True, eq=False)
class Mixture:
    """Quantity i has the density Σ_s weight_s · t((q − loc_is)/scale_is; dof_s) / scale_is.

    Attributes
    ----------
    weight : (…, S)
        A batch of curves has a leading axis here and in the next two.
    loc : (…, n, S)
    scale : (…, n, S), or None for equally weighted draws
    dof : a number or (S,); infinite for a Gaussian
    """

    weight: Floats
    loc: Floats
    scale: Floats | None
    dof: float | Floats = np.inf

    def cdf(self, value: Floats) -> Floats:
        """(n,) the probability that quantity i is at most value_i."""
        gap = value[:, None] - self.loc
        below = gap >= 0
        if self.scale is None:
            return np.asarray((below * self.weight).sum(axis=1))
        z = np.divide(gap, self.scale, out=np.where(below, np.inf, -np.inf), where=self.scale > 0)
        return np.asarray((special.stdtr(self.dof, z) * self.weight).sum(axis=1))

    def quantiles(self, probs: Floats) -> Floats:
        """(…, n, Q). The search is quickest with the median first and the tails last."""
        if self.scale is None:
            return of_draws(self.loc, probs)
        if self.loc.shape[-1] == 1:
            return np.asarray(self.loc + self.scale * special.stdtrit(self.dof, probs))
        # Numba takes a third of a second to load, which a single component never needs.
        from bayescurve.models.posterior.quantiles import search

        return search(self.weight, self.loc, self.scale, self.dof, probs)

    def summary(self, prob: float, transform: Transform = TRANSFORMS[None]) -> Floats:
        """(…, n, 4): the median, half the width of the ±1σ quantiles, and the central interval.

        They describe the quantity before `transform`.
        """
        return summarise(transform.inverse(self.quantiles(summary_probs(prob))))

    def merged(self) -> "Mixture":
        """One component with the mean of the locations, and their spread added to the scale."""
        mean = (self.loc @ self.weight)[:, None]
        squares = (self.loc - mean) ** 2 + (0.0 if self.scale is None else self.scale**2)
        return Mixture(np.ones(1), mean, np.sqrt(squares @ self.weight)[:, None], np.max(self.dof))


def of_draws(draws: Floats, probs: Floats) -> Floats:
    """(…, Q) as `np.quantile` of (…, S) draws, whose partitions take far longer than one sort."""
    ranked, places = np.sort(draws), np.asarray(probs) * (draws.shape[-1] - 1)
    below, above = (ranked[..., own(places).astype(np.intp)] for own in (np.floor, np.ceil))
    return np.where(np.isnan(ranked[..., -1:]), np.nan, below + (above - below) * (places % 1))


def summary_probs(prob: float) -> Floats:
    """The five probabilities whose quantiles `summarise` takes."""
    tail = (1 - prob) / 2
    return np.array([0.5, 1 - ONE_SIGMA, ONE_SIGMA, tail, 1 - tail])


def summarise(quantiles: Floats) -> Floats:
    """(…, 4) estimate, err, lower and upper from (…, 5) quantiles, which may be mirrored."""
    median, low, high, one_end, other = np.moveaxis(quantiles, -1, 0)
    err = np.abs(np.subtract(high, low, out=np.full_like(low, np.inf), where=np.isfinite(low))) / 2
    return np.stack([median, err, np.minimum(one_end, other), np.maximum(one_end, other)], axis=-1)
