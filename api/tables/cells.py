"""Rows of cells as a person sees them, and what each cell looks like."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescurve.models.arrays import Flags, Floats, Ints
from bayescurve.models.errors import InputError

SAMPLE = 1000  # rows that decide the layout and the formats

# Patterns are in the syntax that Python's `re` and Arrow's RE2 share.
MISSING = (
    r"(?i:|n[./]?a\.?|[-+]?nan|nat|<na>|null|none|nil|missing|k\. ?a\.|\\n|[-–—.]{1,3}|[?:…]|\*+"
    r"|#(?:n/a|nv|na|[a-z/0]+[!?])|-?1\.#(?:ind|qnan)0*)"
)
LIMIT = r"(?i:[<>≤≥]=? ?(?:[-−.,]*\d.*|[a-z]{2,4})|n[./]?d\.?|bdl|b?l?lo[dq])"
# These say only what looks like a time. Whether it is one, and which, is left to pandas.
_CLOCK = "\\d{1,6}:[0-5]\\d(?::[0-5]\\d(?:[.,]\\d+|:\\d{3})?)?(?:[ \u202f]?[AaPp]\\.?[Mm]\\.?)?"
MONTH = (
    r"(?i:(?:jan|feb|m[aä]r|mrz|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])"
    r"(?:r?uary?|ch|il|ust|t?ember|ober|[eitzy])?)"
)
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|(?:\d\d?(?:[-/]|\. ?)){2}\d\d(?:\d\d)?"
    r"|(?:1[6-9]|2[01])\d\d(?:[-/M]\d\d|[- ]?Q[1-4])|(?:\d\d?/|Q[1-4][- ])(?:19|20)\d\d"
    rf"|\d{{1,4}}\W{{0,2}}{MONTH}(?:\W{{0,2}}\d{{2,4}})?|{MONTH}(?:\W+\d\d?)?\W+\d\d(?:\d\d)?"
)
_ZONE = r"Z|UTC|GMT|[-+][01]\d(?::?[0-5]\d)?"
_WEEKDAY = r"(?:\w+(?:day|tag|woch),? )?"
DATE = rf"{_WEEKDAY}(?P<day>{_DAY})(?:(?:T|,? +)(?P<clock>{_CLOCK}) ?(?P<zone>{_ZONE})?)?"
_STAMP = rf"\b(?:{_DAY}),? +\d\d?:[\d:.]+(?: ?(?:[AP]M|[A-Z]{{2,3}}T|UTC|[-+][01]\d:?[03]0)\b)?"
SPACED_DATE = rf"{_STAMP}|\b(?:\d\d?\.? )?{MONTH}\.? (?:\d\d?,? )?\d{{4}}\b"
LAP = r"-?\d+:[0-5]\d[.,]\d+"  # only seconds have a fraction, so these follow minutes
DURATION = rf"(?:-?\d{{1,4}} days?,? \+?)?-?{_CLOCK}|{LAP}"
TIME = f"{DATE}|{DURATION}"
ROW_END = "\x1e"  # ASCII's record separator, which is trimmed like a blank
SYMBOL = "[%€$£¥]"
SPACERS = " \u00a0\u202f\u2009'’"  # between thousands, with either decimal mark
FORMULA, ROUNDED = "(formula)", "(rounded time)"  # these stand for values that a sheet withholds
UNREADABLE = {
    FORMULA: "has no stored result: open the file in a spreadsheet, recalculate it and save it",
    ROUNDED: "is within a millisecond of the last one: save as .xlsx, or give times as numbers",
}

# The look of a row has a letter for each cell. CENSORED is such as <0.1, and FAULTY such as 5 mm.
BLANK, ABSENT, VALUE, CENSORED, FAULTY, WORD = " ", "m", "v", "<", "?", "w"


def number_pattern(decimal: str) -> str:
    """Numbers with this decimal mark, with or without separators between the thousands."""
    groups = SPACERS + ("," if decimal == "." else ".")
    grouped = rf"[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+(?:[{decimal}]\d+)?"
    plain = r"\d+\.?\d*|\.\d+" if decimal == "." else r"\d*,?\d+"
    # Only plain digits take an exponent, so 1,234E-03 has a decimal comma.
    return rf"[-+−–]?(?:{grouped}|(?:{plain})(?:[eEdD][-+−]?\d+)?|(?i:inf|infinity))"


NUMBER = f"(?:{SYMBOL} ?)?(?:{number_pattern('.')}|{number_pattern(',')})(?:[ \u00a0]?{SYMBOL})?"
_VALUE = "|".join([NUMBER, TIME, *map(re.escape, UNREADABLE)])
_FAULTY = r"(?i:\W*|(?:about|approx|ca?)\.? ?)\d.*"


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows of a file that hold something. `stored` and `copied` cover a whole sheet, from 0."""

    grid: pa.ListArray  # for each row, its trimmed strings
    rows: Ints  # their numbers in the file
    delimiter: str | None = None  # " " for runs of blanks, "" for one column, None for a sheet
    quoted: bool = False  # whether most lines start with a quote
    missing: str = MISSING  # with the user's own codes
    stored: Floats | None = None  # what is held as a number, and so has no decimal mark; else NaN
    copied: Flags | None = None  # the cells that repeat the one above, being merged with it

    @classmethod
    def of(cls, rows: Any, numbers: Ints | None = None, **known: Any) -> Self:
        """From lists of strings, numbered from 1 unless `numbers` are given."""
        grid = pa.array(rows, pa.list_(pa.large_string()))
        text = pc.utf8_trim(grid.values, " \t\n\f\0\x1a\u00a0\u200b\ufeff" + ROW_END)
        sizes = np.r_[0, np.cumsum(pc.binary_length(text))][grid.offsets]
        numbers = np.arange(len(grid)) + 1 if numbers is None else numbers
        cells = cls(pa.ListArray.from_arrays(grid.offsets, text), numbers, **known)
        return cells[np.diff(sizes) > 0]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | Flags) -> Self:
        if isinstance(which, slice):
            return replace(self, grid=self.grid[which], rows=self.rows[which])
        if which.all():  # then nothing is copied, and the looks are kept
            return self
        return replace(self, grid=self.grid.filter(which), rows=self.rows[which])

    @cached_property
    def counts(self) -> Ints:
        """The number of cells in each row."""
        return np.asarray(np.diff(self.grid.offsets))

    @cached_property
    def looks(self) -> list[str]:
        """The look of each row, up to its last cell that is filled."""
        letters = look(self.grid.flatten(), self.missing)
        return [letters[a:b].rstrip() for a, b in pairwise(np.r_[0, self.counts.cumsum()])]

    def row(self, at: int) -> list[str]:
        """The cells of the row at this position."""
        return list(self.grid[at].as_py())

    def lines(self, start: int = 0) -> pd.Series:
        """What each row holds from column `start` on, between single blanks."""
        text = pc.binary_join(pc.list_slice(self.grid, start), pa.scalar(" ", pa.large_string()))
        return pd.Series(text, dtype="str").str.replace(" +", " ", regex=True).str.strip()

    def excerpt(self, at: int) -> str:
        """The start of the row at this position, in quotes."""
        return repr(line if len(line := self[at : at + 1].lines()[0]) <= 50 else line[:49] + "…")

    def refuse(self, which: Flags | list[bool], reason: str) -> None:
        """Raise an error that quotes the first of these rows, if there is one."""
        for at in np.flatnonzero(which).tolist():
            raise InputError(f"row {self.rows[at]} ({self.excerpt(at)}) {reason}")

    def column(self, j: int) -> pd.Series:
        """By row number; null where a row ends earlier."""
        at = pa.array(np.asarray(self.grid.offsets)[:-1] + j, mask=self.counts <= j)
        return pd.Series(self.grid.values.take(at), self.rows, "str")

    def comments(self, *, labelled: bool = True) -> Flags:
        """Rows that start with #, but for errors such as #N/A and, if `labelled`, labels as #1."""
        marked: Flags = (lead := self.column(0)).str.startswith("#").to_numpy(bool, copy=True)
        marked[marked] = ~matches(lead[marked], MISSING + (r"|#\d.*" if labelled else ""))
        return marked


type Block = tuple[Cells, bool]  # with True for the last of a file


def matches(text: pd.Series | pa.Array, pattern: str) -> Flags:
    """Which strings match `pattern` from end to end; a null counts as empty."""
    strings = pa.array(text, pa.large_string()) if isinstance(text, pd.Series) else text
    found = pc.match_substring_regex(strings.fill_null(""), f"(?s)^(?:{pattern})$")
    return np.array(found, dtype=bool)


def look(text: pd.Series | pa.Array, missing: str) -> str:
    """A letter for each string: that of the first pattern that it matches."""
    letters, rest = np.full(len(text), WORD, "S1"), np.arange(len(text))
    patterns = {VALUE: _VALUE, BLANK: "", ABSENT: missing, CENSORED: LIMIT, FAULTY: _FAULTY}
    for letter, pattern in patterns.items():
        found = matches(text.take(rest), pattern)
        letters[rest[found]], rest = letter, rest[~found]
    return letters.tobytes().decode()


def weight(look: str, least: int) -> float:
    """The evidence that a row with this look is data.

    Rows with fewer values than the `least` that are needed count only where there are no others.
    Rows of values alone outweigh rows with words, and rows of two or more values outweigh the
    "name, value" pairs that instruments write above their data.
    """
    values = look.count(VALUE)
    share = values / max(len(look) - look.count(BLANK) - look.count(ABSENT), 1)
    return share * (6 if values > 1 else 1) * (1 if values >= least else 1e-6)
