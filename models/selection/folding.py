"""A waveform that is too sharp for a few harmonics, found in the rows folded at its period.

The period is the one at which neighbours in phase differ least (Lafler and Kinman, 1965). The
knots are then chosen as for any curve in pieces.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
from scipy import ndimage, special

from bayescurve.models.arrays import EPS, Floats
from bayescurve.models.curves.curve import Curve, phase
from bayescurve.models.curves.folded import Folded
from bayescurve.models.curves.piecewise import DEGREE
from bayescurve.models.curves.seasonal import Seasonal
from bayescurve.models.curves.shapes import shortened
from bayescurve.models.selection.design import Design
from bayescurve.models.selection.family import Family, single
from bayescurve.models.selection.knots import MOST_TERMS, TRENDS, Stepwise
from bayescurve.models.selection.odds import CURVES
from bayescurve.models.selection.periodogram import LEAST_CYCLES, highest_peak
from bayescurve.models.selection.quantiles import LEVELS, quantiles

LEAST_TURNS, ROWS_A_TURN = 3, 8  # with fewer of either, other curves do as well
MOST_OVERTONE = 6  # the highest peak of the periodogram may be such a harmonic
TRIED, ZOOMS = 21, 4  # numbers of cycles in each grid, and the grids
CHANCE = 3.0  # over √N: by how much two estimates of the noise's ln variance differ by chance
OFFSETS = 0.1 * np.sinh(np.linspace(-9, 9, 55)) / np.sinh(9)  # in cycles, from the best fit
SMOOTH, MOST_BINS, SIGNIFICANT = 3, 48, 1e-3  # harmonics, and the χ² test of what they leave
STARTS = 16  # places in the cycle at which the waveform may start


@dataclass(frozen=True, eq=False)
class Folding:
    """Rows in order of x, and their weights."""

    design: Design
    x: Floats
    y: Floats
    weight: Floats

    def found(self, count: int) -> Iterator[Family]:
        """At the periodogram's peak or a fraction of it, for rows that are a sample of `count`."""
        peak = highest_peak(self.design, self.x, self._level * self.weight, count)
        if peak is None or not peak.stands_out:
            return
        parts = peak.cycles / np.arange(1, MOST_OVERTONE + 1)
        parts = parts[(parts >= LEAST_TURNS) & (parts * ROWS_A_TURN <= max(count, len(self.x)))]
        if not len(parts):
            return
        rough = [_least(self._scatter, own, own / peak.cycles / 4, 1) for own in parts]
        # Twice the period folds the rows as well as the period does.
        scores = np.log(self._scatter(np.array(rough))) - self._chance * np.log(parts)
        if self._is_sharp(turns := _least(self._scatter, rough[scores.argmin()], 0.05, ZOOMS)):
            yield from self.near(self.design.span / turns, 1 / np.log(peak.most / LEAST_CYCLES))

    def known(self, period: float, count: int) -> Iterator[Family]:
        turns = self.design.span / period
        if LEAST_TURNS <= turns <= max(count, len(self.x)) / ROWS_A_TURN and self._is_sharp(turns):
            yield from self._at(np.full(len(LEVELS) + 1, period), 1 / CURVES["cycle"])

    def near(self, period: float, density: float = 1.0) -> Iterator[Family]:
        """At the period that suits the waveform found at this one. ln period has that density.

        Chance pairings blur the scatter of neighbours, so the waveform shows its period far better.
        """
        first = next(self._at(np.array([period]), 1.0, [DEGREE]), None)
        if first is None:
            return
        misfit = self._misfit(first.curve())
        turns = _least(misfit, self.design.span / period, 0.02, ZOOMS)
        mass = self._likelihood(misfit(turns + OFFSETS)) * np.gradient(OFFSETS)
        periods = self.design.span / _at_levels(turns + OFFSETS, mass)
        yield from self._at(periods, density * mass.sum() / turns)

    @cached_property
    def _level(self) -> Floats:
        """y without its least-squares line, which a few cycles may tilt."""
        u = self.design.scaled(self.x)
        return np.asarray(self.y - np.polyval(np.polyfit(u, self.y, 1, w=self.weight**0.5), u))

    @property
    def _chance(self) -> float:
        return float(CHANCE / np.sqrt(len(self.x)))

    def _scatter(self, turns: Floats) -> Floats:
        """The variance that neighbours in phase show about a line, at each number of cycles."""
        ranks = np.argsort((self.x - self.design.lower) / self.design.span * turns[:, None] % 1)
        variance = (1 / (self.weight + 1e-300))[ranks]
        sd = np.sqrt(variance[:, 1:] + variance[:, :-1])
        dx, dy = (np.diff(own[ranks]) / sd for own in (self.design.scaled(self.x), self._level))
        slope = np.vecdot(dx, dy) / np.vecdot(dx, dx)
        return np.asarray(np.mean((dy - slope[:, None] * dx) ** 2, axis=1) + 1e-300)

    def _is_sharp(self, turns: float) -> bool:
        """Whether the rows repeat, with more detail in each turn than a few harmonics have."""
        design, period = self.design, self.design.span / turns
        folded, unfolded = self._scatter(np.array([turns, 0.5]))
        if folded > unfolded * np.exp(self._chance):
            return False
        columns = Seasonal(design.lower, design.upper, SMOOTH, None, period).columns(self.x)
        w, _ = self._least_squares(columns)
        ranks = np.argsort(phase(self.x, design.lower, period, np))
        miss, weight = (self.y - columns @ w)[ranks], self.weight[ranks] + 1e-300
        bins = np.arange(len(ranks)) * (count := min(len(ranks), MOST_BINS)) // len(ranks)
        squares = np.sum(np.bincount(bins, weight * miss) ** 2 / np.bincount(bins, weight))
        # Second differences show the noise between the edges, which the misfit itself would hide.
        bends = np.diff((self.y - w[1] * columns[:, 1])[ranks], 2)
        variances = bends**2 / np.convolve(1 / weight, [1, 4, 1], "valid")
        noise = np.median(variances) / special.chdtri(1, 0.5)
        return bool(squares > noise * special.chdtri(count - 2 * SMOOTH - 1, SIGNIFICANT))

    def _least_squares(self, columns: Floats) -> tuple[Floats, float]:
        root = np.sqrt(self.weight)
        w = np.linalg.lstsq(columns * root[:, None], self.y * root)[0]
        return w, float(self.weight @ (self.y - columns @ w) ** 2)

    def _misfit(self, curve: Curve) -> Callable[[Floats], Floats]:
        """The squares about that curve, if it is stretched to each number of cycles."""
        w, _ = self._least_squares(curve.columns(self.x))
        middle, floor = np.average(self.x, weights=self.weight), self.weight @ (EPS * self.y) ** 2
        before = self.design.span / cast(Folded, curve).period

        def squares(turns: float) -> float:
            x = middle + (self.x - middle) * turns / before
            return float(self.weight @ (self.y - curve.columns(x) @ w) ** 2 + floor + 1e-300)

        return np.vectorize(squares)

    def _start(self, period: float) -> float:
        """An x near the middle of the range, at which the waveform bends least."""
        middle = np.average(self.x, weights=self.weight)
        phases = phase(self.x, middle, period, np)
        parts = np.array_split(np.argsort(phases), STARTS)
        means = np.array([np.median(self._level[own]) for own in parts])
        bends = np.abs(ndimage.laplace(means, mode="wrap"))
        calmest = parts[ndimage.convolve1d(bends, [1, 2, 3, 2, 1], mode="wrap").argmin()]
        return shortened(middle + period * (np.median(phases[calmest]) + 0.5), period, 4)[0]

    def _at(
        self, periods: Floats, share: float, trends: Iterable[int] = TRENDS
    ) -> Iterator[Family]:
        """The best waveforms, given the period at each row of `quantiles` and its prior share."""
        periods = np.array([shortened(own, own**2 / self.design.span, 8)[0] for own in periods])
        start = self._start(periods[0])
        phases = phase(self.x, start, periods[0], np)
        ranks, design = np.argsort(phases), Design(-0.5, 0.5, np.unique(phases))
        x, y = self.x[ranks], self.y[ranks]
        apart = np.flatnonzero(np.diff(x))
        slope = np.median(np.diff(y)[apart] / np.diff(x)[apart])
        rows = phases[ranks], y - slope * (x - start), self.weight[ranks]

        def folded(wave: Any, period: float) -> Curve:
            ends = self.design.lower, self.design.upper
            return Folded(*ends, wave.order + 1, None, period, start, wave.knots, wave.trend)

        def moved(family: Family, curve: Folded) -> list[Curve]:
            wave = family.curve()
            if np.ptp(periods) and any(p == 0 for *_, p in curve.knots):
                return self._refolded(curve)
            waves = family.moved(wave) if family.moved else [wave] * len(periods)
            return list(map(folded, waves, periods.tolist()))

        for trend in trends:
            for own in Stepwise(design, *rows, trend).families():
                prior = own.probability * share * CURVES["folded"] / CURVES["pieces"]
                yield single(folded(own.curve(), periods[0].item()), prior, partial(moved, own))

    def _refolded(self, curve: Folded) -> list[Curve]:
        """The variants of a waveform with jumps, which must be placed anew at each period.

        They leave that period more open than they seem to while they are held in place.
        """
        w, _ = self._least_squares(curve.columns(self.x))
        y, wave = self.y - w[-1] * curve.scaled(self.x), curve.wave
        nodes = wave.mesh(wave.order, -1.0, 1.0) / 2
        heights, turns = wave.columns(nodes) @ w[:-1], (self.x - curve.start) / curve.period - 0.5

        def squares(stretch: float) -> Floats:
            at = turns * (1 + stretch) + OFFSETS[:, None]
            return np.asarray((y - np.interp(at - at.round(), nodes, heights)) ** 2 @ self.weight)

        stretches = OFFSETS * curve.period / self.design.span
        mass = self._likelihood(np.array([*map(squares, stretches)])) @ np.gradient(OFFSETS)
        periods = curve.period / (1 + _at_levels(stretches, mass * np.gradient(OFFSETS)))
        variants = []
        for j, period in enumerate(periods):
            for family in self._at(np.full(len(periods), period), 1.0, [curve.trend]):
                assert family.moved is not None
                variants.append(family.moved(family.curve())[j])
        return variants or [curve]

    def _likelihood(self, squares: Floats) -> Floats:
        return np.asarray((squares.min() / (squares + 1e-300)) ** (len(self.x) / 2) + 1e-300)


def _at_levels(grid: Floats, mass: Floats) -> Floats:
    """The quantiles of a period. The waveform's knots take the first columns of those levels."""
    below = (np.cumsum(mass) - mass / 2) / mass.sum()
    return np.asarray(np.interp(quantiles(MOST_TERMS + 1)[:, -1], below, grid))


def _least(loss: Callable[[Floats], Floats], middle: float, reach: float, zooms: int) -> float:
    """Where a loss with steps in it is least, by ever finer grids."""
    for _ in range(zooms):
        grid = middle + reach * np.linspace(-1, 1, TRIED)
        middle, reach = float(grid[loss(grid).argmin()]), 4 * reach / TRIED
    return middle
