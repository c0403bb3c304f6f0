"""Validated data, with the names, row labels and time units that make answers speak to the user."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescurve.models.arrays import Floats
from bayescurve.models.linear.reduction import Streamed
from bayescurve.models.rows import Rows

SECONDS = {"day": 86400.0, "hour": 3600.0, "minute": 60.0, "second": 1.0}


@dataclass(frozen=True)
class Axis:
    """What the numbers in x stand for.

    Attributes
    ----------
    names
        One name for each input.
    unit
        A key of `SECONDS` where x counts time, otherwise None.
    origin
        The moment at which x is 0, where x holds dates. Durations have a unit and no origin.
    """

    names: tuple[str, ...] = ("x",)
    unit: str | None = None
    origin: pd.Timestamp | None = None

    @property
    def name(self) -> str:
        return ", ".join(self.names)

    @property
    def meaning(self) -> str:
        """What x is in an equation, such as "days since 2024-01-01"."""
        if self.unit is None:
            return self.name
        if self.origin is None:
            return f"{self.name} in {self.unit}s"
        return f"{self.unit}s since {self.show(0.0)}"

    def decode(self, x: Floats) -> Any:
        """Numbers as the user's own kind of x: floats, dates or durations."""
        if self.unit is None:
            return x
        # Microseconds reach across millennia, where nanoseconds overflow after three centuries.
        micro = np.where(np.isfinite(x), np.round(x * SECONDS[self.unit] * 1e6), np.nan)
        elapsed = pd.TimedeltaIndex(micro.astype("timedelta64[us]"))
        return elapsed if self.origin is None else self.origin + elapsed

    def show(self, x: float) -> str:
        """One value of x as text."""
        if self.unit is None:
            return f"{x:.10g}"
        value = self.decode(np.array([x]))[0]
        return str(value).removesuffix(" 00:00:00")


class Provenance(NamedTuple):
    """A file's name, the SHA-256 of its bytes if it was read whole, and the ISO date of reading."""

    name: str
    sha256: str | None
    date: str


@dataclass(frozen=True, eq=False)
class Dataset:
    """The usable rows of a table.

    Attributes
    ----------
    x : (N,) or (N, D)
    y : (N,)
    sigma : None, (N,) standard deviations of y, or their (N, N) covariance
    rows, left_out
        The user's labels of the rows used, and of those with a missing value.
    x_sigma : None or (N,) standard deviations of x
    notes
        What was decided in reading the table from a file.
    streamed
        Where the rows here are only a sample of those that were fitted, what is known of them all.
    missing
        The number of rows left out, where `left_out` may name only the first.
    earlier
        How many of the first rows are those of an earlier fit, which is the prior of the rest.
    file
        Where the table came from, if that is known.
    """

    x: Floats
    y: Floats
    sigma: Floats | None
    axis: Axis
    y_name: str
    rows: pd.Index
    left_out: pd.Index
    notes: tuple[str, ...] = ()
    x_sigma: Floats | None = None
    streamed: Streamed | None = None
    missing: int | None = None
    earlier: int = 0
    file: Provenance | None = None

    @property
    def numbers(self) -> Rows:
        return Rows(self.x, self.y, self.sigma, self.x_sigma, streamed=self.streamed)

    @property
    def n(self) -> int:
        return len(self.y)

    @property
    def n_fitted(self) -> int:
        return self.n if self.streamed is None else self.streamed.reduced.n

    @property
    def n_left_out(self) -> int:
        return len(self.left_out) if self.missing is None else self.missing
