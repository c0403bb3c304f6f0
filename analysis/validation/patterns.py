"""Patterns along x that independent noise does not make: runs of outliers, and repetition."""

from typing import NamedTuple

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats, Ints

CELLS_A_LEVEL = 4  # at most, where x is so uneven that its usual step would need far more


class Run(NamedTuple):
    """The positions of its rows, and a bound on the chance of one as long."""

    rows: Ints
    chance: float


def longest_run(x: Floats, side: Floats) -> Run:
    """Of neighbours in x that are all outliers on one side; `side` is ±1, or 0 for other rows.

    Were the k outliers of one side placed at random among n rows, L given rows would all be among
    them with the probability C(k, L)/C(n, L), and a run can start at any value of x.
    """
    _, level, counts = np.unique(x, return_inverse=True, return_counts=True)
    shared = np.trunc(np.bincount(level, side) / counts)  # 0 unless all replicates agree
    stretch = np.cumsum(np.diff(shared, prepend=shared[0]) != 0)
    lengths = np.bincount(stretch, counts * np.abs(shared))
    if not (length := int(lengths.max())):
        return Run(np.zeros(0, int), 1.0)
    taken, sides = np.arange(length), np.array([[np.sum(side > 0)], [np.sum(side < 0)]])
    each = np.prod(np.maximum(sides - taken, 0) / (len(x) - taken), axis=1).sum()
    return Run(np.flatnonzero(stretch[level] == lengths.argmax()), float(len(counts) * each))


class Lags(NamedTuple):
    """At 0, 1, 2, … usual steps in x: the correlation of residuals, and it as a normal deviate."""

    correlation: Floats
    deviate: Floats
    steps: int  # in the range of x


def lags(x: Floats, residuals: Floats) -> Lags:
    """Up to a third of the range.

    The deviate is Σ ab / √Σ a²b² over the pairs at that distance. Under independent noise of any
    tails and any changing size, it is no wider than a standard normal.
    """
    levels = np.unique(x)
    span = levels[-1] - levels[0]
    steps = round(min(span / np.median(np.diff(levels)), CELLS_A_LEVEL * len(levels)))
    cell = np.round((x - levels[0]) / span * steps).astype(int)
    counts = np.bincount(cell)
    values = np.bincount(cell, residuals - residuals.mean()) / np.sqrt(np.maximum(counts, 1))
    values /= np.sqrt(np.mean(values[counts > 0] ** 2)) + 1e-300
    spectra = np.abs(np.fft.rfft(np.stack([values, values**2, counts > 0]), 2 * steps + 2)) ** 2
    products, squares, pairs = np.fft.irfft(spectra)[:, : steps // 3 + 1]
    return Lags(products / np.maximum(pairs, 1), products / np.sqrt(np.maximum(squares, 1)), steps)


class Echo(NamedTuple):
    """Its cycles in the range, the correlation a cycle apart, and the chance of as clear a one."""

    cycles: float
    correlation: float
    chance: float


def clearest_echo(x: Floats, residuals: Floats, period: float | None = None) -> Echo:
    """The distance at which residuals are most alike again, once their first likeness has gone.

    Unlike a periodogram, this sees a cycle of any shape, and one whose size or phase drifts. The
    chance allows for every distance that is tried, except at a `period` that was known beforehand.
    """
    found = lags(x, residuals)
    each = special.ndtr(-found.deviate)
    chances = np.where(np.logical_or.accumulate(found.deviate < 1), len(each) * each, np.inf)
    if period is not None and 1 < (known := round(period / np.ptp(x) * found.steps)) < len(each):
        chances[known] = each[known]
    lag = max(int(chances.argmin()), 1)
    return Echo(found.steps / lag, float(found.correlation[lag]), float(chances[lag]))
