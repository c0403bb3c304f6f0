"""Quantiles of a mixture by safeguarded Halley steps on a tabulated Student-t distribution.

A band needs millions of evaluations of that distribution, each some fifty times quicker from a
table than from SciPy.
"""

from functools import lru_cache

import numpy as np
from numba import njit
from scipy import special

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.densities import log_t

CELLS = 512  # the tabulated tail is within 1e-9 of the true one


@lru_cache(maxsize=256)
def _table(dof: float) -> Floats:
    """(CELLS + 1, 4) cubic pieces of the tail P(T > z), as a function of r = 1/(1 + z)."""
    r = np.maximum(np.arange(CELLS + 1) / CELLS, 1e-12)
    z = 1 / r - 1
    tail = special.stdtr(dof, -z)
    slope = np.exp(log_t(z**2, dof)) / (r**2 * CELLS)
    tail[0], slope[0] = 0.0, min(slope[0], 3 * tail[1])
    rise = np.diff(tail, append=0.5)
    after = np.append(slope[1:], 0.0)
    return np.column_stack([tail, slope, 3 * rise - 2 * slope - after, slope + after - 2 * rise])


def search(
    weight: Floats, loc: Floats, scale: Floats, dof: float | Floats, probs: Floats
) -> Floats:
    """(…, n, Q) quantiles; the arguments are those of `Mixture`."""
    kinds, kind = np.unique(np.broadcast_to(dof, size := loc.shape[-1]), return_inverse=True)
    tables = np.array([_table(float(value)) for value in kinds])
    # The quantiles of a standard t: the least and the greatest of any kind, and the first one's.
    standard = special.stdtrit(kinds[[0, -1, kind[0]], None], probs)
    standard[:2] = np.sort(standard[:2], axis=0)
    arrays = (np.array(a, float, order="C").reshape(-1, size) for a in (weight, loc, scale))
    found: Floats = _search(*arrays, np.array(probs, float), standard, tables, kind)
    return found.reshape(*loc.shape[:-1], len(probs))


# Sums may be taken in any order, so that the processor can work on several terms at once.
@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})  # type: ignore[untyped-decorator]
def _search(
    weights: Floats,
    loc: Floats,
    scale: Floats,
    probs: Floats,
    standard: Floats,
    tables: Floats,
    kind: Ints,
) -> Floats:
    count = len(loc)
    found = np.empty((count, len(probs)))
    # Where each quantile lay for the quantity before, in widths from the centre: a close start.
    before = np.empty(len(probs))
    for i in range(count):
        weight, is_first = weights[i * len(weights) // count], i * len(weights) % count == 0
        size = len(weight)
        while weight[size - 1] == 0:  # padding
            size -= 1
        # Weighing by precision keeps the start near the bulk when a few components are huge.
        total = centre = widest = 0.0
        lowest, highest, narrowest = np.inf, -np.inf, np.inf
        for s in range(size):
            scale[i, s] = max(scale[i, s], 1e-280)
            total += weight[s] / scale[i, s]
            centre += weight[s] / scale[i, s] * (loc[i, s] - loc[i, 0])
            lowest, highest = min(lowest, loc[i, s]), max(highest, loc[i, s])
            narrowest, widest = min(narrowest, scale[i, s]), max(widest, scale[i, s])
        centre, width = loc[i, 0] + centre / total, 1 / total
        for j in range(len(probs)):
            # The mixture's quantile lies between the least and the greatest component's.
            least, most, reach = standard[0, j], standard[1, j], standard[2, j]
            lower = lowest + least * (widest if least < 0 else narrowest)
            upper = highest + most * (widest if most > 0 else narrowest)
            q = min(max(centre + width * (reach if is_first else before[j]), lower), upper)
            last_miss = np.inf
            for _ in range(300):
                if upper - lower <= 4e-16 * abs(q) + 1e-9 * min(abs(q), abs(q - centre)) + 1e-270:
                    break
                cdf = pdf = bend = 0.0
                for s in range(size):
                    gap = q - loc[i, s]
                    inverse = 1 / (scale[i, s] + abs(gap))
                    r = scale[i, s] * inverse
                    r = r if r >= 0 else 0.0  # a NaN would index outside the table
                    cell = np.uint32(r * CELLS)
                    f = r * CELLS - cell
                    k = np.uint32(kind[s])
                    b, c, d = tables[k, cell, 1], tables[k, cell, 2], tables[k, cell, 3]
                    tail = tables[k, cell, 0] + f * (b + f * (c + f * d))
                    cdf += weight[s] * (0.5 + np.copysign(0.5 - tail, gap))
                    slope, share = b + f * (2 * c + 3 * f * d), weight[s] * r * inverse
                    pdf += share * slope
                    bend += (
                        share * (slope + (c + 3 * f * d) * r * CELLS) * np.copysign(inverse, gap)
                    )
                miss = cdf - probs[j]
                if miss > 0:
                    upper = q
                else:
                    lower = q
                newton = miss / (pdf * CELLS)
                halley = newton * bend / pdf
                step = q - newton / (1 + halley) if abs(halley) < 0.5 else q - newton
                if lower <= step <= upper and abs(miss) < 0.7 * last_miss:
                    q, last_miss = step, abs(miss)
                    # The step cubes this relative miss.
                    if abs(miss) < 1e-3 * min(probs[j], 1 - probs[j]) and abs(halley) < 1e-3:
                        break
                else:
                    # Halve the bracket in magnitude, for it can span a hundred of them.
                    unit = max(width, 1e-200 * (upper - lower))
                    ends = np.arcsinh((lower - centre) / unit) + np.arcsinh((upper - centre) / unit)
                    q, last_miss = centre + unit * np.sinh(ends / 2), np.inf
                    if not lower < q < upper:
                        q = (lower + upper) / 2
            found[i, j] = q if abs(q) > 1e-270 else 0.0
            before[j] = (q - centre) / width if abs(q - centre) < 1e6 * width else reach
            if probs[j] == 0.5:
                centre = q
            elif (q - centre) / reach > 0:
                width = (q - centre) / reach
    return found
