"""Numbers, places and rows as they are written in sentences and tables."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from bayescurve.analysis.dataset import Axis, Dataset
from bayescurve.analysis.escaping import printable
from bayescurve.models.arrays import Floats, Ints


def to_error(value: float, err: float) -> str:
    """`value` down to the second digit of its error. Only zero itself is written as 0."""
    if value == 0 or not np.isfinite(value):
        return f"{value + 0.0:g}"
    if not 0 < err < np.inf:
        return f"{value:.10g}"
    magnitude = int(np.floor(np.log10(abs(value))))
    digits = int(np.clip(magnitude - np.floor(np.log10(err)) + 2, 1, 15))
    if -4 <= magnitude < 6:
        decimals = digits - 1 - magnitude
        return f"{round(value, decimals):.{max(decimals, 0)}f}"
    return f"{value:.{digits - 1}e}"


def rough(value: float) -> str:
    """To two digits."""
    return to_error(value, abs(value))


def percent(probability: float) -> str:
    """A probability, never rounded to certainty."""
    if probability > 0.995:
        return "over 99%"
    return "under 1%" if probability < 0.005 else f"{probability:.0%}"


def odds(log_odds: float) -> str:
    """Such as "45 to 1"."""
    return "over a million to 1" if log_odds > np.log(1e6) else f"{rough(np.exp(log_odds))} to 1"


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], total: int | None = None) -> str:
    """Such as "a, b and c"; or "a, b and 5 more", where they are the first of `total`."""
    if total is not None and total > len(items):
        items = [*items, f"{total - len(items):,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def named_rows(labels: pd.Index, most: int = 5, total: int | None = None) -> str:
    """Such as "row 7" or "rows 2, 3 and 9", where the labels may be the first of `total`."""
    names = [printable(str(label)) for label in labels[:most]]
    return f"row{'' if len(labels) == 1 else 's'} {listed(names, total or len(labels))}"


def rows_at(data: Dataset, positions: Ints, most: int = 5) -> str:
    """`named_rows`, with those of an earlier fit told apart."""
    parts = [
        named_rows(data.rows[positions[own]], most) + whose
        for own, whose in [
            (positions >= data.earlier, ""),
            (positions < data.earlier, " of the earlier fit"),
        ]
        if own.any()
    ]
    return ", and ".join(parts)


def group_name(label: Hashable) -> str:
    """A label as text."""
    if isinstance(label, tuple):
        return ", ".join(map(group_name, label))
    return "(no label)" if pd.isna(label) else printable(str(label))


def group_names(labels: pd.Index, most: int = 5) -> str:
    """Such as "a, b and 5 more"."""
    return listed([group_name(label) for label in labels[:most]], len(labels))


def place(axis: Axis, x: Floats | float, width: Floats | float) -> str:
    """One point, such as "volts = 2.5", to about a thousandth of the range's `width`."""
    step = 10.0 ** np.floor(np.log10(np.where(np.greater(width, 0), width, 1e-9)) - 3)
    near = np.where(np.abs(x) < 100 * step, [float(f"{v:.3g}") for v in np.ravel(x)], np.nan)
    values = np.where(np.isnan(near), np.round(x / step) * step, near)
    if axis.unit is not None:
        values = np.round(np.ravel(x), 0 if np.all(np.greater(width, 20)) else 2)
    pairs = zip(axis.names, values.tolist(), strict=True)
    return ", ".join(f"{printable(name)} = {axis.show(value)}" for name, value in pairs)
