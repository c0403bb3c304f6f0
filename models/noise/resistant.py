"""Rows that stand apart from their neighbours in x, found without fitting any curve."""

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats, Ints

LOCAL = 256  # rows over which the usual distance is taken


def apartness(y: Floats, sd: Floats) -> Floats:
    """For rows in order of x: how far each lies from its neighbours, in standard deviations.

    A row is foretold from the two before it, the two after it, and the two beside it. An outlier
    is far from all three guesses, whereas its neighbour and the side of a step are close to one.
    The guess from both sides misses by half the second difference, and the others by all of it.
    """
    # All is done in place, as on millions of rows fresh memory costs more than the arithmetic.
    distance, padded = y / sd, np.empty(len(y))
    least = 1e-12 * max(distance.max(), -distance.min()) + 1e-300
    steps = np.subtract(y[1:], y[:-1], out=distance[1:])
    bend = np.subtract(steps[1:], steps[:-1], out=padded[1:-1])
    np.abs(bend, out=bend)
    distance[:2], distance[2:] = np.inf, bend
    np.minimum(distance[:-2], bend, out=distance[:-2])
    distance *= 2
    np.minimum(distance[1:-1], bend, out=distance[1:-1])
    distance /= sd
    padded[0], padded[-1] = bend[0], bend[-1]
    padded /= sd
    medians, lengths = _local_medians(padded)
    distance /= np.repeat(np.maximum(medians / special.ndtri(0.75), least), lengths)
    return distance


def _local_medians(values: Floats) -> tuple[Floats, Ints]:
    """The median and the length of each block that `np.array_split` gives. It sorts in place."""
    count = max(1, len(values) // LOCAL)
    length, longer = divmod(len(values), count)
    medians, split = [], longer * (length + 1)
    for blocks in values[:split].reshape(-1, length + 1), values[split:].reshape(-1, length):
        blocks.sort()
        last = blocks.shape[1] - 1
        medians.append((blocks[:, last // 2] + blocks[:, (last + 1) // 2]) / 2)
    return np.concatenate(medians), length + (np.arange(count) < longer)


def widened(y: Floats, sd: Floats, by_x: Ints, limit: float) -> Floats:
    """`sd`, made large for each row whose `apartness` in the order `by_x` is beyond the limit."""
    distance = np.empty(len(y))
    distance[by_x] = apartness(y[by_x], sd[by_x])
    return np.asarray(sd * np.where(distance > limit, limit * distance, 1.0))
