"""A sample of large data in which their curve and their kind of noise can still be seen."""

from dataclasses import replace

import numpy as np

from bayescurve.models.noise.resistant import apartness
from bayescurve.models.rows import Rows

MOST_ROWS = 2000  # that are searched on as they are
RUN = 4  # neighbours are taken together, so that they can show correlated noise
MOST_OUTLIERS = 8


def in_order(rows: Rows) -> Rows:
    """By x, and then by y so that the order of the table does not matter."""
    by_x = np.lexsort((rows.y, *np.atleast_2d(rows.x.T)))
    return replace(rows.take(by_x), log_jacobian=rows.log_jacobian)


def representative(rows: Rows, most: int = MOST_ROWS) -> Rows:
    """Short runs spread evenly along x, and the few rows that no Gaussian noise would give."""
    if rows.n <= most:
        return in_order(rows)
    if rows.x.ndim > 1:
        worst = np.argsort(np.abs(rows.y - np.median(rows.y)))[-MOST_OUTLIERS:]
        return rows.take(np.union1d(np.random.default_rng(0).choice(rows.n, most, False), worst))
    ordered = rows.take(np.argsort(rows.x, kind="stable"))
    count = (most - MOST_OUTLIERS) // RUN
    runs = np.linspace(0, rows.n - RUN, count).astype(int)[:, None] + np.arange(RUN)
    distance = apartness(ordered.y, ordered.sd)
    far = np.flatnonzero(distance > np.sqrt(2 * np.log(rows.n)))
    worst = far[np.argsort(distance[far])[-MOST_OUTLIERS:]]
    return in_order(ordered.take(np.union1d(runs, worst)))
