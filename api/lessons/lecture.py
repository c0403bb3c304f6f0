"""What the lessons share: their variables, the listings that make them, and the figures."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from markupsafe import Markup
from matplotlib.figure import Figure

from bayescurve.analysis.plots.style import export
from bayescurve.analysis.report.cells import number
from bayescurve.analysis.report.page import Code, Picture, Table, Text, embed

type Variables = dict[str, Any]

_MARKUP = (
    (r"(?<![a-zA-Z*])([a-zA-Z])(?![a-zA-Z*])", r"<i>\1</i>"),
    (r"\*(.+?)\*", r"<b>\1</b>"),
    (r"_\{(.+?)\}", r"<sub>\1</sub>"),
    (r"\^\{(.+?)\}", r"<sup>\1</sup>"),
)


@dataclass(frozen=True, eq=False)
class Lecture:
    """`v` holds the variables of the listings so far, and `figures` the files by name."""

    v: SimpleNamespace = field(default_factory=SimpleNamespace)
    figures: dict[str, bytes] = field(default_factory=dict)

    def run(self, step: Callable[..., Variables]) -> Code:
        """Run a step as a notebook runs a cell, and return its listing.

        A step is a function with a docstring that ends in `return locals()`. It takes variables of
        earlier steps by name, and what lies between those two lines is the listing.
        """
        known = vars(self.v)
        known.update(step(*(known[name] for name in inspect.signature(step).parameters)))
        source = inspect.getsource(step)
        (function,) = ast.parse(source).body
        assert isinstance(function, ast.FunctionDef)
        lines = source.splitlines()[function.body[0].end_lineno : function.body[-1].lineno - 1]
        return Code(textwrap.dedent("\n".join(lines)).strip())

    def show(self, name: str, figure: Figure, alt: str, caption: str) -> Picture:
        """A figure for the page, which is also kept as a PNG and an SVG file."""
        picture = embed(figure, alt, caption)
        figure.set_layout_engine("none")  # the layout is found, and is half the cost of a drawing
        self.figures[f"{name}.svg"] = export(figure, "svg")
        self.figures[f"{name}.png"] = export(figure, "png")
        return picture


def equations(*formulas: str) -> Text:
    """Formulas in plain HTML, from text with *bold*, _{sub} and ^{super}; letters turn italic."""
    spans = []
    for formula in formulas:
        html = str(Markup.escape(formula))
        for pattern, replacement in _MARKUP:
            html = re.sub(pattern, replacement, html)
        spans.append(f"<span>{html}</span>")
    return Text(Markup(f'<span class="bc-equations">{" ".join(spans)}</span>'))


def num(value: float, form: str = ".3g") -> str:
    """A number with a true minus sign."""
    return number(value, form).replace("-", "−")


def weight(power: int) -> str:
    return "w" + "₀₁₂₃₄₅₆₇₈₉"[power]


def weights_table(
    columns: Mapping[str, Iterable[float]], caption: str, form: str = ",.2f"
) -> Table:
    """Coefficients by rising power, in columns that may differ in length."""
    cells = [[num(value, form) for value in values] for values in columns.values()]
    rows = [
        [weight(power), *(column[power] if power < len(column) else "" for column in cells)]
        for power in range(max(map(len, cells)))
    ]
    return Table(["", *columns], rows, caption)
