"""The figures of a fit, on the user's own Axes or as files."""

from collections.abc import Callable
from importlib import import_module
from typing import cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayescurve.analysis.plots import style
from bayescurve.analysis.review import Review
from bayescurve.models.errors import InputError

type Painter = Callable[[Review, Axes, float], None]

# Each figure is the function of its name in a module that loads on first use, as ArviZ is slow to.
_HOMES = {
    "curve": "curves",
    "residuals": "curves",
    "leave_one_out": "curves",
    "slope": "curves",
    "orders": "terms",
    "correlation": "terms",
    "pairs": "law",
    "departure": "law",
    "trace": "sampling",
    "rank": "sampling",
    "pareto_k": "sampling",
    "predictive": "sampling",
    "predictive_noise": "sampling",
}
KINDS = tuple(_HOMES)
PICTURE_SIZE = (7.5, 4.6)


def draw(review: Review, kind: str = "curve", ax: Axes | None = None, prob: float = 0.95) -> Axes:
    """Draw one of `KINDS` on `ax`, or on a new pyplot figure, in the user's own style."""
    if ax is not None:
        _painter(kind)(review, ax, prob)
        style.legend(ax, above=False)
        return ax
    from matplotlib import pyplot

    window, ax = pyplot.subplots(layout="constrained")
    try:
        _painter(kind)(review, ax, prob)
    except InputError:
        pyplot.close(window)
        raise
    style.legend(ax)
    return ax


def figure(review: Review, kind: str, size: tuple[float, float] = style.SIZE) -> Figure:
    """One of `KINDS` as a figure of its own, without pyplot. Call it within `style.styled`."""
    made = style.new_figure(size)
    ax = made.add_subplot()
    _painter(kind)(review, ax, 0.95)
    style.legend(ax)
    return made


def picture(review: Review) -> bytes:
    """The data with both bands, as a PNG file."""
    with style.styled():
        return style.export(figure(review, "curve", PICTURE_SIZE), "png")


def _painter(kind: str) -> Painter:
    return cast(Painter, getattr(import_module(f"{__name__}.{_HOMES[kind]}"), kind))
