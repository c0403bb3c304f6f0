"""The strongest cycle in some residuals, at any spacing of x."""

from typing import NamedTuple

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.selection.design import Design

LEAST_CYCLES, MOST_CYCLES = 2.0, 2**16  # in the range of x
ROWS_A_CYCLE = 2.99
MOST_GROWTH = 12.0  # half the log of the ratio of a cycle's size at the two ends
WORTH = 3.0  # nats that a change in its size must gain, to be looked at


class Peak(NamedTuple):
    """Its cycles in the range, of at `most`. Under white noise each `power` is exponential(1)."""

    cycles: float
    power: float
    most: float


def highest_peak(design: Design, x: Floats, residuals: Floats, count: int = 0) -> Peak | None:
    """None if there is no room for cycles. The rows may be runs from `count` rows in all."""
    rows = min(design.span / design.usual_step, max(len(design.levels), count))
    most = min(rows / ROWS_A_CYCLE, MOST_CYCLES)
    if most <= 2 * LEAST_CYCLES or not residuals.any():
        return None
    bins = 2 ** int(np.log2(16 * most))
    binned = np.bincount(((x - design.lower) / design.span * bins).round().astype(int), residuals)
    # Single precision is ample to find a peak, and on millions of bins several times as quick.
    unit = (binned / np.linalg.norm(residuals)).astype(np.float32)
    power = np.abs(np.fft.rfft(unit, 4 * bins)[: int(4 * most) + 1]) ** 2
    cycles = np.arange(len(power)) / 4
    power[cycles < LEAST_CYCLES] = 0
    return Peak(float(cycles[power.argmax()]), float(power.max()), float(most))


def growth(design: Design, x: Floats, residuals: Floats, root: Floats, cycles: float) -> float:
    """The g for which a cycle of the size exp(g·u) best matches weighted residuals, or else 0."""
    u = design.scaled(x)
    growths = np.sinh(np.linspace(-1, 1, 61) * np.arcsinh(8 * MOST_GROWTH)) / 8
    sizes, wave = root * np.exp(np.outer(growths, u)), np.exp(1j * np.pi * cycles * u)
    explained = 2 * np.abs(sizes @ (residuals * wave)) ** 2 / np.vecdot(sizes, sizes)
    left = np.maximum(1 - explained / (residuals @ residuals + 1e-300), 0.01)
    gain = len(x) / 2 * np.log(left[len(left) // 2] / left)
    best = explained.argmax()
    return float(growths[best]) if gain[best] > WORTH else 0.0
