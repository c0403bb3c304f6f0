"""Questions whose answer is an x: which one gave a reading, and where the curve turns."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import batched, pairwise
from typing import Any

import numpy as np
import pandas as pd

from bayescurve.analysis.answers import bands
from bayescurve.analysis.answers.calculus import draw_quantiles, summary_columns
from bayescurve.analysis.answers.roots import (
    LEAST_PROBABILITY,
    Branch,
    Readings,
    branches,
)
from bayescurve.analysis.answers.survey import (
    MOST_PERIODS,
    Run,
    Survey,
    clear_runs,
    cross,
    runs,
    survey,
)
from bayescurve.analysis.fitted import Fitted
from bayescurve.models.arrays import Flags, Floats, Ints
from bayescurve.models.errors import InputError
from bayescurve.models.posterior.mixture import summary_probs
from bayescurve.models.posterior.posterior import Posterior
from bayescurve.models.transforms import TRANSFORMS

BLOCK, WINDOWS = 4096, 8  # the readings, and the extrema, that are solved at once

NO_SOLUTION = "no solution lies in the range of the data"
UNBOUNDED = "the data do not rule out a flat curve, so this y does not determine x"
ONE_SIDED = "the curve may be flat on one side, where x has no bound"
OUTSIDE = "the estimate lies outside the data"
MAY_TURN = "the curve may turn back before it reaches this y"
SEVERAL = "one of several solutions"
REPEATS = f"repeats every period; only the first {MOST_PERIODS} or so are listed"


@dataclass(frozen=True, eq=False)
class Tables:
    """A fit's tabulated bands. They take far longer than any y, so they are kept for the next."""

    fitted: Fitted
    branches: dict[Hashable, list[Branch]] = field(default_factory=dict)

    @cached_property
    def nodes(self) -> Survey:
        return survey(self.fitted)


def solve(
    fitted: Fitted,
    y: Floats,
    readings: int | None,
    prob: float,
    sigma: Floats | None = None,
    tables: Tables | None = None,
) -> pd.DataFrame:
    """The roots of f(x) = y − noise, for the mean of `readings` readings or, if None, no noise.

    Returns
    -------
    DataFrame
        A row for each solution, and one without an estimate for a y that has none: `reading` (the
        position of y), `y`, `estimate`, `err`, `lower`, `upper`, `probability` (that the solution
        exists within the data's range), `extrapolated` and `note`.
    """
    tables = tables or Tables(fitted)
    nodes, known = tables.nodes, tables.branches
    posterior, sigmas, asked = _noise(fitted, nodes.x, y, sigma)
    if readings is not None:
        posterior = posterior.each(lambda part: replace(part, readings=readings))

    def solved(own: Posterior) -> tuple[Ints, Floats, Floats, Flags]:
        key = own is posterior, readings, prob, None if sigma is None else sigmas[:, 0].tobytes()
        if key not in known:
            known[key] = branches(nodes, own, None if readings is None else sigmas, prob)
        return _solutions(nodes, known[key], asked, prob)

    reading, u, probability, may_turn = solved(posterior)
    ends = nodes.u[[nodes.first, nodes.last]]
    is_lone = np.bincount(reading)[reading] == 1
    runs_off = is_lone & (u[:, 0] == u[:, 0].clip(*ends)) & (u != u.clip(*ends)).any(axis=1)
    if runs_off.any() and (fitted.model.order is None or len(posterior.parts) > 1):
        leading = posterior.parts[0].given_order(fitted.solution.order)
        u[runs_off] = _continued(u[runs_off], reading[runs_off], solved(leading), ends)

    values = summary_columns(posterior.basis.unscaled(u))
    none, unbounded = np.isnan(u[:, 0]), np.isinf(u[:, 3:]).sum(axis=1)
    values["estimate"][np.isinf(u[:, 0])] = np.nan
    values["err"][np.isinf(u[:, 1:3]).any(axis=1)] = np.inf
    values["err"][none] = np.nan
    outside = fitted.extrapolated(values["estimate"]) | np.isnan(values["estimate"])
    notes = {
        NO_SOLUTION: none,
        UNBOUNDED: unbounded == 2,
        REPEATS: np.full(len(u), nodes.cut_short),
        ONE_SIDED: unbounded == 1,
        OUTSIDE: outside,
        MAY_TURN: may_turn,
        SEVERAL: np.bincount(reading)[reading] > 1,
    }
    table = pd.DataFrame(
        {"reading": reading, "y": y[reading]}
        | _on_axis(fitted, values)
        | {"probability": probability, "extrapolated": outside, "note": _first_note(notes)}
    )
    return table.iloc[np.lexsort([values["lower"], reading])].reset_index(drop=True)


def _continued(u: Floats, reading: Ints, leading: tuple[Any, ...], ends: Floats) -> Floats:
    """Quantiles of roots inside the data, with those beyond its `ends` from the `leading` curve.

    Out there no row holds the rare supple curves back, and they would leave a line unbounded.
    """
    its_reading, its_u, *_ = leading
    first = np.searchsorted(its_reading[order := np.argsort(its_reading, kind="stable")], reading)
    own = np.where((np.bincount(its_reading)[reading] == 1)[:, None], its_u[order[first]], u)
    own = np.where(np.isnan(own), u, own)
    u = np.where(u < ends[0], np.minimum(own, ends[0]), u)
    return np.where(u > ends[1], np.maximum(own, ends[1]), u)


def _noise(
    fitted: Fitted, x: Floats, y: Floats, sigma: Floats | None
) -> tuple[Posterior, Floats, Readings]:
    """The posterior to use, (L, G) stated sigmas to tabulate, and each reading's place in them."""
    level = fitted.y_transform.forward(y)
    if sigma is None:
        asked = Readings(level, np.zeros(len(y), np.intp), np.zeros(len(y)))
        return fitted.posterior, fitted.sigma_at(x)[None], asked
    sigma = sigma * np.abs(fitted.y_transform.slope(y))
    if np.isinf(sigma).any():
        raise InputError("a y of 0 with a sigma has no finite sigma after the sqrt transform")
    # Sigmas are tabulated an octave apart, on a ladder that no other reading can move.
    unit = fitted.solution.scale
    octave = np.floor(np.log2(sigma / unit))
    rungs = np.union1d(octave, octave + 1)
    share = np.clip(((sigma / unit / 2**octave) ** 2 - 1) / 3, 0, 1)
    asked = Readings(level, np.searchsorted(rungs, octave), share)
    return bands.for_stated_sigma(fitted), np.outer(unit * 2**rungs, np.ones(len(x))), asked


def _solutions(
    nodes: Survey, parts: list[Branch], asked: Readings, prob: float
) -> tuple[Ints, Floats, Floats, Flags]:
    """For every row: its reading, (5,) quantiles of u, its probability, and if it may turn back."""
    count, rows = len(asked.y), []
    solved, in_range = np.zeros(count, bool), np.zeros(count)
    for start in range(0, count, BLOCK):
        block = slice(start, start + BLOCK)
        for branch in parts:
            probability, reading, u, may_turn = branch.roots(asked.take(block), prob)
            rows.append((start + reading, u, probability[reading], may_turn))
            solved[start + reading] = True
            in_range[block] = np.maximum(in_range[block], probability)
    (left,) = np.nonzero(~solved)
    rows.append((left, np.full((len(left), 5), np.nan), in_range[left], solved[left]))
    reading, u, probability, may_turn = map(np.concatenate, zip(*rows, strict=True))
    # A root that is all but surely outside the range is listed only for want of a better one.
    outside = (u[:, 0] < nodes.u[nodes.first]) | (u[:, 0] > nodes.u[nodes.last])
    faint = outside & np.isfinite(u[:, 0]) & (probability < LEAST_PROBABILITY)
    keep = ~(faint & np.isin(reading, reading[~faint]))
    return reading[keep], u[keep], probability[keep], may_turn[keep]


def extrema(fitted: Fitted, prob: float) -> pd.DataFrame:
    """The maxima and minima within the data's range that are more likely there than not.

    Returns
    -------
    DataFrame
        By rising x: `kind`; `estimate`, `err`, `lower`, `upper` of x; `y`, `y_err`, `y_lower`,
        `y_upper` of the height; `probability`, `extrapolated` and `note`. All are of the curves
        that have this extremum.
    """
    return first_extrema(fitted, prob, None)[0]


def first_extrema(fitted: Fitted, prob: float, most: int | None) -> tuple[pd.DataFrame, int]:
    """So many of the `extrema`, and the number of them all."""
    nodes = survey(fitted).within_range()
    draws, probs = fitted.posterior.even_draws(fitted.engine.seed), summary_probs(prob)
    windows = _windows(draws, nodes)[: -1 if nodes.cut_short else None]
    if fitted.options.get("monotone"):
        windows = []  # a slope that touches 0 changes its sign only by rounding
    count, rising = len(windows), nodes.x[0] <= nodes.x[-1]
    windows = (windows if rising else windows[::-1])[:most]
    where, height = np.empty((2, len(windows), len(probs)))
    probability = np.empty(len(windows))
    each = (own for some in batched(windows, WINDOWS) for own in _turns(draws, nodes, some))
    for row, (x, y) in enumerate(each):
        where[row], height[row] = draw_quantiles(
            np.array([x, fitted.y_transform.inverse(y)]), probs
        )
        probability[row] = len(x) / len(draws.weight)
    values, heights = summary_columns(where), summary_columns(height)
    kinds = [
        "maximum" if (window.sign < 0) == fitted.y_transform.rising else "minimum"
        for window in windows
    ]
    table = pd.DataFrame(
        {"kind": pd.array(kinds, dtype="str")}
        | _on_axis(fitted, values)
        | {"y": heights.pop("estimate")}
        | {f"y_{name}": column for name, column in heights.items()}
        | {"probability": probability, "extrapolated": fitted.extrapolated(values["estimate"])}
        | {"note": _first_note({REPEATS: np.full(len(windows), nodes.cut_short)})}
    )
    return table.iloc[np.argsort(values["estimate"])].reset_index(drop=True), count


def _windows(draws: Posterior, nodes: Survey) -> list[Run]:
    """For each extremum a stretch that holds it, over which the slope's sign falls or rises."""
    trend = np.concatenate(
        [np.sign(_slopes(draws, nodes.u[part])).mean(axis=1) for part in draws.blocks(len(nodes.u))]
    )
    # Where the mean sign of the slope falls by 1, at least half of the curves have a maximum.
    windows = runs(trend, 0.5)
    median, err = bands.bands(nodes.posterior, nodes.x, 0.5, None, TRANSFORMS[None])[:, :2].T
    clear = clear_runs(median, err, len(windows))
    if clear is None:
        return windows
    pairs = pairwise(nodes.with_mean_turns(clear, err))
    return [Run(before.start, after.stop, after.sign) for before, after in pairs]


def _slopes(draws: Posterior, u: Floats) -> Floats:
    """(n, D) df/du."""
    return draws.linear(draws.slope_design(u)).loc


def _turns(draws: Posterior, nodes: Survey, windows: Sequence[Run]) -> list[Floats]:
    """For each window, x and f at the greatest turning point of every draw that has one there."""
    each = [_cells(draws, nodes.u[own.start : own.stop + 1], -own.sign) for own in windows]
    *cells, having = map(np.concatenate, zip(*each, strict=True))

    def slope(at: Floats, draw: Floats) -> Floats:
        return draws.paired(at, draw.astype(np.intp), slope=True)

    u = cross(slope, *cells, having)
    points = np.array([draws.basis.unscaled(u), draws.paired(u, having)])
    return np.split(points, np.cumsum([len(own[-1]) for own in each])[:-1], axis=1)


def _cells(draws: Posterior, u: Floats, flip: int) -> tuple[Floats, Floats, Floats, Floats, Ints]:
    """The ends of the cell with the highest maximum of flip·f, the slopes there, and the draw."""
    slopes = _slopes(draws, u)
    rises = slopes > 0 if flip > 0 else slopes < 0
    cell, draw = np.divmod(np.flatnonzero(rises[:-1] > rises[1:]), slopes.shape[1])
    heights, has_rival = np.zeros(len(cell)), np.bincount(draw)[draw] > 1
    heights[has_rival] = flip * draws.paired(u[cell[has_rival]], draw[has_rival])
    ranks = np.lexsort([-heights, draw])
    best = ranks[np.diff(draw[ranks], prepend=-1) > 0]
    cell, draw = cell[best], draw[best]
    return u[cell], u[cell + 1], slopes[cell, draw], slopes[cell + 1, draw], draw


def _on_axis(fitted: Fitted, values: dict[str, Floats]) -> dict[str, Any]:
    """As the user's kind of x; where that is time, `err` is a duration."""
    axis = fitted.data.axis
    return {
        name: (replace(axis, origin=None) if name == "err" else axis).decode(column)
        for name, column in values.items()
    }


def _first_note(notes: dict[str, Flags]) -> Any:
    """For each row the first note that applies, or ""."""
    first = np.select(list(notes.values()), range(len(notes)), len(notes))
    return pd.array([*notes, ""], dtype="str").take(first)
