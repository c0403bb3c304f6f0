"""Cycles of unrelated periods, found by prewhitening.

The highest peak in the periodogram of the residuals joins the fit, and Gauss–Newton then polishes
all the frequencies together. That is repeated while it helps. The evidence is left to `search`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from bayescurve.models.arrays import EPS, Floats
from bayescurve.models.curves.tones import DRIFT, TOP_ORDER, Tones
from bayescurve.models.selection.design import Design
from bayescurve.models.selection.family import Family, single
from bayescurve.models.selection.odds import CURVES, FURTHER_TONE
from bayescurve.models.selection.periodogram import LEAST_CYCLES, highest_peak, most_cycles

MOST_TONES = 12
LEVELS_EACH = 10  # distinct x that each tone needs, and the trend too
STIFF, SUPPLE = 3, 8  # the orders of the trend in the search, and for a second look
MOST_STEPS, LONGEST, SETTLED = 8, 0.25, 1e-3  # of polishing; the last two in cycles over the range
APART = 0.5  # cycles over the range: closer tones are one tone that drifts


class Chord(NamedTuple):
    """Each tone's cycles over the range and its amplitude, and the residuals."""

    cycles: Floats
    amplitudes: Floats
    miss: Floats


@dataclass(frozen=True, eq=False)
class Prewhitening:
    """Rows in order of x, which may be a sample of `count`; `whitened` is as in `GaussianFit`."""

    design: Design
    x: Floats
    y: Floats
    whitened: Callable[[Floats], Floats]
    root: Floats
    count: int
    is_correlated: bool

    def families(self) -> Iterator[Family]:
        """On a stiff trend, whose misfit may pass for slow tones, and then on a supple one."""
        bare = self._fitted(np.zeros(0), STIFF)
        if not (peaks := self._peaks(bare)):
            return
        first = self._grown(bare, peaks, STIFF)
        if len(first.cycles) > 1:
            yield self._family(first)
        fast = self._fitted(first.cycles[first.cycles > SUPPLE / 2], SUPPLE)
        second = self._grown(fast, self._peaks(fast), SUPPLE)
        if len(second.cycles) > 1 and not _are_same(first.cycles, second.cycles):
            yield self._family(second)

    def _grown(self, chord: Chord, peaks: set[float], trend: int) -> Chord:
        room = min(len(self.design.levels) // LEVELS_EACH - 1, MOST_TONES)
        while len(chord.cycles) < room and peaks:
            tried = (self._fitted(np.append(chord.cycles, own), trend) for own in peaks)
            more = max(tried, key=partial(self._gain, chord))
            if self._gain(chord, more) < self._price:
                break
            chord, peaks = more, self._peaks(more)
        return chord

    def _peaks(self, chord: Chord) -> set[float]:
        """Under correlated noise, the innovations show fast cycles and the residuals slow ones."""
        each = [chord.miss * self.root**2]
        each += [self.whitened(chord.miss) * self.root] if self.is_correlated else []
        peaks = (highest_peak(self.design, self.x, own, self.count) for own in each)
        return {peak.cycles for peak in peaks if peak and peak.stands_out}

    def _gain(self, before: Chord, after: Chord) -> float:
        """In nats. There is none from tones that run together, or within the rounding of y."""
        if np.diff(np.sort(after.cycles), prepend=LEAST_CYCLES - 2 * APART).min() < APART:
            return 0.0
        floor = (100 * EPS) ** 2 * (self._target @ self._target) + 1e-300
        one, other = (np.sum(self.whitened(own.miss) ** 2) + floor for own in (before, after))
        return float(len(self.x) / 2 * np.log(one / other))

    @cached_property
    def _price(self) -> float:
        """Of a tone: for its place in the periodogram, and as in the BIC for its two weights."""
        return float(np.log(most_cycles(self.design, self.count) * len(self.x)))

    def _family(self, chord: Chord) -> Family:
        """The cycles are log-uniform, and each tone stands for those that its drift can reach."""
        design, cycles = self.design, chord.cycles[np.argsort(-chord.amplitudes)]
        reach = np.sqrt(2 * np.pi) * DRIFT / np.pi
        shares = reach / cycles / np.log(most_cycles(design, self.count) / LEAST_CYCLES)
        odds = CURVES["tones"] * (1 - FURTHER_TONE) * FURTHER_TONE ** (len(cycles) - 2)
        periods = tuple((design.span / cycles).tolist())
        curve = Tones(design.lower, design.upper, TOP_ORDER, None, periods)
        return single(curve, odds * float(shares.prod()))

    @cached_property
    def _target(self) -> Floats:
        return self.whitened(self.y - np.median(self.y))

    def _fitted(self, cycles: Floats, trend: int) -> Chord:
        """By least squares, from these frequencies to the nearest best ones."""
        u, count = self.design.scaled(self.x), len(cycles)
        powers = chebyshev.chebvander(u, trend).T
        for _ in range(MOST_STEPS):
            angles = np.pi * np.outer(cycles, u)
            table = np.vstack([cos := np.cos(angles), sin := np.sin(angles), powers])
            w = self._solved(table)
            a, b = w[:count], w[count : 2 * count]
            if not count:
                break
            slopes = np.pi * u * (b[:, None] * cos - a[:, None] * sin)
            step = self._solved(np.vstack([slopes, table]))[:count].clip(-LONGEST, LONGEST)
            cycles = cycles + step
            if np.abs(step).max() < SETTLED:
                break
        return Chord(cycles, np.hypot(a, b), self.y - np.median(self.y) - w @ table)

    def _solved(self, table: Floats) -> Floats:
        """The weights of (K, N) columns. A slight ridge keeps them finite."""
        table = self.whitened(table)
        normal = table @ table.T
        normal += np.diag(1e-12 * normal.diagonal() + 1e-300)
        return np.linalg.solve(normal, table @ self._target)


def _are_same(one: Floats, other: Floats) -> bool:
    return len(one) == len(other) and bool(np.abs(np.sort(one) - np.sort(other)).max() < APART)
