"""The knots of a curve in pieces, by stepwise selection (as in Friedman's MARS, 1991).

It follows what no other family does, such as pulses, staircases and repeated doses, which would
otherwise pass for noise. Terms are added, exchanged and then dropped, each at a price.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from bayescurve.models.arrays import EPS, Floats, Ints
from bayescurve.models.curves.piecewise import DEGREE, Piecewise
from bayescurve.models.selection.design import STEP_SIDE, SUDDEN, Design
from bayescurve.models.selection.family import Family
from bayescurve.models.selection.odds import CURVES, FURTHER_KNOT

MOST_TERMS, LEVELS_EACH = 48, 4  # at knots, and the distinct x that each term needs
MOST_CELLS, MOST_JUMPS = 200, 50  # more rows are pooled, but not across their largest steps
ROUNDED = 0.25  # the width of a knot that is no jump, as a share of its gap
WORTH = 1.0  # nats that an exchange must gain


class Choice(NamedTuple):
    """Some terms, the rough log posterior, and how much smaller the residuals might still become.

    The rest are the terms that the best move of each kind would leave.
    """

    terms: tuple[int, ...]
    score: float
    hope: float
    added: tuple[int, ...]
    exchanged: tuple[int, ...] | None
    dropped: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Stepwise:
    """Rows in order of x, and their weights. Term j has the power j % 4 at the place j // 4."""

    design: Design
    x: Floats
    y: Floats
    weight: Floats

    def families(self) -> Iterator[Family]:
        """The best choice, with its jumps anywhere between their two rows."""
        room = min(len(self.design.levels) // LEVELS_EACH - DEGREE, MOST_TERMS)
        if room < 1 or not (terms := sorted(self._best(room))):
            return
        places, count = len({j // 4 for j in terms}), len(self._gaps)
        # Each place is as likely as another, and so is each power. A second one there is rarer.
        ways = special.comb(count, places) * 4.0 ** len(terms)
        prior = (1 - FURTHER_KNOT) * FURTHER_KNOT ** (len(terms) - 1) / ways
        cells = (1,) * any(j % 4 == 0 for j in terms)
        yield Family(partial(self._curve, terms), cells, CURVES["pieces"] * prior)

    def _curve(self, terms: list[int], q: Any = 0.5) -> Piecewise:
        def knot(j: int) -> tuple[Any, float, int]:
            before, after = self._gaps[j // 4]
            share, width = (q, SUDDEN) if j - j % 4 in terms else (0.5, ROUNDED)
            return before + share * (after - before), width * (after - before), j % 4

        order = DEGREE + len(terms)
        return Piecewise(self.design.lower, self.design.upper, order, None, tuple(map(knot, terms)))

    def _best(self, room: int) -> tuple[int, ...]:
        best = now = self._settled(())
        while len(now.terms) < room and (now is best or now.score + now.hope > best.score):
            now = self._settled(now.added)
            best = max(best, now, key=lambda own: own.score)
        while now.terms and (len(now.terms) > len(best.terms) or now is best):
            now = self._settled(now.dropped)
            best = max(best, now, key=lambda own: own.score)
        return best.terms

    def _settled(self, terms: tuple[int, ...]) -> Choice:
        choice = self._weighed(terms)
        while choice.exchanged and (other := self._weighed(choice.exchanged)).score > choice.score:
            choice = other
        return choice

    @cached_property
    def _cell_of_level(self) -> Ints:
        levels = self.design.levels
        if len(levels) <= MOST_CELLS:
            return np.arange(len(levels))
        level = np.searchsorted(levels, self.x)
        rises = np.abs(np.diff(np.bincount(level, self.y) / np.bincount(level)))
        is_edge = np.diff(np.arange(len(levels)) * (MOST_CELLS - MOST_JUMPS) // len(levels)) > 0
        is_edge[np.argsort(-rises)[:MOST_JUMPS]] = True
        return np.cumulative_sum(is_edge, include_initial=True)

    @cached_property
    def _ranks(self) -> Ints:
        """The number of distinct x below each place that a knot may have."""
        ranks = np.flatnonzero(np.diff(self._cell_of_level)) + 1
        return ranks[(ranks >= STEP_SIDE) & (ranks <= len(self.design.levels) - STEP_SIDE)]

    @cached_property
    def _gaps(self) -> Floats:
        """(M, 2) the x on either side of each place."""
        return np.column_stack([self.design.levels[self._ranks + side] for side in (-1, 0)])

    @cached_property
    def _table(self) -> tuple[Floats, Floats, float]:
        """All (4M, n) terms and y, in weighted cells and off the cubic; and the squares within."""
        cell = self._cell_of_level[np.searchsorted(self.design.levels, self.x)]
        total, y = np.bincount(cell, self.weight), self.y - np.median(self.y)
        x, means = (np.bincount(cell, self.weight * own) / total for own in (self.x, y))
        u, root = self.design.scaled(x), np.sqrt(total)
        beyond = u - self.design.scaled(self._gaps.mean(axis=1))[:, None]
        table = np.empty((len(beyond), DEGREE + 1, len(u)))
        table[:, 0] = np.sign(beyond) * root
        for p in range(DEGREE):
            table[:, p + 1] = table[:, p] * beyond
        table = np.vstack([table.reshape(-1, len(u)), means * root])
        cubic = np.linalg.qr(chebyshev.chebvander(u, DEGREE) * root[:, None]).Q
        table -= table @ cubic @ cubic.T
        within = self.weight @ (y - means[cell]) ** 2 + EPS**2 * (self.weight @ y**2) + 1e-300
        return table[:-1], table[-1], float(within)

    @cached_property
    def _norms(self) -> Floats:
        return np.asarray(np.vecdot(self._table[0], self._table[0]))

    def _weighed(self, terms: tuple[int, ...]) -> Choice:
        (table, y, within), half = self._table, (len(self.x) - DEGREE - 1) / 2
        basis, r = np.linalg.qr(table[list(terms)].T)
        miss = y - basis @ (y @ basis)
        squares, shared, along = miss @ miss + within, table @ basis, table @ miss
        own = self._norms - np.vecdot(shared, shared) + 1e-12 * self._norms + 1e-300
        # Few rows between two jumps are outliers.
        jumps = self._ranks[[j // 4 for j in terms if j % 4 == 0]]
        own[::4][(np.abs(self._ranks[:, None] - jumps) < STEP_SIDE).any(axis=1)] = np.inf
        gains = along**2 / own
        gains[list(terms)] = -1.0
        added, exchanged, dropped = (*terms, int(gains.argmax())), None, terms
        if terms:
            # The direction that each term adds to all the others.
            alone = np.linalg.inv(r).T
            alone /= np.linalg.norm(alone, axis=0)
            shared, lost = shared @ alone, y @ basis @ alone
            gains = (along[:, None] + shared * lost) ** 2 / (own[:, None] + shared**2) - lost**2
            new, old = divmod(int(gains.argmax()), len(terms))
            if half * gains[new, old] > WORTH * squares and new not in terms:
                exchanged = (*terms[:old], *terms[old + 1 :], new)
            least = int(np.abs(lost).argmin())
            dropped = (*terms[:least], *terms[least + 1 :])
        # A term costs its place, and its weight's width under the prior beside that under the data.
        spread = (y @ y + within) / squares * len(self.x) / (len(terms) + DEGREE)
        price = np.log(len(self._gaps)) + np.log1p(spread) / 2
        # The differences of the residuals show about how small their squares could become.
        hope = half * np.log(squares / (np.diff(miss) @ np.diff(miss) / 2 + within)) - price
        score = -half * np.log(squares) - price * len(terms)
        return Choice(terms, score, hope, added, exchanged, dropped)
