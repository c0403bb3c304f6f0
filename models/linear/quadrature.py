"""Integrate over t = ln λ on a grid, for one curve or a batch of them.

The density is smooth and dies away at both ends, so the plain sum converges exponentially once the
step is no longer than the narrowest peak's standard deviation.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.densities import normalise
from bayescurve.models.linear.marginal import Marginal, each_curve
from bayescurve.models.linear.problem import Problem


@dataclass(frozen=True)
class Accuracy:
    """How finely a posterior is integrated and represented.

    Attributes
    ----------
    depth
        The nats below the peak at which the density counts as nothing.
    nodes
        About how many values of t span the rest.
    widths, cells, quantum
        As in `compress`.
    """

    depth: float = 22.0
    nodes: int = 48
    widths: tuple[float, ...] = (0.4, 0.8, 1.6)
    cells: int = 96
    quantum: float = 1e-4


FULL, COARSE = Accuracy(), Accuracy(depth=12.0, nodes=12)


@dataclass(frozen=True, eq=False)
class Nodes:
    """A distribution over (t, candidate) as weighted points: what an engine delivers.

    Attributes
    ----------
    t : (T, …)
        The curves of a batch have the same steps between their values.
    chosen : (C,)
        The candidates that matter, as indices into the spectrum.
    weight : (T, …, C)
        Sums to 1 for each curve.
    """

    t: Floats
    chosen: Ints
    weight: Floats


def integrate(problem: Problem, accuracy: Accuracy = FULL) -> tuple[Nodes, Any]:
    """The posterior over (t, candidate), and the log evidence of each curve."""
    density = problem.marginal
    batch, chosen = density.rss.shape[:-1], np.arange(density.rss.shape[-1])
    if problem.fixed_t is not None:
        t, step = np.reshape(problem.fixed_t, (1, *batch)), 1.0
        table = density.table(t)
    else:
        t = _search_grid(density, accuracy.depth)
        while True:
            table, step = density.table(t), (t[1] - t[0]).max()
            live = table >= table.max(axis=(0, -1))[..., None] - accuracy.depth
            lower = t.min(axis=0, where=live.any(axis=-1), initial=np.inf) - step
            spans = t.max(axis=0, where=live.any(axis=-1), initial=-np.inf) + step - lower
            fine = min(_fine_step(density), spans.min() / accuracy.nodes)
            if (step <= 1.001 * _fine_step(density) and step <= 2 * fine) or fine < 1e-10:
                break
            if spans.min() >= 7 * step:  # no peak can hide between the nodes any more
                kept = np.flatnonzero(live.reshape(-1, len(chosen)).any(axis=0))
                density, chosen = density.take(kept), chosen[kept]
                fine = min(_fine_step(density), spans.min() / accuracy.nodes)
            t = np.add.outer(fine * np.arange(spans.max() // fine + 1), lower)
    weight, log_sum = normalise(table, axis=(0, -1))
    log_evidence = (
        log_sum + np.log(step) + np.broadcast_to(problem.log_constant, (*batch, 1))[..., 0]
    )
    return Nodes(t, chosen, weight), log_evidence if batch else float(log_evidence)


def _fine_step(density: Marginal) -> float:
    # Each direction adds at most ½ to the curvature, and so does the prior on α.
    return min(0.6, 1.2 * float(np.sqrt(2 / (density.s2.shape[-1] + 1))))


def _search_grid(density: Marginal, depth: float) -> Floats:
    """A coarse grid over every t that the data and the priors allow: (T,), or (T, G)."""
    total = each_curve((density.rss + density.z2.sum(axis=-1)).max(axis=-1))
    rss = each_curve(density.rss.min(axis=-1))
    if density.beta_slope:  # α is fixed, and β lies between what total and what rss suggest
        base = density.beta_base - np.log(2 * density.beta_power)
        lower, upper = base + np.log(rss) - 6, base + np.log(total) + 6 + depth / density.beta_power
    else:
        # α is at least 1/|u|² of the least-squares u; below that its density falls as √α.
        log_u2 = np.log(density.z2 + 1e-300) - np.log(density.s2 + 1e-320)
        largest = log_u2.max(axis=(-2, -1), where=density.s2 > 1e-290, initial=0.0)
        least_alpha = -each_curve(largest) - 2 * depth - 8
        if density.beta_shape:
            most_beta = np.log(2 * density.beta_shape / rss)
            least_beta = -np.log(total) - depth / density.beta_power
        else:
            most_beta = least_beta = density.beta_base
        lower, upper = least_alpha - most_beta, 6 - least_beta
    lower = np.maximum(lower, np.log(each_curve(density.s2.max(axis=(-2, -1))) + 1) - 700)
    upper = np.minimum(np.maximum(upper, lower + 9), 700)
    # A step of 3 misses a peak's top by at most a few nats for every 10 directions.
    step = min(3.0, 14 / np.sqrt(density.s2.shape[-1]))
    # Whole multiples of the step, so that rounding in the bounds cannot move the nodes.
    first, last = lower // step, upper // step + 1
    count = np.max(last - first) + 1
    return np.asarray(step * np.minimum(first + np.arange(count), last).T)
