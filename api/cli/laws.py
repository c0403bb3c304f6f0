"""The job `laws`, and the flags that go with `--law`."""

import textwrap
from argparse import Namespace
from typing import Any

from bayescurve.cli import terminal
from bayescurve.models.errors import InputError


def laws(args: Namespace) -> None:
    """Every built-in law, with its formula."""
    from bayescurve.models.laws.catalogue import LAWS, MOST_PEAKS

    lines = []
    for name, entry in LAWS.items():
        formulas = [f"y = {entry.formula}", *map(" = ".join, entry.derived.items())]
        lines.append(f"{name}: {entry.about}")
        lines += [
            textwrap.fill(own, 99, initial_indent=" " * 4, subsequent_indent=" " * 8)
            for own in formulas
        ]
    lines += [
        "",
        f"For 2 to {MOST_PEAKS} peaks add their number, as in gaussian3.",
        'Any other formula in x is a law too: --law "a*exp(-x/tau) + c".',
    ]
    terminal.show("\n".join(lines))


def by_parameter(words: list[str], flag: str) -> dict[str, Any]:
    """Words such as bottom=0 and slope=0.5:3, of which either bound may be left out."""
    found: dict[str, Any] = {}
    for word in words:
        name, _, text = word.partition("=")
        try:
            ends = tuple(float(end) if end or ":" not in text else None for end in text.split(":"))
        except ValueError:
            ends = ()
        if len(ends) not in (1, 2) or name.strip() in found:
            forms = "NAME=VALUE" + " or NAME=LOWER:UPPER" * (flag == "--priors")
            raise InputError(f"{flag} takes {forms}, once for each name, not {word!r}")
        found[name.strip()] = ends if len(ends) == 2 else ends[0]
    return found
