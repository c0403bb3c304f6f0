"""The evidence for many curves at once, under one weighting of the rows.

Each family is integrated over its cube by the midpoint rule, and the cells that hold most of the
posterior are cut in three along every side until none stands out.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import prod
from typing import Any, NamedTuple, cast

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve
from bayescurve.models.curves.features import Features
from bayescurve.models.curves.piecewise import Piecewise
from bayescurve.models.densities import normalise
from bayescurve.models.engines.gaussian_fit import GaussianFit
from bayescurve.models.linear.quadrature import Accuracy, integrate
from bayescurve.models.linear.reduction import Reduced, tables
from bayescurve.models.rows import Rows
from bayescurve.models.selection import axes, cycles
from bayescurve.models.selection.design import Design
from bayescurve.models.selection.family import Family, single
from bayescurve.models.selection.folding import Folding
from bayescurve.models.selection.freedom import Freedom
from bayescurve.models.selection.knots import TRENDS, Stepwise
from bayescurve.models.selection.odds import CURVES
from bayescurve.models.selection.pursuit import Pursuit
from bayescurve.models.selection.rounding import unrounded
from bayescurve.models.selection.tones import Prewhitening

ROUGH = Accuracy(depth=6.0, nodes=4)
ROUNDS, CUT = 8, 2  # of refinement, and the cells that are cut in each
NARROW = 4  # the order that is left to a feature which only a few rows show
HOPE = 6.0  # nats for each jump or kink, that a curve in pieces may gain from a suppler trend
STANDS_OUT = 0.2  # of the posterior, in one cell


class Boxes(NamedTuple):
    """Boxes of one size in a family's cube."""

    family: Family
    middles: Floats
    sides: Floats


@dataclass(frozen=True, eq=False)
class Cell:
    """A box in a family's cube, and the log evidence at its middle up to a common constant."""

    family: Family
    middle: Floats
    sides: Floats
    log_evidence: float
    log_affinity: float

    @cached_property
    def curve(self) -> Curve:
        return self.family.curve(*self.middle.tolist()).tidied()

    @cached_property
    def variants(self) -> list[Curve]:
        """The equally likely curves that stand for it. The first is the middle one."""
        moved = self.family.moved
        return [self.curve] if moved is None else [own.tidied() for own in moved(self.curve)]

    @cached_property
    def place(self) -> Hashable:
        return self.family.kin, self.middle.tobytes()

    @cached_property
    def log_prior(self) -> float:
        share = self.family.probability * prod(self.sides.tolist())
        return float(np.log(share) + self.log_affinity)

    @cached_property
    def score(self) -> float:
        return self.log_prior + self.log_evidence


def total_score(cells: list[Cell]) -> float:
    return float(np.logaddexp.reduce([cell.score for cell in cells]))


def best_of(cells: list[Cell]) -> Cell:
    """The best cell of the likeliest family."""
    families: dict[Family, list[Cell]] = {}
    for cell in cells:
        families.setdefault(cell.family, []).append(cell)
    return max(max(families.values(), key=total_score), key=lambda cell: cell.log_evidence)


def total_prior(cells: list[Cell]) -> float:
    """Of all curves. It exceeds 1 by what axes have gained from the spacing of x."""
    return 1 + float(sum(np.exp(own.log_prior) * -np.expm1(-own.log_affinity) for own in cells))


@dataclass(frozen=True, eq=False)
class Search:
    """Among the curves of rows in order of x, which are weighted as `fit` has them."""

    fit: GaussianFit
    rows: Rows
    plain: Curve

    @cached_property
    def design(self) -> Design:
        return Design(self.plain.lower, self.plain.upper, np.unique(self.rows.x))

    @cached_property
    def y(self) -> Floats:
        return unrounded(self.rows.y) if self.fit.model.noise.rounding else self.rows.y

    def run(self, freedom: Freedom) -> list[list[Cell]]:
        """The cells in groups, from the stiffest curves to those that can follow single rows."""
        weight = self.fit.weight / self.fit.variance
        pursuit = Pursuit(self.design, self.rows.x, self.y, np.sqrt(weight / weight.max()))
        folding = Folding(self.design, pursuit.x, pursuit.y, pursuit.root**2)
        if freedom.period is not None:
            waves = self._refined(self._all(cycles.known(pursuit, freedom.period)), -np.inf)
            return [
                own
                for own in (waves, self._all(folding.known(freedom.period, freedom.count)))
                if own
            ]
        if freedom.near is not None:
            folded = self._all(folding.near(freedom.near) if freedom.folded else ())
            return [
                folded or self._refined(self._all(cycles.about(pursuit, freedom.near)), -np.inf)
            ]
        plain = self._all([single(self.plain, CURVES["polynomial"])])
        features = self._all(axes.with_features(pursuit))
        smooth = self._refined(
            self._all(axes.smooth(pursuit, freedom.count)), total_score(plain + features)
        )
        pieces = self._pieces(pursuit, total_score(plain + features + smooth))
        rows = self.design, self.rows.x, self.y, self.fit.whitened, pursuit.root
        is_correlated = self.fit.model.noise.correlation is not None
        tones = self._all(Prewhitening(*rows, freedom.count, is_correlated).families())
        narrow = [cell for cell in features if min(cast(Features, cell.curve).limits) <= NARROW]
        broad = [cell for cell in features if cell not in narrow]
        folded = self._all(folding.found(freedom.count))
        return [own for own in (plain, smooth, broad, tones, folded, narrow, pieces) if own]

    def _pieces(self, pursuit: Pursuit, rival: float) -> list[Cell]:
        """On a cubic, and on the suppler trends unless that is far behind the other curves."""
        cubic, *others = (
            Stepwise(self.design, pursuit.x, pursuit.y, pursuit.root**2, trend) for trend in TRENDS
        )
        cells = self._all(cubic.families())
        sharp = sum(p < 2 for cell in cells for *_, p in cast(Piecewise, cell.curve).knots)
        if sharp and cells[0].score > rival - HOPE * sharp:
            cells += self._all(family for own in others for family in own.families())
        return cells

    def _all(self, families: Iterable[Family]) -> list[Cell]:
        def grid(family: Family) -> Boxes:
            middles = np.array(list(product(*((np.arange(n) + 0.5) / n for n in family.cells))))
            return Boxes(family, middles, 1 / np.array(family.cells, float))

        return self._cells(map(grid, families))

    def _refined(self, cells: list[Cell], rival: float) -> list[Cell]:
        """`rival` is the score of all other curves, beside which these may not matter."""
        for _ in range(ROUNDS if cells else 0):
            shares, total = normalise(np.array([cell.score for cell in cells]))
            ranked = [j for j in np.argsort(-shares)[:CUT].tolist() if len(cells[j].sides)]
            # A peak between the cells can be far higher than they are, the more so with many rows.
            if not ranked or shares[ranked[0]] < STANDS_OUT or total < rival - len(self.rows.x) / 2:
                break
            places = {cells[j].place for j in ranked if shares[j] > STANDS_OUT / 100}
            chosen = [cell for cell in cells if cell.place in places]
            middles = [replace(cell, sides=cell.sides / 3) for cell in chosen]
            finer = middles + self._cells(map(_around, middles))
            cells = [cell for cell in cells if cell not in chosen] + finer
        return cells

    def _cells(self, boxes: Iterable[Boxes]) -> list[Cell]:
        """Curves that share their prior are weighed in one batch, whatever their family."""
        batches: dict[Any, list[tuple[Boxes, Curve]]] = {}
        for own in boxes:
            curves = own.family.curve(*own.middles.T[:, :, None])
            prior = type(curves), curves.degrees.tobytes(), curves.prior_roots().tobytes()
            batches.setdefault(prior, []).append((own, curves))
        cells = []
        for batch in batches.values():
            r = np.concatenate([self._reduced(curves, len(own.middles)) for own, curves in batch])
            evidence = iter(self._evidence(batch[0][1], r).tolist())
            for (family, middles, sides), curves in batch:
                affinity = np.zeros(len(middles)) + axes.log_affinity(curves, self.design)
                each = zip(middles, affinity.tolist(), strict=True)
                cells += [Cell(family, at, sides, next(evidence), gain) for at, gain in each]
        return cells

    def _reduced(self, curves: Curve, count: int) -> Floats:
        """The R factors of a batch of curves."""
        fit, n = self.fit, len(self.rows.x)
        table = tables(curves, self.rows.x, np.broadcast_to(self.y, (count, n)))
        table[:, :n] = fit.whitened(table[:, :n].mT).mT
        return np.asarray(np.linalg.qr(table, "r"))

    def _evidence(self, like: Curve, r: Floats) -> Floats:
        """Of curves with these R factors, and the prior of `like`."""
        fit, reduced = self.fit, Reduced(r, len(self.rows.x))
        prior = replace(fit.model.prior, through=None, averaged=like.nested)
        candidates = prior.candidates(like, fit.units.scale)
        if like.is_found:  # the highest order of each shape holds the lower ones
            candidates = candidates.highest_orders()
        if self.rows.within is not None and fit.model.noise.learns_beta:
            reduced = self.rows.within.added_to(reduced)
        problem = fit.units.problem(reduced, candidates, for_evidence=True)
        return np.asarray(integrate(problem, ROUGH)[1])


def _around(cell: Cell) -> Boxes:
    """The boxes of its size that touch a cell."""
    steps = np.array(list(product((-1, 1, 0), repeat=len(cell.sides))))[:-1]
    return Boxes(cell.family, cell.middle + steps * cell.sides, cell.sides)
