"""Self-contained pages, built from a few kinds of block. All text is escaped; no script runs."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import jinja2
from matplotlib.figure import Figure

from bayescurve.analysis.escaping import printable
from bayescurve.analysis.plots.style import export

type Tone = Literal["plain", "quiet", "good", "warning"]


@dataclass(frozen=True)
class Text:
    """A paragraph; one that is "good" or a "warning" stands out in a box."""

    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Code:
    """Code that one click selects; it may have several lines."""

    text: str
    caption: str = ""


@dataclass(frozen=True)
class Facts:
    """Names, each with its value."""

    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    """Cells of text, set flush right; the first column names the rows, and `notes` end them.

    On a phone the table scrolls sideways, so the columns that matter most come first.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Checklist:
    """For each item: whether it passed, its name and its message."""

    items: Sequence[tuple[bool, str, str]]


@dataclass(frozen=True)
class Picture:
    """An image as a data address, with its size in CSS pixels."""

    source: str
    width: int
    height: int
    alt: str
    caption: str = ""


@dataclass(frozen=True)
class Columns:
    """Stacks of blocks, side by side where there is room."""

    stacks: "Sequence[Sequence[Block]]"


@dataclass(frozen=True)
class Gallery:
    """Small stacks of blocks, as many in a row as there is room for."""

    tiles: "Sequence[Sequence[Block]]"


@dataclass(frozen=True)
class Folded:
    """Blocks that a click on their title opens."""

    title: str
    blocks: "Sequence[Block]"


@dataclass(frozen=True)
class Signatures:
    """For each role, lines on which to write a name and a date, and to sign."""

    roles: Sequence[str]


type Block = (
    Text
    | Heading
    | Code
    | Facts
    | Table
    | Checklist
    | Picture
    | Columns
    | Gallery
    | Folded
    | Signatures
)


@dataclass(frozen=True)
class Section:
    """A part of a page; `guide` says how to read it."""

    anchor: str
    title: str
    guide: str
    blocks: Sequence[Block]


def embed(figure: Figure, alt: str, caption: str = "") -> Picture:
    """A figure as an image inside the page. Call it within `plots.style.styled`."""
    source = "data:image/svg+xml;base64," + base64.b64encode(export(figure, "svg")).decode()
    width, height = (round(96 * inches) for inches in figure.get_size_inches())
    return Picture(source, width, height, alt, caption)


def beside(*stacks: Sequence[Block]) -> Columns:
    return Columns([stack for stack in stacks if stack])


def page(
    title: str,
    subtitle: str,
    opening: Sequence[Block],
    sections: Iterable[Section],
    appendix: Sequence[Section] = (),
) -> str:
    """A whole HTML document: the opening blocks, an index, the sections and any appendix."""
    parts = {"opening": opening, "sections": list(sections), "appendix": appendix}
    return _fill("page.html", title=title, subtitle=subtitle, **parts)


def fragment(blocks: Sequence[Block]) -> str:
    """HTML for a notebook, whose styles reach nothing outside it."""
    return _fill("fragment.html", blocks=blocks)


def _fill(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment
