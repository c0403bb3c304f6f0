"""How two fits differ: a − b and a/b, and a band that holds over their whole shared range.

A pointwise band leaves out 0 somewhere far more often than its probability says. The simultaneous
band is the median ± k times the distance to a fixed quantile on that side, with one k for all x:
the smallest at which a share `prob` of the drawn differences stays inside from end to end.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from bayescurve.analysis.answers import bands, parameters
from bayescurve.analysis.answers.like_parameters import Alike, averages, like_parameters
from bayescurve.analysis.answers.pair import HUGE, Pair
from bayescurve.models.arrays import Floats
from bayescurve.models.posterior.components import EVEN_DRAWS

RATIO = ["ratio" + suffix for suffix in parameters.SUFFIXES]
COLUMNS = ["a", "a_err", "b", "b_err", *parameters.COLUMNS, *RATIO]
SIMULTANEOUS = ["simultaneous_lower", "simultaneous_upper"]
# So far out that a few curves which bend at one x widen the band there, and not everywhere.
SHAPE = (0.005, 0.5, 0.995)


def contrast(a: Floats, b: Floats, prob: float) -> Floats:
    """(n, 12) `COLUMNS` of (n, S) paired draws.

    Where the interval of b holds 0, that of the ratio is unbounded, and the ratio is NaN.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        ratio = np.divide(a, b, out=np.zeros_like(a), where=b != 0)
        one, other, gap, ratio = (parameters.summaries(own, prob) for own in (a, b, a - b, ratio))
    ratio[(other[:, 2] <= 0) & (other[:, 3] >= 0)] = np.nan
    return _unclipped(np.hstack([one[:, :2], other[:, :2], gap, ratio]))


def _unclipped(values: Floats) -> Floats:
    """With infinity for whatever came from draws that were held at `HUGE`."""
    return np.where(np.abs(values) > HUGE * 1e-20, np.copysign(np.inf, values), values)


def _shape(gaps: Floats) -> tuple[Floats, Floats, Floats]:
    """(n, 1) the median of (n, S) draws, and the unit of distance below it and above it."""
    low, median, high = np.quantile(gaps, SHAPE, axis=1, keepdims=True)
    return median, median - low, high - median


def _score(values: Floats | float, median: Floats, below: Floats, above: Floats) -> Floats:
    """The signed distance from the median in those units: the k whose band just reaches there."""
    gap = values - median
    with np.errstate(divide="ignore", over="ignore"):
        score = np.divide(gap, np.where(gap > 0, above, below), np.zeros_like(gap), where=gap != 0)
    return np.asarray(score.clip(-HUGE, HUGE))


@dataclass(frozen=True)
class Region:
    """A stretch of x, or one point of several inputs, where a − b has this sign."""

    start: Floats
    end: Floats
    sign: int


@dataclass(frozen=True, eq=False)
class Difference:
    """a − b, with intervals of probability `prob`. Each piece is made when first used."""

    pair: Pair
    prob: float

    @cached_property
    def _scores(self) -> tuple[Floats, Floats]:
        """(S,) the largest |score| of each drawn difference; (n,) the score of 0 on the grid."""
        x = self.pair.grid
        largest, of_zero = np.zeros(EVEN_DRAWS), np.empty(len(x))
        for block, a, b in self.pair.draws(x):
            shape = _shape(gaps := a - b)
            largest = np.maximum(largest, np.abs(_score(gaps, *shape)).max(axis=0))
            of_zero[block] = _score(0.0, *shape)[:, 0]
        return largest, of_zero

    @cached_property
    def _k(self) -> float:
        return float(np.quantile(self._scores[0], self.prob, method="inverted_cdf"))

    @property
    def overlaps(self) -> bool:
        return len(self.pair.grid) > 0

    @property
    def differ(self) -> bool | None:
        """Whether the simultaneous band leaves out 0 anywhere; None with no shared range."""
        return bool(self.regions) if self.overlaps else None

    @property
    def p_value(self) -> float:
        """The share of drawn differences that stray at least as far from the median as 0 does."""
        largest, of_zero = self._scores
        return float(np.mean(largest >= np.abs(of_zero).max())) if self.overlaps else np.nan

    @property
    def clearest(self) -> Floats:
        """(1,) or (1, D) the point at which 0 lies furthest out."""
        return self.pair.grid[[np.abs(self._scores[1]).argmax()]]

    @cached_property
    def regions(self) -> list[Region]:
        """Where the simultaneous band leaves out 0."""
        x, score, k = self.pair.grid, -self._scores[1], self._k
        signs = (np.sign(score) * (np.abs(score) > k)).astype(int).tolist()
        if x.ndim > 1:
            return [Region(at, at, sign) for at, sign in zip(x, signs, strict=True) if sign]

        def edge(inside: int, outside: int) -> Floats:
            if not 0 <= outside < len(x):
                return np.asarray(x[inside])
            both = [outside, inside]
            return np.asarray(np.interp(k, signs[inside] * score[both], x[both]))

        runs = [(sign, list(run)) for sign, run in groupby(range(len(x)), signs.__getitem__)]
        return [
            Region(edge(run[0], run[0] - 1), edge(run[-1], run[-1] + 1), sign)
            for sign, run in runs
            if sign
        ]

    def curve(self, x: Floats) -> pd.DataFrame:
        """A row for each x: `COLUMNS`, and within the shared range the simultaneous band."""
        values = np.empty((len(x), len(COLUMNS) + 2))
        for block, a, b in self.pair.draws(x):
            median, below, above = _shape(a - b)
            band = median - self._k * below, median + self._k * above
            values[block] = np.hstack([contrast(a, b, self.prob), *map(_unclipped, band)])
        values[~(self.pair.is_shared(x) & self.overlaps), -2:] = np.nan
        where = {"x": self.pair.axis.decode(x)} if x.ndim == 1 else bands.input_columns(x)
        columns = dict(zip([*COLUMNS, *SIMULTANEOUS], values.T, strict=True))
        return pd.DataFrame(where | columns | {"extrapolated": self.pair.extrapolated(x)})

    @cached_property
    def on_grid(self) -> pd.DataFrame:
        return self.curve(self.pair.grid)

    @cached_property
    def alike(self) -> Alike:
        return like_parameters(self.pair)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """A row for each like parameter and for the curves' averages: `COLUMNS` and `differs`."""
        drawn = self.alike.draws | averages(self.pair)
        rows = [contrast(a[None], b[None], self.prob)[0] for a, b in drawn.values()]
        table = pd.DataFrame(rows, pd.Index(list(drawn), name="parameter"), COLUMNS, float)
        table = table[np.isfinite(table["upper"] - table["lower"])]  # as where 1/y may reach 0
        return table.assign(differs=(table["lower"] > 0) | (table["upper"] < 0))
