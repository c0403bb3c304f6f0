"""A sample of large data in which their curve and their kind of noise can still be seen."""

from dataclasses import replace

import numpy as np

from bayescurve.models.noise.resistant import apartness
from bayescurve.models.rows import Rows

MOST_ROWS = 2000  # that are searched on as they are
RUNS = 498  # neighbours are taken together, so that they can show correlated noise and short cycles
MOST_OUTLIERS = 8


def in_order(rows: Rows) -> Rows:
    """By x, and then by y so that the order of the table does not matter."""
    by_x = np.lexsort((rows.y, *np.atleast_2d(rows.x.T)))
    return replace(rows.take(by_x), log_jacobian=rows.log_jacobian)


def representative(rows: Rows, most: int = MOST_ROWS) -> Rows:
    """Short runs spread along x, and the few rows that no Gaussian noise would give."""
    if rows.n <= most:
        return in_order(rows)
    if rows.x.ndim > 1:
        worst = np.argsort(np.abs(rows.y - np.median(rows.y)))[-MOST_OUTLIERS:]
        return rows.take(np.union1d(np.random.default_rng(0).choice(rows.n, most, False), worst))
    ordered = rows.take(np.argsort(rows.x, kind="stable"))
    # Each run lies anywhere in its own stretch of the rows. Even steps would alias a cycle.
    length = max((most - MOST_OUTLIERS) // RUNS, 4)
    bounds = np.linspace(0, rows.n, (most - MOST_OUTLIERS) // length + 1).astype(int)
    starts = np.random.default_rng(0).integers(bounds[:-1], bounds[1:] - length + 1)
    runs = starts[:, None] + np.arange(length)
    distance = apartness(ordered.y, ordered.sd)
    far = np.flatnonzero(distance > np.sqrt(2 * np.log(rows.n)))
    worst = far[np.argsort(distance[far])[-MOST_OUTLIERS:]]
    return in_order(ordered.take(np.union1d(runs, worst)))
