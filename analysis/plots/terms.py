"""Figures of the model's terms: how many there are, and how they depend on each other."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from bayescurve.analysis.answers import coefficients
from bayescurve.analysis.plots import scales
from bayescurve.analysis.plots.style import BLUE, INK, SKY, VERMILION, label
from bayescurve.analysis.review import Review
from bayescurve.models.errors import InputError

MOST_NAMED, MOST_NUMBERED = 12, 6
LONGEST = 24  # characters in a term's name, beside which the picture still has room


def orders(review: Review, ax: Axes, prob: float) -> None:
    """The posterior probability of each order."""
    probs, best = coefficients.order_probs(review.fitted), review.fitted.solution.order
    bars = ax.bar(probs.index, probs, color=np.where(probs.index == best, BLUE, SKY))
    ax.bar_label(bars, [f"{p:.0%}" if i == best else "" for i, p in probs.items()], padding=2)
    scales.whole_ticks(ax.xaxis)
    ax.margins(y=0.12)
    ax.grid(False, axis="x")
    label(ax, "harmonics" if review.fitted.curve.cycle else "order", "probability")


def correlation(review: Review, ax: Axes, prob: float) -> None:
    """The posterior correlation of the coefficients; one that is fixed is left blank."""
    covariance = coefficients.covariance(review.fitted)
    if not np.isfinite(covariance.to_numpy()).all():
        raise InputError("the coefficients have no finite covariance, and so no correlation")
    sd = np.sqrt(np.diag(covariance))
    sd[sd == 0] = np.nan
    values = covariance.to_numpy() / sd / sd[:, None]
    colours = LinearSegmentedColormap.from_list("correlation", [VERMILION, "white", BLUE])
    image = ax.imshow(values, cmap=colours, vmin=-1, vmax=1, interpolation="nearest")
    scale = ax.inset_axes((1.05, 0, 0.05, 1))
    ax.figure.colorbar(image, cax=scale, label="correlation", ticks=[-1, 0, 1])
    ax.grid(False)
    name = str(covariance.index.name)
    has_room = len(sd) <= MOST_NAMED and max(len(str(own)) for own in covariance.index) <= LONGEST
    if name == "parameter" or (name == "term" and has_room):
        ax.set_xticks(range(len(sd)), covariance.index, rotation=90)
        ax.set_yticks(range(len(sd)), covariance.index)
    else:
        name = "number of the term" if name == "term" else name
        scales.whole_ticks(ax.xaxis)
        scales.whole_ticks(ax.yaxis)
    if len(sd) <= MOST_NUMBERED:
        for row, column in np.argwhere(np.isfinite(values)):
            value = values[row, column]
            colour = "white" if abs(value) > 0.8 else INK
            text = f"{value:z.2f}".replace("-", "−")
            ax.text(column, row, text, ha="center", va="center", size="small", color=colour)
    label(ax, name, name)
