"""A sample of large data in which their curve and their kind of noise can still be seen."""

from dataclasses import replace

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.curves.curve import Curve
from bayescurve.models.noise.parts import along_x
from bayescurve.models.noise.resistant import apartness
from bayescurve.models.rows import Rows

MOST_ROWS = 2000  # that are searched on as they are
RUNS = 498  # neighbours are taken together, so that they can show correlated noise and short cycles
MOST_OUTLIERS = 8


def at_most(rows: Rows, count: int = MOST_ROWS) -> Rows:
    """The rows, or always the same random ones of them."""
    if rows.n <= count:
        return rows
    return rows.take(np.sort(np.random.default_rng(0).choice(rows.n, count, replace=False)))


def in_order(rows: Rows, curve: Curve | None = None) -> Rows:
    """The same rows `along_x`, after any transform that the curve gives it."""
    by_x = along_x(rows.x if curve is None else curve.transformed(rows.x), rows.y)
    return replace(rows.take(by_x), log_jacobian=rows.log_jacobian)


def runs(n: int, count: int, length: int) -> Ints:
    """(count, length) consecutive places, each run anywhere in its own stretch of the `n`.

    Even steps would alias a cycle.
    """
    bounds = np.linspace(0, n, count + 1).astype(int)
    starts = np.random.default_rng(0).integers(bounds[:-1], bounds[1:] - length + 1)
    return np.asarray(starts[:, None] + np.arange(length))


def representative(rows: Rows, most: int = MOST_ROWS) -> Rows:
    """Short runs spread along x, and the few rows that no Gaussian noise would give."""
    if rows.n <= most:
        return in_order(rows)
    if rows.x.ndim > 1:
        worst = np.argsort(np.abs(rows.y - np.median(rows.y)))[-MOST_OUTLIERS:]
        return rows.take(np.union1d(np.random.default_rng(0).choice(rows.n, most, False), worst))
    by_x = _stable_order(rows.x)
    length = max((most - MOST_OUTLIERS) // RUNS, 4)
    spread = runs(rows.n, (most - MOST_OUTLIERS) // length, length)
    distance = apartness(rows.y[by_x], rows.sd if rows.sigma is None else rows.sd[by_x])
    far = np.flatnonzero(distance > np.sqrt(2 * np.log(rows.n)))
    worst = far[np.argsort(distance[far])[-MOST_OUTLIERS:]]
    return in_order(rows.take(by_x[np.union1d(spread, worst)]))


def _stable_order(x: Floats) -> Ints:
    """As a stable `argsort`, which takes five times as long as a plain sort of millions.

    Each x is rounded to an integer that has room for its place in the last bits. Only neighbours
    that were rounded alike can then be out of order.
    """
    bits, scaled = len(x).bit_length(), x - x.min()
    scaled /= scaled.max() or 1.0
    scaled *= 2.0 ** (62 - bits)
    keys = scaled.astype(np.int64)
    keys <<= bits
    keys |= np.arange(len(x))
    keys.sort()
    order = keys & (2**bits - 1)
    keys >>= bits
    is_tied = np.append(keys[1:] == keys[:-1], False)
    is_tied[1:] |= is_tied[:-1]
    tied = order[is_tied]
    order[is_tied] = tied[np.argsort(x[tied], kind="stable")]
    return np.asarray(order)
