"""The columns of many groups as arrays of numbers, for the groups that can be fitted together."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescurve.analysis.dataset import SECONDS, Axis
from bayescurve.analysis.fitted import gap
from bayescurve.groups.splitting import Groups
from bayescurve.inputs import LARGEST
from bayescurve.inputs.columns import as_times, time_unit
from bayescurve.models.arrays import Flags, Floats, Ints
from bayescurve.models.curves.curve import Curve
from bayescurve.models.curves.law import Law
from bayescurve.models.engines.exact import Exact
from bayescurve.models.engines.task import Task
from bayescurve.models.errors import InputError
from bayescurve.models.linear.quadrature import Accuracy
from bayescurve.models.model import Model
from bayescurve.models.rows import Rows
from bayescurve.request import Request

NUMBERS = 2**19  # in the largest array of a batch, which bounds its memory
MOST_ROWS = 2000  # longer curves gain nothing from company
LAW_CURVES = 250  # in a batch
DEPTH = 12.0  # no far tail is asked of a batch
USUAL = Accuracy(DEPTH, nodes=24)
FEW_COMPONENTS, USUAL_COMPONENTS = 32, 300  # about as many as each `Accuracy` below leaves


@dataclass(frozen=True, eq=False)
class Clocks:
    """Where x is time, each group counts it as its own `Fit` does: (G,) origins and units."""

    origin: Any
    unit: Any
    seconds: Floats

    def encode(self, times: Any, group: Ints) -> Floats:
        elapsed = (times - self.origin.take(group)) / pd.Timedelta(seconds=1)
        return np.asarray(elapsed, np.float64) / self.seconds[group]

    def decode(self, x: Floats, group: Ints) -> Any:
        return self.origin.take(group) + Axis(unit="second").decode(x * self.seconds[group])


@dataclass(frozen=True, eq=False)
class Block:
    """(G, n) data that `fit` would accept, and the (G,) positions of their groups."""

    groups: Ints
    rows: Rows
    clocks: Clocks | None
    has_gap: bool = False  # across a gap the curve rests on the prior, and so on the detail of λ

    def take(self, curves: Any) -> "Block":
        return replace(self, groups=self.groups[curves], rows=self.rows.take(curves))

    def task(self, asked: Request) -> Task:
        """Every curve maps its own x to [−1, 1], so all of them share the columns and the prior."""
        model, curve = asked.model, _over(self.rows.x, asked.model.curve)
        rows = self.rows.transformed(asked.y_scale)
        accuracy = USUAL if self.has_gap else _accuracy(rows.n, model)[0]
        return Task(replace(model, curve=curve), rows, accuracy=accuracy)

    def decode(self, x: Floats) -> Any:
        """(G, m) numbers as one column of the user's kind of x."""
        if self.clocks is None:
            return x.ravel()
        return self.clocks.decode(x.ravel(), self.groups.repeat(x.shape[1]))


def blocks(groups: Groups, asked: Request) -> Iterator[Block]:
    """Groups of equal length. Any that is in doubt is left out, for `fit` to judge."""
    if not is_batched(asked) or groups.covariance is not None:
        return
    group = np.repeat(np.arange(len(groups)), np.diff(groups.starts))
    try:
        x, clocks = _x(groups.x[0], group)
    except InputError:
        return
    y, sigma = _numbers(groups.y), groups.sigma
    if sigma is not None:
        sigma = _numbers(sigma) if isinstance(sigma, pd.Series) else np.full(len(y), sigma)
    columns = [x, y] if sigma is None else [x, y, sigma]
    present = ~np.logical_or.reduce([np.isnan(column) for column in columns])
    faults = np.logical_or.reduce([np.isinf(column) for column in columns])
    n, rows = np.add.reduceat(present, groups.starts[:-1], dtype=np.intp), np.flatnonzero(present)
    first = np.cumsum(n) - n
    n[group[faults]] = 0
    n[groups.unlabelled] = 0
    for length in np.unique(n[(n > 1) & (n <= MOST_ROWS)]).tolist():
        alike, step = np.flatnonzero(n == length), _batch_size(length, asked.model)
        for start in range(0, len(alike), step):
            own = alike[start : start + step]
            at = rows[first[own, None] + np.arange(length)]
            block = Block(own, Rows(x[at], y[at], None if sigma is None else sigma[at]), clocks)
            with np.errstate(all="ignore"):
                sound = _sound(block.rows, asked)
                gaps = np.ptp(gap(_over(block.rows.x, asked.model.curve), block.rows.x), axis=0) > 0
            for has_gap in (False, True):
                if (some := sound & (gaps[:, 0] == has_gap)).any():
                    yield replace(block if some.all() else block.take(some), has_gap=has_gap)


def _over(x: Floats, curve: Curve) -> Curve:
    return replace(curve, lower=x.min(axis=1)[:, None], upper=x.max(axis=1)[:, None])


def is_batched(asked: Request) -> bool:
    """Whether one model was given that is the same for every curve, once x and y are rescaled.

    Where the data choose the noise, a batch keeps only the groups whose noise is plainly Gaussian.
    Under a flat prior the data do not choose the noise, but unless it was given it must be checked.
    """
    model, prior = asked.model, asked.model.prior
    if asked.signs or asked.earlier:
        return False
    if asked.law is not None:
        is_plain = not (asked.engine.samples or model.noise.parameters() or model.noise.x_errors)
        return asked.law.suits_batches and is_plain
    if asked.open_noise and not (asked.open_curve or asked.engine.samples):
        from bayescurve.models.selection.plain_noise import is_set_polynomial

        return is_set_polynomial(model)
    is_given = asked.record["noise"] != "auto" or isinstance(asked.engine, Exact)
    is_unit_free = model.curve.in_powers and not (prior.raw or prior.through or prior.powers)
    is_closed = not (asked.open_curve or asked.engine.samples or model.parameters())
    return is_given and is_unit_free and is_closed


def _accuracy(n: int, model: Model) -> tuple[Accuracy, int]:
    """Coarse where the order is fixed and enough rows are left over to give light tails."""
    if model.order is None or n < model.order + 7:
        return USUAL, USUAL_COMPONENTS
    # Higher terms narrow the distribution of ln λ, and their coefficients rest on lighter nodes.
    excess = max(model.order / 3, 1)
    return Accuracy(DEPTH, 12, (3 / excess,), 1, max(2e-3 / excess**5, 1e-7)), FEW_COMPONENTS


def _batch_size(n: int, model: Model) -> int:
    if isinstance(model.curve, Law):
        return LAW_CURVES
    size = model.curve.size
    return max(1, NUMBERS // max(n * (size + 1), _accuracy(n, model)[1] * size**2, 256))


def _numbers(column: pd.Series) -> Floats:
    """Floats, with NaN for what is missing and an infinity for what is no real number."""
    if column.dtype.kind in "iufb":
        return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))
    if column.dtype.kind in "mMc":
        return np.full(len(column), np.inf)
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    if numbers.dtype.kind == "c":
        return np.full(len(column), np.inf)
    wrong = (numbers.isna() & column.notna()).to_numpy()
    return np.where(wrong, np.inf, numbers.to_numpy(dtype=np.float64, na_value=np.nan))


def _x(column: pd.Series, group: Ints) -> tuple[Floats, Clocks | None]:
    times = as_times(column)
    if times is None:
        return _numbers(column), None
    each = times.groupby(group)
    lower, upper = each.min(), each.max()
    unit = [time_unit(span) for span in ((upper - lower) / pd.Timedelta(seconds=1)).tolist()]
    origin = lower - lower if times.dtype.kind == "m" else lower
    clocks = Clocks(pd.Index(origin), np.array(unit), np.array([SECONDS[own] for own in unit]))
    return clocks.encode(pd.Index(times), group), clocks


def _sound(rows: Rows, asked: Request) -> Flags:
    """(G,) where every number, before and after any transform, is of an ordinary size."""
    fitted, v = rows.transformed(asked.y_scale), asked.model.curve.transformed(rows.x)
    sound = (rows.x.min(axis=1) < rows.x.max(axis=1)) & (rows.sd > 0).all(axis=1)
    for values in (rows.x, rows.y, rows.sd, v, fitted.y, fitted.sd):
        size = np.abs(values).max(axis=1)
        sound &= (size >= 1 / LARGEST) & (size <= LARGEST)
    return np.asarray(sound)
