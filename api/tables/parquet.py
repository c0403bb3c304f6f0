"""Parquet files, whose columns already have names and types."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from bayescurve.models.errors import InputError
from bayescurve.tables.cells import SAMPLE
from bayescurve.tables.choice import Choice, choose
from bayescurve.tables.request import Request

BLOCK = 2**17  # rows
type Block = tuple[Callable[[int], pd.Series], float]  # gives a column; the share of the file read


def read_parquet(
    file: IO[bytes], request: Request, notes: list[str], *, whole: bool
) -> tuple[Sequence[str], Choice, Iterator[Block]]:
    """The names, the choice among them, and blocks of rows from 1, or with `whole` one block."""
    parquet = open_parquet(file)
    schema, count = parquet.schema_arrow, parquet.metadata.num_rows
    # pandas stores its index as columns, but a range only as its ends and step.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    spans = [r for r in index if isinstance(r, dict) and r["name"] not in (None, *schema.names)]
    ranges = {str(r["name"]): range(r["start"], r["stop"], r["step"]) for r in spans}
    ranges = {name: span for name, span in ranges.items() if len(span) == count}  # else it is stale
    names, (first, last) = [*schema.names, *ranges], request.span
    if first > count:
        raise InputError(f"the file has no rows from row {first} on")

    def tables(wanted: list[str], whole: bool) -> Iterator[Block]:
        with _intact():
            end, batches = 0, parquet.iter_batches(BLOCK, columns=wanted, use_threads=False)
            for batch in [parquet.read(wanted)] if whole else batches:
                rows = pd.RangeIndex(end + 1, (end := end + len(batch)) + 1)
                if end >= first:
                    yield partial(column, batch, rows), min(end / min(count, last), 1.0)
                if end >= last:
                    return

    def column(table: Any, rows: pd.Index, j: int) -> pd.Series:
        if j >= len(schema):
            return pd.Series(ranges[names[j]][rows[0] - 1 : rows[-1]], rows).loc[first:last]
        namesakes = table.schema.get_all_field_indices(names[j])
        values = table.column(namesakes[names[:j].count(names[j])])
        if pa.types.is_decimal(values.type):  # through text, which rounds correctly
            values = values.cast(pa.string()).cast(pa.float64())
        series = values.to_pandas(date_as_object=False)
        if isinstance(series.dtype, pd.PeriodDtype):
            series = series.dt.to_timestamp()
        if series.dtype.kind not in "iufmM":
            try:
                series = values.cast(pa.string()).to_pandas().str.strip()
            except pa.ArrowException as error:
                why = f"column {names[j]!r} holds {values.type}, not one value a row"
                raise InputError(why) from error
        return series.set_axis(rows).loc[first:last]

    def top(j: int) -> pd.Series:
        columns = next(tables([names[j]], False))[0]
        with suppress(InputError):
            if not (names[j].startswith("__index_level_") and columns(j).dtype.kind == "i"):
                return columns(j).dropna().head(SAMPLE)
        return pd.Series()

    choice = choose(request, names, top, notes, [*index, *ranges])
    chosen = list(dict.fromkeys(names[j] for pick in choice.picks + choice.labels for j in pick))
    return names, choice, tables(chosen, whole)


def open_parquet(file: IO[bytes]) -> Any:
    import pyarrow.parquet

    # Arrow reads periods as their ordinals until pandas has once handed it some.
    pa.array(pd.array([], dtype="period[D]"))
    with _intact():
        # Unbuffered or read ahead, a column would be loaded a whole row group at a time, or more.
        return pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)


@contextmanager
def _intact() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"the Parquet file is damaged ({error}): write it again") from error
