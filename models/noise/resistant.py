"""Rows that stand apart from their neighbours in x, found without fitting any curve."""

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats

LOCAL = 256  # rows over which the usual distance is taken


def apartness(y: Floats, sd: Floats) -> Floats:
    """For rows in order of x: how far each lies from its neighbours, in standard deviations.

    A row is foretold from the two before it, the two after it, and the two beside it. An outlier
    is far from all three guesses, whereas its neighbour and the side of a step are close to one.
    The guess from both sides misses by half the second difference, and the others by all of it.
    """
    bend = np.abs(np.diff(y, 2))
    distance = np.full((3, len(y)), np.inf)
    distance[0, 2:], distance[1, :-2], distance[2, 1:-1] = 2 * bend, 2 * bend, bend
    blocks = np.array_split(np.pad(bend, 1, "edge") / sd, max(1, len(y) // LOCAL))
    usual = np.repeat([np.median(own) for own in blocks], [len(own) for own in blocks])
    usual = np.maximum(usual / special.ndtri(0.75), 1e-12 * np.abs(y / sd).max() + 1e-300)
    return np.asarray(distance.min(axis=0) / sd / usual)
