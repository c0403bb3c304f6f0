"""Which θ the data leave open, by the profile likelihood (Raue and others, 2009).

A parameter is open on one side if it can go to the edge of its prior while the others follow, and
the fit stays within the 95% confidence region.
"""

import numpy as np
from scipy import special

from bayescurve.models.arrays import Flags, Floats
from bayescurve.models.optima.descent import descend
from bayescurve.models.optima.mirrors import Swap, is_ordered
from bayescurve.models.optima.profile import Profile

EDGE = 3.0  # in z: where a default prior ends, for practical purposes
SIDES = (-1, 1)
NEAR, STARTS = 5.0, 12  # nats by which an edge is missed, and the draws that then try again


def judged(profile: Profile) -> list[int]:
    """The places in θ of those with a vague prior. Any other is meant to rest on its prior."""
    shares = profile.form.entry.shares
    return [j for j, p in enumerate(profile.parameters) if not p.meaning and p.name not in shares]


def open_sides(profile: Profile, mode: Floats, z: Floats, swaps: tuple[Swap, ...]) -> Flags:
    """(G, D, 2) for each θ and each of `SIDES`, from (G, 1, D) modes and (G, S, D) draws."""
    found = np.zeros((len(z), profile.size, len(SIDES)), bool)
    if not (places := judged(profile)):
        return found
    cost = _at_edges(profile, z, swaps, 1)
    least = descend(profile, mode, 0.0, tolerance=0.02).cost
    bar = np.minimum(least, cost.min(axis=1, keepdims=True)) + _allowed(profile)
    # The way to an edge can end in a local optimum, so a near miss is tried from more draws.
    if len(near := np.flatnonzero(((cost >= bar) & (cost < bar + NEAR)).any(axis=1))):
        cost[near] = _at_edges(profile.take(near), z[near], swaps, STARTS)
    found[:, places] = (cost < bar).reshape(len(z), -1, len(SIDES))
    return found


def _at_edges(profile: Profile, z: Floats, swaps: tuple[Swap, ...], starts: int) -> Floats:
    """(G, judged · 2) the least cost at each edge, on the ways there from the furthest draws."""
    places = judged(profile)
    own, side = np.repeat(places, len(SIDES)), np.tile(SIDES, len(places))
    outward = side * z[..., own]
    edge = np.tile(side * np.maximum(EDGE, np.median(outward, axis=1) + 1), starts)[..., None]
    ranks = np.linspace(0, z.shape[1] // 4, starts).astype(int)
    chosen = np.argsort(-outward, axis=1)[:, ranks]
    at = np.take_along_axis(z, chosen.reshape(len(z), -1, 1), axis=1)
    held = np.broadcast_to(np.eye(profile.size)[np.tile(own, starts)], at.shape)
    # A step at a time, so that the others can follow along a ridge.
    for share in (1 / 3, 1 / 2, 1.0):
        start = at + held * share * (edge - at)
        at, cost, _ = descend(profile, start, 0.0, moving=1 - held, tolerance=0.02, steps=12)
    # A term that has only changed places with its like shows nothing.
    cost = np.where(is_ordered(at, swaps), cost, np.inf)
    return np.asarray(cost.reshape(len(z), starts, -1).min(axis=1))


def _allowed(profile: Profile) -> float:
    """The rise in cost at the edge of the 95% region: by χ², or by F if the noise is learned."""
    if profile.variance is not None:
        return float(special.ndtri(0.975) ** 2 / 2)
    spare = max(profile.spare - profile.size, 1)
    return float(profile.spare / 2 * np.log1p(special.stdtrit(spare, 0.975) ** 2 / spare))
