"""Spreadsheets (xlsx, xlsm, xlsb, xls, ods): from bytes to the cells of one sheet."""

import datetime as dt
import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bayescurve.models.errors import InputError
from bayescurve.tables.cells import VALUE, Cells, looks, text_frame
from bayescurve.tables.choice import named
from bayescurve.tables.layout import SAMPLE


def read_sheet(
    raw: bytes, sheet: str | int | None, wanted: Sequence[str], notes: list[str], *, single: bool
) -> Cells:
    """The sheet asked for; else the only visible one with data, or with the `wanted` columns."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        if sheet is None:
            names = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]
        else:
            names = [_find(str(sheet), [s.name for s in sheets])]
        areas = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise InputError(
            f"the file is not a readable spreadsheet ({error}): if it is damaged, zipped or "
            "has a password, save it again as plain .xlsx or .csv"
        ) from error
    if len(names) != 1:
        tops = {n: _cells(s.to_python(False, SAMPLE)).text for n, s in areas.items()}
        least = 1 if single else 2
        full = [n for n in names if any(row.count(VALUE) >= least for row in looks(tops[n]))]
        fitting = [
            n for n in full if all(named(w, tops[n].head(50).stack().dropna()) for w in wanted)
        ]
        if len(fitting or full) != 1:
            problem = "several sheets hold data" if full else "no visible sheet holds a table"
            listed = ", ".join(map(repr, full or book.sheet_names))
            raise InputError(f"{problem}: choose among {listed} with --sheet")
        names = fitting or full
    if len(sheets) > 1:
        notes.append(f"Sheet {names[0]!r} was read.")
    return _cells(areas[names[0]].to_python(skip_empty_area=False))


def _find(sheet: str, names: list[str]) -> str:
    found = [name for name in names if name.strip().casefold() == sheet.strip().casefold()]
    if found:
        return sheet if sheet in names else found[0]
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"--sheet: there is no sheet {sheet!r}; the sheets are {names}")


def _cells(rows: Sequence[Sequence[object]]) -> Cells:
    columns = list(zip(*rows, strict=True))
    numbers = range(1, len(rows) + 1)
    stored = {
        j: np.array([cell if type(cell) in (float, int) else np.nan for cell in column], float)
        for j, column in enumerate(columns)
    }
    text = [pa.array(map(_shown, column), pa.large_string()) for column in columns]
    return Cells(text_frame(text, numbers), None, pd.DataFrame(stored, index=numbers))


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, dt.timedelta):
        return str(pd.Timedelta(cell))
    return str(cell)
