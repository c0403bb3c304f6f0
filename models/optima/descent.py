"""Levenberg–Marquardt on θ alone, from many starts at once.

The weights are solved for at every θ (variable projection: Golub and Pereyra, 1973), which widens
the basin of the optimum. All starts share each NumPy call, whose overhead is most of the cost.
"""

from typing import Any, NamedTuple

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.optima.profile import Profile, dot

DIFFERENCE = 1e-7  # the step of the finite differences in z
DAMPINGS = np.array([0.02, 1.0, 50.0])  # that are tried in each step, as multiples of the last
LONGEST = 2.0  # step in any z


class Descent(NamedTuple):
    """Where each of (G, M) starts ended, its cost in nats, and the (G, M, D, D) curvature there."""

    z: Floats
    cost: Floats
    curvature: Floats

    def take(self, chosen: Any) -> "Descent":
        """By (G, m) places among the starts."""
        at = np.arange(len(chosen))[:, None], chosen
        return Descent(*(own[at] for own in self))

    def ranked(self) -> "Descent":
        return self.take(np.argsort(self.cost, axis=1, kind="stable"))


def cost_of(profile: Profile, z: Floats, prior: float) -> Floats:
    """(G, S) minus the log density, with the prior raised to the power `prior`: 0 or 1."""
    cost = profile.in_blocks(Profile.cost, z)
    return np.where(np.isfinite(cost), cost + prior * np.vecdot(z, z) / 2, np.inf)


def descend(
    profile: Profile,
    starts: Floats,
    prior: float,
    *,
    tolerance: float = 1e-3,
    steps: int = 60,
    moving: Floats | None = None,
) -> Descent:
    """From (G, M, D) starts, until a step gains less than `tolerance`.

    `moving` has their shape, and is 0 for a coordinate that is held.
    """
    count, each, size = starts.shape
    z, curve = starts.reshape(count * each, size).copy(), np.repeat(np.arange(count), each)
    moving = np.ones_like(z) if moving is None else moving.reshape(z.shape)
    cost = cost_of(profile, starts, prior).ravel()
    curvature, damping = np.tile(np.eye(size), (len(z), 1, 1)), np.ones(len(z))
    stencil = DIFFERENCE * np.eye(size + 1, size, -1)
    live = np.flatnonzero(np.isfinite(cost) & bool(size))
    for _ in range(steps):
        if not len(live):
            break
        own, at = profile.take(curve[live]), z[live]
        with np.errstate(all="ignore"):
            found = own.in_blocks(Profile.residuals, at[:, None] + stencil)
            residual = found[:, :1]
            root = np.sqrt(own.precision(dot(residual, residual)[..., 0]))[..., None]
            slopes = (found[:, 1:] - residual) * (root / DIFFERENCE * moving[live, :, None])
            slopes[~(np.abs(slopes) < 1e100)] = 0.0
            gradient = np.vecdot(slopes, root * residual) + prior * at * moving[live]
            curvature[live] = slopes @ slopes.mT + prior * np.eye(size)
            sizes, axes = np.linalg.eigh(curvature[live])
            tried = damping[live, None] * DAMPINGS
            along = np.vecmat(gradient, axes)[:, None] / (np.abs(sizes[:, None]) + tried[..., None])
            step = -along @ axes.mT
            step /= np.maximum(np.abs(step).max(axis=-1, keepdims=True) / LONGEST, 1.0)
        costs = cost_of(own, at[:, None] + step, prior)
        best = np.arange(len(live)), costs.argmin(axis=1)
        gain = cost[live] - costs[best]
        gained = gain > 0
        z[live[gained]] += step[best][gained]
        cost[live[gained]] = costs[best][gained]
        # After a failure, go straight to a damping that shortens the step.
        harder = np.maximum(tried[:, -1] * DAMPINGS[-1], sizes[:, 0])
        damping[live] = np.where(gained, tried[best], harder)
        promised = -np.vecdot(step[:, -1], gradient)
        live = live[np.where(gained, gain, promised) > tolerance]
    shape = count, each, size
    return Descent(z.reshape(shape), cost.reshape(shape[:2]), curvature.reshape(*shape, size))
