"""Which columns the user means."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import pandas as pd

from bayescurve.models.errors import InputError
from bayescurve.tables import cells as c
from bayescurve.tables.request import Request

Pick = tuple[int, ...]  # one column, or a date column and a time column

_SIMPLE = (
    r"(?:[pnuµμmcdhkMG]?(?:m|g|s|A|K|V|W|J|N|Pa|Hz|Ω|[Oo]hms?|bar|mol|[lL]|M|eV|T|F|S)"
    r"|°[CF]?|deg ?[CF]?|C|%|pp[mb]|psi|rpm|dB|rad|h|d|min|sec|counts|a\.u\.)[-^]?[\d²³]?"
)
UNIT = rf"(?:1/)?{_SIMPLE}(?:[/*· ]{_SIMPLE})*"
_UNIT_IN_NAME = re.compile(
    rf"(?s)(?<=\S)\s*(?:[\[(].*[\])]|(?: in | / |[,;:]).*|(?<=[\w.])/\S+|[\s_]{UNIT})$"
)


@dataclass(frozen=True)
class Choice:
    """The columns for each role."""

    x: list[Pick]
    y: Pick | None
    extra: dict[str, Pick]
    labels: list[Pick]

    @property
    def picks(self) -> list[Pick]:
        """Those that hold values."""
        return list(dict.fromkeys([*self.x, *filter(None, [self.y]), *self.extra.values()]))

    @cached_property
    def columns(self) -> list[int]:
        """Their positions."""
        return [j for pick in self.picks for j in pick]

    def letters(self, look: str) -> str:
        """Their part of the look of a row."""
        return "".join(look[j : j + 1] or c.BLANK for j in self.columns)


def named(name: str, names: Sequence[str]) -> list[int]:
    """Positions of `name`: as it stands, else in any case and spacing, else without units."""
    for key, spellings in (
        (name.strip(), names),
        (_plain(name), map(_plain, names)),
        (_plain(name), (_plain(_UNIT_IN_NAME.sub("", other)) for other in names)),
    ):
        if key and (found := [j for j, other in enumerate(spellings) if other == key]):
            return found
    return []


def has(names: Sequence[str], wanted: Sequence[str]) -> bool:
    """Whether each wanted name is among these."""
    return all(named(name, names) for name in wanted)


def _plain(name: str) -> str:
    return re.sub(r"[\s_]+|^#|\.$", "", unicodedata.normalize("NFKC", name).casefold())


def title(pick: Pick, names: Sequence[str]) -> str:
    """The column's own name; its number too where the name alone would not identify it."""
    numbered = {j: f"{names[j]} column {j + 1}".strip() for j in pick}
    return " + ".join((names.count(names[j]) == 1 and names[j]) or numbered[j] for j in pick)


def choose(
    request: Request,
    names: Sequence[str],
    top: Callable[[int], pd.Series],
    notes: list[str],
    index: Sequence[str] = (),
) -> Choice:
    """Resolve the names, and fill in x or y only where one choice is possible.

    `top` gives the first cells of a column, or none if they only number the rows. A column of
    times is x, or else one that is named in `index`, or else the left one.
    """
    flag = request.points or "--x"
    x = [_find(name, flag, names) for name in request.x]
    y = [] if request.y is None else [_find(request.y, "--y", names)]
    extra = {k: _find(name, "--" + k.replace("_", "-"), names) for k, name in request.extra.items()}
    labels = [_find(name, "", names) for name in request.labels]
    taken = {j for pick in (*x, *y, *extra.values(), *labels) for j in pick}

    def by_name(defaults: Sequence[str]) -> list[Pick]:
        found = [tuple(j for j in named(name, names) if j not in taken) for name in defaults]
        return found if all(len(pick) == 1 for pick in found) else []

    def usable() -> Iterator[tuple[int, bool]]:
        """The free columns of values, even of faulty ones, with True for times."""
        for j in sorted(set(range(len(names))) - taken):
            look = c.look(text := top(j).astype("str"), request.absent)
            if 0 < sum(map(look.count, (c.VALUE, c.CENSORED, c.FAULTY))) >= look.count(c.WORD):
                yield j, bool(c.matches(text.iloc[[look.find(c.VALUE)]], c.TIME)[0])

    x = x or by_name(request.prefer)
    roles = [flag] * (not x) * max(len(request.prefer), 1) + ["--y"] * (not (y or request.points))
    # Only together do the names x and y settle the roles: in "t, x", x is what was measured.
    found = by_name([role.lstrip("-") for role in roles])
    if roles and (not found or len(request.prefer) > 1):
        free = dict(islice(usable(), len(roles) + 2))
        found = [(j,) for j in sorted(free, key=lambda j: (not free[j], names[j] not in index))]
        if len(found) != len(roles) or len(request.prefer) > 1:
            problem = "several columns could be meant"
            problem = problem if len(free) >= len(roles) else "too few columns hold numbers"
            hint = "" if any(names) else " (if the file is cut up wrongly: --delimiter, --decimal)"
            if len(times := [j + 1 for j in free if free[j]]) == 2:
                hint = f"; {flag} {times[0]}+{times[1]} joins a date and a time"
            raise InputError(
                f"{problem}: choose with {' and '.join(dict.fromkeys(roles))}, by name or number, "
                f"among {_listed(names)}{hint}"
            )
    x, y = x or found[:1], y or found[-1:] * (not request.points)
    if len(roles) == 2 and (x == by_name(["y"]) or y == by_name(["x"])):
        notes.append(f"{title(x[0], names)!r} is taken as the input; --x names another.")
    for pick in (picks := [*x, *y, *labels]):
        if picks.count(pick) > 1 or (pick in labels and pick in extra.values()):
            raise InputError(f"column {title(pick, names)!r} is chosen twice: choose another")
    return Choice(x, y[0] if y else None, extra, labels)


def located(name: str, names: Sequence[str]) -> list[int]:
    """Positions by name, or else by a number from 1."""
    number = int(digits[1]) if (digits := re.fullmatch(r"\s*(?:column )?(\d+)\s*", name)) else 0
    return named(name, names) or ([number - 1] if 1 <= number <= len(names) else [])


def _find(name: str, flag: str, names: Sequence[str]) -> Pick:
    found = located(name, names)
    if not found and name.count("+") == 1 and all(parts := name.split("+")):
        return tuple(j for part in parts for j in _find(part, flag, names))
    if len(found) != 1:
        problem = "more than one column" if found else "no column"
        raise InputError(
            f"{flag and flag + ': '}there is {problem} {name.strip()!r}; choose by name or number "
            f"among {_listed(names)}, or give the row of the names with --header"
        )
    return (found[0],)


def _listed(names: Sequence[str]) -> str:
    shown = [f"{j} {name[:60]!r}" if name else f"{j} (no name)" for j, name in enumerate(names, 1)]
    return ", ".join(shown[:30]) + (f" and {len(shown) - 30} more" if len(shown) > 30 else "")
