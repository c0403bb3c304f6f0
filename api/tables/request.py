"""What a user says about a file: the columns, and whatever the file itself leaves in doubt."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bayescurve.models.errors import InputError
from bayescurve.tables.cells import MISSING

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_MARKS = {"point": ".", "dot": ".", "comma": ","}


@dataclass(frozen=True, kw_only=True)
class Request:
    """From `decimal` on, each field is the command-line flag of that name.

    Attributes
    ----------
    x, y : names, or numbers from 1; "date+time" joins two. They may be left out where clear
    extra : further columns of values by role, such as ``{"sigma": "u"}``
    labels : columns to keep as text
    points : asks for x alone, and is the flag by which messages call it
    prefer : the names to try for x where it is not given
    """

    x: Sequence[str] = ()
    y: str | None = None
    extra: Mapping[str, str] = field(default_factory=dict)
    labels: Sequence[str] = ()
    points: str | None = None
    prefer: Sequence[str] = ()
    decimal: str | None = None
    dates: str | None = None
    sheet: str | int | None = None
    delimiter: str | None = None
    encoding: str | None = None
    header: int | None = None
    rows: str | None = None
    missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        is_character = self.separator is None or re.fullmatch(r"[\t !#-~]", self.separator)
        is_span = re.fullmatch(r"\d*:\d*", self.rows or ":") and self.span[0] <= self.span[1]
        for flag, valid, expected in (
            ("decimal", self.mark in (None, ".", ","), "point or comma"),
            ("dates", self.dates in (None, "dmy", "mdy", "ymd", "none"), "dmy, mdy, ymd or none"),
            ("delimiter", is_character, "tab, space, comma, semicolon or one ASCII non-quote"),
            ("header", self.header is None or self.header >= 0, "a row number, or 0 for no header"),
            ("rows", is_span, "FIRST:LAST, such as 5:40, 5: or :40"),
        ):
            if not valid:
                raise InputError(f"--{flag} must be {expected}, not {getattr(self, flag)!r}")

    @property
    def wanted(self) -> list[str]:
        """The names that the header must hold."""
        given = [*self.x, *filter(None, [self.y]), *self.extra.values(), *self.labels]
        return [name for name in given if not name.strip().isdecimal()]

    @property
    def least(self) -> int:
        """The number of columns of values that the table must have."""
        return 1 if self.points else 2

    @property
    def absent(self) -> str:
        """The pattern of a missing value."""
        return "|".join([MISSING, *map(re.escape, self.missing)])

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
