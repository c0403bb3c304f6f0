"""Noise whose size differs between the groups.

The precision of group g has a factor τ_g ~ Gamma(ν/2, ν/2), as in limma's moderated variances.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats

DOFS = np.array([1.0, 2.0, 4.0, 8.0, 16.0])  # the values of ν, of which the likeliest is taken
ODDS = 0.3  # against one size for all


@dataclass(frozen=True, eq=False)
class OwnNoise:
    """The posterior of each τ: a gamma distribution with these (G,) means and shapes.

    Attributes
    ----------
    counts : (G,)
        The rows of each group.
    bound
        What the prior on τ and the doubt about it add to the bound on the evidence.
    """

    precisions: Floats
    shapes: Floats
    counts: Floats
    dof: float
    bound: float

    @classmethod
    def even(cls, counts: Floats) -> Self:
        return cls.of(counts, 0 * counts, counts)

    @classmethod
    def of(cls, squares: Floats, terms: Floats, counts: Floats) -> Self:
        """From each group's expected sum of squares, in units of the common noise.

        The `terms` that its curve has used up say nothing about its noise.
        """
        half = DOFS[:, None] / 2
        shape, rate = half + counts / 2, half + squares / 2
        left = half + np.maximum(counts - terms, 0) / 2
        each = special.gammaln(shape) - special.gammaln(half) + np.log(shape / left) / 2
        each += half * np.log(half) - shape * np.log(rate)
        best = each.sum(axis=1).argmax()
        precisions = shape[best] / rate[best]
        # The likelihood of the rows holds the squares already.
        bound = each[best].sum() + precisions @ squares / 2 - np.log(len(DOFS))
        return cls(precisions, left[best], counts, float(DOFS[best]), float(bound))

    def log_ratios(self, z: Any) -> Any:
        """ln of each τ over its mean, from (…, G) values that are nearly standard normal."""
        centre = special.digamma(self.shapes) - np.log(self.shapes)
        return centre + np.sqrt(special.polygamma(1, self.shapes)) * z

    def log_density(self, log_ratios: Any, xp: Any) -> Any:
        """Of those, with what they add to the normalising constant of the rows."""
        each = (self.dof + self.counts) * log_ratios
        return (each - self.dof * self.precisions * xp.exp(log_ratios)).sum(axis=-1) / 2
