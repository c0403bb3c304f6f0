"""Columns of numbers: deciding their decimal mark, and converting them."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescurve.inputs.columns import refuse
from bayescurve.tables.cells import LIMIT, SAMPLE, SPACERS, SYMBOL, matches, number_pattern
from bayescurve.tables.formats import OUTSIDE, Format

_EITHER = r"[-+−–]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 is valid with both marks, a thousandfold apart
_WORDS = {".": "point", ",": "comma"}
_OTHER = {".": ",", ",": "."}
_CENSORED = (
    "is not a number but a detection limit, and leaving such rows out would bias the curve: give "
    "the measured value, or keep to the range within the limits with --rows"
)
_DOUBT = (
    "has either three decimals or a thousands separator: say which mark is the decimal one with "
    "--decimal point or --decimal comma"
)


def read_numbers(text: pd.Series, form: Format) -> pd.Series:
    """Correctly rounded floats.

    Whole numbers read the same with either decimal mark. So the mark stays open until a block
    needs it, and then never changes.
    """
    for sign in re.findall(SYMBOL, text.iloc[0]):
        if _hold(text, sign).all():
            form.say(text, f" is read as written, without its {sign} sign.")
            text = text.str.strip(sign + " \u00a0")
    stored = np.nan if form.table.stored is None else form.table.stored[text.index - 1, form.j]
    values = pd.Series(stored, text.index)
    text, given = text[values.isna()], form.request.mark
    if not given and any(_hold(text, sign).any() for sign in ".," if sign != form.mark):
        mark = _find_mark(pd.concat([form.marked, text]), form)
        if not form.mark:
            form.mark, form.marked = mark, text
        elif mark != form.mark:
            refuse(text, _hold(text, mark), "changes the decimal mark: set --decimal")
    values[values.isna()] = _convert(text, given or form.mark or ".").to_numpy()
    return values


def _find_mark(text: pd.Series, form: Format) -> str:
    """The one that the column's cells prove, else the one that the rest of the table does."""
    marks, table = _proven(text.head(SAMPLE)) or _proven(text), form.table
    if marks and not _hold(text, _OTHER[marks[0]]).any():
        return marks[0]
    if not (doubtful := text[matches(text, _EITHER)]).size:
        return marks[0] if marks else ""
    cells = table.grid.flatten()
    if table.stored is not None:
        cells = cells.filter(np.isnan(table.stored[table.rows - 1]).ravel())
    if not marks and len(marks := _proven(cells)) != 1:
        refuse(doubtful, _hold(text, ",").any(), _DOUBT)
        if table.delimiter not in (",", " "):
            # Three decimals are everyday data; whole hundreds beside them suggest 987, 1.234.
            refuse(
                doubtful, table.delimiter in (";", None) or matches(text, r"-?\d{3}").any(), _DOUBT
            )
            form.say(text, " is read with a decimal point.")
        return "."
    for row, cell in doubtful[~_hold(doubtful, marks[0])].head(1).items():
        why = f"as the file has decimal {_WORDS[marks[0]]}s"
        form.say(text, f", row {row}: {cell} is read as {re.sub('[.,]', '', cell)}, {why}.")
    return marks[0]


def _convert(text: pd.Series, mark: str) -> pa.Array:
    other = _OTHER[mark]
    if mark == "." or not _hold(text, ".").any():
        with suppress(pa.ArrowInvalid):  # plain numbers need none of the checks below
            return pa.array(text if mark == "." else text.str.replace(",", ".")).cast(pa.float64())
    wrong = text[~matches(text, number_pattern(mark))]
    unfit = f"does not fit a decimal {_WORDS[mark]}: correct it, or set --decimal"
    refuse(wrong, matches(wrong, number_pattern(other)), unfit)
    refuse(wrong, matches(wrong, LIMIT), _CENSORED)
    refuse(wrong, wrong.notna(), f"is not a number: {OUTSIDE}")
    plain = str.maketrans(f"−–dD{mark}", "--ee.", SPACERS + other)
    return pa.array(text.str.translate(plain)).cast(pa.float64())


def _hold(text: pd.Series, sign: str) -> pd.Series:
    return text.str.contains(sign, regex=False)


def _proven(text: pd.Series | pa.Array) -> list[str]:
    """The marks without which some cell would be no number, the commoner one first."""
    point, comma = (matches(text, number_pattern(mark)) for mark in ".,")
    votes = {".": (point & ~comma).sum(), ",": (comma & ~point).sum()}
    return sorted((mark for mark in votes if votes[mark]), key=lambda mark: -votes[mark])
