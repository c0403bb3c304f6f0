"""The places of the kinks in a curve in pieces, which the lines on either side fix within a gap.

A kink a·|x − c| that moves by δ gains the jump −aδ·sign(x − c). So the weight of such a jump gives
both a Gauss–Newton step and the error of the place (Muggeo, 2003).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from bayescurve.models.arrays import EPS, Floats
from bayescurve.models.selection.design import Design

DAMPING = (1.0, 1.0, 1.0, 0.5, 0.25)  # whole steps would swing to and fro about a row
NEAR = 2.5  # in gaps
ROOM = 0.45  # the share of the way to the next knot that a kink may move


class Knot(NamedTuple):
    """Terms of these powers at c, which was found in a gap `width` wide. A kink's c has an `sd`."""

    c: float
    width: float
    powers: tuple[int, ...]
    sd: float = 0.0

    @property
    def is_kink(self) -> bool:
        return min(self.powers) == 1

    @property
    def is_sharp(self) -> bool:
        """A jump or a kink."""
        return min(self.powers) < 2


@dataclass(frozen=True, eq=False)
class Corners:
    """Rows in order of x, the square roots of their weights, and the order of the trend."""

    design: Design
    x: Floats
    y: Floats
    root: Floats
    trend: int

    def placed(self, knots: list[Knot], price: float) -> list[Knot]:
        """With each kink in its place, and without the terms that then gain under `price` nats.

        Such a term only made up for a kink that was held to the middle of its gap.
        """
        if not any(1 in knot.powers for knot in knots):
            return knots
        knots, squares = self._polished(knots)
        while rivals := [self._polished(own) for own in self._simpler(knots)]:
            fewer, its_squares = min(rivals, key=lambda own: own[1])
            if len(self.x) / 2 * np.log(its_squares / squares) > price:
                break
            knots, squares = fewer, its_squares
        return knots

    def _simpler(self, knots: list[Knot]) -> Iterator[list[Knot]]:
        """Without the weakest term, or without a jump or kink that a kink nearby might replace."""
        w, variance, _ = self._solved(knots, np.array([knot.c for knot in knots]), [])
        weakest = (w**2 / (variance + 1e-300))[self.trend + 1 :].argmin()
        terms = [(j, p) for j, knot in enumerate(knots) for p in knot.powers]
        for rank, (j, p) in enumerate(terms if len(terms) > 1 else ()):
            c, width, powers, _ = knots[j]
            kinks = sum(1 in own.powers and abs(own.c - c) < NEAR * width for own in knots)
            if rank == weakest or (p < 2 and kinks > p):
                rest = tuple(own for own in powers if own != p)
                yield [*knots[:j], *[Knot(c, width, rest)] * bool(rest), *knots[j + 1 :]]

    def _polished(self, knots: list[Knot]) -> tuple[list[Knot], float]:
        """And the sum of squares that is left."""
        kinks = [j for j, knot in enumerate(knots) if knot.is_kink]
        c, width = np.transpose([knot[:2] for knot in knots])
        least, most = room(self.design, c)
        sd = np.zeros(len(c))
        for damping in DAMPING if kinks else ():
            w, variance, _ = self._solved(knots, c, kinks)
            slopes = self._slopes(knots, w)
            step = -w[-len(kinks) :] / slopes * self.design.span / 2
            c[kinks] += damping * np.clip(step, -width[kinks], width[kinks])
            c = np.clip(c, least, most)
            sd[kinks] = np.sqrt(variance[-len(kinks) :]) / np.abs(slopes) * self.design.span / 2
        each = zip(knots, c.tolist(), sd.tolist(), strict=True)
        squares = self._solved(knots, c, [])[2]
        return [knot._replace(c=at, sd=own) for knot, at, own in each], squares

    def _slopes(self, knots: list[Knot], w: Floats) -> Floats:
        """The weights of the kinks among all of them."""
        is_kink = [knot.is_kink and p == 1 for knot in knots for p in knot.powers]
        return np.asarray(w[self.trend + 1 + np.flatnonzero(is_kink)] + 1e-150)

    def _solved(
        self, knots: list[Knot], c: Floats, jumps: list[int]
    ) -> tuple[Floats, Floats, float]:
        """Least squares on the trend, the terms and those jumps: weights, variances and squares."""
        u = self.design.scaled(self.x)
        beyond = u - self.design.scaled(c)[:, None]
        terms = [(j, p) for j, knot in enumerate(knots) for p in knot.powers]
        terms += [(j, 0) for j in jumps]
        bent = [prod([beyond[j]] * p, start=np.sign(beyond[j])) for j, p in terms]
        *trend, y = self._trend_and_y
        r = np.linalg.qr((np.array([*trend, *bent, y]) * self.root).T, "r")
        inverse, y = np.linalg.pinv(r[:, :-1]), r[:, -1]
        miss = y - r[:, :-1] @ (w := inverse @ y)
        squares = float(miss @ miss + EPS**2 * (y @ y) + 1e-300)
        return w, np.vecdot(inverse, inverse) * squares / (len(u) - len(w)), squares

    @cached_property
    def _trend_and_y(self) -> list[Floats]:
        trend = chebyshev.chebvander(self.design.scaled(self.x), self.trend)
        return [*trend.T, self.y - np.median(self.y)]


def room(design: Design, c: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest place of each knot, at which it stays clear of the others."""
    steps = ROOM * np.diff(c, prepend=design.lower, append=design.upper)
    return c - steps[:-1], c + steps[1:]
