"""A Latin hypercube, by which a few curves stand for the doubt about many unrelated places."""

from functools import cache

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats

# The outer two are those of a 95% interval.
LEVELS = np.array([0.025, 0.115, 0.19, 0.27, 0.345, 0.425])
LEVELS = np.append(LEVELS, 1 - LEVELS[::-1])
ORDERS = 4000  # of the levels, that are tried


@cache
def quantiles(count: int) -> Floats:
    """(curves, count). The first curve has every place at its median.

    The area under a staircase depends on the sum of the places, and that under a train of pulses
    on their alternating sum. So each place takes the levels in the order that leaves those sums
    nearest to their own quantiles, the outer ones above all, and unrelated to the place before it.
    """
    orders = np.random.default_rng(0).permuted(np.tile(LEVELS - 0.5, (ORDERS, 1)), axis=1)
    chosen, z = [orders[0]], special.ndtri(LEVELS)
    for k in range(1, count):
        wanted = z * np.sqrt((k + 1) / 12)
        sums = (orders + sign ** np.arange(k, 0, -1) @ np.array(chosen) for sign in (1.0, -1.0))
        miss = sum((np.sort(own) - wanted) ** 2 @ np.abs(z) for own in sums)
        chosen.append(orders[np.round(miss + (orders @ chosen[-1]) ** 2, 9).argmin()])
    return np.vstack([np.full(count, 0.5), 0.5 + np.transpose(chosen[:count])])
