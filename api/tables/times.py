"""Columns of dates or durations: deciding the order of day and month, and converting them."""

import datetime as dt
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescurve.inputs.columns import refuse
from bayescurve.tables.cells import DATE, DURATION, MISSING, matches, sample
from bayescurve.tables.numbers import OUTSIDE

COMPACT = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
DOUBTFUL = r"\d\d?\W+\d\d?\W+\d.*"  # which field is the day?
_SERIAL = r"[2-6]\d{4}(?:[.,]\d+)?"  # a spreadsheet's days from 1954 to 2091
# Left to guess, pandas changes the order from row to row, and the century with today's date.
_FORMATS = ["%Y %m %d", "%Y %m", "%m %Y", "%d %b %Y", "%d %b %y", "%Y %b %d", "%b %d %Y", "%b %Y"]
_ORDERS = {"dmy": ["%d %m %Y", "%d %m %y"], "mdy": ["%m %d %Y", "%m %d %y"], "ymd": ["%y %m %d"]}
_GERMAN = {"mär|mrz": "mar", "mai": "may", "okt": "oct", "dez": "dec"}
_FIRST = {"dmy": "day", "mdy": "month", "ymd": "year"}
_MIDNIGHT = (
    "may lie after midnight, on the next day: join the dates with --x DATE+TIME, count on as in "
    "25:30, or take the times as they stand with --dates none"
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
            stamps = pa.array(column.mask(column == "")).cast(pa.timestamp("us"))
            return pd.Series(stamps.to_numpy(zero_copy_only=False), column.index)
        day, clock, zones = _parts(column)
        if not self.order and (doubtful := day[matches(day, DOUBTFUL)]).size:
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
        if pd.notna(day := chosen.iloc[0]):
            example = f"{days.iloc[0]} is {day.date()}"
            self.notes.append(f"Column {column.name!r} has the {first} first: {example}.")
        return order


@dataclass(eq=False)
class Durations:
    """Reads hours:minutes or hours:minutes:seconds; a time of day is the time since midnight."""

    is_clock: bool  # then passing midnight would put the morning before the evening
    latest: pd.Timedelta | None = None

    def __call__(self, column: pd.Series) -> pd.Series:
        times = _elapsed(column.where(matches(column, DURATION)))
        refuse(column, times.isna() & ~matches(column, MISSING), f"is not a time: {OUTSIDE}")
        if self.is_clock and len(known := times.dropna()):
            before, day = known.shift(fill_value=self.latest), pd.Timedelta(days=1)
            refuse(column[known.index], (before - known > day / 2) & (before < day), _MIDNIGHT)
            self.latest = known.iloc[-1]
        return times


def _compact(column: pd.Series) -> pd.Series:
    times = pd.to_datetime(column.where(matches(column, COMPACT)), format="%Y%m%d", errors="coerce")
    wrong = times.isna() & ~matches(column, MISSING)
    refuse(column, wrong, "is not a date as those above are: --dates none reads numbers")
    return times.dt.as_unit("us")


def time_reader(
    column: pd.Series, dates: str | None, is_x: bool, notes: list[str]
) -> Callable[[pd.Series], pd.Series] | None:
    """For a column in which most cells are dates, or times; else None."""
    top, name = sample(column, MISSING, matching=False), f"Column {column.name!r}"
    if 2 * matches(top, DURATION).sum() > len(top):
        if matches(top, r"-?\d+:\d\d").any():
            notes.append(f"{name} is read as hours:minutes.")
        return Durations(is_clock=is_x and dates != "none")
    if len(top) and dates != "none" and (is_x or dates):  # numbers that may stand for days
        if all(matches(cells, f"{COMPACT}|{MISSING}").all() for cells in (top, column)):
            notes.append(f"{name} is read as dates; --dates none keeps {top.iloc[0]} a number.")
            return _compact
        if re.search("(?i)dat[eu]", name) and matches(top, _SERIAL).all():
            notes.append(f"{name} stays numbers; if they count days, format them as dates.")
    return Dates(dates, notes) if 2 * matches(top, DATE).sum() > len(top) else None


def _parts(column: pd.Series) -> list[pd.Series]:
    """The day, the clock and the zone of each date; "" for what it lacks."""
    parts = pc.extract_regex(pa.array(column), f"^(?:{DATE})$").flatten()
    return [pd.Series(pd.array(part.fill_null(""), dtype="str"), column.index) for part in parts]


def _days(text: pd.Series, order: str) -> pd.Series:
    """NaT where there is no such day. A month alone means its first day."""
    codes, distinct = pd.factorize(text)
    fields = pd.Series(distinct).str.lower().replace(_GERMAN, regex=True)
    fields = fields.str.replace(r"([a-z]{3})[a-z]*", r" \1 ", regex=True)
    fields = fields.str.replace(r"\W+", " ", regex=True).str.strip()
    days = pd.Series(pd.NaT, fields.index, "datetime64[us]")
    for form in (*_FORMATS, *_ORDERS[order]):
        days = days.fillna(pd.to_datetime(fields[days.isna()], format=form, errors="coerce"))
    return days.take(codes).set_axis(text.index)


def _elapsed(clock: pd.Series) -> pd.Series:
    """Times such as 10:30, 25:30:15,5 or 1:05 pm, since midnight."""
    codes, distinct = pd.factorize(clock, use_na_sentinel=False)
    text = pd.Series(distinct).str.lower()
    plain = text.str.replace("[ \u202f]?[ap]\\.?m\\.?$", "", regex=True)
    full = plain.str.replace(r"^([^:]*:\d\d)$", r"\1:00", regex=True)
    full = full.str.replace(r"(:\d\d)[.,](\d{1,9})\d*", r"\1.\2", regex=True)
    times, noon = pd.to_timedelta(full, errors="coerce"), np.timedelta64(12, "h")
    times = times.where(plain == text, times % noon + text.str.contains("p").astype(int) * noon)
    return times.take(codes).set_axis(clock.index)
