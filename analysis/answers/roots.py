"""The distribution of the root of f(x) + noise = y on one branch of the curve.

Where the curve rises, the root is at most x just when f(x) + noise ≥ y. So its quantile p is where
the reading's quantile 1 − p crosses y: for a flat prior, the classical inversion interval. The
quantiles of a reading are tabulated once, and each y then costs a bisection.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from bayescurve.analysis.answers.survey import Run, Survey, clear_runs, cross, runs
from bayescurve.models.arrays import Flags, Floats, Ints
from bayescurve.models.posterior.mixture import summary_probs
from bayescurve.models.posterior.posterior import Posterior
from bayescurve.models.threads import spread

SCORES = (0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0)  # normal scores of the tabulated quantiles
LEAST_PROBABILITY = 0.01  # of a solution that is listed although its interval misses the range


class Readings(NamedTuple):
    """(n,) each. A reading's noise variance lies `share` of the way from `table`'s to the next."""

    y: Floats
    table: Ints
    share: Floats

    def take(self, chosen: Ints | slice) -> "Readings":
        return Readings(self.y[chosen], self.table[chosen], self.share[chosen])


class Roots(NamedTuple):
    """The solutions on one branch.

    Attributes
    ----------
    probability : (n,)
        For every reading, that the branch has its root within the data's range.
    reading : (m,)
        The readings that have a solution.
    u : (m, 5)
        Its quantiles at `summary_probs`; infinite where the curve gives no bound.
    may_turn : (m,)
        Whether the curve may well turn back before it reaches the reading.
    """

    probability: Floats
    reading: Ints
    u: Floats
    may_turn: Flags


@dataclass(frozen=True, eq=False)
class Branch:
    """A stretch on which sign · f rises, so that the rest need only think of rising curves.

    Attributes
    ----------
    u : (G,)
    scores : (Q,)
        Rising, and symmetric about 0.
    quantiles : (L, Q, G)
        Of sign × the reading, for L levels of noise.
    first, last
        The ends of the part within the data's range.
    closed
        Whether each end is a turning point or the limit of x, so that no root lies beyond it.
    """

    nodes: Survey
    sign: int
    u: Floats
    scores: Floats
    quantiles: Floats
    first: int
    last: int
    closed: tuple[bool, bool]

    def roots(self, readings: Readings, prob: float) -> Roots:
        readings = readings._replace(y=self.sign * readings.y)
        over, short = self._misses(readings, self.first, self.last)
        probability = np.maximum(1 - over - short, 0.0)
        tail = (1 - prob) / 2
        near = np.flatnonzero(np.maximum(over, short) < 1 - min(LEAST_PROBABILITY, tail))
        readings, probs = readings.take(near), summary_probs(prob)

        # A curve that turns back first has no root, so the quantiles are those of the rest.
        start = 0 if self.closed[0] else self.first
        stop = len(self.u) - 1 if self.closed[1] else self.last
        over, short = np.array(self.closed)[:, None] * self._misses(readings, start, stop)
        levels = over[:, None] + probs * np.maximum(1 - over - short, 0.0)[:, None]
        # Yet an x at the turning point can give such a reading, so the interval keeps it.
        levels[:, 3], levels[:, 4] = levels[:, 3].clip(max=tail), levels[:, 4].clip(min=1 - tail)
        each = readings.take(np.repeat(np.arange(len(near)), len(probs)))
        u = self._crossing(each, -special.ndtri(levels.ravel())).reshape(levels.shape)

        meets_range = (u[:, 3] <= self.u[self.last]) & (u[:, 4] >= self.u[self.first])
        bounded = (u[:, 3] < np.inf) & (u[:, 4] > -np.inf)
        keep = meets_range | (bounded & (probability[near] >= LEAST_PROBABILITY))
        return Roots(probability, near[keep], u[keep], (np.maximum(over, short) > tail)[keep])

    def _misses(self, readings: Readings, start: int, stop: int) -> Floats:
        """(2, n) the chances that f + noise stays above y, and below it, between two nodes."""
        part = self.quantiles[:, :, start : stop + 1]
        # Mirrored, staying above is staying below.
        over = self._below(readings._replace(y=-readings.y), -part.min(axis=2)[:, ::-1])
        return np.array([over, self._below(readings, part.max(axis=2))])

    def _below(self, readings: Readings, quantiles: Floats) -> Floats:
        """(n,) the chance that a quantity with (L, Q) quantiles is less than y."""
        y, table, share = readings
        pair = quantiles[table], quantiles[np.minimum(table + 1, len(quantiles) - 1)]
        middle = [len(self.scores) // 2]
        own = _blend(*pair, pair[0][:, middle], pair[1][:, middle], share[:, None])
        count = (own < y[:, None]).sum(axis=1)
        chance = np.where(count == len(self.scores), 1.0, 0.0)
        (rows,) = np.nonzero((count > 0) & (count < len(self.scores)))
        k = count[rows]
        along = (y[rows] - own[rows, k - 1]) / (own[rows, k] - own[rows, k - 1])
        chance[rows] = special.ndtr(self.scores[k - 1] + along * np.diff(self.scores)[k - 1])
        return chance

    @cached_property
    def _envelopes(self) -> Floats:
        """`quantiles`, made to rise everywhere.

        Within the range an interval then holds every x whose band holds y. Beyond it the interval
        ends where the band first leaves y, whatever an extrapolated polynomial does later.
        """
        middle = len(self.scores) // 2
        median = self.quantiles[:, middle, self.first : self.last + 1]
        halfway = (median.min(axis=1) + median.max(axis=1)) / 2
        centres = self.first + np.abs(median - halfway[:, None]).argmin(axis=1)
        envelopes = self.quantiles.copy()
        for table, centre in zip(envelopes, centres, strict=True):
            for rows, anchor in (
                (table[:middle], self.last),
                (table[middle : middle + 1], centre),
                (table[middle + 1 :], self.first),
            ):
                rows[:, anchor:] = np.maximum.accumulate(rows[:, anchor:], axis=1)
                rows[:, anchor::-1] = np.minimum.accumulate(rows[:, anchor::-1], axis=1)
        return envelopes

    def _crossing(self, readings: Readings, score: Floats) -> Floats:
        """(n,) the u at which the quantile with each normal score reaches y."""
        y, table, share = readings
        tables = table, np.minimum(table + 1, len(self.quantiles) - 1)
        place = np.interp(score, self.scores, np.arange(len(self.scores)))
        k = np.minimum(place.astype(np.intp), len(self.scores) - 2)
        size, envelopes = len(self.u), self._envelopes

        def excess(node: Ints) -> Floats:
            node = node.clip(0, size - 1)
            pairs = ((envelopes[t, k, node], envelopes[t, k + 1, node]) for t in tables)
            one, other = (low + (place - k) * (high - low) for low, high in pairs)
            medians = (envelopes[t, len(self.scores) // 2, node] for t in tables)
            return _blend(one, other, next(medians), next(medians), share) - y

        before, after = np.full(len(y), -1), np.full(len(y), size)
        while (open_ := after - before > 1).any():
            node = (before + after) // 2
            gap = excess(node)
            # Where a quantile equals y along a stretch, the interval takes all of it.
            reached = np.where(score < 0, gap > 0, gap >= 0)
            before, after = (
                np.where(open_ & ~reached, node, before),
                np.where(open_ & reached, node, after),
            )
        ends = np.where(self.closed, self.u[[0, -1]], [-np.inf, np.inf])
        u, inside = np.where(before < 0, ends[0], ends[1]), (before >= 0) & (after < size)
        u[inside] = self._in_cell(before[inside], excess(before)[inside], excess(after)[inside])
        return np.asarray(u)

    @cached_property
    def _guide(self) -> Floats:
        return self.sign * self.nodes.guide(self.u)

    def _in_cell(self, cell: Ints, at_lower: Floats, at_upper: Floats) -> Floats:
        """The root of the guide plus the straight line that gives it these values at the ends."""
        lower, upper = self.u[cell], self.u[cell + 1]
        offset = at_lower - self._guide[cell]
        slope = (at_upper - self._guide[cell + 1] - offset) / (upper - lower)

        def excess(u: Floats, lower: Floats, offset: Floats, slope: Floats) -> Floats:
            return self.sign * self.nodes.guide(u) + offset + slope * (u - lower)

        return cross(excess, lower, upper, at_lower, at_upper, lower, offset, slope)


def _blend(one: Floats, other: Floats, centre: Floats, its_centre: Floats, share: Floats) -> Floats:
    """A quantile between two levels of noise: its squared distance from the median is linear."""
    near, far = one - centre, other - its_centre
    distance = np.hypot(np.sqrt(1 - share) * near, np.sqrt(share) * far)
    return np.asarray(centre + share * (its_centre - centre) + np.copysign(distance, near + far))


def branches(
    nodes: Survey, posterior: Posterior, sigmas: Floats | None, prob: float
) -> list[Branch]:
    """The branches that reach into the data's range, parted where the curve clearly turns.

    `sigmas` holds (L, G) stated sigmas of a reading at each node, or None for the curve itself.
    """
    positive = np.union1d(SCORES, -special.ndtri((1 - prob) / 2))
    scores = np.concatenate([-positive[::-1], [0.0], positive])
    (median, err), quantiles = _tabulate(posterior, nodes.x, sigmas, scores)
    end = len(nodes.u) - 1
    overall = Run(0, end, 1 if median[nodes.last] >= median[nodes.first] else -1)
    parts = runs(median, err)
    clear = clear_runs(median, err, len(parts[1:]))
    parts = nodes.with_mean_turns((parts if clear is None else clear) or [overall], err)
    parts[0], found = parts[0]._replace(start=0), []
    parts[-1] = parts[-1]._replace(stop=end)
    if nodes.cut_short and len(parts) > 1:
        parts.pop()
    for start, stop, sign in parts:
        first, last = max(nodes.first, start) - start, min(nodes.last, stop) - start
        if first < last or len(parts) == 1:
            own = (sign * quantiles[:, :, start : stop + 1])[:, ::sign]
            closed = bool(start > 0 or nodes.at_limit), stop < end
            u = nodes.u[start : stop + 1]
            found.append(Branch(nodes, sign, u, scores, own, first, last, closed))
    return found


def _tabulate(
    posterior: Posterior, x: Floats, sigmas: Floats | None, scores: Floats
) -> tuple[Floats, Floats]:
    """(2, G) the curve's median and err, and (L, Q, G) the reading's quantiles."""
    probs = special.ndtr(scores[np.argsort(np.abs(scores), kind="stable")])
    band = np.empty((len(x), 2))
    table = np.empty((1 if sigmas is None else len(sigmas), len(x), len(probs)))

    def fill(part: slice) -> None:
        curve = posterior.curve(x[part])
        band[part] = curve.summary(0.5)[:, :2]
        if sigmas is None:
            table[0, part] = curve.quantiles(probs)
            return
        for level, sigma in enumerate(sigmas):
            table[level, part] = posterior.reading(curve, x[part], sigma[part]).quantiles(probs)

    spread(fill, list(posterior.blocks(len(x))))
    return band.T, np.sort(table, axis=2).transpose(0, 2, 1)
