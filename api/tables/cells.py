"""Rows of cells as a person sees them, and what each cell looks like."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescurve.models.arrays import Flags, Floats, Ints

SAMPLE = 1000  # rows that decide the layout and the formats

# Patterns are in the syntax that Python's `re` and Arrow's RE2 share.
MISSING = (
    r"(?i:|n[./]?a\.?|[-+]?nan|nat|<na>|null|none|nil|missing|k\. ?a\.|\\n|[-–—]{1,3}|[?.]|\*+"
    r"|#(?:n/a|nv|na|[a-z/0]+[!?]))"
)
LIMIT = r"(?i:[<>≤≥]=? ?(?:[-−.,]*\d.*|[a-z]{2,4})|n[./]?d\.?|bdl|b?l?lo[dq])"
# These say only what looks like a time. Whether it is one, and which, is left to pandas.
_CLOCK = "\\d{1,6}:[0-5]\\d(?::[0-5]\\d(?:[.,]\\d+)?)?(?:[ \u202f]?[AaPp]\\.?[Mm]\\.?)?"
_MONTH = r"(?i:jan|feb|m[aä]r|mrz|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|(?:\d\d?(?:[-/]|\. ?)){2}\d\d(?:\d\d)?"
    r"|(?:1[6-9]|2[01])\d\d[-/]\d\d|\d\d?/(?:19|20)\d\d"
    rf"|\d{{1,4}}\W{{0,2}}{_MONTH}\W{{0,2}}\d{{2,4}}|{_MONTH}(?:\W+\d\d?)?\W+\d{{4}}"
)
_ZONE = r"Z|UTC|GMT|[-+][01]\d(?::?[0-5]\d)?"
DATE = rf"(?P<day>{_DAY})(?:(?:T|,? +)(?P<clock>{_CLOCK}) ?(?P<zone>{_ZONE})?)?"
SPACED_DATE = rf"\b(?:(?:{_DAY}),? +{_CLOCK}|(?:\d\d?\.? )?{_MONTH}\.? (?:\d\d?,? )?\d{{4}}\b)"
DURATION = rf"(?:-?\d{{1,4}} days?,? \+?)?-?{_CLOCK}"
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
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+)"
    bare = r"|\d+\." if decimal == "." else ""
    digits = rf"(?:{whole}(?:[{decimal}]\d+)?|[{decimal}]\d+{bare})"
    return rf"[-+−–]?(?:{digits}(?:[eEdD][-+−]?\d+)?|(?i:inf|infinity))"


_NUMBER = f"(?:{SYMBOL} ?)?(?:{number_pattern('.')}|{number_pattern(',')})(?:[ \u00a0]?{SYMBOL})?"
_LETTERS = {
    BLANK: "",
    VALUE: "|".join([_NUMBER, TIME, *map(re.escape, UNREADABLE)]),
    ABSENT: MISSING,
    CENSORED: LIMIT,
    FAULTY: r"(?i:\W*|(?:about|approx|ca?)\.? ?)\d.*",
}


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows of a file that hold something. `stored` and `copied` cover a whole sheet, from 0."""

    grid: pa.ListArray  # for each row, its trimmed strings
    rows: Ints  # their numbers in the file
    delimiter: str | None = None  # " " for runs of blanks, "" for one column, None for a sheet
    quoted: bool = False  # whether most lines start with a quote
    codes: Sequence[str] = ()  # the user's own spellings of a missing value
    stored: Floats | None = None  # what is held as a number, and so has no decimal mark; else NaN
    copied: Flags | None = None  # the cells that repeat the one above, being merged with it
    _columns: dict[int, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, rows: Any, numbers: Iterable[int] | None = None, **known: Any) -> Self:
        """From lists of strings, numbered from 1 unless `numbers` are given."""
        grid = pa.array(rows, pa.list_(pa.large_string()))
        text = pc.utf8_trim(grid.values, " \t\n\f\0\x1a\u00a0\u200b\ufeff" + ROW_END)
        numbers = np.arange(1, len(grid) + 1) if numbers is None else numbers
        cells = cls(pa.ListArray.from_arrays(grid.offsets, text), np.asarray(numbers), **known)
        sizes = np.r_[0, np.cumsum(pc.binary_length(text))][grid.offsets]
        return cells[np.diff(sizes) > 0]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Any) -> Self:
        """Some rows, by a slice, mask or positions."""
        at = np.arange(len(self))[which]
        if len(at) and (np.diff(at) == 1).all():  # a run of rows needs no copy
            run = self.grid[at[0] : at[-1] + 1]
            grid = pa.ListArray.from_arrays(pc.subtract(run.offsets, run.offsets[0]), run.flatten())
            return replace(self, grid=grid, rows=self.rows[at[0] : at[-1] + 1])
        return replace(self, grid=self.grid.take(at), rows=self.rows[at])

    def then(self, others: Sequence[Self]) -> Self:
        """These rows, followed by those of the others."""
        grid = pa.concat_arrays([part.grid for part in (self, *others)])
        return replace(self, grid=grid, rows=np.concat([part.rows for part in (self, *others)]))

    @cached_property
    def counts(self) -> Ints:
        """The number of cells in each row."""
        return np.asarray(np.diff(self.grid.offsets))

    @cached_property
    def looks(self) -> list[str]:
        """The look of each row."""
        letters = look(self.grid.values, self.codes)
        return [letters[start:end] for start, end in pairwise(self.grid.offsets.to_pylist())]

    def row(self, at: int) -> list[str]:
        """The cells of the row at this position."""
        return list(self.grid[at].as_py())

    def column(self, j: int) -> pd.Series:
        """By row number; null where a row ends earlier."""
        if j not in self._columns:
            at = pa.array(np.asarray(self.grid.offsets)[:-1] + j, mask=self.counts <= j)
            self._columns[j] = pd.array(self.grid.values.take(at), dtype="str")
        return pd.Series(self._columns[j], self.rows)

    def comments(self, *, labelled: bool = True) -> Flags:
        """Rows that start with #, but for errors such as #N/A and, if `labelled`, labels as #1."""
        marked: Flags = (lead := self.column(0)).str.startswith("#").to_numpy(bool, copy=True)
        marked[marked] = ~matches(lead[marked], MISSING + (r"|#\d.*" if labelled else ""))
        return marked


def matches(text: pd.Series | pa.Array, pattern: str) -> Flags:
    """Which strings match `pattern` from end to end; a null counts as empty."""
    strings = pa.array(text, pa.large_string()) if isinstance(text, pd.Series) else text
    found = pc.match_substring_regex(strings.fill_null(""), f"(?s)^(?:{pattern})$")
    return np.array(found, dtype=bool)


def sample(column: pd.Series, pattern: str, *, matching: bool) -> pd.Series:
    """The first cells that match `pattern`, or that do not. Most columns have them at the top."""
    if (matches(top := column.head(4 * SAMPLE), pattern) == matching).sum() >= SAMPLE:
        column = top
    return column[matches(column, pattern) == matching].head(SAMPLE)


def look(text: pd.Series | pa.Array, codes: Sequence[str] = ()) -> str:
    """A letter for each string."""
    letters = np.select([matches(text, p) for p in _LETTERS.values()], list(_LETTERS), WORD)
    if codes:
        letters[matches(text, "|".join(map(re.escape, codes))) & (letters != VALUE)] = ABSENT
    return letters.astype("S1").tobytes().decode()


def usual_look(looks: Iterable[str], least: int) -> tuple[str, tuple[bool, float]]:
    """The look of a typical data row, and the weight of the evidence for it.

    Rows with fewer values than the `least` that are needed count only where there are no others.
    Rows of values alone outweigh rows with words, and rows of two or more values outweigh the
    "name, value" pairs that instruments write above their data.
    """
    scores = {"": (False, 0.0)}
    for row, count in Counter(row.rstrip() for row in looks).items():
        if values := row.count(VALUE):
            share = values / (len(row) - row.count(BLANK) - row.count(ABSENT))
            scores[row] = values >= least, count * share * (6 if values > 1 else 1)
    return max(scores.items(), key=lambda item: item[1])


def holds_values(column: str) -> bool:
    """Whether a column with this look is one of values, even of faulty ones."""
    return 0 < sum(map(column.count, (VALUE, CENSORED, FAULTY))) >= column.count(WORD)
