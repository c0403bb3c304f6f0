"""A grid of cells as a person sees them, and what each cell looks like."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescurve.models.arrays import Flags

# Patterns are in the syntax that Python's `re` and Arrow's RE2 share.
MISSING = (
    r"(?i:|n[./]?a\.?|[-+]?nan|nat|<na>|null|none|nil|missing|k\. ?a\.|\\n|[-–—]{1,3}|[?.]"
    r"|#(?:n/a|nv|na|[a-z/0]+[!?]))"
)
CLOCK = (
    r"(?P<hour>\d{1,6}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
    "(?:[ \u202f]?(?P<half>[AaPp])\\.?[Mm]\\.?)?"
)
_MONTH = r"(?i:jan|feb|m[aä]r|mrz|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\. ?\d\d?\. ?\d\d(?:\d\d)?"
    r"|(?:1[6-9]|2[01])\d\d[-/]\d\d|\d\d?/(?:19|20)\d\d"
    rf"|\d\d?\.?[- ]?{_MONTH}[- ]?\d\d(?:\d\d)?|{_MONTH}(?: \d\d?,?)?[- ]\d{{4}}"
)
DATE = rf"(?P<day>{_DAY})(?:(?:T|,? +){CLOCK} ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
DURATION = rf"(?:(?P<days>-?\d{{1,4}}) days?,? \+?)?(?P<sign>-)?{CLOCK}"
SYMBOL = "[%€$£¥]"
SPACERS = " \u00a0\u202f\u2009'’"  # between thousands, with either decimal mark

BLANK, ABSENT, VALUE, TEXT = " ", "m", "v", "t"


def number_pattern(decimal: str) -> str:
    """Numbers with this decimal mark, with or without separators between the thousands."""
    groups = SPACERS + ("," if decimal == "." else ".")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d+)?|[{decimal}]\d+" + (
        r"|\d+\.)" if decimal == "." else ")"
    )
    return rf"[-+−–]?(?:{digits}(?:[eEdD][-+−]?\d+)?|(?i:inf|infinity))"


_NUMBER = f"(?:{SYMBOL} ?)?(?:{number_pattern('.')}|{number_pattern(',')})(?:[ \u00a0]?{SYMBOL})?"
_VALUE = re.sub(r"\?P<\w+>", "?:", f"{_NUMBER}|{DATE}|{DURATION}")


@dataclass(frozen=True)
class Cells:
    """A block of rows.

    Attributes
    ----------
    text : DataFrame
        Trimmed strings, null beyond the end of a row. The index is the row's number in the
        file; the columns count from 0.
    delimiter : str or None
        " " for runs of blanks, "" for a file of one column, None for a sheet.
    stored : DataFrame or None
        The numbers that a sheet holds as numbers, to which no decimal mark applies.
    """

    text: pd.DataFrame
    delimiter: str | None = None
    stored: pd.DataFrame | None = None


def text_frame(columns: Sequence[pa.Array], rows: Sequence[int]) -> pd.DataFrame:
    """Columns of strings as the `text` of `Cells`, without the rows that hold nothing."""
    padding = " \t\n\0\x1a\u00a0\u200b\ufeff"
    trimmed = [pc.utf8_trim(column, padding) for column in columns]
    frame = pd.DataFrame({j: pd.array(column, dtype="str") for j, column in enumerate(trimmed)})
    frame.index = pd.Index(rows, dtype=np.int64)
    filled = np.zeros(len(frame), dtype=bool)
    for column in trimmed:
        filled |= np.asarray(pc.not_equal(column, "").fill_null(False))
    return frame if filled.all() else frame[filled]


def matches(text: pd.Series | pa.Array, pattern: str) -> Flags:
    """Which strings match `pattern` from end to end; a null counts as empty."""
    strings = pa.array(text, pa.large_string()) if isinstance(text, pd.Series) else text
    found = pc.match_substring_regex(strings.fill_null(""), f"(?s)^(?:{pattern})$")
    return np.array(found, dtype=bool)


def looks(text: pd.DataFrame | list[list[str]]) -> list[str]:
    """One string a row, with a letter for each cell: BLANK, ABSENT, VALUE or TEXT."""
    if isinstance(text, list):
        grid = np.array(list(zip_longest(*text, fillvalue="")), dtype=object).T
    else:
        grid = text.to_numpy(dtype=object, na_value="")
    flat = pa.array(grid.ravel(), pa.string())
    tests = [matches(flat, pattern) for pattern in ("", MISSING, _VALUE)]
    letters = np.select(tests, [BLANK, ABSENT, VALUE], TEXT).reshape(grid.shape)
    return ["".join(row) for row in letters.tolist()]


def usual_look(rows: Sequence[str]) -> tuple[str, float]:
    """The look of a typical data row, and the weight of the evidence for it.

    Rows of values alone outweigh rows with words, and rows of two or more values outweigh
    the "name, value" pairs that instruments write above their data.
    """
    scores = {"": 0.0}
    for look, count in Counter(rows).items():
        if values := look.count(VALUE):
            scores[look] = count * values / (values + look.count(TEXT)) * (6 if values > 1 else 1)
    return max(scores.items(), key=lambda item: item[1])


def usable_columns(top: pd.DataFrame) -> dict[int, bool]:
    """The columns that hold values, even faulty ones, with True for those that hold times."""
    usable = {}
    for j, look in zip(top.columns, looks(top.T), strict=True):
        faulty = matches(top[j], r"\W*\d.*").sum() if TEXT in look else 0
        if 2 * max(look.count(VALUE), faulty) >= look.count(VALUE) + look.count(TEXT) > 0:
            usable[j] = bool(matches(top[j], DATE).any() or matches(top[j], DURATION).any())
    return usable
