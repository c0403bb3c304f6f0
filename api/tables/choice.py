"""Which columns the user means."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from bayescurve.models.errors import InputError

Pick = tuple[int, ...]  # one column, or a date column and a time column

_UNIT_IN_NAME = re.compile(r"(?s)\s*(?:[\[(].*[\])]|(?<=\S) (?:in|/) .*|(?<=\w)/\S+)$")


@dataclass(frozen=True, kw_only=True)
class Request:
    """The columns asked for. `points` asks for x alone, by the flag that it holds."""

    x: Sequence[str] = ()
    y: str | None = None
    extra: Mapping[str, str] = field(default_factory=dict)
    labels: Sequence[str] = ()
    points: str | None = None
    prefer: Sequence[str] = ()

    @property
    def wanted(self) -> list[str]:
        """The names that the header must hold."""
        given = [*self.x, *filter(None, [self.y]), *self.extra.values(), *self.labels]
        return [name for name in given if not name.strip().isdecimal()]


@dataclass(frozen=True)
class Choice:
    """The columns for each role."""

    x: list[Pick]
    y: Pick | None
    extra: dict[str, Pick]
    labels: list[Pick]


def named(name: str, names: Iterable[str]) -> list[int]:
    """Positions of `name`: as it stands, else in any case and spacing, else without units."""
    names = list(names)
    for key, spellings in (
        (name.strip(), names),
        (_plain(name), map(_plain, names)),
        (_plain(name), (_plain(_UNIT_IN_NAME.sub("", other)) for other in names)),
    ):
        if key and (found := [j for j, other in enumerate(spellings) if other == key]):
            return found
    return []


def _plain(name: str) -> str:
    return re.sub(r"[\s_]+|^#", "", unicodedata.normalize("NFKC", name).casefold())


def title(pick: Pick, names: Sequence[str]) -> str:
    """The column's own name; its number too where the name alone would not identify it."""
    return " + ".join(
        names[j]
        if names[j] and names.count(names[j]) == 1
        else f"{names[j]} column {j + 1}".strip()
        for j in pick
    )


def choose(request: Request, names: Sequence[str], usable: Mapping[int, bool]) -> Choice:
    """Resolve the names, and fill in x or y only where one choice is possible.

    `usable` holds the columns of numbers or times, with True for times.
    """
    flag = request.points or "--x"
    x = [_find(name, flag, names) for name in request.x]
    y = None if request.y is None else _find(request.y, "--y", names)
    extra = {
        role: _find(name, "--" + role.replace("_", "-"), names)
        for role, name in request.extra.items()
    }
    labels = [_find(name, "", names) for name in request.labels]

    taken = {j for pick in (*x, y or (), *extra.values(), *labels) for j in pick}

    def by_name(defaults: Sequence[str]) -> list[Pick]:
        found = [[j for j in named(name, names) if j not in taken] for name in defaults]
        picks: list[Pick] = [tuple(js) for js in found] if all(len(js) == 1 for js in found) else []
        taken.update(j for pick in picks for j in pick)
        return picks

    needs_y = request.points is None
    x = x or by_name(request.prefer)
    if len(request.prefer) < 2:
        x = x or by_name([flag.lstrip("-")])
    if needs_y and y is None:
        y = next(iter(by_name(["y"])), None)
    open_roles = [flag] * (not x) * max(len(request.prefer), 1) + ["--y"] * (needs_y and not y)
    free = sorted((j for j in usable if j not in taken), key=lambda j: not usable[j])
    if open_roles and (len(free) != len(open_roles) or len(request.prefer) > 1):
        problem = "several columns could be meant" if len(free) >= len(open_roles) else (
            "too few columns hold numbers"
        )  # fmt: skip
        hint = "" if any(names) else " (if the file is cut up wrongly: --delimiter, --decimal)"
        if len(times := [j + 1 for j in free if usable[j]]) == 2:
            hint = f"; {flag} {times[0]}+{times[1]} joins a date and a time"
        raise InputError(
            f"{problem}: choose with {' and '.join(dict.fromkeys(open_roles))}, by name or "
            f"number, among {_listed(names)}{hint}"
        )
    x = x or [(free.pop(0),)]
    if needs_y and y is None:
        y = (free.pop(0),)
    picks = [*x, *filter(None, [y]), *labels]
    for pick in picks:
        if picks.count(pick) > 1 or (pick in labels and pick in extra.values()):
            raise InputError(f"column {title(pick, names)!r} is chosen twice: choose another")
    return Choice(x, y, extra, labels)


def _find(name: str, flag: str, names: Sequence[str]) -> Pick:
    found = named(name, names)
    number = re.fullmatch(r"\s*(?:column )?(\d+)\s*", name)
    if not found and number and 1 <= int(number[1]) <= len(names):
        found = [int(number[1]) - 1]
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
