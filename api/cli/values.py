"""Values of x and y, typed as arguments or listed in a file."""

import datetime as dt
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from bayescurve import inputs
from bayescurve.analysis.dataset import SECONDS, Axis
from bayescurve.cli import terminal
from bayescurve.inputs.domain import require_domain
from bayescurve.models.errors import InputError
from bayescurve.tables import Table, read_points

_UNITS = {"d": "day", "h": "hour", "min": "minute", "s": "second"}


def number(text: str) -> float | None:
    """The finite number that `text` spells, if it does."""
    with suppress(ValueError):
        if math.isfinite(value := float(text.replace("−", "-"))):
            return value
    return None


def duration(text: str) -> pd.Timedelta | None:
    """The length of time that `text` spells, if it does. A bare number has no unit, so is none."""
    with suppress(KeyError, ValueError, OverflowError):
        if re.fullmatch(r"-?\d+:\d\d:\d\d(\.\d+)?", text):
            return pd.Timedelta(text)
        if found := re.fullmatch(r"(.*?)\s*([a-z]+)", text.lower()):
            seconds = SECONDS[_UNITS.get(found[2], found[2].removesuffix("s"))]
            return pd.Timedelta(seconds=float(found[1]) * seconds)
    return None


def typed(text: str, axis: Axis) -> Any:
    """One point on `axis`: a number, a date, a duration, or a list with a number for each input."""
    if axis.origin is not None:
        return _date(text, axis.origin.tz)
    if axis.unit is not None:
        if (length := duration(text)) is None:
            raise InputError(f"{text!r} is not a duration such as 90min, '2.5 days' or 01:30:00")
        return length
    numbers, count = [number(part) for part in text.split(",")], len(axis.names)
    if len(numbers) == count and None not in numbers:
        return numbers if count > 1 else numbers[0]
    if count == 1:
        raise InputError(f"{text!r} is not a number such as 2.5 or -1e-3")
    raise InputError(f"{text!r} is not {count} numbers with commas between them, for {axis.name}")


def _date(text: str, zone: dt.tzinfo | None) -> pd.Timestamp:
    try:
        moment = pd.Timestamp(dt.datetime.fromisoformat(text))
    except ValueError as error:
        raise InputError(
            f"{text!r} is not a date such as 2024-01-31 or 2024-01-31T14:30"
        ) from error
    if (moment.tz is None) != (zone is None):
        remedy = "leave it out" if zone is None else "add its offset, as in 2024-01-31T14:30+01:00"
        raise InputError(f"{text!r} and the fit's x differ in having a time zone: {remedy}")
    return moment if zone is None else moment.tz_convert(zone)


def typed_points(texts: Sequence[str], axis: Axis, transform: str | None) -> pd.DataFrame:
    """A row for each argument, counted from 1, and a column for each input."""
    rows = pd.RangeIndex(1, len(texts) + 1)
    frame = pd.DataFrame([typed(text, axis) for text in texts], rows, list(axis.names))
    return _checked(frame, axis, transform)


def listed_points(
    source: str, axis: Axis, transform: str | None, gaps: bool = True, **request: Any
) -> tuple[pd.DataFrame, Table]:
    """The points in a file, by the rows that a person sees, and all that was read.

    With `gaps`, some may be missing.
    """
    if axis.unit is None:  # then 202401 is a number
        request.setdefault("dates", "none")
    table = read_points(source, prefer=axis.names, **request)
    for note in table.notes:
        terminal.say(f"{source}: {note}")
    return _checked(table.frame[list(table.x)], axis, transform, gaps), table


def _checked(
    frame: pd.DataFrame, axis: Axis, transform: str | None, gaps: bool = False
) -> pd.DataFrame:
    """Faults are found here, where the rows still have the numbers that the user knows."""
    name = ", ".join(frame.columns)
    require_domain(inputs.points(frame, axis, gaps=gaps), transform, name, frame.index)
    return frame


def sigma_column(text: str | None, role: str = "sigma") -> dict[str, str]:
    """The further column to read, where a flag names one and not a number or a duration."""
    return {} if text is None or (number(text), duration(text)) != (None, None) else {role: text}


def sigma_values(
    text: str | None, table: Table | None, role: str = "sigma", unit: str | None = None
) -> Any:
    """What such a flag gives: nothing, its column, or one value, which is a duration if `unit`."""
    if table is not None and role in table.extra:
        return table.frame[table.extra[role]]
    return None if text is None else typed(text, Axis(unit=unit))


def sources(*names: str | Path | None) -> list[Path | int]:
    """The files that a job reads, which it must not overwrite; standard input may be one."""
    return [0 if name == "-" else Path(name) for name in names if name is not None]
