"""Spreadsheets (xlsx, xlsm, xlsb, xls, ods): from bytes to the cells of one sheet."""

import datetime as dt
import io
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bayescurve.models.errors import InputError
from bayescurve.tables import markup
from bayescurve.tables.cells import FORMULA, ROUNDED, SAMPLE, VALUE, Cells
from bayescurve.tables.choice import has, located
from bayescurve.tables.request import Request

_TIMES = (dt.date, dt.time, dt.timedelta)
_EPOCH = dt.datetime(1899, 12, 30)


def read_sheet(raw: bytes, request: Request, notes: list[str]) -> Cells:
    """The sheet asked for; else the only visible one with data, or with the wanted columns."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        names = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]
        if (sheet := request.sheet) is not None:
            known = [s.name for s in sheets]
            if len(names := [known[j] for j in located(str(sheet), known)]) != 1:
                raise InputError(f"--sheet: there is no sheet '{sheet}'; the sheets are {known}")
        found = {name: _cells(book, raw, name, request.absent) for name in names}
    except (CalamineError, *markup.ERRORS) as error:
        raise InputError(
            f"the file is not a readable spreadsheet ({error}): if it is damaged, zipped or "
            "has a password, save it again as plain .xlsx or .csv"
        ) from error
    if len(names) != 1:
        counts = {n: [row.count(VALUE) for row in found[n][:SAMPLE].looks] for n in names}
        full = [n for n in names if max(counts[n], default=0) >= request.least]
        fitting = [n for n in full if has(found[n][:50].grid.flatten().to_pylist(), request.wanted)]
        if len(names := fitting or full) != 1:
            problem = "several sheets hold data" if full else "no visible sheet holds a table"
            listed = ", ".join(map(repr, full or book.sheet_names))
            raise InputError(f"{problem}: choose among {listed} with --sheet")
    if len(sheets) > 1:
        notes.append(f"Sheet {names[0]!r} was read.")
    return found[names[0]][found[names[0]].rows <= request.span[1]]


def _cells(book: CalamineWorkbook, raw: bytes, name: str, missing: str) -> Cells:
    merges = markup.ods_merges(raw, name)
    area = book.get_sheet_by_name(name, load_merged_cells=merges is None)
    rows = area.to_python(skip_empty_area=False) or [[]]
    has_times = any(isinstance(cell, _TIMES) for row in rows for cell in row)
    serials, formulas = markup.xlsx_cells(raw, name, numbers=has_times)
    shape = np.max([(len(rows), len(rows[0])), *np.add(formulas, 1)], axis=0)
    grid = np.full(shape, "", dtype=object)
    grid[: len(rows), : len(rows[0])] = rows
    for place in formulas:
        grid[place] = FORMULA
    for j, column in enumerate(grid.T if has_times else ()):
        if at := [i for i, cell in enumerate(column) if isinstance(cell, _TIMES)]:
            column[at] = _unrounded(column[at], [serials.get((i, j), np.nan) for i in at])

    copied, filled = np.zeros(shape, dtype=bool), (grid != "").any(axis=1)
    for (top, j), (bottom, _) in area.merged_cell_ranges if merges is None else merges:
        below = top + 1 + np.flatnonzero(filled[top + 1 : bottom + 1])
        if len(below) and j < shape[1]:
            grid[below, j], copied[below, j] = grid[top, j], True
    stored = [[cell if type(cell) in (float, int) else np.nan for cell in row] for row in grid]
    text = [list(map(_shown, row)) for row in grid]
    return Cells.of(text, missing=missing, stored=np.array(stored, dtype=float), copied=copied)


def _unrounded(times: Any, serials: list[float]) -> Any:
    """calamine rounds times to milliseconds, and gives only the clock of a date before 1900."""
    micro = np.array([getattr(t, "microsecond", getattr(t, "microseconds", 0)) for t in times])
    if np.isnan(exact := np.multiply(serials, 86_400_000)).any():  # only the damage can be seen
        seconds = np.array([str(time).partition(".")[0] for time in times])
        steps = np.r_[-1, np.where(seconds[1:] == seconds[:-1], np.diff(micro), -1)]
        return np.where((steps == 0) & (steps == 1000).any(), ROUNDED, times)
    rest = (exact - micro / 1000 + 500) % 1000 - 500
    rest *= np.abs(rest).max() > 5e-15 * np.abs(exact).max()  # a sheet keeps 15 digits
    for k, time in enumerate(times):
        if isinstance(time, dt.time) and exact[k] < 0:
            times[k] = _EPOCH + dt.timedelta(milliseconds=round(exact[k]))
        elif rest[k] and isinstance(time, dt.date):
            times[k] = pd.Timestamp(time) + dt.timedelta(milliseconds=rest[k])
        elif rest[k]:
            times[k] = pd.Timedelta(round(exact[k] * 1e6))
    return times


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(pd.Timedelta(cell) if isinstance(cell, dt.timedelta) else cell)
