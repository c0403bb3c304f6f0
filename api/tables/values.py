"""From the cells of a chosen column to floats, dates, durations or labels."""

from contextlib import suppress

import pandas as pd

from bayescurve.tables.cells import matches
from bayescurve.tables.formats import Format
from bayescurve.tables.numbers import read_numbers
from bayescurve.tables.times import time_reader


def convert(column: pd.Series, form: Format) -> pd.Series:
    """NaN or NaT where a value is missing."""
    if column.dtype.kind not in "iufmM":
        if (text := column[~matches(column, form.request.absent)]).empty:
            return pd.Series(index=column.index, dtype=float)
        form.read = form.read or time_reader(text, form) or read_numbers
        column = form.read(text, form).reindex(column.index)
    if column.dtype.kind in "mM":
        return column
    for code in form.request.missing:
        with suppress(ValueError):  # a number, which is compared in the column's own precision
            column = column.mask(column == float(code.replace("−", "-").replace(",", ".")))
    return column.astype(float)
