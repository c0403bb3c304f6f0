"""The look that all figures share, and figures that never touch pyplot."""

import io
import textwrap
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Literal

import matplotlib.style
from matplotlib import font_manager, rcsetup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from bayescurve.analysis.escaping import printable

# Okabe and Ito's palette. No meaning rests on hue alone: lightness or shape carries it too.
BLUE, ORANGE, GREEN, PINK = "#0072b2", "#e69f00", "#009e73", "#cc79a7"
SKY, VERMILION = "#56b4e9", "#d55e00"
COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, VERMILION)
NAVY, INK, GREY, FAINT = "#00436b", "#1c2430", "#6b7582", "#e6e9ed"

SIZE = (5.2, 3.3)  # inches: at this width, text is still readable on a phone
LAST_RESORT = "Last Resort High-Efficiency"  # ships with Matplotlib, and has a sign for anything

_RC: dict[str, Any] = {
    "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.formatter.limits": (-4, 7),
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "text.color": INK,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    # As text, a label can be set by the viewer in any script, whatever fonts this computer has.
    "svg.fonttype": "none",
    "svg.hashsalt": "bayescurve",
}


_STYLING = threading.RLock()


@contextmanager
def styled() -> Iterator[None]:
    """Our look in place of the user's rcParams, which come back on leaving.

    All threads share the rcParams, so they take turns: one would save another's as the user's.
    """
    with _STYLING, matplotlib.style.context(["default", _RC]):
        yield


def new_figure(size: tuple[float, float] = SIZE) -> Figure:
    """An empty figure that pyplot does not know. Make, fill and export it within `styled`."""
    return Figure(size, layout="constrained")


def export(figure: Figure, form: Literal["png", "svg"]) -> bytes:
    """The figure as a file, with the same bytes on every run."""
    file = io.BytesIO()
    # By this mark a later run knows that it may replace the file.
    mark = {"Comment" if form == "png" else "Description": "made by bayescurve"}
    # Left to `savefig`, the layout would cost a whole rehearsal of the drawing.
    if (layout := figure.get_layout_engine()) is not None:
        layout.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(file, format=form, dpi=200, metadata={"Date": None} | mark)
    return file.getvalue()


def legend(ax: Axes, *, above: bool = True) -> None:
    """Name what is drawn, once each: above the Axes, where it hides nothing, or inside them."""
    handles, labels = ax.get_legend_handles_labels()
    pairs = sorted(zip(labels, handles, strict=True), key=lambda pair: "data" not in pair[0])
    if not (entries := dict(pairs)):
        return
    place: dict[str, Any] = {"loc": "best"}
    if above:
        wide = ax.figure.bbox.width / ax.figure.dpi > 6
        place = over(ax) | {"ncols": 3 if wide else 2}
    ax.legend(entries.values(), entries, fontsize="small", handlelength=1.5, **place)


def over(ax: Axes) -> dict[str, Any]:
    """The keywords that put a legend above the Axes."""
    # A common factor of the ticks, such as 1e30, is written there too.
    ax.yaxis.get_majorticklabels()
    top = 1.09 if ax.yaxis.get_major_formatter().get_offset() else 1.03
    bare = {"frameon": False, "borderaxespad": 0, "borderpad": 0}
    return {"loc": "lower left", "bbox_to_anchor": (0, top), **bare}


def label(ax: Axes, x: str, y: str, y_width: int = 34) -> None:
    """Label the axes with the user's text."""
    for setter, text, width in ((ax.set_xlabel, x, 50), (ax.set_ylabel, y, y_width)):
        shown = textwrap.fill(printable(text), width, max_lines=4, placeholder=" …")
        as_written(setter(shown))


def as_written(text: Text) -> None:
    """Show text as it is, in any script, and never read as mathtext or TeX."""
    families = _families(text.get_text(), tuple(matplotlib.rcParams["font.family"]))
    text.set(parse_math=False, usetex=False, fontfamily=families)


@lru_cache(64)
def _families(text: str, families: tuple[str, ...]) -> list[str]:
    """The given font families, then installed ones for the characters that those lack."""

    def lacking(codes: set[int], family: str) -> set[int]:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        return codes - font_manager.get_font(path).get_charmap().keys()

    chosen = list(families)
    missing = lacking(set(map(ord, text.replace("\n", ""))), families[0])
    fonts = font_manager.fontManager.ttflist
    upright = {font.name for font in fonts if font.style == "normal" and font.weight == 400}
    others = sorted(upright - {LAST_RESORT}, key=lambda name: ("Sans" not in name, name))
    for family in others:
        if missing and (rest := lacking(missing, family)) != missing:
            chosen.append(family)
            missing = rest
    return [*chosen, LAST_RESORT] if missing else chosen
