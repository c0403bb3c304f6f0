"""Columns of dates or durations: deciding the order of day and month, and converting them."""

import datetime as dt
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescurve.inputs.columns import refuse
from bayescurve.tables.cells import DATE, DURATION, LAP, MISSING, MONTH, matches
from bayescurve.tables.numbers import OUTSIDE

# Numbers that stand for a time: 202401, 20240131, 2024013110 and so on to the second, or 01.2024.
_COMPACT = (
    r"(?:18|19|20)\d\d(?:0[1-9]|1[0-2])(?:(?:0[1-9]|[12]\d|3[01])(?:[0-2]\d(?:[0-5]\d){0,2})?)?"
    r"|(?:0[1-9]|1[0-2])\.(?:19|20)\d\d"
)
_DOUBTFUL = r"\d\d?\W+\d\d?\W+\d.*"  # which field is the day?
_SHORT = rf"{MONTH}\W+\d\d|\d\d?\W*{MONTH}"  # Jan-24 or 24-Jan: a year, or a day?
_SERIAL = r"[2-6]\d{4}(?:[.,]\d+)?"  # a spreadsheet's days from 1954 to 2091
# Left to guess, pandas changes the order from row to row, and the century with today's date.
_FORMATS = ["%Y %m %d", "%Y %m", "%m %Y", "%d %b %Y", "%Y %b %d", "%b %d %Y", "%b %Y", "%Y %b"]
_FORMATS += ["%d %b %y", "%b %d %y", "%b %y", "%y %b"]
_ORDERS = {"dmy": ["%d %m %Y", "%d %m %y"], "mdy": ["%m %d %Y", "%m %d %y"], "ymd": ["%y %m %d"]}
_MONTHS = {"mär": "mar", "mrz": "mar", "mai": "may", "okt": "oct", "dez": "dec"}
_MONTHS |= {"q1": "jan", "q2": "apr", "q3": "jul", "q4": "oct"}
_FIRST = {"dmy": "day", "mdy": "month", "ymd": "year"}
_NO_YEAR = "may be a day with no year: add the year, or give --dates mdy if the number is the year"
_SWAPPED = "may have had day and month swapped by a spreadsheet: import it again, or give --dates"
_PASSED = (
    "may lie after {}: join the dates with --x DATE+TIME, count on as in {}, or take the times as "
    "they stand with --dates none"
)


@dataclass(eq=False)
class Dates:
    """Reads a column of dates. Once a block has settled the order of day and month, that holds."""

    given: str | None  # by --dates
    notes: list[str]
    order: str = ""

    def __call__(self, column: pd.Series) -> pd.Series:
        """Timestamps, NaT where missing. Differing offsets from UTC give times in UTC."""
        with suppress(pa.ArrowInvalid):  # plain ISO 8601
            text = pa.array(column.mask(column == ""))
            text[:10].cast(pa.timestamp("us"))  # Arrow is slow to fail on a whole column
            return pd.Series(text.cast(pa.timestamp("us")).to_numpy(False), column.index)
        parts = pc.extract_regex(pa.array(column), f"^(?:{DATE})$").flatten()
        day, clock, zones = (pd.Series(part.fill_null(""), column.index, "str") for part in parts)
        if not self.order and (doubtful := day[matches(day, _DOUBTFUL)]).size:
            self.order = self._order(column, doubtful.drop_duplicates())
        days, elapsed = _days(day, self.order or "dmy"), _elapsed(clock.replace("", "0:00"))
        if elapsed.dt.unit == "ns":
            far = (days.dt.year < 1678) | (days.dt.year > 2261)
            refuse(column, far, "is too far from today for a column with nanoseconds")
        times = days + elapsed.mask(elapsed >= pd.Timedelta(hours=25))
        unread = column[times.isna()]
        order = self.order and f" with the {_FIRST[self.order]} first (--dates)"
        refuse(unread, ~matches(unread, MISSING), f"is not a date{order}: {OUTSIDE}")
        offsets = {z: pd.Timestamp(f"2000-1-1 0:00 {z}").utcoffset() for z in zones.unique() if z}
        if not offsets:
            return times
        refuse(column, (zones == "") & times.notna(), "has no time zone, though other rows have")
        utc = (times - pd.to_timedelta(zones.map(offsets))).dt.tz_localize("UTC")
        distinct = set(offsets.values())
        return utc.dt.tz_convert(dt.timezone(distinct.pop()) if len(distinct) == 1 else dt.UTC)

    def _order(self, column: pd.Series, days: pd.Series) -> str:
        """The order that was given, or else the only one that fits all these days."""
        orders = ["dmy", "mdy"] + ["ymd"] * int(matches(days, r"\d\d-\d\d-\d\d").any())
        readings = {o: _days(days, o) for o in ([self.given] if self.given in _FIRST else orders)}
        order = max(readings, key=lambda order: readings[order].count())
        chosen, first = readings[order], _FIRST[order]
        is_dotted = days.str.contains(".", regex=False).all()  # then the day comes first
        for rival, reading in readings.items() if chosen.notna().all() and not is_dotted else ():
            why = f"may have the {first} or the {_FIRST[rival]} first: say which with --dates "
            differs = (reading != chosen) & reading.notna().all()
            refuse(column[days.index], differs, f"{why}{order} or --dates {rival}")
        # A spreadsheet that expects the other order converts days up to 12, and leaves the rest.
        iso = column.str.extract(r"^\d{4}-\d\d-(\d\d)", expand=False).astype(float)
        is_split = not self.given and iso.max() <= 12 < chosen.dt.day.min()
        refuse(column, iso.notna() & (is_split and column[iso.notna()].nunique() > 1), _SWAPPED)
        wraps = (chosen.diff().abs().dt.days > 90 * 365) & matches(days, r".*\D\d\d")
        refuse(column[days.index], wraps, "is a century from the last: give years four digits")
        if pd.notna(day := chosen.iloc[0]):
            example = f"{days.iloc[0]} is {day.date()}"
            self.notes.append(f"Column {column.name!r} has the {first} first: {example}.")
        return order


@dataclass(eq=False)
class Durations:
    """Reads hours:minutes or hours:minutes:seconds; a time of day is the time since midnight."""

    is_clock: bool  # then passing midnight would put the morning before the evening
    is_lap: bool  # then two fields are minutes:seconds, and it is the hour that may pass
    latest: pd.Timedelta | None = None

    def __call__(self, column: pd.Series) -> pd.Series:
        text = column.where(matches(column, DURATION))
        if self.is_lap:
            text = text.str.replace(r"^(-?)(\d+:[\d.,]+)$", r"\1 0:\2", regex=True)
        times = _elapsed(text.mask(matches(text, LAP)))
        refuse(column, times.isna() & ~matches(column, MISSING), f"is not a time: {OUTSIDE}")
        if self.is_clock and len(known := times.dropna()):
            before = known.shift(fill_value=self.latest)
            turn = pd.Timedelta(hours=1 if self.is_lap else 24)
            why = _PASSED.format(*("the hour", "61:30.5") if self.is_lap else ("midnight", "25:30"))
            refuse(column[known.index], (before - known > turn / 2) & (before < turn), why)
            self.latest = known.iloc[-1]
        return times


def _compact(column: pd.Series, first: str) -> pd.Series:
    """Each cell has the fields of the `first`."""
    form = "%m.%Y" if "." in first else "%Y%m%d%H%M%S"[: len(first) - 2]
    times = pd.to_datetime(column.where(matches(column, _COMPACT)), format=form, errors="coerce")
    wrong = (times.isna() | (column.str.len() != len(first))) & ~matches(column, MISSING)
    refuse(column, wrong, "is not a date as those above are: --dates none reads numbers")
    return times.dt.as_unit("us")


def time_reader(
    top: pd.Series, column: pd.Series, dates: str | None, is_x: bool, notes: list[str]
) -> Callable[[pd.Series], pd.Series] | None:
    """For a column whose `top` values are mostly dates, or times; else None."""
    name = f"Column {column.name!r}"
    if matches(top, DURATION).mean() > 0.5:
        if (is_lap := bool(matches(column, LAP).any())) or matches(top, r"-?\d+:\d\d").any():
            notes.append(f"{name} is read as {'minutes:seconds' if is_lap else 'hours:minutes'}.")
        return Durations(is_x and dates != "none", is_lap)
    if matches(top, DATE).mean() > 0.5:
        if (months := top[matches(top, _SHORT)].drop_duplicates()).size:
            # A year mostly stays while the month changes, or is too large or small to be a day.
            numbers = months.str.replace(r"\D", "", regex=True).astype(int)
            stays = 2 * (numbers.diff() == 0).sum() >= max(len(months) - 2, 1)
            refuse(months, numbers.between(1, 31).all() and not (stays or dates), _NO_YEAR)
            notes.append(f"{name} is read as months and years.")
        years = top.drop_duplicates().str.extract(r"^(\d{4})[-/](\d\d)$").astype(float)
        is_fiscal = len(years) > 1 and ((years[0] + 1) % 100 == years[1]).all()
        refuse(top, is_fiscal, "looks like a span of two years, not a month: give the first year")
        return Dates(dates, notes)
    if dates != "none" and (is_x or dates):  # numbers that may stand for days
        is_compact = all(matches(cells, f"{_COMPACT}|{MISSING}").all() for cells in (top, column))
        if is_compact and not matches(top, r"1\d\..*").all():  # 10.2024 needs 09.2024 beside it
            notes.append(f"{name} is read as dates; --dates none keeps {top.iloc[0]} a number.")
            return partial(_compact, first=top.iloc[0])
        if re.search("(?i)dat[eu]", name) and matches(top, _SERIAL).all():
            notes.append(f"{name} stays numbers; if they count days, format them as dates.")
    return None


def _days(text: pd.Series, order: str) -> pd.Series:
    """NaT where there is no such day. A month alone means its first day."""
    codes, distinct = pd.factorize(text)
    split = (re.findall(r"\d+|q\d|(?<![a-zä])[a-zä]{3}", day.lower()) for day in distinct)
    fields = np.array([" ".join(_MONTHS.get(field, field) for field in day) for day in split])
    days = np.full(len(fields), np.datetime64("NaT", "us"))
    for form in (*_ORDERS[order], *_FORMATS):
        if (unread := np.isnat(days) & (fields != "")).any():
            days[unread] = pd.to_datetime(fields[unread], format=form, errors="coerce")
    return pd.Series(days[codes], text.index)


def _elapsed(clock: pd.Series) -> pd.Series:
    """Times such as 10:30, 25:30:15,5 or 1:05 pm, since midnight."""
    codes, distinct = pd.factorize(clock, use_na_sentinel=False)
    text = pd.Series(distinct).str.lower()
    plain = text.str.replace("[ \u202f]?[ap]\\.?m\\.?$", "", regex=True)
    full = plain.str.replace(r"^([^:]*:\d\d)$", r"\1:00", regex=True)
    full = full.str.replace(r"(:\d+:\d\d)[.,:](\d{1,9})\d*", r"\1.\2", regex=True)
    times, noon = pd.to_timedelta(full, errors="coerce"), np.timedelta64(12, "h")
    times = times.where(plain == text, times % noon + text.str.contains("p").astype(int) * noon)
    return times.take(codes).set_axis(clock.index)
