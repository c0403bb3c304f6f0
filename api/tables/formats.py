"""One column, block after block: what its first cells hold, the rest must hold too."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from bayescurve.tables.cells import Cells
from bayescurve.tables.request import Request

type Reader = Callable[[pd.Series, Format], pd.Series]  # gets no missing cell, and leaves none
OUTSIDE = "correct it, or give it to --missing; if the row is no data, use --rows or --header"


@dataclass(eq=False)
class Format:
    """What is known of column `j`. A field from `read` on is set by the first block to need it."""

    table: Cells  # its first rows
    request: Request
    j: int
    is_x: bool
    notes: list[str]
    read: Reader | None = None
    mark: str = ""  # the decimal one
    marked: pd.Series | None = None  # the block that settled it
    order: str = ""  # of day, month and year
    latest: pd.Timedelta | None = None  # the last duration so far

    def say(self, column: pd.Series, words: str) -> None:
        """One example of how a cell was read serves for the whole column."""
        note = f"Column {column.name!r}{words}"
        if not any(said.startswith(note.partition(" row ")[0]) for said in self.notes):
            self.notes.append(note)
