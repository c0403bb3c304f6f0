"""What is remembered of rows that are seen once: their R factor, their count and a sample.

`take` validates a block, and `merge` joins tallies in any grouping. So a stream, which merges one
after another, and a cluster, which merges in a tree, share all their arithmetic.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from bayescurve.analysis.dataset import Axis, Dataset
from bayescurve.inputs import misplaced, points, usable_rows
from bayescurve.inputs.columns import as_times, axis_of, refuse
from bayescurve.models.arrays import Flags, Floats
from bayescurve.models.curves.curve import USUAL_ORDER, Curve, spanning
from bayescurve.models.curves.law import Law
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.curves.surface import Surface
from bayescurve.models.errors import InputError
from bayescurve.models.linear.reduction import Reduced, Streamed, combined, reduce
from bayescurve.request import curve_kind, request

KEPT = 100_000  # rows
RUN = 50  # rows are sampled in runs, or no neighbours would be left to show correlated noise
STRETCHES = 16  # of x, whose first and last rows are kept, so that the sample shows no false gap
NAMED = 1000  # rows left out that are remembered by name
SPARE = 4  # orders beyond the fit's, so that all rows can say whether it is too stiff
MOST_SPARE_TERMS = 300


@dataclass(frozen=True)
class Plan:
    """All the keywords of `fit`, and the range of a spline as it was given."""

    options: Mapping[str, Any]
    x_range: Any = None

    @property
    def takes_one_pass(self) -> bool:
        """Whether the options leave the data no choice that would take the rows again."""
        given = self.options
        is_settled = given["engine"] == "exact" or given["prior"] == "flat" or given["beta"]
        is_gaussian = given["noise"] == "gaussian" or (given["noise"] == "auto" and is_settled)
        return bool(is_gaussian and (given["basis"] != "auto" or given["order"] != "auto"))

    @property
    def needs_range(self) -> bool:
        """Whether the curve's columns cannot follow a range that grows."""
        return curve_kind(self.options["basis"]).from_narrower is Curve.from_narrower


@dataclass(frozen=True, eq=False)
class Tally:
    """Consecutive rows of a table.

    Attributes
    ----------
    kept
        The usable rows, or once they are reduced a sample, by their labels. Its columns are the
        inputs 0, 1, … as numbers or times, "y", any "sigma", and the "lot" that decides who stays.
    span
        Values that stand for x: a number, or the first and last time. None while it has had none.
    left_out, missing
        The first labels of the rows with a missing value, and how many there were.
    """

    kept: pd.DataFrame
    names: tuple[str, ...]
    y_name: str
    span: pd.Series | None
    left_out: pd.Index
    missing: int
    reduced: Reduced | None = None
    log_jacobian: float = 0.0

    @property
    def axis(self) -> Axis:
        plain = self.span is None or len(self.names) > 1
        return Axis(self.names) if plain else replace(axis_of([self.span]), names=self.names)

    def dataset(self, axis: Axis | None = None) -> Dataset:
        """The rows that are kept, on their own axis unless another is given."""
        kept, axis = self.kept, axis or self.axis
        x = points(kept[list(range(len(self.names)))], axis)
        sigma = kept["sigma"].to_numpy() if "sigma" in kept else None
        return Dataset(x, kept["y"].to_numpy(), sigma, axis, self.y_name, kept.index, self.left_out)


def take(x: Any, y: Any, sigma: Any, seed: int, start: int, first_row: int | None) -> Tally:
    """Validate a block, whose first row is at position `start` in the table.

    Its rows are named by counting from `first_row`; with None they keep their own labels.
    """
    if np.ndim(sigma) == 2 and np.shape(sigma)[1] > 1:
        raise InputError("a covariance matrix ties all rows together: use fit on data in memory")
    data, inputs, missing = usable_rows(x, y, sigma=sigma, first_row=first_row)
    columns: dict[int | str, Any] = dict(enumerate(np.atleast_2d(data.x.T)))
    span = pd.Series(0.0, data.rows[:1], name=data.axis.name) if data.n else None
    if data.axis.unit is not None and (times := as_times(inputs[0])) is not None:
        columns[0], span = times.array[~missing], _ends(times)
    columns["y"], columns["lot"] = data.y, _lots(seed, start, len(missing))[~missing]
    if data.sigma is not None:
        columns["sigma"] = data.sigma
    kept = pd.DataFrame(columns, data.rows, copy=False)
    return Tally(
        kept, data.axis.names, data.y_name, span, data.left_out[:NAMED], len(data.left_out)
    )


def merge(parts: Sequence[Tally], plan: Plan) -> Tally:
    """Tallies in the order of their rows, as one. It is reduced if too many rows are in it."""
    whole = joined(parts)
    if len(whole.kept) <= KEPT and all(part.reduced is None for part in parts):
        return whole
    data = whole.dataset()
    asked = request(data, plan.options, ends_of(data, plan))
    curve = with_spare_orders(asked.model.curve)
    pieces, jacobian, start = [], 0.0, 0
    fresh = np.ones(data.n, bool)
    for part in parts:
        rows = slice(start, start := start + len(part.kept))
        if part.reduced is not None:
            lower, upper = spanning(data.x[rows], asked.model.prior.through)
            narrow = Streamed(replace(curve, lower=lower, upper=upper), part.reduced)
            origin = part.axis.origin
            shift = 0.0 if origin is None else points([origin], data.axis).item()
            pieces.append(narrow.widened(curve, shift))
            jacobian, fresh[rows] = jacobian + part.log_jacobian, False
    if fresh.any():
        new = data.numbers.take(fresh).transformed(asked.y_scale)
        pieces.append(reduce(curve, new.x, new.y, new.sigma))
        jacobian += new.log_jacobian
    kept = whole.kept[_sample(data, whole.kept["lot"].to_numpy())]
    return replace(whole, kept=kept, reduced=combined(pieces), log_jacobian=jacobian)


def ends_of(data: Dataset, plan: Plan) -> Floats:
    """Values of x that span the basis: the stated range, which must hold every row, or the rows."""
    if plan.x_range is None:
        return data.x
    ends = points(list(plan.x_range), data.axis)
    outside = (data.x < ends[0]) | (data.x > ends[1])
    column = pd.Series(data.axis.decode(data.x[outside]), data.rows[outside], name=data.axis.name)
    refuse(column, outside[outside], "lies outside x_range: widen it")
    return ends


def with_spare_orders(curve: Curve) -> Curve:
    """The curve in which rows are reduced. One whose columns are not nested gains none.

    A law's columns are unknown until it is fitted, so its first pass only counts the rows.
    """
    if isinstance(curve, Law):
        return (Polynomial if curve.inputs == 1 else Surface)(curve.lower, curve.upper, 0)
    if curve.inputs > 1:
        orders = range(curve.order + 1, curve.order + SPARE // 2 + 1)
        allowed = [m for m in orders if comb(m + curve.inputs, m) <= MOST_SPARE_TERMS]
        return replace(curve, order=max(allowed, default=curve.order))
    return replace(curve, order=max(curve.order + SPARE, USUAL_ORDER)) if curve.nested else curve


def joined(parts: Sequence[Tally]) -> Tally:
    """The rows side by side, once it is clear that they belong in one table."""
    filled = [part for part in parts if len(part.kept)] or parts[:1]
    first = filled[0]
    for part in filled[1:]:
        if not part.kept.columns.equals(first.kept.columns):
            raise InputError(
                f"the block with row {part.kept.index[0]} differs from those before it in its "
                "number of inputs or in having sigma: give every block the same columns"
            )
        if misplaced(part.names, first.names):
            raise InputError(
                f"the block with row {part.kept.index[0]} has the inputs {list(part.names)}, and "
                f"those before it {list(first.names)}: give them in one order"
            )
    spans = [part.span for part in parts if part.span is not None]
    frames, span = [part.kept for part in filled], next(iter(spans), None)
    if span is not None and any(other.dtype.kind in "mM" for other in spans):
        for other in spans:
            if (other.dtype.kind, _zone(other) is None) != (span.dtype.kind, _zone(span) is None):
                refuse(other, [True], "is not the kind of x that came before: " + _KINDS)
        if (zone := _zone(span)) is not None:
            spans = [other.dt.tz_convert(zone) for other in spans]
            frames = [_in_zone(frame, zone) for frame in frames]
        span = _ends(pd.concat(spans))
    left_out = parts[0].left_out.append([part.left_out for part in parts[1:]])[:NAMED]
    missing = sum(part.missing for part in parts)
    return Tally(pd.concat(frames), first.names, first.y_name, span, left_out, missing)


_KINDS = "give only numbers, only durations, or only dates that all have a time zone or have none"


def _zone(times: pd.Series) -> Any:
    return getattr(times.dtype, "tz", None)


def _in_zone(frame: pd.DataFrame, zone: Any) -> pd.DataFrame:
    moved = frame.copy(deep=False)
    if len(frame):
        moved[0] = frame[0].dt.tz_convert(zone)
    return moved


def _ends(times: pd.Series) -> pd.Series:
    return times.iloc[[times.argmin(), times.argmax()]]


def _lots(seed: int, start: int, count: int) -> Floats:
    """A uniform number for each row. It depends on the row's position, and not on its block."""
    run, into = divmod(start, RUN)
    rng = np.random.Generator(np.random.PCG64([seed, 4]).advance(run))
    return rng.random((into + count) // RUN + 1).repeat(RUN)[into : into + count]


def _sample(data: Dataset, lots: Floats) -> Flags:
    """The rows with the lowest lots, which all are equally likely to have, and the extreme ones."""
    kept: Flags = lots <= np.partition(lots, KEPT - 1)[KEPT - 1]
    kept[[data.y.argmin(), data.y.argmax()]] = True
    for x in np.atleast_2d(data.x.T):
        lower, upper = x.min(), x.max()
        stretch = ((x - lower) / ((upper - lower) or 1.0) * (STRETCHES - 1e-9)).astype(np.intp)
        for extreme, bound in ((np.minimum, upper), (np.maximum, lower)):
            best = np.full(STRETCHES, bound)
            extreme.at(best, stretch, x)
            rows = np.flatnonzero(x == best[stretch])
            kept[rows[np.unique(stretch[rows], return_index=True)[1]]] = True
    return kept
