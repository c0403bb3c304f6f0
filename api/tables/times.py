"""Columns of dates or durations: deciding the order of day and month, and converting them."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescurve.inputs.columns import refuse
from bayescurve.tables.cells import DATE, DURATION, LAP, MONTH, SAMPLE, matches
from bayescurve.tables.formats import OUTSIDE, Format, Reader

# Numbers that stand for a time: 202401, 20240131, 2024013110 and so on to the second, or 01.2024.
_COMPACT = (
    r"(?:18|19|20)\d\d(?:0[1-9]|1[0-2])(?:(?:0[1-9]|[12]\d|3[01])(?:[0-2]\d(?:[0-5]\d){0,2})?)?"
    r"|(?:0[1-9]|1[0-2])\.(?:19|20)\d\d"
)
_DOUBTFUL = r"\d\d?\W+\d\d?\W+\d.*"  # which field is the day?
_SHORT = rf"{MONTH}\W+\d\d|\d\d?\W*{MONTH}"  # Jan-24 or 24-Jan: a year, or a day?
_SERIAL = r"[2-6]\d{4}(?:[.,]\d+)?"  # a spreadsheet's days from 1954 to 2091
_ISO = r"\d{4}-\d\d-\d\d(?:[T ](?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d{1,6})?)?)?"
_NAMES = "jan|q1 feb mar|mär|mrz apr|q2 may|mai jun jul|q3 aug sep oct|okt|q4 nov dec|dez"
_MONTHS = {name: k for k, names in enumerate(_NAMES.split(), 1) for name in names.split("|")}
_FIRST = {"dmy": "day", "mdy": "month", "ymd": "year"}
_NO_YEAR = "may be a day with no year: add the year, or give --dates mdy if the number is the year"
_SWAPPED = "may have had day and month swapped by a spreadsheet: import it again, or give --dates"
_PASSED = (
    "may lie after {}: join the dates with --x DATE+TIME, count on as in {}, or take the times as "
    "they stand with --dates none"
)
_HOUR = pd.Timedelta(hours=1)


def time_reader(column: pd.Series, form: Format) -> Reader | None:
    """For a column whose first values are mostly dates, or times; else None."""
    top, given = column.head(SAMPLE), form.request.dates
    if matches(top, DURATION).mean() > 0.5:
        if (is_lap := matches(column, LAP).any()) or matches(top, r"-?\d+:\d\d").any():
            form.say(top, f" is read as {'minutes:seconds' if is_lap else 'hours:minutes'}.")
        return partial(_durations, is_lap=bool(is_lap))
    if matches(top, DATE).mean() > 0.5:
        if (months := top[matches(top, _SHORT)].drop_duplicates()).size:
            # A year mostly stays while the month changes, or is too large or small to be a day.
            numbers = months.str.replace(r"\D", "", regex=True).astype(int)
            stays = 2 * (numbers.diff() == 0).sum() >= max(len(months) - 2, 1)
            refuse(months, numbers.between(1, 31).all() and not (stays or given), _NO_YEAR)
            form.say(top, " is read as months and years.")
        years = top.drop_duplicates().str.extract(r"^(\d{4})[-/](\d\d)$").astype(float)
        is_fiscal = len(years) > 1 and ((years[0] + 1) % 100 == years[1]).all()
        refuse(top, is_fiscal, "looks like a span of two years, not a month: give the first year")
        return _dates
    if given != "none" and (form.is_x or given):  # numbers that may stand for days
        is_compact = all(matches(cells, _COMPACT).all() for cells in (top, column))
        if is_compact and not matches(top, r"1\d\..*").all():  # 10.2024 needs 09.2024 beside it
            form.say(top, f" is read as dates; --dates none keeps {top.iloc[0]} a number.")
            return partial(_compact, first=top.iloc[0])
        if re.search("(?i)dat[eu]", top.name) and matches(top, _SERIAL).all():
            form.say(top, " stays numbers; if they count days, format them as dates.")
    return None


def _dates(column: pd.Series, form: Format) -> pd.Series:
    """Timestamps. Differing offsets from UTC give times in UTC."""
    text, elapsed, zones = column, pd.Series(0 * _HOUR, column.index), column[:0]
    if not matches(column, _ISO).all():
        parts = pc.extract_regex(pa.array(column), f"^(?:{DATE})$").flatten()
        day, clock, zones = (pd.Series(part.fill_null(""), column.index, "str") for part in parts)
        if not form.order and (doubtful := day[matches(day, _DOUBTFUL)]).size:
            form.order = _order(column, doubtful.drop_duplicates(), form)
        text = _iso(day, form.order) + zones.mask(zones.isin(["UTC", "GMT"]), "Z")
        elapsed = _elapsed(clock.replace("", "0:00"))
    days, order = _parse(text), form.order and f" with the {_FIRST[form.order]} first (--dates)"
    refuse(column, days.isna() | ~(elapsed < 25 * _HOUR), f"is not a date{order}: {OUTSIDE}")
    far = elapsed.dt.unit == "ns" and ~days.dt.year.between(1678, 2261)
    refuse(column, far, "is too far from today for a column with nanoseconds")
    refuse(column, (zones == "") & (zones != "").any(), "has no time zone, though other rows have")
    zone = "UTC" if zones.nunique() > 1 else pd.Timestamp(text.iloc[0]).tz
    times = (days + elapsed).dt.tz_convert(zone)
    _refuse_turns(column, times, form)
    return times


def _order(column: pd.Series, days: pd.Series, form: Format) -> str:
    """The order that was given, or else the only one that fits all these days."""
    given = form.request.dates
    orders = ["dmy", "mdy"] + ["ymd"] * int(matches(days, r"\d\d-\d\d-\d\d").any())
    readings = {o: _parse(_iso(days, o)) for o in ([given] if given in _FIRST else orders)}
    order = max(readings, key=lambda order: readings[order].count())
    chosen, first = readings[order], _FIRST[order]
    is_dotted = days.str.contains(".", regex=False).all()  # then the day comes first
    for rival, reading in readings.items():
        if reading.notna().all() and not is_dotted:
            why = f"may have the {first} or the {_FIRST[rival]} first: say which with --dates "
            refuse(column[days.index], reading != chosen, f"{why}{order} or --dates {rival}")
    # A spreadsheet that expects the other order converts days up to 12, and leaves the rest.
    iso = column[matches(column, _ISO)]
    is_split = iso.nunique() > 1 and int(iso.str[8:10].max()) <= 12 < chosen.dt.day.min()
    refuse(iso, is_split and not given, _SWAPPED)
    wraps = (chosen.diff().abs().dt.days > 90 * 365) & matches(days, r".*\D\d\d")
    refuse(column[days.index], wraps, "is a century from the last: give years four digits")
    form.say(column, f" has the {first} first: {days.iloc[0]} is {str(chosen.iloc[0])[:10]}.")
    return order


def _durations(column: pd.Series, form: Format, is_lap: bool) -> pd.Series:
    """A time of day is the time since midnight. With `is_lap`, two fields are minutes:seconds."""
    text = column.where(matches(column, DURATION))
    if is_lap:
        text = text.str.replace(r"^(-?)(\d+:[\d.,]+)$", r"\1 0:\2", regex=True)
    times = _elapsed(text.mask(matches(text, LAP)))
    refuse(column, times.isna(), f"is not a time: {OUTSIDE}")
    _refuse_turns(column, times, form, is_lap)
    form.latest = times.iloc[-1]
    return times


def _refuse_turns(column: pd.Series, times: pd.Series, form: Format, is_lap: bool = False) -> None:
    """An x that falls by over half a turn of its clock may have gone on into the next turn."""
    before = times.shift(fill_value=form.latest)
    if not form.is_x or form.request.dates == "none" or not (before > times).any():
        return
    clock = times - times.dt.normalize() if times.dtype.kind == "M" else times
    hours, fall = clock / _HOUR, (before - times) / _HOUR
    if hours.between(1, 13, "left").all():  # as on a 12-hour clock that lacks AM and PM
        refuse(column, fall.between(6, 12, "neither"), _PASSED.format("noon", "13:30"))
    if times.dtype.kind == "m":
        turn, *words = (1, "the hour", "61:30.5") if is_lap else (24, "midnight", "25:30")
        refuse(column, (fall > turn / 2) & (hours + fall < turn), _PASSED.format(*words))


def _compact(column: pd.Series, _: Format, first: str) -> pd.Series:
    """Each cell has the fields of the `first`."""
    fields = "%m.%Y" if "." in first else "%Y%m%d%H%M%S"[: len(first) - 2]
    times = _parse(column.where(matches(column, _COMPACT)), fields).dt.tz_convert(None)
    wrong = times.isna() | (column.str.len() != len(first))
    refuse(column, wrong, "is not a date as those above are: --dates none reads numbers")
    return times


def _parse(text: pd.Series, fields: str = "ISO8601") -> pd.Series:
    """Times in UTC, NaT where there is no such day."""
    return pd.to_datetime(text, format=fields, errors="coerce", utc=True).dt.as_unit("us")


def _iso(days: pd.Series, order: str) -> pd.Series:
    """Midnight of each day, with the year first. A month alone means its first day.

    Left to guess, pandas changes the order from row to row, and the century with today's date.
    """

    def spelt(text: str) -> str:
        named = [_MONTHS[name] for name in re.findall(r"q\d|(?<![a-zä])[a-zä]{3}", text)]
        numbers = re.findall(r"(?<!q)\d+", text)
        is_first = len(numbers[0]) == 4 or (order == "ymd" and len(numbers) == 3)
        year = numbers.pop(0 if is_first else -1)
        if order == "dmy" and not is_first:
            numbers.reverse()
        month, day = [*named, *numbers, 1][:2]
        century = "" if len(year) > 2 else "19" if year > "68" else "20"
        return f"{century}{year}-{month}-{day} 00:00"

    codes, distinct = pd.factorize(days)
    return pd.Series([d and spelt(d.lower()) for d in distinct]).take(codes).set_axis(days.index)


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
