"""Flags that stand for keywords of `fit` and of the reader."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping
from typing import Any

from bayescurve.options import CURVE, ENGINE, NOISE, OPTIONS, choices

type Flags = Mapping[str, Mapping[str, Any]]


def _value(metavar: str, kind: Any = str, *, help: str) -> dict[str, Any]:
    return {"metavar": metavar, "type": kind, "help": help}


def _of_fit(section: str) -> Flags:
    """No flag has a default of its own: one that is not given is not passed on."""
    return {
        name: {"help": option.help, "choices": choices(name) or None, **option.flag}
        for name, option in OPTIONS.items()
        if option.section == section
    }


SECTIONS = {section: _of_fit(section) for section in (CURVE, NOISE, ENGINE)}
SECTIONS[NOISE] = {
    **SECTIONS[NOISE],
    "covariance": _value("FILE", help="the covariance of y, as N lines of N numbers"),
}
KEYWORDS = [name for flags in SECTIONS.values() for name in flags]
READER: Flags = {
    "decimal": _value("point|comma", help="the decimal mark"),
    "dates": _value("dmy|mdy|ymd|none", help="the order in dates; none keeps 20240131 a number"),
    "sheet": _value("NAME", help="the sheet, by name or number"),
    "delimiter": _value("CHAR", help="a character, or tab, comma, semicolon or space"),
    "encoding": _value("NAME", help="such as cp1251"),
    "header": _value("ROW", int, help="the row of the column names; 0 if there is none"),
    "rows": _value("FIRST:LAST", help="the rows of the data; either end may be left out"),
    "missing": _value("CODE", help="a code for no value, such as -999; it may be repeated")
    | {"action": "append"},
}


def flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def declare(parser: ArgumentParser, title: str, flags: Flags) -> None:
    group = parser.add_argument_group(title)
    for keyword, settings in flags.items():
        group.add_argument(flag(keyword), **settings)


def given(args: Namespace, keywords: Iterable[str]) -> dict[str, Any]:
    """Those of the keywords whose flags were used."""
    return {key: value for key in keywords if (value := getattr(args, key)) is not None}


def as_flag(keyword: str, value: object) -> str:
    """The `Spelling` of the command line: `order=0` is `--order 0`."""
    words = (
        []
        if value is ... or value is True
        else value
        if isinstance(value, list | tuple)
        else [value]
    )
    return " ".join([flag(keyword), *map(str, words)])
