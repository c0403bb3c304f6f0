"""From a file to the chosen columns as numbers, times and labels."""

import sys
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd

from bayescurve.inputs.columns import refuse
from bayescurve.models.errors import InputError
from bayescurve.tables.cells import DATE, MISSING, UNREADABLE, Cells, matches
from bayescurve.tables.choice import Pick, choose, title
from bayescurve.tables.delimited import read_text
from bayescurve.tables.formats import Format
from bayescurve.tables.layout import find_layout
from bayescurve.tables.parquet import open_parquet, read_parquet
from bayescurve.tables.request import Request
from bayescurve.tables.rows import data_rows
from bayescurve.tables.sheets import read_sheet
from bayescurve.tables.source import Source, open_source
from bayescurve.tables.values import convert
from bayescurve.tables.write import unguard

LARGE_TEXT = 32 * 10**6  # bytes
LARGE_PARQUET = 10**6  # rows
MOST_NOTES = 30
_UNUSED = {
    "Parquet": ("sheet", "delimiter", "encoding", "header"),
    "spreadsheet": ("delimiter", "encoding"),
    "text": ("sheet",),
}


@dataclass(frozen=True)
class Table:
    """The chosen columns of a file.

    Attributes
    ----------
    frame : floats, dates, durations or (for labels) text, by line of the file or row of the sheet
    x, y, extra, labels : the names in `frame` by role; `y` is None after `read_points`
    notes : a sentence on each thing that was decided or skipped
    """

    frame: pd.DataFrame
    x: tuple[str, ...]
    y: str | None
    extra: Mapping[str, str]
    labels: tuple[str, ...]
    notes: tuple[str, ...]


def read_table(source: str | Path | Source, **request: Any) -> Table:
    """Read text, a spreadsheet or Parquet ("-" is standard input) as a `Request` says."""
    with open_source(source) as opened:
        ((table, _),) = _tables(opened, Request(**request), whole=True)
    return table


def read_points(source: str | Path, flag: str = "--x", **request: Any) -> Table:
    """Read columns with no y beside them, such as points to predict at; they are `Table.x`."""
    return read_table(source, points=flag, **request)


def read_blocks(source: str | Path | Source, **request: Any) -> Generator[tuple[Table, float]]:
    """`read_table` in constant memory: each block with the notes so far and the share read."""
    with open_source(source) as opened:
        yield from _tables(opened, Request(**request), whole=False)


def is_large(source: Source) -> bool:
    """Whether to prefer `read_blocks`. A spreadsheet cannot be read in parts."""
    if source.kind == "Parquet":
        return bool(open_parquet(source.file).metadata.num_rows > LARGE_PARQUET)
    return source.kind == "text" and source.size > LARGE_TEXT


def _tables(source: Source, request: Request, *, whole: bool) -> Generator[tuple[Table, float]]:
    notes: list[str] = []
    for flag in _UNUSED[source.kind]:
        if getattr(request, flag) is not None:
            raise InputError(f"--{flag} does not apply to a {source.kind} file: leave it out")
    if source.kind == "Parquet":
        names, choice, blocks = read_parquet(source.file, request, notes, whole=whole)
        sample = Cells.of([], delimiter=",")
    else:
        if source.kind == "text":
            parts = read_text(source.file, request, notes, whole)
        else:
            parts = iter([(read_sheet(source.file.read(), request, notes), True)])
        layout = find_layout((top := next(parts))[0], request, notes)
        names, sample = layout.names, layout.sample
        choice = choose(request, names, layout.top, notes)
        data = data_rows(chain([top], parts), layout, choice, notes, request.span[1] == sys.maxsize)
        blocks = ((cells.column, source.file.tell() / source.size) for cells in data)

    titles = {pick: title(pick, names) for pick in choice.picks + choice.labels}
    x, labels = (tuple(map(titles.__getitem__, picks)) for picks in (choice.x, choice.labels))
    y, extra = titles.get(choice.y or ()), {k: titles[pick] for k, pick in choice.extra.items()}
    forms = {p: Format(sample, request, p[0], p in choice.x, notes) for p in choice.picks}
    empty = [titles[pick] for pick in choice.picks]
    for columns, done in blocks:
        values = {}
        for pick, name in titles.items():
            column = _joined(pick, columns).rename(name)
            for text, reason in UNREADABLE.items() if sample.delimiter is None else ():
                refuse(column, column.str.contains(text, regex=False), reason)
            if sample.copied is not None and pick == choice.y:  # one reading, however many rows
                column = column.mask(sample.copied[column.index - 1, pick[0]])
            values[name] = convert(column, forms[pick]) if pick in forms else _labels(column)
        frame = pd.DataFrame(values, copy=False)
        empty = [name for name in empty if frame[name].isna().all()]
        if len(notes) > MOST_NOTES:
            notes[MOST_NOTES - 1 : -1] = ["More notes on rows in between are not shown."]
        yield Table(frame.rename_axis("row"), x, y, extra, labels, tuple(notes)), done
    if empty:
        raise InputError(f"column {empty[0]!r} has no values: choose another")


def _joined(pick: Pick, columns: Callable[[int], pd.Series]) -> pd.Series:
    if len(pick) == 1:
        return columns(pick[0])
    day, time = (columns(j).astype("str") for j in pick)
    joined = (day + " " + time).mask(matches(day, MISSING) | matches(time, MISSING))
    wrong = joined.notna() & ~matches(joined, DATE)
    refuse(joined.rename("+".join(str(j + 1) for j in pick)), wrong, "is not a date and a time")
    return joined


def _labels(column: pd.Series) -> pd.Series:
    """Text as written: only an empty cell is missing, as NA may be a label."""
    text = column.astype("str")
    written = {label: normalize("NFC", unguard(label)) or None for label in text.dropna().unique()}
    return text.map(written).astype("str")
