"""The hierarchy of a law. Each θ varies on the scale of its prior, as a rate does on its log."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.law import Law
from bayescurve.models.engines.fast import Fast
from bayescurve.models.engines.laws.solving import solve
from bayescurve.models.errors import InputError
from bayescurve.models.laws.priors import standardised
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.optima.optimum import Asked, locate
from bayescurve.models.optima.profile import BREADTH
from bayescurve.models.optima.search import BRIEF
from bayescurve.models.pooling.hierarchy import Layout
from bayescurve.models.pooling.settling import Estimate, GroupedRows
from bayescurve.models.posterior.components import Components

LEAST_SPREAD = 0.03  # that a coordinate starts with
KNEE = 3.0  # times the noise: a term that is smaller than this may be of either sign
NO_KNEE = 1e8  # times the size of y
LOG_BREADTH = 10.0


def first_estimate(
    asked: Asked, model: Model, data: GroupedRows, shared: Collection[str], pooled: bool
) -> Estimate:
    """One curve through all the rows settles the priors. Each group starts from its own optimum."""
    whole = solve(asked, replace(model, noise=Noise()), data.rows, Fast(10, 1)).mode.point
    law: Any = whole.basis
    count = len(law.form.linear)

    def numbers(values: Any, weights: Floats) -> Floats:
        return np.append(standardised(law.priors(), values), np.ravel(weights)[:count])

    common = numbers(whole.values, whole.mean)
    own, noises = np.tile(common, (data.count, 1)), [np.sqrt(whole.variance.item())]
    for g, values, weights, noise in _own_optima(asked, data):
        if np.isfinite(found := numbers(values, weights)).all():
            own[g] = found
            noises.append(noise)
    noise = float(np.median(noises) * np.median(data.rows.sd))
    layout = _layout(replace(model, curve=law), whole, data, shared, pooled, own, noise)
    both, first, knees = np.vstack([common, own]), len(common) - count, np.asarray(layout.knees)
    both[:, first:] = knees * np.arcsinh(both[:, first:] / knees)
    both = np.linalg.solve(layout.axes, both.T).T
    return _start(layout, data, both[1:], both[0])


def _layout(
    model: Model,
    whole: Components,
    data: GroupedRows,
    shared: Collection[str],
    pooled: bool,
    own: Floats,
    noise: float,
) -> Layout:
    """A weight that has one sign in all the `own` optima, as an amplitude does, varies by factors.

    That also straightens the ridge along which it trades with a rate.
    """
    law, rows = whole.basis, data.rows
    assert isinstance(law, Law)
    names, first = [*law.form.theta, *law.form.linear], len(law.form.theta)
    varies = np.array([name not in shared for name in names])
    if not varies.any():
        raise InputError("every parameter would be shared: fit the rows as one curve")
    columns = law.given({name: v[0] for name, v in whole.values.items()}).columns(rows.x)
    sizes = np.sqrt(np.mean(columns**2, axis=0))[: len(names) - first] + 1e-300
    unit = np.sqrt(np.mean(rows.y**2)) / sizes
    is_log = pooled & varies[first:] & (np.ptp(np.sign(own[:, first:]), axis=0) == 0)
    knees = np.where(is_log, KNEE * noise / sizes + 1e-6 * unit, NO_KNEE * unit)
    units = np.append(np.ones(first), np.where(is_log, knees, unit))
    breadth = np.append(np.ones(first), np.where(is_log, LOG_BREADTH, BREADTH))
    by_role = np.argsort(~varies, kind="stable")
    axes = np.diag(units)[:, by_role]
    return Layout(model, 0, 0 * units, axes, breadth[by_role], int(varies.sum()), pooled, knees)


def _start(layout: Layout, data: GroupedRows, own: Floats, common: Floats) -> Estimate:
    """An optimum far along a ridge is a poor start, so a group may begin with the others."""
    rows, m, middle = data.rows, layout.varying, np.median(own, axis=0)
    spread = np.maximum(1.5 * np.median(np.abs(own - middle), axis=0), LEAST_SPREAD)
    options = np.array(np.broadcast_arrays(own, middle, common))
    options[..., m:] = middle[m:]
    with np.errstate(all="ignore"):
        miss = (rows.y - layout.heights(rows.x).at(options[:, data.group])) / rows.sd
        misfit = np.add.reduceat(miss**2, data.starts[:-1], axis=1)
    misfit[np.isnan(misfit)] = np.inf
    variance = np.median(misfit.min(axis=0) / np.diff(data.starts)) + 1e-100
    chosen = (misfit / variance + (((options - middle) / spread) ** 2).sum(axis=2)).argmin(axis=0)
    p = options[chosen, np.arange(data.count)]
    return Estimate.first(layout, data, p, np.diag(spread[:m] ** 2))


def _own_optima(asked: Asked, data: GroupedRows) -> Iterator[tuple[int, Any, Floats, float]]:
    """The θ, the weights and the noise of each group that has rows enough."""
    for g, own in enumerate(data.slices):
        with suppress(InputError):
            found = next(locate(asked, data.rows.take(own), None, BRIEF))
            z = found.optima.z[:, :1]
            noise = np.sqrt(found.profile.squares(z).item() / found.profile.spare)
            yield g, found.profile.values(z), found.profile.best_weights(z), noise
