"""One column, block after block: what its first cells hold, the rest must hold too."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayescurve.tables.cells import MISSING, SAMPLE, Cells, matches
from bayescurve.tables.numbers import Numbers
from bayescurve.tables.request import Request
from bayescurve.tables.times import time_reader


@dataclass(eq=False)
class Converter:
    """Turns the cells of column `j` into floats, dates or durations."""

    table: Cells  # its top
    request: Request
    j: int
    is_x: bool
    notes: list[str]
    read: Callable[[pd.Series], pd.Series] | None = None  # fixed by the first block with a value

    def __call__(self, column: pd.Series) -> pd.Series:
        codes = self.request.missing
        if column.dtype.kind not in "iufmM":
            column = self._from_text(column.mask(column.isin(codes)) if codes else column)
        if column.dtype.kind in "mM":
            return column
        for code in codes:
            with suppress(ValueError):  # a number, which is compared in the column's own precision
                column = column.mask(column == float(code.replace("−", "-").replace(",", ".")))
        return column.astype(np.float64)

    def _from_text(self, column: pd.Series) -> pd.Series:
        if self.read is None:
            top = column[~matches(column, MISSING)].head(SAMPLE)
            if top.empty:
                return pd.Series(np.nan, column.index)
            self.read = time_reader(top, column, self.request.dates, self.is_x, self.notes)
            self.read = self.read or Numbers(top, self.table, self.request.mark, self.notes)
        if isinstance(self.read, Numbers) and self.table.stored is not None:
            stored = pd.Series(self.table.stored[column.index - 1, self.j], column.index)
            return self.read(column.mask(stored.notna())).fillna(stored.where(column.notna()))
        return self.read(column)
