"""Does an example give what a page of the manual shows?

Words must be the same, and `...` stands for any text. A whole number must be the same too. Any
other may miss by its rounding, and by its Monte Carlo error if its row of a table has an `err`.
One with no `err` may be one off in its last digit, so a page shows only its settled digits.
"""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
from montecarlo import assert_within
from scipy import stats

NUMBER = re.compile(r"(?<![\w.])(-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?)")
EFFECTIVE_DRAWS = 4000  # the default. Most answers average closed forms over them, and err far less


def quantile_error(p):
    """The Monte Carlo error of a Gaussian's quantile, in standard deviations."""
    return np.sqrt(p * (1 - p) / EFFECTIVE_DRAWS) / stats.norm.pdf(stats.norm.ppf(p))


# In units of `err`, which is itself half the distance between two quantiles.
ERRORS = {
    "estimate": quantile_error(0.5),
    "err": quantile_error(stats.norm.cdf(1)) / np.sqrt(2),
    "lower": quantile_error(0.025),
    "upper": quantile_error(0.975),
}


def assert_output(shown, found):
    """`found` is a DataFrame, what a terminal got, or any other value."""
    if isinstance(found, pd.DataFrame) or is_table(str(found)):
        assert_table(read_table(shown), found)
    else:
        assert_text(shown, str(found))


def assert_comment(comment, found):
    """A comment gives a whole value, or columns of a table: `estimate 0.5 and 2.6, err 0.04`."""
    if not isinstance(found, pd.DataFrame):
        assert_text(comment, str(found))
        return
    columns = (part.split(maxsplit=1) for part in comment.split(", "))
    assert_table({name: cells.split(" and ") for name, cells in columns}, found)


def assert_table(shown, found):
    """A page may leave out columns, but no rows."""
    found = columns_of(found) if isinstance(found, pd.DataFrame) else read_table(found)
    for name, cells in shown.items():
        assert name in found, f"there is no column {name!r}"
        assert len(cells) == len(found[name]), f"there are {len(found[name])} rows"
        for row, cell in enumerate(cells):
            assert_text(cell, found[name][row], error_of(found, name, row))


def error_of(table, name, row):
    """The Monte Carlo error of a cell, or None if the table does not tell it."""
    if "limit" in table and name in ("x", "y"):  # a limit is a multiple of a band's half-width
        return abs(float(table[name][row])) * ERRORS["upper"] / stats.norm.ppf(0.975)
    stem, _, part = name.rpartition("_")
    if part not in ERRORS:
        stem, part = name, "estimate"
    own = ["err", "curve_err"] if not stem else [f"{stem}_err"]
    errs = [table[column][row] for column in own if column in table]
    return ERRORS[part] * float(errs[0]) if errs and NUMBER.fullmatch(errs[0]) else None


def assert_text(shown, found, error=None):
    parts, found = NUMBER.split(" ".join(shown.split())), " ".join(found.split())
    words = (".*?".join(map(re.escape, part.split("..."))) for part in parts[::2])
    match = re.fullmatch(NUMBER.pattern.join(words), found)
    assert match, f"the page has {shown!r}, and the example gives {found!r}"
    for pair in zip(parts[1::2], match.groups(), strict=True):
        assert_number(*(Decimal(number.replace(",", "")) for number in pair), error)


def assert_number(shown, found, error):
    units = [10.0 ** number.as_tuple().exponent for number in (shown, found)]
    if error is not None:  # the page's own run was sampled too
        assert_within(found, shown, error, error, slack=sum(units) / 2)
    elif units == [1, 1]:
        assert found == shown, f"{found} is not {shown}"
    else:
        assert abs(found - shown) <= Decimal(str(max(units))), f"{found} is not {shown}"


def columns_of(frame):
    named = frame.reset_index(drop=frame.index.name is None)
    return {name: ["NaN" if pd.isna(v) else str(v) for v in named[name]] for name in named}


def cells_of(line):
    return re.split(r" {2,}", line.strip())


def is_table(text):
    names = cells_of(text.partition("\n")[0])
    return len(names) > 1 and all(name.isidentifier() for name in names)


def read_table(text):
    """Cells lie two or more blanks apart, and only the last ones of a row may be empty."""
    names, *rows = map(cells_of, text.strip().splitlines())
    assert all(len(row) <= len(names) for row in rows), "a row has more cells than the header"
    return {name: [row[j] if j < len(row) else "" for row in rows] for j, name in enumerate(names)}
