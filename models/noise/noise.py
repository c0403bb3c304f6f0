"""A noise model: tails × size × correlation, about a common variance."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from bayescurve.models.noise.parts import Correlation, Even, Gaussian, Part, Size, Spread, Tails
from bayescurve.models.noise.x_errors import XErrors
from bayescurve.models.parameters import Parameter, Values


@dataclass(frozen=True, eq=False)
class Noise:
    """See `parts` for the equation.

    `variance` is the common factor: 1/β, or 1 for sigmas that are taken as stated. None learns it.
    `rounding` is the variance of the rounding of a reading, in the same units.
    """

    variance: float | None = None
    tails: Tails = field(default_factory=Gaussian)
    size: Size = field(default_factory=Even)
    correlation: Correlation | None = None
    x_errors: XErrors | None = None
    rounding: float = 0.0

    def having(self, *parts: Part) -> Self:
        """With each of these in place of the part of its kind."""
        slots: dict[str, Any] = {part.slot: part for part in parts}
        return replace(self, **slots)

    @property
    def parts(self) -> list[Part]:
        return [part for part in (self.tails, self.size, self.correlation) if part is not None]

    @property
    def departures(self) -> list[Part]:
        """The parts by which it differs from independent Gaussian noise of the stated size."""
        return [part for part in self.parts if part.description]

    @property
    def name(self) -> str:
        return "+".join(part.name for part in self.departures) or Gaussian.name

    def parameters(self) -> tuple[Parameter, ...]:
        owners: list[Part | XErrors] = [*self.parts, *filter(None, [self.x_errors])]
        return tuple(parameter for owner in owners for parameter in owner.parameters())

    @property
    def learns_beta(self) -> bool:
        return self.variance is None

    @property
    def learns_size(self) -> bool:
        """Whether the data have a say in how large the noise is."""
        return self.learns_beta or self.size.adds_scatter

    @property
    def reducible(self) -> bool:
        """Whether, given its parameters, one R factor holds all that the rows have to say."""
        return self.x_errors is None and all(part.reducible for part in self.parts)

    def factor(self, v: Any, sigma: Any, curve: Any, values: Values, xp: Any = np) -> Any:
        """The standard deviation of readings at v, over √variance."""
        features = self.size.features(v, sigma, xp)
        return sigma * xp.exp(self.size.log_factor(features, curve, values, xp) / 2)

    def of_mean(self, count: int, values: Values) -> Spread:
        """The noise on the mean of `count` readings at one x. Correlated noise is one for all."""
        return self.tails.spread(1 if self.correlation else count, values)
