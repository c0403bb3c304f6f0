"""Where the table starts among a file's rows: titles, comments, header, units and data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile

import pandas as pd

from bayescurve.models.arrays import Flags
from bayescurve.models.errors import InputError
from bayescurve.tables.cells import BLANK, MISSING, TEXT, VALUE, Cells, looks, matches, usual_look
from bayescurve.tables.choice import named
from bayescurve.tables.options import Options
from bayescurve.tables.write import unguard

SAMPLE = 1000  # rows that decide the layout

_UNIT = (
    r"(?:[pnuµμmcdhkMG]?(?:m|g|s|A|K|V|W|J|N|Pa|Hz|Ω|[Oo]hms?|bar|mol|[lL]|M|eV|T|F|S)"
    r"|°[CF]?|deg ?[CF]?|C|%|pp[mb]|psi|rpm|dB|rad|h|d|min|sec|counts|a\.u\.)[-^]?[\d²³]?"
)
_UNITS = rf"\W*|[\[(].*[\])]|(?:1/)?{_UNIT}(?:[/*· ]{_UNIT})*"
_NEAR_NUMBER = r"\W*\d.*"
_WITH_NUMBER = rf"{_NEAR_NUMBER}|.*\s-?[\d.,]*\d"


@dataclass(frozen=True)
class Layout:
    """What the top of a file says about all its rows.

    Attributes
    ----------
    names : the column names, "" where there is none
    first : the number of the first data row
    valued : the columns in which a typical row has a number or time
    width : the number of cells in a row
    """

    names: tuple[str, ...]
    first: int
    valued: tuple[int, ...]
    width: int


def find_layout(cells: Cells, options: Options, wanted: Sequence[str], notes: list[str]) -> Layout:
    """Find the typical data row, then walk up from its first occurrence to the header."""
    start = options.span[0]
    cut = int(cells.text.index.searchsorted(start))
    size = max(50, min(SAMPLE, 200_000 // max(cells.text.shape[1], 1)))
    picked = [*range(min(cut, size)), *range(max(size, cut - size), cut), *range(cut, cut + size)]
    text = cells.text.iloc[[i for i in picked if i < len(cells.text)]]
    if text.empty or text.index[-1] < start:
        raise InputError("the file has no rows" + (f" from row {start} on" if start > 1 else ""))
    look = dict(zip(text.index, looks(text), strict=True))
    remarks = set(text.index[comments(text, labelled=True)])
    rows = [row for row in look if row not in remarks]
    usual = usual_look([look[row] for row in rows if row >= start])[0]
    if not usual:
        shown = [cell for cell in text.iloc[-1].dropna() if cell][:6]
        raise InputError(
            f"the file has no row of numbers (row {text.index[-1]} reads {shown}): remove any "
            "units from the cells, or name the separator with --delimiter"
        )
    valued = tuple(j for j, letter in enumerate(usual) if letter == VALUE)
    remarks = set(text.index[comments(text, labelled=0 not in valued)])
    rows = [row for row in rows if row not in remarks]
    typical = [row for row in rows if row >= start and look[row] == usual]
    counts = text.notna().sum(axis=1)
    width = Counter(counts[typical]).most_common(1)[0][0]

    above = [row for row in look if row < typical[0]]
    top = _Top(
        {row: _names(text.loc[row], cells.delimiter, width) for row in above},
        {row: "".join(look[row][j] for j in valued) for row in above},
        remarks,
        valued,
        width if cells.delimiter == " " else None,
    )
    header = options.header
    if header is None:
        header = top.header(wanted)
    elif header and header not in above:
        raise InputError(f"--header {header}: row {header} is empty")
    first = next((row for row in above if row > header and top.is_data(row, header)), typical[0])
    if not header and options.header is None and start == 1 and first in above:
        letters = top.look[first]
        if TEXT in letters or letters[0] == BLANK:
            raise InputError(
                f"row {first} ({', '.join(map(repr, top.names[first][:6]))}) may be column names, "
                f"data or neither: say which with --header {first}, --header 0 or "
                f"--rows {typical[0]}:"
            )

    names = top.names[header] if header else []
    if header and cells.delimiter == " " and len(names) != width:
        raise InputError(
            f"row {header} has {len(names)} names for {width} columns: put names with blanks in "
            f"quotes, or use --header 0 --rows {first}: and choose columns by number"
        )
    # Cells beyond the header are harmless only when empty, as after a closing delimiter.
    if header:
        narrowest = min(counts[row] for row in rows if row >= first and VALUE in look[row])
        width = len(names) if len(usual.rstrip()) > len(names) else min(width, narrowest)
    width = max(width, len(names))
    first = max(first, start)
    for place, skipped in (
        ("above the table", [row for row in above if row < (header or first)]),
        ("below the column names", [r for r in above if header and header < r < first]),
    ):
        note_skipped(text.loc[skipped], place, notes)
    if not header:
        notes.append(f"No row of column names was used: the data start in row {first}.")
    return Layout((*names, *[""] * (width - len(names))), first, valued, width)


@dataclass(frozen=True)
class _Top:
    """The rows above the first typical data row, by number; `look` covers `valued` columns."""

    names: dict[int, list[str]]
    look: dict[int, str]
    remarks: set[int]
    valued: tuple[int, ...]
    exact_width: int | None  # where blanks separate, a header must have one word a column

    def over_values(self, row: int) -> list[str]:
        names = self.names[row]
        return [names[j] if j < len(names) else "" for j in self.valued]

    def is_data(self, row: int, header: int) -> bool:
        """Faulty data count as data, so that they are refused and not skipped."""
        cells = self.over_values(row)
        if row in self.remarks or (any(cells) and self.is_units(row)):
            return False
        if VALUE in self.look[row] or self.spells(row, _NEAR_NUMBER):
            return True
        return bool(header) and (
            TEXT not in self.look[row] or len(cells) == 1 or self.spells(row, _WITH_NUMBER)
        )

    def spells(self, row: int, pattern: str) -> bool:
        return all(re.fullmatch(pattern, cell) for cell in self.over_values(row))

    def is_units(self, row: int) -> bool:
        return self.spells(row, _UNITS)

    def covers(self, row: int) -> bool:
        """Whether the row has enough cells to name the columns."""
        if self.exact_width is not None:
            return len(self.names[row]) == self.exact_width
        filled = [bool(cell) for cell in self.over_values(row)]
        return sum(filled) >= min(2, len(filled)) or filled == [False, True]

    def header(self, wanted: Sequence[str]) -> int:
        """The nearest row with the wanted names, else the likeliest row of words; 0 for none."""
        upwards = list(reversed(self.names))
        for row in sorted(upwards, key=lambda row: row in self.remarks):
            if self.covers(row) and all(named(name, self.names[row]) for name in wanted):
                return row
        # From the lowest row of words up to the next values, which belong to something else.
        words = dropwhile(
            lambda row: self.is_data(row, 0), (r for r in upwards if r not in self.remarks)
        )
        stack = list(takewhile(lambda row: VALUE not in self.look[row], words))[:4]
        if self.exact_width is not None:  # any sentence may have as many words as there are columns
            last = next((row for row in stack if not self.is_units(row)), 0)
            stack = [row for row in stack if row >= last]
        remarks = [row for row in upwards if row in self.remarks][:3]
        candidates = [
            row
            for row in stack + [r for r in remarks if VALUE not in looks([self.names[r]])[0]]
            if self.covers(row) and not self.spells(row, rf"[^\w%]*|_+|{MISSING}")
        ]
        return min(
            candidates,
            key=lambda r: (r in self.remarks, self.spells(r, _WITH_NUMBER), self.is_units(r)),
            default=0,
        )


def _names(row: pd.Series, delimiter: str | None, width: int) -> list[str]:
    names: list[str] = [unguard(cell) for cell in row.dropna()]
    if delimiter == " " and len(names) > width:
        if re.fullmatch(r"[#%/!;]+|\w+:", names[0]):
            names = names[1:]
        if len(names) > width:  # units in brackets belong to the name before them
            names = re.split(r"\0", re.sub(r"\0(?=[\[(])", " ", "\0".join(names)))
    return [re.sub(r"^#+\s*", "", names[0]), *names[1:]]


def comments(text: pd.DataFrame, *, labelled: bool) -> Flags:
    """Rows that start with #, but for spreadsheet errors and, if `labelled`, labels such as #1."""
    marked: Flags = text[0].str.startswith("#").to_numpy(dtype=bool, copy=True)
    marked[marked] = ~matches(text[0][marked], MISSING + (r"|#\d.*" if labelled else ""))
    return marked


def note_skipped(text: pd.DataFrame, place: str, notes: list[str]) -> None:
    """Record that these rows were not used."""
    if len(text):
        notes.append(f"{row_list(text.index)} skipped {place}: {excerpt(text.iloc[0])}.")


def row_list(index: pd.Index) -> str:
    """Row numbers as the start of a sentence."""
    if len(index) == 1:
        return f"Row {index[0]}"
    if index[-1] - index[0] == len(index) - 1:
        return f"Rows {index[0]} to {index[-1]}"
    if len(index) <= 5:
        return f"Rows {', '.join(map(str, index))}"
    return f"{len(index):,} rows from {index[0]} to {index[-1]}"


def excerpt(row: pd.Series) -> str:
    """The start of a row, for a message."""
    line = " ".join(cell for cell in row.dropna() if cell)
    return repr(line if len(line) <= 50 else line[:49] + "…")
