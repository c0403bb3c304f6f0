"""The evidence of many small linear problems at every λ, without their singular vectors.

Reflections bring a design to an upper bidiagonal B, and the readings to z (Golub and Kahan, 1965).
That is the first and quickest part of an SVD, and the evidence needs no more (Eldén, 1977), for

    ln |I + BBᵀ/λ|    and    zᵀ (I + BBᵀ/λ)⁻¹ z

follow from one pass up the diagonal. A spectrum is the case with nothing above the diagonal.
"""

import numpy as np
from numba import njit

from bayescurve.models.arrays import Floats, Ints

TOGETHER = 48  # matrices that are reflected side by side: few enough to stay in cache
HUGE = 1e304  # no factor of a determinant is larger


def bidiagonalise(design: Floats, target: Floats, rank: Ints) -> tuple[Floats, ...]:
    """For (G, C, H, P) designs, zero beyond their (C,) `rank` columns, and (G, C, H) readings.

    Returns the (G, C, P) diagonal of B, what lies above it, and z; then the (G, C) sum of squares
    that is left. Signs are chosen so that the diagonal and z have none.
    """
    count, candidates, _, width = design.shape
    s, above, z = np.zeros((3, count, candidates, width))
    rss, used = np.empty((count, candidates)), design.any(axis=(0, -1))
    step = max(1, TOGETHER // count)
    for first in range(0, candidates, step):
        own = slice(first, first + step)
        rows = np.flatnonzero(used[own].any(axis=0)).max(initial=-1) + 1
        columns = rank[own].max()
        size, rss[:, own] = min(rows, columns), (target[:, own, rows:] ** 2).sum(axis=-1)
        for start in range(0, count if rows else 0, TOGETHER):
            some = slice(start, start + TOGETHER), own
            table = np.empty((rows, columns + 1, *rss[some].shape))
            table[:, :-1] = design[*some, :rows, :columns].transpose(2, 3, 0, 1)
            table[:, -1] = target[*some, :rows].transpose(2, 0, 1)
            _reflect(table.reshape(rows * (columns + 1), -1), rows, columns)
            s[*some, :size] = table[:size].diagonal()
            above[*some, : min(rows, columns - 1)] = table[:, :-1].diagonal(1)
            z[*some, :size] = table[:size, -1].transpose(1, 2, 0)
            rss[some] += (table[size:, -1] ** 2).sum(axis=0)
    beyond = np.arange(width) >= rank[:, None]
    rss += (z**2).sum(axis=-1, where=beyond)
    z[:, beyond] = 0.0
    above *= np.copysign(1.0, z)
    above[..., :-1] *= np.copysign(1.0, s[..., 1:] * z[..., 1:])
    return np.abs(s), above, np.abs(z), rss


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})  # type: ignore[untyped-decorator]
def _reflect(table: Floats, rows: int, columns: int) -> None:
    """In place. Each column of `table` is one matrix, row by row, with the readings last in each.

    So the innermost loops run over the matrices, and the processor takes several at once.
    """
    count = table.shape[1]
    norm, factor, shared = np.empty(count), np.empty(count), np.empty(count)
    for step in range(2 * min(rows, columns)):
        # Clear column k below the diagonal, and then row k beyond the entry next to it.
        k = step // 2
        if step % 2 == 0:
            first, along, length = k * (columns + 2), columns + 1, rows - k
            across, others = 1, columns - k
        else:
            first, along, length = k * (columns + 2) + 1, 1, columns - k - 1
            across, others = columns + 1, rows - k - 1
        if length < 2:
            continue
        for m in range(count):
            norm[m] = 0.0
        for i in range(length):
            at = np.uint64(first + i * along)
            for m in range(count):
                norm[m] += table[at, m] * table[at, m]
        for m in range(count):
            norm[m] = np.copysign(np.sqrt(norm[m]), table[first, m])
            table[first, m] += norm[m]
            factor[m] = 1 / (norm[m] * table[first, m]) if abs(norm[m]) > 1e-140 else 0.0
        for j in range(1, others + 1):
            for m in range(count):
                shared[m] = 0.0
            for i in range(length):
                at, to = np.uint64(first + i * along), np.uint64(first + i * along + j * across)
                for m in range(count):
                    shared[m] += table[at, m] * table[to, m]
            for i in range(length):
                at, to = np.uint64(first + i * along), np.uint64(first + i * along + j * across)
                for m in range(count):
                    table[to, m] -= table[at, m] * factor[m] * shared[m]
        for m in range(count):
            table[first, m] = -norm[m]


def sums(s2: Floats, above: Floats, z2: Floats, lam: Floats) -> tuple[Floats, Floats]:
    """(T, …, C) zᵀ (I + BBᵀ/λ)⁻¹ z and ln |I + BBᵀ/λ|, from (…, C, P) arrays and (T, …) λ."""
    shape, width = s2.shape[:-1], s2.shape[-1]
    arrays = (np.array(own, order="C").reshape(-1, width) for own in (s2, above, z2))
    misfit, inverse, rescaled = found = np.zeros((3, s2.size // width, len(lam)))
    _eliminate(*arrays, np.array(lam.reshape(len(lam), -1).T, order="C"), found)
    log_det = rescaled * np.log(HUGE) - np.log(inverse)
    return misfit.T.reshape(-1, *shape), log_det.T.reshape(-1, *shape)


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})  # type: ignore[untyped-decorator]
def _eliminate(s2: Floats, above: Floats, z2: Floats, lams: Floats, found: Floats) -> None:
    """The LDLᵀ factors of λI + BBᵀ from the last row up, in a form that subtracts nothing from D.

    The inverse of the determinant is kept as a product, with a count of its factors of 1/`HUGE`.
    """
    count = lams.shape[1]
    share, carried = np.empty(count), np.empty(count)
    for m in range(len(s2)):
        lam = lams[m * len(lams) // len(s2)]
        misfit, inverse, rescaled = found[0, m], found[1, m], found[2, m]
        for t in range(count):
            share[t], carried[t], inverse[t], rescaled[t] = 1.0, 0.0, HUGE, 0.0
        for i in range(s2.shape[1] - 1, -1, -1):
            square, beside, z = s2[m, i], above[m, i], np.sqrt(z2[m, i])
            if square == 0 and beside == 0 and z == 0:  # padding
                continue
            s = np.sqrt(square)
            for t in range(count):
                rest = lam[t] + beside * beside * share[t]
                pivot, left = 1 / (square + rest), z - beside * carried[t]
                share[t], carried[t] = rest * pivot, s * pivot * left
                misfit[t] += lam[t] * pivot * left * left
                inverse[t] *= lam[t] * pivot
            for t in range(count):
                is_small = inverse[t] < 1
                inverse[t] *= HUGE if is_small else 1.0
                rescaled[t] += 1.0 if is_small else 0.0
        for t in range(count):
            inverse[t] /= HUGE
