"""Columns of numbers: deciding their decimal mark, and converting them."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescurve.inputs.columns import refuse
from bayescurve.tables import cells as c
from bayescurve.tables.cells import MISSING, SAMPLE, SPACERS, Cells, matches, number_pattern

_EITHER = r"[-+−–]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 is valid with both marks, a thousandfold apart
_WORDS = {".": "point", ",": "comma"}
_OTHER = {".": ",", ",": "."}
OUTSIDE = "correct it, or give it to --missing; if the row is no data, use --rows or --header"
_CENSORED = (
    "is not a number but a detection limit, and leaving such rows out would bias the curve: give "
    "the measured value, or keep to the range within the limits with --rows"
)
_DOUBT = (
    "has either three decimals or a thousands separator: say which mark is the decimal one with "
    "--decimal point or --decimal comma"
)


@dataclass(eq=False)
class Numbers:
    """Reads a column of numbers, block after block.

    Whole numbers read the same with either decimal mark. So the mark stays open until a block
    needs it, and then never changes.
    """

    top: pd.Series  # the first cells that are not missing
    table: Cells  # its first rows, whose other columns may hint at the decimal mark
    given: str | None  # by --decimal
    notes: list[str]
    mark: str = ""
    marked: pd.Series | None = None  # the block that settled the mark

    def __call__(self, column: pd.Series) -> pd.Series:
        """Correctly rounded floats, NaN where missing."""
        for sign in re.findall(c.SYMBOL, self.top.iloc[0]):
            if _hold(self.top, sign).all():
                self._say(column, f" is read as written, without its {sign} sign.")
                column = column.str.strip(sign + " \u00a0")
        text = column.mask(column == "")
        if not self.given and any(_hold(text, sign).any() for sign in ".," if sign != self.mark):
            mark = self._find_mark(pd.concat([self.marked, text]))
            if not self.mark:
                self.mark, self.marked = mark, text
            elif mark != self.mark:
                refuse(text, _hold(text, mark), "changes the decimal mark: set --decimal")
        return _convert(text, self.given or self.mark or ".")

    def _find_mark(self, text: pd.Series) -> str:
        """The one that the column's cells prove, else the one that the rest of the table does."""
        marks = _proven(text.head(SAMPLE)) or _proven(text)
        if marks and not _hold(text, _OTHER[marks[0]]).any():
            return marks[0]
        if not (doubtful := text[matches(text, _EITHER)]).size:
            return marks[0] if marks else ""
        cells, delimiter = self.table.grid.values, self.table.delimiter
        if self.table.stored is not None:
            cells = cells.filter(np.isnan(self.table.stored[self.table.rows - 1]).ravel())
        if not marks and len(marks := _proven(cells)) != 1:
            # Three decimals are everyday data; whole hundreds beside them suggest 987, 1.234.
            is_plain = delimiter in (",", " ")
            may_group = delimiter in (";", None) or matches(text, r"-?\d{3}").any()
            refuse(doubtful, _hold(text, ",").any() or (may_group and not is_plain), _DOUBT)
            if not is_plain:
                self._say(text, " is read with a decimal point.")
            return "."
        for row, cell in doubtful[~_hold(doubtful, marks[0])].head(1).items():
            why = f"as the file has decimal {_WORDS[marks[0]]}s"
            self._say(text, f", row {row}: {cell} is read as {re.sub('[.,]', '', cell)}, {why}.")
        return marks[0]

    def _say(self, column: pd.Series, words: str) -> None:
        """One example of how a cell was read serves for the whole column."""
        note = f"Column {column.name!r}{words}"
        if not any(said.startswith(note.partition(" row ")[0]) for said in self.notes):
            self.notes.append(note)


def _convert(text: pd.Series, mark: str) -> pd.Series:
    other = _OTHER[mark]
    if mark == "." or not _hold(text, ".").any():
        with suppress(pa.ArrowInvalid):  # plain numbers need none of the checks below
            return _floats(text if mark == "." else text.str.replace(",", "."))
    text = text.mask(matches(text, MISSING))
    wrong = text[text.notna() & ~matches(text, number_pattern(mark))]
    unfit = f"does not fit a decimal {_WORDS[mark]}: correct it, or set --decimal"
    refuse(wrong, matches(wrong, number_pattern(other)), unfit)
    refuse(wrong, matches(wrong, c.LIMIT), _CENSORED)
    refuse(wrong, wrong.notna(), f"is not a number: {OUTSIDE}")
    if (odd := matches(text, f".*[{SPACERS}−–dD].*")).any():
        for pattern, plain in ((f"[{SPACERS}]", ""), ("[−–]", "-"), ("[dD]", "e")):
            text = text.mask(odd, text[odd].str.replace(pattern, plain, regex=True))
    return _floats(text.str.replace(other, "").str.replace(",", "."))


def _floats(text: pd.Series) -> pd.Series:
    return pd.Series(pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False), text.index)


def _hold(text: pd.Series, sign: str) -> pd.Series:
    return text.str.contains(sign, regex=False)


def _proven(text: pd.Series | pa.Array) -> list[str]:
    """The marks without which some cell would be no number, the commoner one first."""
    point, comma = (matches(text, number_pattern(mark)) for mark in ".,")
    votes = {".": (point & ~comma).sum(), ",": (comma & ~point).sum()}
    return sorted((mark for mark in votes if votes[mark]), key=lambda mark: -votes[mark])
