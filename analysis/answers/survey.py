"""Nodes on which a curve is searched for crossings and turning points, and its rises and falls."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bayescurve.analysis.fitted import Fitted
from bayescurve.models.arrays import Floats
from bayescurve.models.posterior.posterior import Posterior
from bayescurve.models.transforms import TRANSFORMS

REACH = 200.0  # in half ranges from the middle; an interval that goes further counts as unbounded
MOST_PERIODS = 32
RARE = 1e-3  # orders with less probability than this need no nodes of their own
CLEAR, MOST_DOUBTFUL = 2.5, 2  # see `clear_runs`
MOST_LEVELS = 48  # of the data's own x, which show where bands change quickly


@dataclass(frozen=True, eq=False)
class Survey:
    """Nodes in the scaled x, through the data's range and far beyond it.

    Attributes
    ----------
    typical
        Its mean is the guide: one typical curve. Quantiles of the posterior differ from that by
        about their own spread, so the difference can be interpolated however precise the data are.
    u : (G,)
        Rising. The guide's turning points are among them.
    first, last
        The nodes at the ends of the data's range.
    cut_short
        Whether the nodes stop after `MOST_PERIODS`, inside that range.
    at_limit
        Whether the first node is the least x that the curve can take, as 0 is for a root.
    """

    posterior: Posterior
    typical: Posterior
    u: Floats
    first: int
    last: int
    cut_short: bool
    at_limit: bool

    @property
    def x(self) -> Floats:
        return self.posterior.basis.unscaled(self.u)

    def within_range(self) -> "Survey":
        """Without the nodes beyond the data."""
        u = self.u[self.first : self.last + 1]
        return replace(self, u=u, first=0, last=len(u) - 1)

    def guide(self, u: Floats) -> Floats:
        return self.typical.mean_curve(self.posterior.basis.unscaled(u))

    def with_mean_turns(self, parts: list["Run"], err: Floats) -> list["Run"]:
        """The runs of the median, cut short where the mean has turned before by more than `err`.

        Where curves jump at different places, that is before the first of them or after the last.
        """
        mean, parts = np.zeros(len(self.u)), list(parts)
        mean[self.first : self.last + 1] = self.posterior.mean_curve(self.within_range().x)
        for j in range(len(parts) - 1):
            before, after = parts[j : j + 2]
            if self.first < before.stop < self.last:
                near = np.arange(max(before.start + 1, self.first), min(after.stop, self.last + 1))
                turn = int(near[np.argmax(before.sign * mean[near])])
                if before.sign * (mean[turn] - mean[before.stop]) > err[turn]:
                    parts[j : j + 2] = before._replace(stop=turn), after._replace(start=turn)
        return parts


class Run(NamedTuple):
    """From node `start` to node `stop`, values rise (`sign` 1) or fall (−1)."""

    start: int
    stop: int
    sign: int


def survey(fitted: Fitted) -> Survey:
    posterior = fitted.posterior
    basis, period = posterior.basis, (posterior.cycle or np.inf) / posterior.basis.half_width
    ends = np.sort(basis.scaled(np.array(fitted.x_range)))
    stop = min(ends[1], ends[0] + MOST_PERIODS * period)
    beyond = min(REACH - 1, period)
    u = posterior.mesh(ends[0] - beyond, stop + beyond, RARE)
    if ends_at_zero := bool(fitted.law and fitted.law.needs_positive_x):
        u = np.append(u, basis.scaled(np.zeros(1)).clip(-REACH))
    u = np.concatenate([_computable(posterior, u), ends, _among_data(fitted)])
    u = np.unique(u[u <= stop + beyond])

    typical = posterior.take(
        posterior.order == np.bincount(posterior.order, posterior.weight).argmax()
    )
    typical = typical.each(lambda part: part if part.shares_columns else part.merged())
    turns = _stationary(lambda at: typical.slope_design(at) @ typical.mean_weights, u)
    u = np.unique(np.concatenate([u, turns, (turns[1:] + turns[:-1]) / 2]))
    first, last = np.minimum(np.searchsorted(u, ends), len(u) - 1).tolist()
    least = 0.0 if ends_at_zero else basis.unscaled(np.array(-np.inf))
    at_limit = bool(np.isclose(basis.unscaled(u[0]), least, rtol=0, atol=1e-12 * basis.half_width))
    return Survey(posterior, typical, u, first, last, bool(u[-1] < ends[1]), at_limit)


def _computable(posterior: Posterior, u: Floats) -> Floats:
    """The nodes that stand for some x, at which the curve is far from overflowing."""
    x = posterior.basis.unscaled(u)
    for part in posterior.parts:
        x = x[(np.abs(x) < 1e300) & TRANSFORMS[part.basis.transform].allows(x)]
        x = x[part.is_tame(x)]
    return posterior.basis.scaled(x)


def _among_data(fitted: Fitted) -> Floats:
    """Nodes at the data's own x and the fixed point, and three between each two."""
    x = np.unique(fitted.data.x[fitted.some_rows(4096)])
    x = x[np.linspace(0, len(x) - 1, min(len(x), MOST_LEVELS)).astype(np.intp)]
    if fitted.through is not None:
        x = np.union1d(x, fitted.through[0])
    return _subdivide(fitted.posterior.basis.scaled(x), 4)


def _subdivide(u: Floats, parts: int) -> Floats:
    return np.interp(np.arange(parts * (len(u) - 1) + 1) / parts, np.arange(len(u)), u)


def _stationary(slope: Callable[[Floats], Floats], u: Floats) -> Floats:
    """Where `slope` changes sign, even twice within a cell."""
    fine = _subdivide(u, 8)
    slopes = slope(fine)
    cell = np.flatnonzero(np.diff(slopes > 0))
    return cross(slope, fine[cell], fine[cell + 1], slopes[cell], slopes[cell + 1])


def cross(
    function: Callable[..., Floats],
    lower: Floats,
    upper: Floats,
    at_lower: Floats,
    at_upper: Floats,
    *args: Any,
) -> Floats:
    """(n,) roots of function(u, *args), whose values at the ends of each cell differ in sign.

    Those values are taken as given: computed again, they might round to the other side of 0.
    """
    from scipy.optimize.elementwise import find_root

    def along(t: Floats, start: Floats, width: Floats, *rest: Floats) -> Floats:
        at_start, at_end, *own = rest
        inside = function(start + t * width, *own)
        return np.where(t == 0, at_start, np.where(t == 1, at_end, inside))

    if not len(lower):
        return lower
    ends = np.zeros_like(lower), np.ones_like(lower)
    known = lower, upper - lower, at_lower, at_upper, *args
    t = find_root(along, ends, args=known, tolerances={"xatol": 1e-13}).x
    return np.asarray(lower + t * (upper - lower))


def runs(value: Floats, margin: Floats | float) -> list[Run]:
    """The rises and falls of `value` that take it clear of its own band, `value` ± `margin`.

    Each run starts where the one before stops; smaller wiggles count as part of a run.
    """
    low, high = value - margin, value + margin
    top = bottom = seen = sign = 0
    turns, signs = [], []
    for j in range(1, len(value)):
        top = j if low[j] > low[top] else top
        bottom = j if high[j] < high[bottom] else bottom
        falls, rises = sign >= 0 and high[j] < low[top], sign <= 0 and low[j] > high[bottom]
        if falls or rises:
            sign = 1 if rises else -1
            turns.append(seen + int(np.argmin(sign * value[seen:j])))
            signs.append(sign)
            top = bottom = seen = j
    turns.append(seen + int(np.argmax(sign * value[seen:])))
    return [Run(*run) for run in zip(turns, turns[1:], signs, strict=False)]


def clear_runs(median: Floats, err: Floats, turns: int) -> list[Run] | None:
    """The runs that stand `CLEAR` of the curve's error, if `turns` are far too many, or too few.

    A curve that is supple enough for a sharp peak also follows the noise on a flat baseline, and
    among so many wiggles some look real by chance. One or two doubtful turns are no such sign.
    A turn is missed where the curves jump at different places, so that few slopes agree on it.
    """
    clear = runs(median, CLEAR * err)
    return None if 0 <= turns - len(clear[1:]) <= MOST_DOUBTFUL else clear
