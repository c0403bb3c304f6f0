"""What a user can say about a file, where the file itself leaves room for doubt."""

import re
import sys
from dataclasses import dataclass

from bayescurve.models.errors import InputError

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_MARKS = {"point": ".", "dot": ".", "comma": ","}


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each field is the command-line flag of that name; None leaves it to the file.

    Attributes
    ----------
    decimal : "." or "," (also "point", "comma")
    dates : "dmy", "mdy" or "ymd"; "none" keeps numbers such as 20240131 as numbers
    sheet : a sheet's name, or its number from 1
    delimiter : one character, or "tab", "comma", "semicolon", "space" (any run of blanks)
    encoding : a Python codec name
    header : the row that holds the column names; 0 if there is none
    rows : "FIRST:LAST", the rows that hold the data; either end may be left out
    """

    decimal: str | None = None
    dates: str | None = None
    sheet: str | int | None = None
    delimiter: str | None = None
    encoding: str | None = None
    header: int | None = None
    rows: str | None = None

    def __post_init__(self) -> None:
        separator = self.separator
        for flag, valid, expected in (
            ("decimal", self.mark in (None, ".", ","), "point or comma"),
            ("dates", self.dates in (None, "dmy", "mdy", "ymd", "none"), "dmy, mdy, ymd or none"),
            (
                "delimiter",
                separator is None or re.fullmatch(r"[\t !#-~]", separator),
                "one ASCII character other than a quote, or tab, space, comma or semicolon",
            ),
            ("header", self.header is None or self.header >= 0, "a row number, or 0 for no header"),
            (
                "rows",
                re.fullmatch(r"\d*:\d*", self.rows or ":") and self.span[0] <= self.span[1],
                "FIRST:LAST, such as 5:40, 5: or :40",
            ),
        ):
            if not valid:
                raise InputError(f"--{flag} must be {expected}, not {getattr(self, flag)!r}")

    @property
    def mark(self) -> str | None:
        """The decimal mark as a character."""
        return self.decimal and _MARKS.get(self.decimal, self.decimal)

    @property
    def separator(self) -> str | None:
        """The delimiter as a character."""
        return self.delimiter and _DELIMITERS.get(self.delimiter, self.delimiter)

    @property
    def span(self) -> tuple[int, int]:
        """The first and last row that may hold data."""
        first, last = (self.rows or ":").split(":")
        return max(int(first or 1), (self.header or 0) + 1), int(last or sys.maxsize)
