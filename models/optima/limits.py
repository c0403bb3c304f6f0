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


def judged(profile: Profile) -> list[int]:
    """The places in θ of those with a vague prior. Any other is meant to rest on its prior."""
    shares = profile.form.entry.shares
    return [j for j, p in enumerate(profile.parameters) if not p.meaning and p.name not in shares]


def open_sides(profile: Profile, mode: Floats, z: Floats, swaps: tuple[Swap, ...]) -> Flags:
    """(G, D, 2) for each θ and each of `SIDES`, from (G, 1, D) modes and (G, S, D) draws."""
    found = np.zeros((len(z), profile.size, len(SIDES)), bool)
    if not (places := judged(profile)):
        return found
    own, side = np.repeat(places, len(SIDES)), np.tile(SIDES, len(places))
    outward = side * z[..., own]
    edge = (side * np.maximum(EDGE, np.median(outward, axis=1) + 1))[..., None]
    # From the furthest draw, a step at a time, so that the others can follow along a ridge.
    at = np.take_along_axis(z, outward.argmax(axis=1)[..., None], axis=1)
    held = np.broadcast_to(np.eye(profile.size)[own], at.shape)
    for share in (1 / 3, 1 / 2, 1.0):
        start = at + held * share * (edge - at)
        at, cost, _ = descend(profile, start, 0.0, moving=1 - held, tolerance=0.02, steps=12)
    best = descend(profile, mode, 0.0, tolerance=0.02).cost
    least = np.minimum(best, cost.min(axis=1, keepdims=True))
    # A term that has only changed places with its like shows nothing.
    fits = (cost < least + _allowed(profile)) & is_ordered(at, swaps)
    found[:, places] = fits.reshape(len(z), -1, len(SIDES))
    return found


def _allowed(profile: Profile) -> float:
    """The rise in cost at the edge of the 95% region: by χ², or by F if the noise is learned."""
    if profile.variance is not None:
        return float(special.ndtri(0.975) ** 2 / 2)
    spare = max(profile.spare - profile.size, 1)
    return float(profile.spare / 2 * np.log1p(special.stdtrit(spare, 0.975) ** 2 / spare))
