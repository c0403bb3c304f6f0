"""The few numbers, besides weights and precisions, that a curve or a noise has of its own.

Each is the image of a standard normal z under the quantile function of its prior. So every engine
searches, integrates and samples in z, whatever the parameter means.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescurve.models.densities import special_functions

# By name, in the user's units. The last axis is the parameter's own, of length 1 for a number, so
# that a value broadcasts against the rows of the data.
type Values = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Parameter(ABC):
    """A name, what it means in a few words, and a prior.

    `centre` and `width` are numbers, or vectors for a parameter that has the dimension `dim`.
    """

    name: str
    meaning: str
    centre: Any
    width: Any
    dim: str | None = None

    @property
    def size(self) -> Any:
        return 1 if self.dim is None else self.width.shape[0]

    @abstractmethod
    def value(self, z: Any, xp: Any = np) -> Any: ...

    @abstractmethod
    def log_density(self, value: Any) -> Any:
        """Of the prior, up to a constant."""

    @abstractmethod
    def variable(self, pm: Any, **more: Any) -> Any:
        """The random variable, added to the current model of the module `pymc`."""


class Normal(Parameter):
    def value(self, z: Any, xp: Any = np) -> Any:
        return self.centre + self.width * z

    def log_density(self, value: Any) -> Any:
        return -(((value - self.centre) / self.width) ** 2) / 2

    def variable(self, pm: Any, **more: Any) -> Any:
        return pm.Normal(self.name, self.centre, self.width, dims=self.dim, **more)


class LogNormal(Parameter):
    """`centre` and `width` are those of the logarithm."""

    def value(self, z: Any, xp: Any = np) -> Any:
        return xp.exp(self.centre + self.width * z)

    def log_density(self, value: Any) -> Any:
        return -(((np.log(value) - self.centre) / self.width) ** 2) / 2 - np.log(value)

    def variable(self, pm: Any, **more: Any) -> Any:
        return pm.LogNormal(self.name, self.centre, self.width, dims=self.dim, **more)


class Uniform(Parameter):
    """Within `width` of the `centre`."""

    def value(self, z: Any, xp: Any = np) -> Any:
        return self.centre + self.width * (1 - special_functions(xp).erfc(z / np.sqrt(2)))

    def log_density(self, value: Any) -> Any:
        return 0 * value

    def variable(self, pm: Any, **more: Any) -> Any:
        ends = self.centre - self.width, self.centre + self.width
        return pm.Uniform(self.name, *ends, dims=self.dim, **more)


class HalfCauchy(Parameter):
    """Above a `centre` of 0."""

    def value(self, z: Any, xp: Any = np) -> Any:
        # tan(πp/2) as a ratio of sines, which keeps its digits in both tails.
        below, above = (special_functions(xp).erfc(side * z / np.sqrt(2)) for side in (-1, 1))
        return self.width * xp.sin(np.pi / 4 * below) / xp.sin(np.pi / 4 * above)

    def log_density(self, value: Any) -> Any:
        return -np.log1p((value / self.width) ** 2)

    def variable(self, pm: Any, **more: Any) -> Any:
        return pm.HalfCauchy(self.name, self.width, dims=self.dim, **more)


def values_at(parameters: Sequence[Parameter], z: Any, xp: Any = np) -> dict[str, Any]:
    """The values for z of shape (…, total size), which holds the parameters one after another."""
    values, start = {}, 0
    for parameter in parameters:
        # PyTensor broadcasts only along an axis that it knows to have the length 1.
        own = z[..., start : start + parameter.size] if parameter.dim else z[..., start, None]
        values[parameter.name] = parameter.value(own, xp)
        start = start + parameter.size
    return values


def total_size(parameters: Sequence[Parameter]) -> int:
    return sum(parameter.size for parameter in parameters)
