"""From a file to the chosen columns as numbers, times and labels."""

import hashlib
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayescurve.columns import refuse
from bayescurve.models.errors import InputError
from bayescurve.tables.cells import (
    DATE,
    MISSING,
    Cells,
    matches,
    usable_columns,
)
from bayescurve.tables.choice import Choice, Pick, Request, choose, title
from bayescurve.tables.delimited import read_text
from bayescurve.tables.layout import SAMPLE, find_layout
from bayescurve.tables.numbers import find_number_format
from bayescurve.tables.options import Options
from bayescurve.tables.parquet import read_parquet
from bayescurve.tables.rows import data_rows
from bayescurve.tables.sheets import read_sheet
from bayescurve.tables.times import find_time_format
from bayescurve.tables.write import unguard

_SPREADSHEET = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Table:
    """The chosen columns of a file.

    Attributes
    ----------
    frame : DataFrame
        Floats, dates, durations or (for labels) text, NaN or NaT where missing. The index is
        the row's line in the file or row in the sheet, from 1.
    x, y, extra, labels
        The names in `frame` by role. `y` is None after `read_points`.
    sha256 : str
        The hash of the file's bytes.
    notes : tuple of str
        A sentence on each thing that was decided or skipped.
    """

    frame: pd.DataFrame
    x: tuple[str, ...]
    y: str | None
    extra: Mapping[str, str]
    labels: tuple[str, ...]
    sha256: str
    notes: tuple[str, ...]


def read_table(
    source: str | Path,
    *,
    x: Sequence[str] = (),
    y: str | None = None,
    extra: Mapping[str, str] | None = None,
    labels: Sequence[str] = (),
    **options: Any,
) -> Table:
    """Read the columns to fit from text, a spreadsheet or Parquet; "-" is standard input.

    Parameters
    ----------
    x, y
        Column names, or numbers from 1; "date+time" joins two columns. They may be left out
        where only one choice is possible.
    extra
        Further numeric columns by role, such as ``{"sigma": "u"}``.
    labels
        Columns to keep as text.
    **options
        decimal, dates, sheet, delimiter, encoding, header, rows: see `options.Options`.
    """
    request = Request(x=_several(x), y=y, extra=extra or {}, labels=_several(labels))
    return _read(source, request, Options(**options))


def read_points(
    source: str | Path,
    *,
    columns: Sequence[str] = (),
    prefer: Sequence[str] = (),
    flag: str = "--x",
    extra: Mapping[str, str] | None = None,
    labels: Sequence[str] = (),
    **options: Any,
) -> Table:
    """Read columns with no y beside them, such as points to predict at; they are `Table.x`.

    Without `columns`, it takes those named in `prefer` (a fit's own names), else the one named
    like `flag`, else the only column of values. Messages ask for `flag`. The rest is as in
    `read_table`.
    """
    request = Request(
        x=_several(columns),
        prefer=_several(prefer),
        points=flag,
        extra=extra or {},
        labels=_several(labels),
    )
    return _read(source, request, Options(**options))


def _several(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _read(source: str | Path, request: Request, options: Options) -> Table:
    try:
        raw = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {str(source)!r}: {error.strerror}") from error
    if not raw:
        raise InputError(f"{'standard input' if source == '-' else repr(str(source))} is empty")
    notes: list[str] = []
    single = request.points is not None
    if raw.startswith(b"PAR1"):
        _refuse_unused(options, "Parquet", "sheet", "delimiter", "encoding", "header")
        names, choice, columns = read_parquet(raw, request, options)
        context = Cells(pd.DataFrame(), ",")
    else:
        if raw.startswith(_SPREADSHEET):
            _refuse_unused(options, "spreadsheet", "delimiter", "encoding")
            cells = read_sheet(raw, options.sheet, request.wanted, notes, single=single)
            cells = Cells(cells.text.loc[: options.span[1]], None, cells.stored)
        else:
            _refuse_unused(options, "text", "sheet")
            cells = read_text(raw, options, notes, single=single)
        names, choice, columns, context = _grid(cells, request, options, notes)

    frame = {}
    for pick in dict.fromkeys([*choice.x, *filter(None, [choice.y]), *choice.extra.values()]):
        column = _joined(pick, columns).rename(title(pick, names))
        stored = None if context.stored is None or len(pick) > 1 else context.stored[pick[0]]
        values = _values(column, stored, context, options, notes, is_x=pick in choice.x)
        if values.isna().all():
            raise InputError(f"column {column.name!r} has no values: choose another")
        frame[column.name] = values
    for pick in choice.labels:
        frame[title(pick, names)] = _labels(_joined(pick, columns))
    return Table(
        pd.DataFrame(frame).rename_axis("row"),
        tuple(title(pick, names) for pick in choice.x),
        None if choice.y is None else title(choice.y, names),
        {role: title(pick, names) for role, pick in choice.extra.items()},
        tuple(title(pick, names) for pick in choice.labels),
        hashlib.sha256(raw).hexdigest(),
        tuple(notes),
    )


def _refuse_unused(options: Options, kind: str, *flags: str) -> None:
    for flag in flags:
        if getattr(options, flag) is not None:
            raise InputError(f"--{flag} does not apply to a {kind} file: leave it out")


# The names, the choice among them, a getter of columns, and the text that hints at their format.
_Source = tuple[Sequence[str], Choice, Callable[[int], pd.Series], Cells]


def _grid(cells: Cells, request: Request, options: Options, notes: list[str]) -> _Source:
    layout = find_layout(cells, options, request.wanted or request.prefer or ["x", "y"], notes)
    text = data_rows(cells, layout, notes, last=options.span[1] == sys.maxsize)
    top = text.head(max(50, min(SAMPLE, 200_000 // layout.width)))
    usable = usable_columns(top)
    if any(layout.names) and not layout.names[0] and len(usable) > 2 - bool(request.points):
        counter = pd.to_numeric(top[0], errors="coerce")
        if (counter.diff().iloc[1:] == 1).all():  # the row numbers that pandas and R write
            usable.pop(0, None)
    choice = choose(request, layout.names, usable)
    stored = None if cells.stored is None else cells.stored.loc[text.index]
    hints = top[list(usable)]
    if stored is not None:
        hints = hints.mask(stored.loc[top.index, list(usable)].notna())
    return layout.names, choice, text.__getitem__, Cells(hints, cells.delimiter, stored)


def _joined(pick: Pick, columns: Callable[[int], pd.Series]) -> pd.Series:
    if len(pick) == 1:
        return columns(pick[0])
    day, time = (columns(j).astype("str") for j in pick)
    joined = (day + " " + time).mask(matches(day, MISSING) | matches(time, MISSING))
    wrong = joined.notna() & ~matches(joined, DATE)
    refuse(joined.rename("+".join(str(j + 1) for j in pick)), wrong, "is not a date and a time")
    return joined


def _values(
    column: pd.Series,
    stored: pd.Series | None,
    context: Cells,
    options: Options,
    notes: list[str],
    *,
    is_x: bool,
) -> pd.Series:
    if column.dtype.kind in "iufmM":
        return column if column.dtype.kind in "mM" else column.astype(np.float64)
    if times := find_time_format(column, options.dates if is_x else options.dates or "none", notes):
        return times.convert(column)
    if stored is not None:
        column = column.mask(stored.notna())
    values = find_number_format(column, context, options.mark, notes).convert(column)
    return values if stored is None else values.fillna(stored)


def _labels(column: pd.Series) -> pd.Series:
    """Text as written: only an empty cell is missing, as NA may be a label."""
    codes, found = pd.factorize(column.astype("str"))
    distinct = pd.Series([unguard(label) or None for label in found], dtype="str")
    return pd.Series(distinct.str.normalize("NFC").array.take(codes, allow_fill=True), column.index)
