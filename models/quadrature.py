"""The exact engine: integrate over t = ln λ on a grid.

The density is smooth and dies away at both ends, so the plain sum converges exponentially once the
step is no longer than the narrowest peak's standard deviation.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.marginal import Marginal
from bayescurve.models.problem import Problem

DEPTH = 22.0  # nats below the peak at which the density counts as nothing


@dataclass(frozen=True, eq=False)
class Nodes:
    """A distribution over (t, candidate) as weighted points: what an engine delivers.

    Attributes
    ----------
    t : (T,)
    chosen : (C,)
        The candidates that matter, as indices into the spectrum.
    weight : (T, C)
        Sums to 1.
    """

    t: Floats
    chosen: Ints
    weight: Floats


def normalise(log_weight: Floats, axis: int | None = None) -> tuple[Floats, Floats]:
    """Weights that sum to 1 over `axis`, and the log of their sum before."""
    top = log_weight.max(axis=axis, keepdims=True)
    weight = np.exp(log_weight - top)
    total = weight.sum(axis=axis, keepdims=True)
    return weight / total, np.squeeze(top + np.log(total), axis=axis)


def zoom(
    log_density: Callable[[Floats], Floats], grid: Floats, *, count: int, depth: float = DEPTH
) -> tuple[Floats, Floats]:
    """Narrow an even grid until its peak spans many nodes; returns the grid and the table on it.

    `log_density` gives a row for each node. The grid returned is cut to where any entry matters.
    """
    while True:
        table = log_density(grid)
        peak = table.reshape(len(grid), -1).max(axis=1)
        live = np.flatnonzero(peak >= peak.max() - depth)
        part = slice(max(live[0] - 1, 0), live[-1] + 2)
        grid, table = grid[part], table[part]
        if len(grid) >= count / 2 or grid[-1] - grid[0] < 1e-9:
            return grid, table
        # Nodes at the middles of cells keep the sum right where a symmetric density starts at 0.
        half = (grid[1] - grid[0]) / 2
        edges = np.linspace(grid[0] - half, grid[-1] + half, count + 1)
        grid = (edges[1:] + edges[:-1]) / 2


def integrate(problem: Problem) -> tuple[Nodes, float]:
    """The posterior over (t, candidate) and the log evidence."""
    density = problem.marginal
    if problem.fixed_t is not None:
        t, step = np.array([problem.fixed_t]), 1.0
        table = density.table(t)
        chosen = np.arange(table.shape[1])
    else:
        t, table = zoom(density.table, _search_grid(density), count=16)
        chosen = np.flatnonzero(table.max(axis=0) >= table.max() - DEPTH)
        density = density.take(chosen)
        # Each direction adds at most ½ to the curvature, and so does the prior on α.
        step = min(0.6, 1.2 * np.sqrt(2 / (density.s2.shape[1] + 1)), (t[-1] - t[0]) / 48)
        t, table = zoom(density.table, np.arange(t[0], t[-1] + step, step), count=48)
        step = t[1] - t[0]
    weight, log_sum = normalise(table)
    return Nodes(t, chosen, weight), float(log_sum + np.log(step) + problem.log_constant)


def _search_grid(density: Marginal) -> Floats:
    """A coarse grid over every t that the data and the priors allow."""
    total = float((density.rss + density.z2.sum(axis=1)).max())
    if density.beta_slope:  # α is fixed, and β lies between what total and what rss suggest
        ends = (
            density.beta_base + np.log([density.rss.min(), total]) - np.log(2 * density.beta_power)
        )
        lower, upper = ends[0] - 6, ends[1] + 6 + DEPTH / density.beta_power
    else:
        # α is at least 1/|u|² of the least-squares u; below that its density falls as √α.
        seen = density.s2 > 1e-290
        log_u2 = np.log(density.z2[seen] + 1e-300) - np.log(density.s2[seen])
        least_alpha = -log_u2.max(initial=0.0) - 2 * DEPTH - 8
        if density.beta_shape:
            most_beta = np.log(2 * density.beta_shape / density.rss.min())
            least_beta = -np.log(total) - DEPTH / density.beta_power
        else:
            most_beta = least_beta = density.beta_base
        lower, upper = least_alpha - most_beta, 6 - least_beta
    lower = max(lower, np.log(density.s2.max() + 1) - 700)
    # A step of 3 misses a peak's top by at most a few nats for every 10 directions.
    step = min(3.0, 14 / np.sqrt(density.s2.shape[1]))
    # Whole multiples of the step, so that rounding in the bounds cannot move the nodes.
    return step * np.arange(lower // step, min(max(upper, lower + 9), 700) // step + 2)
