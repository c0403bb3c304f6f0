"""Tables as CSV that loses no digit and runs no formula."""

import csv
import io
import re
from contextlib import suppress
from itertools import batched
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayescurve.models.threads import MOST_THREADS, spread

BATCH = 2**15  # rows that one thread spells at a time
# Text that already starts with apostrophes gets one more, so that `unguard` is an exact inverse.
_FORMULA = r"'*(?:\s*[-=+@＝＋－＠]|[\t\r])"
_PLAIN_NUMBER = r"-\d+(?:\.\d+)?"


def csv_text(frame: pd.DataFrame) -> str:
    """What `write_csv` writes, as text."""
    buffer = io.BytesIO()
    write_csv(frame, buffer)
    return buffer.getvalue().decode()


def write_csv(frame: pd.DataFrame, stream: BinaryIO, *, header: bool = True) -> None:
    """Write the columns, without the index, as UTF-8.

    Floats have the fewest digits that read back exactly, dates are ISO 8601, durations are
    hours:minutes:seconds, and missing cells are empty. Text that a spreadsheet would run as a
    formula gets a leading apostrophe.
    """
    if header:
        line = io.StringIO()
        csv.writer(line).writerow(guard(str(name)) for name in frame.columns)
        stream.write(line.getvalue().removesuffix("\r\n").encode() + b"\n")
    columns = {str(j): _arrow(column) for j, (_, column) in enumerate(frame.items())}
    for batches in batched(pa.table(columns).to_batches(BATCH), MOST_THREADS):
        stream.writelines(spread(_lines, batches))


def _lines(batch: pa.RecordBatch) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(batch, sink, pyarrow.csv.WriteOptions(include_header=False))
    return sink.getvalue()


def guard(text: str) -> str:
    """`text` as a spreadsheet must get it to show it and not run it."""
    runs = re.match(_FORMULA, text) and not re.fullmatch(_PLAIN_NUMBER, text)
    return "'" + text if runs else text


def unguard(text: str) -> str:
    """The inverse of `guard`."""
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text


def _arrow(column: pd.Series) -> pa.Array:
    kind = column.dtype.kind
    if kind == "M":
        stamps = pa.array(column)
        if column.dt.tz is None and column.equals(column.dt.normalize()):
            return stamps.cast(pa.date32())
        for unit in ("s", "ms", "us"):
            with suppress(pa.ArrowInvalid):  # the cast refuses to lose digits
                return stamps.cast(pa.timestamp(unit, stamps.type.tz))
        return stamps
    if kind == "m":
        return _durations(column)
    if kind in "iufb":
        return pa.array(column.astype(np.float64) if kind == "f" else column, from_pandas=True)
    codes, found = pd.factorize(column.astype("str"))
    distinct = pa.array([guard(text) for text in found], pa.large_string())
    return distinct.take(pa.array(codes, mask=codes < 0))


def _durations(column: pd.Series) -> pa.Array:
    hour, size = pd.Timedelta(hours=1), column.abs()
    rest = pa.array(pd.Timestamp(0) + size % hour).cast(pa.timestamp("ns")).cast(pa.string())
    rest = pc.utf8_slice_codeunits(rest, len("1970-01-01 00"))
    rest = pc.utf8_rtrim(pc.utf8_rtrim(rest, "0"), ".")
    hours = pa.array((size // hour).astype("Int64")).cast(pa.string())
    sign = pc.if_else(pa.array(column < pd.Timedelta(0)), "-", "")
    return pc.binary_join_element_wise(sign, hours, rest, "")
