"""The R factor of very many rows, by Householder reflections of a few hundred at a time.

Those stay in the processor's first cache, which makes this about twice as quick as LAPACK on
so few columns. Only large data are worth compiling it for.
"""

import numpy as np
from numba import njit

from bayescurve.models.arrays import Floats

ROWS = 256


# Sums may be taken in any order, so that the processor can work on several terms at once.
@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})  # type: ignore[untyped-decorator]
def fold_into(r: Floats, columns: Floats) -> None:
    """Make `r` the R factor of itself stacked on (K, N) columns. No square may overflow."""
    width, n = columns.shape
    block = np.empty((width, ROWS))
    for start in range(0, n, ROWS):
        count = min(ROWS, n - start)
        for k in range(width):
            column = columns[k, start:]
            for i in range(count):
                block[k, i] = column[i]
        for k in range(width):
            squares = 0.0
            for i in range(count):
                squares += block[k, i] * block[k, i]
            if squares < 1e-290:
                continue
            norm = np.copysign(np.sqrt(r[k, k] * r[k, k] + squares), r[k, k])
            first, r[k, k] = r[k, k] + norm, -norm
            factor = 1 / (norm * first)
            for j in range(k + 1, width):
                shared = first * r[k, j]
                for i in range(count):
                    shared += block[k, i] * block[j, i]
                shared *= factor
                r[k, j] -= shared * first
                for i in range(count):
                    block[j, i] -= shared * block[k, i]
