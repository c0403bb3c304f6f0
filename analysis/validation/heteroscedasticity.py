"""Whether the noise changes in size: a likelihood-ratio test of  z_i ~ N(0, exp(g_i · c)).

g holds low powers of the ranks of x, and the rank of the curve's height. Ranks keep a far-out row
from deciding the matter alone.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from bayescurve.models.arrays import Floats, Ints

LEAST_ROWS = 12


@dataclass(frozen=True)
class Unevenness:
    """The p-value of even noise, and the ratio of the noise at two rows that differ most."""

    p: float
    ratio: float
    quietest: int
    noisiest: int


def unevenness(x: Floats, curve: Floats, z: Floats) -> Unevenness | None:
    """From (n,) or (n, D) x, and (n,) curve and standardised residuals; None if too few."""
    p, ratio, quietest, noisiest = (own.item() for own in of_batch(x, curve[None], z[None]))
    return None if np.isnan(p) else Unevenness(p, ratio, int(quietest), int(noisiest))


def of_batch(x: Floats, curve: Floats, z: Floats) -> tuple[Floats, Floats, Ints, Ints]:
    """The (G,) fields of `Unevenness` for (G, n) curves and z; p is NaN where there is no test."""
    count, n = z.shape
    if n < LEAST_ROWS or not z.any():
        return np.full(count, np.nan), np.ones(count), np.zeros(count, int), np.zeros(count, int)
    ranks = 2 * pd.DataFrame(np.column_stack([x, curve.T])).rank().to_numpy() / (n + 1) - 1
    degree = 1 if n < 25 else 2 if n < 100 or x.ndim > 1 else 4
    columns = np.hstack([ranks[:, :-count] ** k for k in range(1, degree + 1)])[None]
    if n >= 40:
        columns = np.dstack([columns.repeat(count, axis=0), ranks[:, -count:].T])
    left, sizes, _ = np.linalg.svd(columns - columns.mean(1, keepdims=True), full_matrices=False)
    kept = sizes > 0.02 * np.sqrt(n)
    g, terms = left * kept[:, None], kept.sum(axis=1)
    # The floor keeps a few readings that happen to lie on the curve from showing no noise at all.
    squares = z**2 / np.mean(z**2, axis=1, keepdims=True) + 1e-4
    log_variance = np.zeros_like(z)
    for _ in range(100):
        scaled = squares * np.exp(-log_variance)
        relative = scaled / scaled.mean(axis=1, keepdims=True)
        step = np.matvec(g, np.vecmat(relative, g))
        log_variance += 0.5 * step / np.maximum(1.0, np.abs(step).max(axis=1, keepdims=True))
        if np.abs(step).max() < 1e-3:
            break
    gain = np.maximum(n * np.log(squares.mean(axis=1) / scaled.mean(axis=1)), 0.0)
    # Heavy tails make variances differ by more than Gaussian chance (Box, 1953).
    tails = np.maximum(1.0, relative.var(axis=1) / 2)
    ends = np.argsort(log_variance)[:, [n // 40, -1 - n // 40]]
    ratio = np.exp(np.ptp(np.take_along_axis(log_variance, ends, axis=1), axis=1) / 2)
    few = 1 + 2 * (terms + 1) / n  # with few rows the ratio runs above its χ² limit
    # Correlated neighbours, whose squares have the correlation ρ², count for fewer rows.
    along = z[:, np.argsort(ranks[:, 0], kind="stable")]
    shared = np.maximum(np.vecdot(along[:, 1:], along[:, :-1]) / np.vecdot(z, z), 0.0) ** 2
    p = special.chdtrc(terms, gain / tails / few * (1 - shared) / (1 + shared))
    return np.where((terms > 0) & (terms <= n / 6), p, np.nan), ratio, ends[:, 0], ends[:, 1]
