"""The one representation of a posterior, against which every answer is written."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.curves.curve import Curve
from bayescurve.models.posterior.mixture import Mixture

BLOCK = 2**19  # numbers that are worked on at a time


class Posterior(ABC):
    """A mixture of S components, in each of which the curve is Student-t or Gaussian.

    It takes x in the user's units and gives y on the scale that is fitted: after any transform.
    Components may differ in their order, their parameters, their curve and their noise. Whatever
    is linear in the curve is had as `linear` of the same operation on the rows of `design`.

    Attributes
    ----------
    weight, order : (…, S)
        A batch of curves has a leading axis.
    basis
        The likeliest curve, whose scaled x is the axis u of `slope_design` and `mesh`.
    """

    weight: Floats
    order: Ints

    @property
    @abstractmethod
    def basis(self) -> Curve: ...

    @property
    @abstractmethod
    def parts(self) -> tuple[Any, ...]:
        """The `Components` of each model, the likeliest first."""

    @abstractmethod
    def each(self, change: Callable[[Any], Any]) -> Self:
        """With each of `parts` changed, and as likely as it was."""

    @abstractmethod
    def take(self, chosen: Any) -> Self:
        """The posterior given that one of the chosen components holds."""

    @abstractmethod
    def design(self, x: Floats) -> tuple[Floats, float]:
        """(…, n, m) rows and a shift, such that the curve at x is `linear(rows, shift)`."""

    @abstractmethod
    def slope_design(self, u: Floats) -> Floats:
        """(n, m) rows whose `linear` is the derivative of the curve with respect to u."""

    @abstractmethod
    def linear(self, rows: Floats, shift: float = 0.0) -> Mixture:
        """The distribution of shift + rows·w."""

    @property
    @abstractmethod
    def mean_weights(self) -> Floats:
        """(m,) such that rows·mean_weights is the mean of `linear(rows)`."""

    @abstractmethod
    def paired(self, u: Floats, chosen: Ints, *, slope: bool = False) -> Floats:
        """(n,) the mean curve, or its derivative, of component chosen_i at u_i."""

    @abstractmethod
    def noise_sd(self, x: Floats, sigma: Floats) -> Floats:
        """(…, n, S) the scale of the noise on readings at x with (…, n) stated sigmas."""

    @abstractmethod
    def reading(self, curve: Mixture, x: Floats, sigma: Floats) -> Mixture:
        """The distribution of a new reading with (…, n) stated sigmas, given `curve(x)`."""

    @abstractmethod
    def even_draws(self, seed: int) -> Self:
        """Equally weighted draws that fill the posterior evenly, for nonlinear questions."""

    def curve(self, x: Floats) -> Mixture:
        """The distribution of the curve at each x."""
        return self.linear(*self.design(x))

    def slope(self, x: Floats) -> Mixture:
        """The distribution of the curve's derivative with respect to x."""
        basis = self.basis
        return self.linear(self.slope_design(basis.scaled(x)) * basis.stretch(x)[:, None])

    def mean_curve(self, x: Floats) -> Floats:
        rows, shift = self.design(x)
        return np.asarray(shift + np.vecdot(rows, self.mean_weights))

    def condensed(self) -> Self:
        """Far fewer components with about the same mean and spread, for work on many rows."""
        return self.each(lambda part: part.merged())

    @property
    def is_draws(self) -> bool:
        """Whether the components are single curves of equal weight."""
        return all(part.root.shape[-1] == 0 for part in self.parts)

    @property
    def cycle(self) -> float | None:
        """The period in x, if every curve repeats with the same one."""
        cycles = {part.basis.cycle for part in self.parts}
        return cycles.pop() if len(cycles) == 1 else None

    def mesh(self, lower: float, upper: float, rare: float = 0.0) -> Floats:
        """`Curve.mesh` for all orders that have more probability than `rare`."""
        nodes = [np.array([lower, upper])]
        for part in self.parts:
            own, order = part.basis, np.flatnonzero(np.bincount(part.order, part.weight) > rare)[-1]
            ends = np.sort(convert(nodes[0], self.basis, own))
            nodes.append(convert(own.mesh(int(order), *np.clip(ends, -1e6, 1e6)), own, self.basis))
        return np.unique(np.clip(np.concatenate(nodes), lower, upper))

    def blocks(self, count: int) -> list[slice]:
        """Slices of `count` points, each small enough to bound the memory for its work."""
        each = sum(part.weight.size * part.width for part in self.parts)
        step = max(8, BLOCK // each)
        return [slice(start, start + step) for start in range(0, count, step)]


def same_axis(one: Curve, other: Curve) -> bool:
    return (one.lower, one.upper, one.transform) == (other.lower, other.upper, other.transform)


def convert(u: Floats, source: Curve, target: Curve) -> Floats:
    """The scaled x of one curve as that of another; not finite where the other has none."""
    if same_axis(source, target):
        return u
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(target.scaled(source.unscaled(u)), nan=-np.inf, neginf=-np.inf)
