"""Parquet files, whose columns already have names and types."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from bayescurve.models.errors import InputError
from bayescurve.tables.cells import usable_columns
from bayescurve.tables.choice import Choice, Request, choose
from bayescurve.tables.layout import SAMPLE
from bayescurve.tables.options import Options

_NUMERIC = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)


def read_parquet(
    raw: bytes, request: Request, options: Options
) -> tuple[Sequence[str], Choice, Callable[[int], pd.Series]]:
    """The names, the choice among them, and a function that loads a column, rows from 1."""
    import pyarrow.parquet

    def load(read: Callable[[], Any]) -> Any:
        try:
            return read()
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"the Parquet file is damaged ({error}): write it again") from error

    file = load(lambda: pyarrow.parquet.ParquetFile(pa.BufferReader(raw)))
    fields = list(file.schema_arrow)
    names = [field.name for field in fields]

    def column(j: int) -> pd.Series:
        table = load(lambda: file.read([names[j]]))
        values = table.column(names[:j].count(names[j]))
        if pa.types.is_nested(values.type):
            raise InputError(f"column {names[j]!r} holds {values.type}, not one value a row")
        if pa.types.is_date(values.type):
            values = values.cast(pa.timestamp("ms"))
        elif pa.types.is_decimal(values.type):  # through text, which rounds correctly
            values = values.cast(pa.string()).cast(pa.float64())
        series = values.to_pandas()
        if series.dtype.kind not in "iufmM":
            series = load(lambda: values.cast(pa.string())).to_pandas().str.strip()
        series.index = pd.RangeIndex(1, len(series) + 1)
        return series.loc[options.span[0] : options.span[1]]

    usable = {}
    if not request.x or (request.y is None and request.points is None):
        for j, kind in enumerate(field.type for field in fields):
            if pa.types.is_temporal(kind):
                usable[j] = True
            elif any(is_kind(kind) for is_kind in _NUMERIC):
                if not names[j].startswith("__index_level_"):
                    usable[j] = False
            elif not pa.types.is_nested(kind) and not pa.types.is_binary(kind):
                usable |= usable_columns(column(j).head(SAMPLE).to_frame(j))
    return names, choose(request, names, usable), column
