"""One pass over all the rows of large data, which leaves a small Gaussian problem in their place.

Each row is weighted by the noise as it is about the curve so far, as in Fisher's scoring. For a
single x, the residuals are then pooled in fine cells, and added to that curve at the cell's mean x.
So pooling blurs only what that curve has missed, and any other curve can be fitted to the cells.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve
from bayescurve.models.densities import log_normal
from bayescurve.models.engines.cells import Cells
from bayescurve.models.linear.reduction import (
    Reduced,
    Streamed,
    Within,
    combined,
    reduce,
    reduce_rows,
)
from bayescurve.models.noise.noise import Noise
from bayescurve.models.noise.parts import Gaussian, innovations
from bayescurve.models.parameters import Values
from bayescurve.models.rows import Rows
from bayescurve.models.sample import in_order
from bayescurve.models.threads import spread

SHARE, BLOCK = 2**17, 2**13  # rows for a thread, and rows whose columns are in memory at once


class Sums(NamedTuple):
    """Of some rows. `part` is the `sums` of their cells or, with none, their R."""

    part: Any
    n: int
    squares: float
    log_det: float
    log_gap: float


class StandIn(NamedTuple):
    """Gaussian rows, and what the log likelihood of the real ones has beyond theirs.

    The sigmas of cells take their rows for independent, and `redundancy` is the factor that their
    variances then lack.
    """

    rows: Rows
    log_gap: float
    redundancy: Floats | float = 1.0


@dataclass(frozen=True, eq=False)
class Pass:
    """About the curve with weights `w`, and the noise with this common `variance` and `values`."""

    curve: Curve
    w: Floats
    noise: Noise
    variance: float
    values: Values
    cells: Cells | None  # None reduces the rows in the columns of the curve, as several inputs need

    def height(self, x: Floats) -> Floats:
        curve, heights = self._in_use, np.empty(len(x))
        for start in range(0, len(x), BLOCK):
            own = x[start : start + BLOCK]
            curve.fill(own, columns := np.empty((len(own), curve.size), order="F"))
            heights[start : start + BLOCK] = columns @ self.w[: curve.size]
        return heights

    @cached_property
    def _in_use(self) -> Curve:
        """Without the orders that have no weight."""
        top = self.curve.degrees[np.flatnonzero(self.w).max(initial=0)]
        return replace(self.curve, order=max(int(top), 1)) if self.curve.nested else self.curve

    def over(self, rows: Rows) -> StandIn:
        """All the rows, or all for which these are a sample."""
        if self._whitens and rows.blocks is None:
            rows = in_order(rows)
        parts = self._of_block(rows) if rows.blocks is None else rows.blocks(self._of_block)
        n = sum(own.n for own in parts)
        squares, log_det, log_gap = np.sum([own[2:] for own in parts], axis=0).tolist()
        if self.cells is None:
            r = combined([own.part for own in parts]).r
            r[-1, -1] = np.sqrt(squares)
            streamed = Streamed(self.curve, Reduced(r, n, log_det))
            return StandIn(replace(rows, streamed=streamed), log_gap)
        x, weight, miss, count = self.cells.means(np.sum([own.part for own in parts], axis=0))
        rest = max(squares - weight @ miss**2, 0.0)
        within = Within(n - len(x), rest, log_det + np.log(weight).sum() / 2)
        cells = Rows(x, self.height(x) + miss, weight**-0.5, None, rows.log_jacobian, within=within)
        return StandIn(cells, log_gap, self._redundancy(count, np.ptp(x) / n))

    def _redundancy(self, count: Floats, step: float) -> Floats | float:
        """The variance of the mean of so many neighbours, over that of independent rows.

        That is 1 + 2 Σₖ (1 − k/m) ρᵏ for m rows. Those of a cell of phase are not all neighbours.
        """
        if self.noise.correlation is None or self.cells is None or self.cells.period:
            return 1.0
        rho = min(self.noise.correlation.memory(np.array([step]), self.values, np)[0][1], 1 - 1e-6)
        return np.asarray((1 + rho - 2 * rho * (1 - rho**count) / (count * (1 - rho))) / (1 - rho))

    @property
    def _whitens(self) -> bool:
        """Cells show the memory of correlated noise themselves. With none, it is taken out."""
        return self.cells is None and self.noise.correlation is not None

    def _of_block(self, rows: Rows) -> list[Sums]:
        shares = [rows.take(slice(start, start + SHARE)) for start in range(0, rows.n, SHARE)]
        return spread(self._sums, shares) if shares else []

    def _sums(self, rows: Rows) -> Sums:
        rows = in_order(rows) if self._whitens else rows
        tails, values, height = self.noise.tails, self.values, self.height(rows.x)
        v, miss = self.curve.transformed(rows.x), rows.y - height
        precision = self.noise.factor(v, rows.sd, height, values) ** -2.0 / self.variance
        if self._whitens:  # each row is replaced by what is new in it
            assert self.noise.correlation is not None
            rho, fresh = self.noise.correlation.memory(np.diff(v), values, np)
            table, root = np.vstack([self.curve.columns(rows.x).T, height, miss]), precision**0.5
            table = innovations(table * root, rho, 1.0) / root
            columns, height, miss, precision = table[:-2], table[-2], table[-1], precision / fresh
        weight, gap = precision, 0.0
        if not isinstance(tails, Gaussian):
            factor = tails.weights(miss**2 * precision, values)
            weight, own = precision * factor, tails.log_density(miss, precision, values, np)
            gap = float((own - log_normal(miss**2 * weight) - np.log(factor) / 2).sum())
        totals = rows.n, float(weight @ miss**2), -float(np.log(weight).sum()) / 2, gap
        # Under heavy tails, a row tells less about the curve than its weight says.
        information = tails.information(values)
        weight, miss = weight * information, miss / information
        if self._whitens:
            table = np.vstack([columns, height + miss]) * np.sqrt(weight)
            return Sums(reduce_rows(table.T, 0.0), *totals)
        if self.cells is None:
            return Sums(reduce(self.curve, rows.x, height + miss, weight**-0.5), *totals)
        return Sums(self.cells.sums(rows.x, weight, miss), *totals)
