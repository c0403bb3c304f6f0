"""Cells of x that are fine enough for a curve, in which rows can be pooled."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage

from bayescurve.models.arrays import Floats, Ints

EACH = 300  # edges by the quantiles of x, by its range, and by how far the curve has moved
STRETCHES, PHASES = 48, 24  # of x and of the cycle, for a curve that repeats
CLOSING, NEAREST, FARTHEST = (
    36,
    1e-4,
    3.0,
)  # further edges on each side, and how many stretches away
FEW, MANY = 4, 128  # stretches and even phases, for a waveform in pieces
NEAREST_PHASE = 1e-6  # in cycles, from one of its knots
SLOTS = 2**15
OFFSET = 0.37  # of a phase's bin, so that evenly spaced rows do not lie on its edges


@dataclass(frozen=True, eq=False)
class Cells:
    """Between rising `edges`. With a `period`, each holds many cycles, and is parted by phase."""

    edges: Floats
    origin: float
    period: float | None = None
    phase_edges: Floats = field(default_factory=lambda: np.zeros(0))  # in cycles from the origin

    @classmethod
    def along(cls, levels: Floats, knots: Floats, heights: Floats) -> Self:
        """For distinct x like `levels`, and a curve with these `heights` at rising `knots`."""
        shares = np.arange(1, EACH) / EACH
        # A step may truly lie a little beside where the curve has it.
        moves = ndimage.maximum_filter1d(np.abs(np.diff(heights, prepend=heights[0])), 5)
        path = np.cumsum(moves) - moves[0]
        parts = [
            np.quantile(levels, shares, method="higher"),
            levels[0] + shares * np.ptp(levels),
            np.interp(shares * path[-1], path, knots),
        ]
        return cls(np.unique(parts), float(levels[0]))

    @classmethod
    def of_cycles(cls, levels: Floats, period: float, strongest: float | None) -> Self:
        """A cycle that changes its size gets ever shorter stretches toward where it is strongest.

        There it changes fastest, and there lies its trigger, if it has one.
        """
        edges = np.quantile(levels, np.arange(1, STRETCHES) / STRETCHES, method="higher")
        if strongest is not None:
            away = np.ptp(levels) / STRETCHES * np.geomspace(NEAREST, FARTHEST, CLOSING)
            edges = np.clip([*edges, *(strongest - away), *(strongest + away)], *levels[[0, -1]])
        origin = float(levels[0]) - OFFSET / PHASES * period
        return cls(np.unique(edges), origin, period, np.arange(1, PHASES) / PHASES)

    @classmethod
    def of_waveform(cls, levels: Floats, start: float, period: float, knots: Floats) -> Self:
        """Few stretches and many phases, which close in on those of its `knots`."""
        edges = np.quantile(levels, np.arange(1, FEW) / FEW, method="higher")
        away = np.geomspace(NEAREST_PHASE, 1 / MANY, max(MANY // (2 * len(knots)), 4))
        phases = np.append(np.arange(1, MANY) / MANY, knots[:, None] + np.append(away, -away))
        return cls(np.unique(edges), start, period, np.unique(phases % 1))

    @property
    def _bins(self) -> int:
        """For each stretch. Every block of a table keeps its own sums, so none should be idle."""
        return len(self.phase_edges) + 1

    def _phases(self, x: Floats) -> Floats:
        return np.asarray((x - self.origin) / (self.period or np.inf) % 1)

    def _index(self, x: Floats, phases: Floats) -> Ints:
        stretch = self._stretch_of_slot[self._slots(x)]
        near = np.flatnonzero(stretch < 0)
        stretch[near] = np.searchsorted(self.edges, x[near], side="right")
        return np.asarray(stretch * self._bins + np.searchsorted(self.phase_edges, phases))

    def _slots(self, x: Floats) -> Ints:
        """Even steps over the edges. A look-up in those is five times as quick as a search."""
        span = self.edges[-1] - self.edges[0] or 1.0
        return np.asarray(np.clip((x - self.edges[0]) / span * SLOTS, 0, SLOTS).astype(np.intp))

    @cached_property
    def _stretch_of_slot(self) -> Ints:
        """−1 where a slot holds an edge."""
        edges = np.bincount(self._slots(self.edges), minlength=SLOTS + 1)
        return np.where(edges, -1, np.cumsum(edges))

    def sums(self, x: Floats, weight: Floats, miss: Floats) -> Floats:
        """(5, cells) of the weight times 1, x, the phase and the residual; and of the rows."""
        phases = self._phases(x) if self.period else np.zeros(1)
        cell, count = self._index(x, phases), (len(self.edges) + 1) * self._bins + 1
        terms = weight, weight * (x - self.origin), weight * phases, weight * miss, None
        return np.array([np.bincount(cell, own, count) for own in terms])

    def means(self, sums: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The rising x, the weight, the mean residual and the rows of each cell that has any."""
        weight, *terms, rows = sums[:, sums[0] > 0]
        x, phase, miss = terms / weight
        x = x + self.origin
        if self.period:  # to the nearest place that has the cell's own phase
            x += ((phase - self._phases(x) + 0.5) % 1 - 0.5) * self.period
        by_x = np.argsort(x)
        return x[by_x], weight[by_x], miss[by_x], rows[by_x]
