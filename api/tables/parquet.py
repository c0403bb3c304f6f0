"""Parquet files, whose columns already have names and types."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from bayescurve.models.errors import InputError
from bayescurve.tables.cells import usable_columns
from bayescurve.tables.choice import Choice, Request, choose
from bayescurve.tables.layout import SAMPLE
from bayescurve.tables.options import Options

BLOCK = 2**17  # rows
_NUMERIC = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)


def count_rows(file: IO[bytes]) -> int:
    return int(_opened(file).metadata.num_rows)


def read_parquet(
    file: IO[bytes], request: Request, options: Options, *, whole: bool
) -> tuple[Sequence[str], Choice, Iterator[tuple[Callable[[int], pd.Series], float]]]:
    """The names, the choice among them, and blocks of rows, or with `whole` one block.

    A block is a function that gives a column, with rows from 1, and the share of the file read.
    """
    parquet = _opened(file)
    fields, count = list(parquet.schema_arrow), parquet.metadata.num_rows
    names, (first, last) = [field.name for field in fields], options.span

    def tables(wanted: list[str], size: int | None) -> Iterator[tuple[Any, int]]:
        """Those columns in blocks of `size` rows, each with the number of its first row."""
        with _intact():
            if size is None or first > count:
                yield (
                    parquet.read(wanted) if first <= count else parquet.read_row_groups([], wanted),
                    1,
                )
                return
            row = 1
            for batch in parquet.iter_batches(size, columns=wanted, use_threads=False):
                if row + len(batch) > first:
                    yield batch, row
                if (row := row + len(batch)) > last:
                    return

    def column(table: Any, row: int, j: int) -> pd.Series:
        values = table.column(
            table.schema.get_all_field_indices(names[j])[names[:j].count(names[j])]
        )
        if pa.types.is_nested(values.type):
            raise InputError(f"column {names[j]!r} holds {values.type}, not one value a row")
        if pa.types.is_date(values.type):
            values = values.cast(pa.timestamp("ms"))
        elif pa.types.is_decimal(values.type):  # through text, which rounds correctly
            values = values.cast(pa.string()).cast(pa.float64())
        series = values.to_pandas()
        if series.dtype.kind not in "iufmM":
            with _intact():
                series = values.cast(pa.string()).to_pandas().str.strip()
        series.index = pd.RangeIndex(row, row + len(series))
        return series.loc[first:last]

    usable = {}
    if not request.x or (request.y is None and request.points is None):
        for j, kind in enumerate(field.type for field in fields):
            if pa.types.is_temporal(kind):
                usable[j] = True
            elif any(is_kind(kind) for is_kind in _NUMERIC):
                if not names[j].startswith("__index_level_"):
                    usable[j] = False
            elif not pa.types.is_nested(kind) and not pa.types.is_binary(kind):
                top = column(*next(tables([names[j]], BLOCK)), j)
                usable |= usable_columns(top.head(SAMPLE).to_frame(j))
    choice = choose(request, names, usable)
    picks = [*choice.x, choice.y or (), *choice.extra.values(), *choice.labels]
    chosen = list(dict.fromkeys(names[j] for pick in picks for j in pick))
    blocks = (
        (partial(column, table, row), min((row - 1 + len(table)) / max(min(count, last), 1), 1.0))
        for table, row in tables(chosen, None if whole else BLOCK)
    )
    return names, choice, blocks


def _opened(file: IO[bytes]) -> Any:
    import pyarrow.parquet

    with _intact():
        # Unbuffered or read ahead, a column would be loaded a whole row group at a time, or more.
        return pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)


@contextmanager
def _intact() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"the Parquet file is damaged ({error}): write it again") from error
