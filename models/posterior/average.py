"""An average of posteriors, which is a posterior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.curves.curve import Curve
from bayescurve.models.posterior.components import EVEN_DRAWS, Components
from bayescurve.models.posterior.mixture import Mixture
from bayescurve.models.posterior.posterior import Posterior, convert, same_axis


@dataclass(frozen=True, eq=False)
class Average(Posterior):
    """The components of several models, which share any point that the curve passes through.

    Attributes
    ----------
    members
        The posterior of each model.
    source : (S,)
        The member that each component comes from; those of one member keep their order.
    axis
        The `basis`, which stays the same when its member is left out.
    """

    members: tuple[Components, ...]
    source: Ints
    weight: Floats
    axis: Curve

    @classmethod
    def of(cls, members: Sequence[Components], shares: Any, axis: Curve | None = None) -> Self:
        """The members with these probabilities, the likeliest first."""
        source = np.repeat(np.arange(len(members)), [len(own.weight) for own in members])
        weight = np.concatenate([s * own.weight for own, s in zip(members, shares, strict=True)])
        return cls(tuple(members), source, weight / weight.sum(), axis or members[0].basis)

    @property
    def basis(self) -> Curve:
        return self.axis

    @property
    def parts(self) -> tuple[Components, ...]:
        return self.members

    @property
    def shares(self) -> Floats:
        return np.asarray(np.bincount(self.source, self.weight), float)

    @cached_property
    def order(self) -> Ints:  # type: ignore[override]
        return self._joined([part.order for part in self.members]).astype(np.intp)

    @cached_property
    def _places(self) -> Ints:
        """(S,) the place of each component in its member."""
        return self._joined([np.arange(len(part.weight)) for part in self.members]).astype(np.intp)

    def _joined(self, arrays: Sequence[Any]) -> Floats:
        """(…, S) from an array or a number for the components of each member."""
        joined = np.empty((*np.shape(arrays[0])[:-1], len(self.source)))
        for own, array in zip(self._components, arrays, strict=True):
            joined[..., own] = array
        return joined

    @cached_property
    def _components(self) -> list[slice | Ints]:
        """Those of each member. Where they lie together, a slice copies many times as fast."""
        each = (np.flatnonzero(self.source == member) for member in range(len(self.members)))
        return [slice(own[0], own[-1] + 1) if np.ptp(own) < len(own) else own for own in each]

    def _mixture(self, parts: Sequence[Mixture]) -> Mixture:
        loc = self._joined([part.loc for part in parts])
        if all(part.scale is None for part in parts) and np.ptp(self.weight) < 1e-12:
            return Mixture(self.weight, loc, None)
        scales = [0 * part.loc if part.scale is None else part.scale for part in parts]
        dof = self._joined([part.dof for part in parts])
        return Mixture(self.weight, loc, self._joined(scales), dof)

    def each(self, change: Callable[[Components], Components]) -> Self:
        return self.of([change(part) for part in self.members], self.shares, self.axis)

    def take(self, chosen: Any) -> Self:
        source, places, weight = self.source[chosen], self._places[chosen], self.weight[chosen]
        left, source = np.unique(source, return_inverse=True)
        members = tuple(self.members[m].take(places[source == j]) for j, m in enumerate(left))
        return replace(self, members=members, source=source, weight=weight / weight.sum())

    def design(self, x: Floats) -> tuple[Floats, float]:
        rows, shifts = zip(*(part.design(x) for part in self.members), strict=True)
        return np.hstack(rows), shifts[0]

    def _rate(self, part: Components, u: Floats) -> Floats:
        """The derivative of a member's own scaled x with respect to u."""
        if same_axis(self.axis, part.basis):
            return np.ones(len(u))
        x = self.axis.unscaled(u)
        return part.basis.stretch(x) / self.axis.stretch(x)

    def slope_design(self, u: Floats) -> Floats:
        return np.hstack(
            [
                part.slope_design(convert(u, self.axis, part.basis)) * self._rate(part, u)[:, None]
                for part in self.members
            ]
        )

    def linear(self, rows: Floats, shift: float = 0.0) -> Mixture:
        ends = np.cumsum([len(part.mean_weights) for part in self.members])
        pairs = zip(self.members, np.split(rows, ends[:-1], axis=1), strict=True)
        return self._mixture([part.linear(own, shift) for part, own in pairs])

    @cached_property
    def mean_weights(self) -> Floats:
        pairs = zip(self.members, self.shares, strict=True)
        return np.concatenate([share * part.mean_weights for part, share in pairs])

    def paired(self, u: Floats, chosen: Ints, *, slope: bool = False) -> Floats:
        found, source = np.empty(len(u)), self.source[chosen]
        for member in np.flatnonzero(np.bincount(source)).tolist():
            own, part = np.flatnonzero(source == member), self.members[member]
            at, places = convert(u[own], self.axis, part.basis), self._places[chosen[own]]
            found[own] = part.paired(at, places, slope=slope)
            found[own] *= self._rate(part, u[own]) if slope else 1.0
        return found

    def noise_sd(self, x: Floats, sigma: Floats) -> Floats:
        return self._joined([part.noise_sd(x, sigma) for part in self.members])

    def reading(self, curve: Mixture, x: Floats, sigma: Floats) -> Mixture:
        readings = []
        for own, part in zip(self._components, self.members, strict=True):
            scale = None if curve.scale is None else curve.scale[:, own]
            readings.append(part.reading(Mixture(part.weight, curve.loc[:, own], scale), x, sigma))
        weight = [share * own.weight for share, own in zip(self.shares, readings, strict=True)]
        dof = [np.broadcast_to(own.dof, own.weight.shape) for own in readings]
        locs, scales = ([getattr(own, name) for own in readings] for name in ("loc", "scale"))
        return Mixture(np.hstack(weight), np.hstack(locs), np.hstack(scales), np.hstack(dof))

    def even_draws(self, seed: int) -> Self:
        counts = np.diff(np.round(np.cumsum(self.shares) * EVEN_DRAWS), prepend=0).astype(int)
        pairs = zip(self.members, counts.tolist(), strict=True)
        members = [part.even_draws(seed, count) for part, count in pairs if count]
        return self.of(members, counts[counts > 0], self.axis)
