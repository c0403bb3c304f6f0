"""Figures for many curves: a few together, one alone, and how a number is spread over them."""

from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayescurve.analysis import plots
from bayescurve.analysis.formatting import group_name
from bayescurve.analysis.plots import scales
from bayescurve.analysis.plots.overlay import MOST_FITS, overlay
from bayescurve.analysis.plots.style import BLUE, label, new_figure
from bayescurve.analysis.review import Review
from bayescurve.models.arrays import Floats
from bayescurve.models.errors import InputError

type Reviews = Callable[[Hashable], Review]

SMALL = (3.1, 2.2)
FENCE = 4.0  # interquartile ranges beyond the quartiles


def together(labels: pd.Index, review_of: Reviews, ax: Axes | None, prob: float) -> Axes:
    """These groups with their data and bands, on `ax` or on a new pyplot figure."""
    if not 0 < len(labels) <= MOST_FITS:
        raise InputError(
            f"one plot can show 1 to {MOST_FITS} groups, not {len(labels):,}: choose some with "
            "groups=[…], or see them all in report(path)"
        )
    fits = [review_of(own).fitted for own in labels]
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    by = group_name(tuple(name for name in labels.names if name is not None))
    overlay(ax, fits, [group_name(own) for own in labels], prob, by)
    return ax


def histogram(values: Floats, name: str, *, positive: bool = False) -> tuple[Figure, int]:
    """The figure, and how many values lie too far out to be shown without crushing the rest."""
    figure = new_figure(SMALL)
    ax = figure.add_subplot()
    placed = values[np.isfinite(values)]
    low, high = np.quantile(placed, [0.1, 0.9])
    if log := positive and high > 10 * low > 0:
        placed = np.log(placed[placed > 0])
        ax.set_xscale("log")
    else:
        ax.locator_params("x", nbins=4)
    low, high = np.quantile(placed, [0.25, 0.75])
    placed = placed[np.abs(placed - (low + high) / 2) <= (FENCE + 0.5) * (high - low)]
    ends = np.array([placed.min(), placed.max()])
    if np.ptp(ends) <= 1e-12 * abs(ends[0]):
        ends += 0.1 * (abs(ends[0]) or 1.0) * np.array([-1, 1])
    bins = int(np.clip(2 * len(placed) ** (1 / 3), 5, 40)) | 1
    counts, edges = np.histogram(placed, bins, (ends[0], ends[1]))
    ax.stairs(counts, np.exp(edges) if log else edges, fill=True, color=BLUE)
    ax.locator_params("y", nbins=4, integer=True)
    label(ax, name, "groups")
    return figure, len(values) - len(placed)


def orders(counts: pd.Series) -> Figure:
    """How many groups have each most probable order."""
    figure = new_figure(SMALL)
    ax = figure.add_subplot()
    ax.bar(counts.index.to_numpy(int), counts.to_numpy(int), color=BLUE)
    scales.whole_ticks(ax.xaxis)
    ax.locator_params("y", nbins=4, integer=True)
    label(ax, "most probable order", "groups")
    return figure


def curve(review: Review) -> Figure:
    """The data with both bands, and no legend."""
    figure = plots.figure(review, "curve", SMALL)
    (ax,) = figure.axes
    if legend := ax.get_legend():
        legend.remove()
    if review.fitted.data.axis.origin is None and ax.get_xscale() == "linear":
        ax.locator_params("x", nbins=4)
    elif review.fitted.data.axis.origin is not None:
        ax.tick_params("x", labelrotation=45)
    return figure
