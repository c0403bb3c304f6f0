"""A table of answers for a person: aligned, and each number rounded to its uncertainty."""

import math

import pandas as pd

from bayescurve.analysis.answers.limits import written
from bayescurve.analysis.escaping import printable
from bayescurve.analysis.formatting import percent, rough, to_error


def readable(answers: pd.DataFrame) -> str:
    """The lines of the table, under its column names."""
    from rich.cells import cell_len

    columns = []
    for name, values in answers.items():
        cells = [printable(str(name)), *_cells(answers, str(name))]
        width = max(map(cell_len, cells))
        pad = str.ljust if values.dtype.kind == "O" else str.rjust
        columns.append([pad(cell, width - cell_len(cell) + len(cell)) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _cells(answers: pd.DataFrame, name: str) -> list[str]:
    column, errors = answers[name], _errors(answers, name)
    if column.dtype.kind in "mM":
        if errors is not None:
            column = pd.Series(map(_rounded_time, column, errors), dtype=column.dtype)
        texts = column.astype("str").tolist()
    elif column.dtype.kind != "f":
        texts = [printable(str(value)) for value in column]
    elif name == "probability":
        texts = list(map(percent, column))
    elif "limit" in answers:
        texts = written(column.to_numpy())
    elif errors is None:
        digits = 6 if "readings" in answers else 12  # a mean of readings, or what was given
        texts = [f"{value:.{digits}g}" for value in column]
    elif name.endswith("err") or name == "expanded":
        texts = list(map(rough, column))
    else:
        # Where the error is unbounded, four digits say enough.
        texts = list(map(to_error, column, errors.where(errors < math.inf, column.abs() / 100)))
    return ["-" if absent else text for text, absent in zip(texts, column.isna(), strict=True)]


def _errors(answers: pd.DataFrame, name: str) -> pd.Series | None:
    """The uncertainty of a column, from the err beside it; None for one that was given."""
    stem, _, part = name.rpartition("_")
    if part in ("lower", "upper", "err", "expanded"):
        candidates = [f"{stem}_err" if stem else "err"]
    else:
        candidates = [f"{name}_err", *["err", "curve_err"] * (name == "estimate")]
    return next((answers[other] for other in candidates if other in answers), None)


def _rounded_time(time: pd.Timestamp | pd.Timedelta, err: pd.Timedelta) -> object:
    """To the largest of the clock's units that is within half the error."""
    if pd.isna(time) or pd.isna(err):
        return time
    units = [pd.Timedelta(1, unit) for unit in ("D", "h", "min", "s", "ms", "us")]
    unit = next((unit for unit in units if 2 * unit <= err), units[-1])
    zone = getattr(time, "tz", None)  # on whose clock an hour may come twice, or never
    return time.round(unit) if zone is None else time.tz_convert("UTC").round(unit).tz_convert(zone)
