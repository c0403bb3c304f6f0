"""The knots of a curve in pieces, by stepwise selection (as in Friedman's MARS, 1991).

It follows what no other family does, such as pulses, staircases and repeated doses, which would
otherwise pass for noise. Terms are added, exchanged and then dropped, each at a price.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from bayescurve.models.arrays import EPS, Floats, Ints
from bayescurve.models.curves.curve import Curve
from bayescurve.models.curves.piecewise import DEGREE, Piecewise
from bayescurve.models.selection.corners import Corners, Knot, room
from bayescurve.models.selection.design import STEP_SIDE, SUDDEN, Design
from bayescurve.models.selection.family import Family, single
from bayescurve.models.selection.odds import CURVES, FURTHER_KNOT
from bayescurve.models.selection.quantiles import quantiles

MOST_TERMS, LEVELS_EACH = 48, 4  # at knots, and the distinct x that each term needs
TRENDS = {DEGREE: 0.6, 8: 0.2, 16: 0.2}  # their orders and prior probabilities
MOST_CELLS, MOST_JUMPS = 200, 50  # more rows are pooled, but not across their largest steps
ROUNDED = 0.25  # the width of a knot that is neither jump nor kink, as a share of its gap
WORTH = 1.0  # nats that an exchange must gain


class Choice(NamedTuple):
    """Some terms and their rough log posterior; what more terms might gain, and what each costs.

    The rest are the terms that the best move of each kind would leave.
    """

    terms: tuple[int, ...]
    score: float
    hope: float
    price: float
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
    trend: int

    def families(self) -> Iterator[Family]:
        """The best choice, with its jumps anywhere between their two rows."""
        if self._most < 1 or not (best := self._best(())).terms:
            return
        if any(j % 4 == 0 for j in best.terms):  # jumps that mimic a slope are never exchanged
            other = self._best(self._best((), kinks_only=True).terms)
            best = max(best, other, key=lambda own: own.score) if other.terms else best
        knots = [
            Knot(self._gaps[at].mean(), np.ptp(self._gaps[at]), tuple(j % 4 for j in terms))
            for at, terms in groupby(sorted(best.terms), lambda j: j // 4)
        ]
        corners = Corners(self.design, self.x, self.y, np.sqrt(self.weight), self.trend)
        knots = corners.placed(knots, best.price)
        # Each gap is as likely as another, and so is each power. A second one there is rarer.
        count = sum(len(knot.powers) for knot in knots)
        ways = special.comb(len(self._gaps), len(knots)) * 4.0**count
        prior = (1 - FURTHER_KNOT) * FURTHER_KNOT ** (count - 1) / ways
        # A kink stands for only that part of its gap which the rows leave open.
        shares = (np.sqrt(2 * np.pi) * knot.sd / knot.width for knot in knots if knot.is_kink)
        prior *= np.exp(sum(np.log(np.clip(share, SUDDEN, 1.0)) for share in shares))
        prior *= CURVES["pieces"] * TRENDS[self.trend]
        sharp = sum(knot.is_sharp for knot in knots)

        def moved(_: Curve) -> list[Curve]:
            return [self._curve(knots, levels) for levels in quantiles(sharp)]

        yield single(self._curve(knots, np.full(sharp, 0.5)), prior, moved if sharp else None)

    @property
    def _most(self) -> int:
        return min(len(self.design.levels) // LEVELS_EACH - self.trend, MOST_TERMS)

    def _curve(self, knots: list[Knot], levels: Floats) -> Piecewise:
        """With the jumps and kinks at these quantiles of their places, in turn."""
        terms, bounds = [], room(self.design, np.array([knot.c for knot in knots]))
        in_turn = iter(levels.tolist())
        for knot, least, most in zip(knots, *bounds, strict=True):
            q = next(in_turn) if knot.is_sharp else 0.5
            shift = (q - 0.5) * knot.width if 0 in knot.powers else special.ndtri(q) * knot.sd
            c = np.clip(knot.c + shift, least, most)
            w = knot.width * (SUDDEN if knot.is_sharp else ROUNDED)
            terms += [(c, w, p) for p in knot.powers]
        ends, order = (self.design.lower, self.design.upper), self.trend + len(terms)
        return Piecewise(*ends, order, None, tuple(terms), self.trend)

    def _best(self, start: tuple[int, ...], kinks_only: bool = False) -> Choice:
        best = now = self._settled(start, kinks_only)
        while len(now.terms) < self._most and (now is best or now.score + now.hope > best.score):
            now = self._settled(now.added, kinks_only)
            best = max(best, now, key=lambda own: own.score)
        while now.terms and (len(now.terms) > len(best.terms) or now is best):
            now = self._settled(now.dropped, kinks_only)
            best = max(best, now, key=lambda own: own.score)
        return best

    def _settled(self, terms: tuple[int, ...], kinks_only: bool) -> Choice:
        weighed = partial(self._weighed, kinks_only=kinks_only)
        choice = weighed(terms)
        while choice.exchanged and (other := weighed(choice.exchanged)).score > choice.score:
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
        """All (4M, n) terms and y, in weighted cells and off the trend; and the squares within."""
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
        trend = np.linalg.qr(chebyshev.chebvander(u, self.trend) * root[:, None]).Q
        table -= table @ trend @ trend.T
        within = self.weight @ (y - means[cell]) ** 2 + EPS**2 * (self.weight @ y**2) + 1e-300
        return table[:-1], table[-1], float(within)

    @cached_property
    def _norms(self) -> Floats:
        return np.asarray(np.vecdot(self._table[0], self._table[0]))

    def _weighed(self, terms: tuple[int, ...], kinks_only: bool) -> Choice:
        (table, y, within), half = self._table, (len(self.x) - self.trend - 1) / 2
        basis, r = np.linalg.qr(table[list(terms)].T)
        miss = y - basis @ (y @ basis)
        squares, shared, along = miss @ miss + within, table @ basis, table @ miss
        own = self._norms - np.vecdot(shared, shared) + 1e-12 * self._norms + 1e-300
        # Few rows between two jumps are outliers.
        jumps = self._ranks[[j // 4 for j in terms if j % 4 == 0]]
        own[::4][(np.abs(self._ranks[:, None] - jumps) < STEP_SIDE).any(axis=1)] = np.inf
        own[kinks_only & (np.arange(len(own)) % 4 != 1)] = np.inf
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
        return Choice(terms, score, hope, price, added, exchanged, dropped)
