"""Noise whose size differs between the groups.

The precision of group g has a factor τ_g ~ Gamma(ν/2, ν/2), as in limma's moderated variances.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats, Ints

DOFS = np.array([2.0, 4.0, 8.0, 16.0])  # the values of ν, which are equally likely
ODDS = 0.05  # against one size for all


@dataclass(frozen=True, eq=False)
class OwnNoise:
    """The (G,) means of τ, and what their prior and doubt add to the bound on the evidence."""

    precisions: Floats
    bound: float = 0.0

    @classmethod
    def of(cls, squares: Floats, counts: Ints) -> Self:
        """From each group's expected sum of squares, in units of the common noise, and rows."""
        half = DOFS[:, None] / 2
        shape, rate = half + counts / 2, half + squares / 2
        each = special.gammaln(shape) - special.gammaln(half)
        each += half * np.log(half) - shape * np.log(rate)
        best = each.sum(axis=1).argmax()
        precisions = shape[best] / rate[best]
        # The likelihood of the rows holds the squares already.
        bound = each[best].sum() + precisions @ squares / 2 - np.log(len(DOFS))
        return cls(precisions, float(bound))
