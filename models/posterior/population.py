"""The posterior of the mean curve of a population, whose new readings come from new groups."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from bayescurve.models.arrays import Flags, Floats
from bayescurve.models.posterior.components import MOST_MERGED, Components
from bayescurve.models.posterior.mixture import Mixture


@dataclass(frozen=True, eq=False)
class Population(Components):
    """Beside each draw of the mean curve, `new` has one of the curve of a new group."""

    new: Components = field(kw_only=True)

    def take(self, chosen: Any) -> Self:
        return replace(super().take(chosen), new=self.new.take(chosen))

    def merged(self) -> Self:
        return self.take(np.s_[:: len(self.weight) // MOST_MERGED + 1])

    def is_tame(self, x: Floats) -> Flags:
        return super().is_tame(x) & self.new.is_tame(x)

    def reading(self, curve: Mixture, x: Floats, sigma: Floats) -> Mixture:
        new = replace(self.new, model=self.model, variance=self.variance, readings=self.readings)
        return new.reading(new.curve(x), x, sigma)
