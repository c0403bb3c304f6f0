"""The shape of the table in a file: its typical row, and the row above that names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, pairwise, takewhile

import numpy as np
import pandas as pd

from bayescurve.models.errors import InputError
from bayescurve.tables import cells as c
from bayescurve.tables.cells import SAMPLE, VALUE, WORD, Cells
from bayescurve.tables.choice import UNIT, has
from bayescurve.tables.request import Request
from bayescurve.tables.write import unguard


@dataclass(frozen=True, eq=False)
class Layout:
    """What the top of a file says about all its rows."""

    names: tuple[str, ...]  # "" for a column that has none
    header: int  # the row of the names, or 0
    first: int  # the first row that may hold data
    usual: str  # the look of a typical row
    count: int  # its number of cells
    lead: int  # the first column in which it has anything
    valued: tuple[int, ...]  # the columns in which a typical row has a number or time
    is_numbered: bool  # whether the first column only names or counts the rows
    sample: Cells  # the first readings

    def top(self, j: int) -> pd.Series:
        """The first cells of a column that could be x or y."""
        return self.sample.column(j).head(0 if self.is_numbered and j == 0 else None)


class _Row:
    """A row above the first typical one, weighed as the header by its cells over the values."""

    def __init__(self, row: Cells, valued: Sequence[int], width: int, row_names: bool) -> None:
        names = [unguard(cell) for cell in row.row(0)]
        if row.delimiter == " " and len(names) > width:
            names = names[bool(re.fullmatch(r"[#%/!;]+|\w+:", names[0])) :]
            if len(names) > width:  # units in brackets belong to the name before them
                names = re.sub(r"\0(?=[\[(])", " ", "\0".join(names)).split("\0")
        names[0] = re.sub(r"^#+\s*", "", names[0])
        self.number = int(row.rows[0])
        self.is_shifted = row_names and len(names) == width - 1 and VALUE not in row.looks[0]
        self.names = [""] * self.is_shifted + names
        self.over = over = [self.names[j] if j < len(self.names) else "" for j in valued]
        self.look, filled = c.look(pd.Series(over), row.missing), list(map(bool, over))

        def spells(pattern: str) -> bool:
            return all(re.fullmatch(pattern, cell) for cell in over)

        self.is_comment = bool(row.comments(labelled=0 not in valued)[0])
        self.is_units = any(over) and spells(rf"\W*|[\[(].*[\])]|{UNIT}")
        self.has_values = VALUE in self.look or set(self.look) <= {c.FAULTY, c.CENSORED}
        self.fits = row.delimiter != " " or len(self.names) == width
        self.covers = self.fits and (sum(filled) >= min(2, len(over)) or filled == [False, True])
        self.is_full = self.has_values and (self.covers or row.looks[0].rfind(VALUE) == valued[-1])
        self.has_words = VALUE not in self.look and not spells(rf"[^\w%]*|_+|{c.MISSING}")
        # Low for a likely header. A title often holds numbers, or is wider than the table.
        has_numbers, is_wide = spells(r"\W*\d.*|.*\s-?[\d.,]*\d"), any(self.names[width:])
        is_partial = len(set(over) - {""}) < len(over)
        self.rank = self.is_comment, has_numbers, is_wide, self.is_units, is_partial


def find_layout(cells: Cells, request: Request, notes: list[str]) -> Layout:
    """Find the typical data row, then walk up from its first occurrence to the header."""
    start = request.span[0]
    if (cut := int(cells.rows.searchsorted(start))) == len(cells):
        raise InputError("the file has no rows" + (f" from row {start} on" if start > 1 else ""))
    size, at = np.clip(200_000 // int(cells.counts.mean()), 50, 2 * SAMPLE), np.arange(len(cells))
    top = cells[(at < size) | (np.abs(at - cut) < size)]
    inside = top.rows >= start
    if request.wanted and request.header is None:  # an earlier table under other names is preamble
        words = (i for i, look in enumerate(top.looks) if VALUE not in look)
        naming = (top.rows[i] for i in words if has(top.row(i), request.wanted))
        inside &= top.rows > next(naming, 0)
    seen = Counter(np.compress(inside & ~top.comments(), top.looks).tolist())
    usual = max(seen, key=lambda look: seen[look] * c.weight(look, request.least), default="")
    if VALUE not in usual:
        raise InputError(
            f"the file has no row of numbers (row {top.rows[-1]} reads {top.row(-1)[:6]}): remove "
            "any units from the cells, or name the separator with --delimiter"
        )
    valued = tuple(j for j, letter in enumerate(usual) if letter == VALUE)
    inside &= ~top.comments(labelled=0 not in valued)
    typical = top[inside & np.equal(top.looks, usual)]
    width = count = Counter(typical.counts).most_common(1)[0][0]
    row_names = len(usual) > request.least and _has_row_names(typical, usual)
    rows = [
        _Row(top[i : i + 1], valued, len(usual), row_names and VALUE in top.looks[i + 1])
        for i in np.flatnonzero(top.rows < typical.rows[0])
    ]

    number = _header(rows, request) if request.header is None else request.header
    header = next((row for row in rows if row.number == number), None)
    if number and not header:
        raise InputError(f"--header {number}: row {number} is empty")
    # Without a header, the preamble ends with words, or with too few or many values, as a count.
    below = rows if header else list(takewhile(lambda row: row.is_full, rows[::-1]))[::-1]
    early = next((r for r in below if r.number > number and not (r.is_units or r.is_comment)), None)
    first = max(early.number if early else int(typical.rows[0]), start)
    is_unsaid = not header and request.header is None and start == 1
    if is_unsaid and early and not re.fullmatch("[vm][vm ]*", early.look):
        raise InputError(
            f"row {first} ({', '.join(map(repr, early.names[:6]))}) may be column names, data or "
            f"neither: say which with --header {first}, --header 0 or --rows {typical.rows[0]}:"
        )
    is_reading = [VALUE in look and look[valued[0] :][:1] != WORD for look in top.looks]
    sample, names = top[inside & is_reading & (top.rows >= first)], header.names if header else []
    if not header:
        notes.append(f"No row of column names was used: the data start in row {first}.")
    elif not header.fits:
        raise InputError(
            f"row {number} has {len(names)} names for {width} columns: put names with blanks in "
            f"quotes, or use --header 0 --rows {first}: and choose columns by number"
        )
    else:  # cells beyond the header are harmless only when empty, as after a closing delimiter
        width = max(len(names), min(width, sample.counts.min()) * (len(usual) <= len(names)))

    # pandas and R write the numbers of the rows under no name.
    steps = pd.to_numeric(sample.column(0), errors="coerce").diff().iloc[1:]
    is_numbered = names[:1] == [""] and len(valued) > request.least and all(steps == 1)
    if header and header.is_shifted:
        notes.append(f"Row {number} is one name short, so the first column is read as row names.")
        is_numbered = True
    padded, lead = (*names, *[""] * (width - len(names))), len(usual) - len(usual.lstrip())
    return Layout(padded, number, first, usual, count, lead, valued, is_numbered, sample)


def _header(above: Sequence[_Row], request: Request) -> int:
    """The nearest row with the wanted names, else the likeliest row of words; 0 for none."""
    rows, remarks = ([r for r in above[::-1] if r.is_comment == kind] for kind in (False, True))
    wanted = request.wanted or request.prefer or ["x", "y"]
    for row in rows + remarks:
        names = row.names if request.wanted else row.over
        if row.covers and has(names, wanted):
            return row.number
    # From the lowest row of words up to the next values, which belong to something else. Where
    # blanks separate, a sentence further up may happen to have as many words as there are columns.
    words = dropwhile(lambda row: row.has_values, rows)
    stack = list(takewhile(lambda r: VALUE not in r.look and (r.fits or r.is_units), words))
    likely = [row for row in stack[:6] + remarks[:3] if row.covers and row.has_words]
    # Those above a blank line come last.
    gap = max((b.number for a, b in pairwise(above) if b.number > a.number + 1), default=0)
    return min(likely, key=lambda row: (row.number < gap, row.rank)).number if likely else 0


def _has_row_names(typical: Cells, usual: str) -> bool:
    """Whether the first column is like that which R writes, and leaves out of the header."""
    lead = typical.column(0)
    is_plain = usual[0] == WORD or list(lead) == [str(k + 1) for k in range(len(lead))]
    # A decimal comma also makes one cell too many, so with commas only R's quotes will do.
    return lead.is_unique and (typical.quoted or (is_plain and typical.delimiter in ("\t", " ")))
