"""The hierarchy of a law. Each θ varies on the scale of its prior, as a rate does on its log."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayescurve.models.arrays import Flags, Floats, Ints
from bayescurve.models.curves.law import Law
from bayescurve.models.engines.laws.solving import find
from bayescurve.models.errors import InputError
from bayescurve.models.laws.priors import standardised
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.noise.parts import along_x
from bayescurve.models.noise.resistant import widened
from bayescurve.models.optima.optimum import Asked, locate
from bayescurve.models.optima.profile import BREADTH
from bayescurve.models.optima.search import BRIEF
from bayescurve.models.pooling.hierarchy import Layout, terms_at
from bayescurve.models.pooling.settling import APART, Estimate, GroupedRows, likeliest
from bayescurve.models.posterior.components import Components
from bayescurve.models.rows import Rows

LEAST_SPREAD = 0.03  # that a coordinate starts with
KNEE = 3.0  # times the noise: a term that is smaller than this may be of either sign
NO_KNEE = 1e8  # times the size of y
LOG_BREADTH = 10.0
FOR_FACTORS = 2.0  # the prior log odds that a weight of one sign is log-normal


@dataclass(frozen=True, eq=False)
class OfLaw:
    """`shared` names the parameters that all groups have in common."""

    model: Model
    data: GroupedRows
    shared: Collection[Any]
    pooled: bool
    asked: Asked
    own_noise: bool = False

    has_many_optima = True  # an outlier can lead it to one from which there is no way back
    has_open_order = False

    def up_to(self, order: int) -> Self:
        """A law has no terms to leave out."""
        return self

    def likeliest(self) -> Estimate:
        """The better of two starts: each group's own optimum, and one curve through all rows."""
        common = self._numbers(self._whole.values, self._whole.mean)
        own = np.array([common if found is None else found[0] for found in self._own_optima])
        layout = self._layout(own)
        starts = own, np.tile(common, (len(own), 1))
        best = likeliest(self._settled(layout, start, common) for start in starts)
        # The optimum of a group that shows little can lie anywhere, and pooling has drawn it in.
        own = layout.numbers(best.p)
        again = self._layout(own)
        return (
            best if np.array_equal(again.axes, layout.axes) else self._settled(again, own, common)
        )

    @cached_property
    def _resistant(self) -> GroupedRows:
        """The rows with large sigmas on any that stray from their neighbours, under heavy tails."""
        rows = self.data.rows
        if not self.model.noise.tails.heavy:
            return self.data
        sigma = widened(rows.y, rows.sd, along_x(rows.x, self.data.group.astype(float)), APART)
        return replace(self.data, rows=replace(rows, sigma=sigma))

    @cached_property
    def _whole(self) -> Components:
        """One curve through all the rows, which settles the priors."""
        model = replace(self.model, noise=Noise())
        return find(self.asked, model, self._resistant.rows).mode().point

    @cached_property
    def _law(self) -> Law:
        assert isinstance(self._whole.basis, Law)
        return self._whole.basis

    def _numbers(self, values: Any, weights: Floats) -> Floats:
        """The z of each θ, and then the weights."""
        law: Any = self._law
        return np.append(
            standardised(law.priors(), values), np.ravel(weights)[: len(law.form.linear)]
        )

    @cached_property
    def _own_optima(self) -> list[tuple[Floats, float] | None]:
        """The numbers and the noise of each group that has rows enough."""

        def optimum(rows: Rows) -> tuple[Floats, float] | None:
            try:
                found = next(locate(self.asked, rows, None, BRIEF))
            except InputError:
                return None
            profile, z = found.profile, found.optima.z[:, :1]
            numbers = self._numbers(profile.values(z), profile.best_weights(z))
            noise = np.sqrt(profile.squares(z).item() / profile.spare)
            return (numbers, noise) if np.isfinite(numbers).all() else None

        return [optimum(self._resistant.rows.take(own)) for own in self.data.slices]

    def _layout(self, own: Floats) -> Layout:
        """For groups with these (G, R) numbers."""
        law, rows, whole = self._law, self.data.rows, self._whole
        names, first = [*law.form.theta, *law.form.linear], len(law.form.theta)
        varies = np.array([name not in self.shared for name in names])
        if not varies.any():
            raise InputError("every parameter would be shared: fit the rows as one curve")
        columns = law.given({name: v[0] for name, v in whole.values.items()}).columns(rows.x)
        sizes = np.sqrt(np.mean(columns**2, axis=0))[: len(names) - first] + 1e-300
        model = replace(self.model, curve=law)
        referred, terms = _referred(law, rows.x, columns, own, self.pooled & varies[first:])
        for j, _ in referred:
            sizes[j] /= np.abs(columns[_middle(rows.x, columns[:, j]), j]).item()
        unit = np.sqrt(np.mean(rows.y**2)) / sizes
        noises = [
            np.sqrt(whole.variance.item()),
            *(found[1] for found in self._own_optima if found),
        ]
        noise = np.median(noises) * np.median(rows.sd)

        is_log = self.pooled & varies[first:] & _vary_by_factors(own[:, first:] * terms)
        knees = np.where(is_log, KNEE * noise / sizes + 1e-6 * unit, NO_KNEE * unit)
        units = np.append(np.ones(first), np.where(is_log, knees, unit))
        breadth = np.append(np.ones(first), np.where(is_log, LOG_BREADTH, BREADTH))
        by_role = np.argsort(~varies, kind="stable")
        axes, m = np.diag(units)[:, by_role], int(varies.sum())
        return Layout(model, 0, 0 * units, axes, breadth[by_role], m, self.pooled, knees, referred)

    def _settled(self, layout: Layout, own: Floats, common: Floats) -> Estimate:
        """An optimum far along a ridge is a poor start, so a group may begin with the others."""
        data, rows, m = self.data, self._resistant.rows, layout.varying
        own, common = layout.coordinates(own), layout.coordinates(common)
        middle = np.median(own, axis=0)
        spread = np.maximum(1.5 * np.median(np.abs(own - middle), axis=0), LEAST_SPREAD)
        options = np.array(np.broadcast_arrays(own, middle, common))
        options[..., m:] = middle[m:]
        with np.errstate(all="ignore"):
            miss = (rows.y - layout.heights(rows.x).at(options[:, data.group])) / rows.sd
            misfit = np.add.reduceat(miss**2, data.starts[:-1], axis=1)
        misfit[np.isnan(misfit)] = np.inf
        variance = np.median(misfit.min(axis=0) / np.diff(data.starts)) + 1e-100
        cost = misfit / variance + (((options - middle) / spread) ** 2).sum(axis=2)
        p = options[cost.argmin(axis=0), np.arange(data.count)]
        return Estimate.first(layout, data, p, np.diag(spread[:m] ** 2), self.own_noise).settled()


def _middle(x: Floats, column: Floats) -> Ints:
    """(1,) the row with half of a column's sum of squares on either side."""
    by_x = along_x(x, column)
    below = np.cumsum((column[by_x] / (np.abs(column).max() or 1.0)) ** 2)
    return np.asarray(by_x[np.searchsorted(below, below[-1:] / 2)])


def _referred(
    law: Law, x: Floats, columns: Floats, own: Floats, varies: Flags
) -> tuple[tuple[tuple[int, Floats], ...], Floats]:
    """The weights whose terms are far more alike among the rows than they are, and their columns.

    An amplitude at an origin far from the data, such as Arrhenius's A, mostly makes up for a rate.
    """
    every = tuple((j, x[_middle(x, columns[:, j])]) for j in range(len(varies)))
    terms = terms_at(law, every, own)
    weights = own[:, own.shape[1] - len(varies) :]
    with np.errstate(all="ignore"):
        plain, heights = (np.log(np.abs(v)).std(axis=0) for v in (weights, weights * terms))
    is_referred = varies & (heights + 1e-9 < plain / 2)
    return tuple(pair for pair in every if is_referred[pair[0]]), np.where(is_referred, terms, 1.0)


def _vary_by_factors(weights: Floats) -> Flags:
    """Whether each column of (G, K) weights has one sign, and is not clearly likelier as a normal.

    An amplitude is log-normal, unless some subjects do not respond at all. Its logarithm also
    straightens the ridge along which it trades with a rate.
    """
    logs = np.log(np.abs(weights) + 1e-300)
    spreads = (weights / np.exp(logs.mean(axis=0))).std(axis=0), logs.std(axis=0)
    for_normal = len(weights) * np.log((spreads[1] + 1e-9) / (spreads[0] + 1e-9))
    return np.asarray((np.ptp(np.sign(weights), axis=0) == 0) & (for_normal < FOR_FACTORS))
