"""The evidence that the noise of neighbouring readings is correlated.

A high order mistakes such noise for signal and leaves residuals that look independent. So the two
explanations compete on evidence, each with its own best orders.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.engines.collapse import rough_evidence
from bayescurve.models.engines.task import Task
from bayescurve.models.model import Model
from bayescurve.models.noise.correlated import Exponential
from bayescurve.models.rows import Rows
from bayescurve.models.sample import runs

LEAST_LEVELS = 8
RUNS, RUN = 30, 100  # larger data are represented by runs of consecutive levels


@dataclass(frozen=True, eq=False)
class Contest:
    """One curve with independent and with correlated noise; `spacing` is the median step in x."""

    independent: Task
    correlated: Task
    spacing: float

    @cached_property
    def log_odds(self) -> float:
        """The log Bayes factor for correlated noise."""
        rough = rough_evidence(self.correlated.model, self.correlated.rows)
        return float(rough - self.independent.log_evidence)

    @property
    def log_evidence(self) -> float:
        """Of either kind of noise, for comparing two curves on the same data."""
        return float(self.independent.log_evidence + np.logaddexp(0, self.log_odds) - np.log(2))

    @property
    def neighbours(self) -> float:
        """If the noise is correlated: how strongly, at the median spacing."""
        values = self.correlated.collapsed.posterior(self.correlated.integral[0]).typical[1]
        return float(np.exp(-self.spacing / values["length"].item()))


def contest(model: Model, rows: Rows) -> Contest | None:
    """None with too few distinct x. Replicates are averaged.

    The model must learn the level of its noise, or a wrong sigma would pass for correlation.
    """
    levels = np.unique(rows.x)
    if len(levels) < LEAST_LEVELS:
        return None
    if len(levels) > RUNS * RUN:
        first, last = levels[runs(len(levels), RUNS, RUN)[:, [0, -1]].T]
        edges = np.column_stack([first, np.nextafter(last, np.inf)])
        rows = rows.take(np.searchsorted(edges.ravel(), rows.x, side="right") % 2 == 1)
    x, level = np.unique(rows.x, return_inverse=True)
    rows, v = Rows(x, *pool(level, rows.y, rows.sd)), model.curve.transformed(x)
    memory = memory_over(v)
    correlated = replace(model, noise=model.noise.having(memory))
    return Contest(Task(model, rows), Task(correlated, rows), memory.repeat_step)


def memory_over(v: Floats) -> Exponential:
    """The correlation that is tried on these distinct values, in order."""
    spacing = float(np.median(np.abs(np.diff(v))))
    # Real readings that are very close still differ, so no step counts as much less than usual.
    return Exponential(np.log(spacing), np.log(spacing * len(v)), spacing, spacing / 3)


def pool(level: Ints, y: Floats, sigma: Floats) -> tuple[Floats, Floats]:
    """The weighted mean of y at each level, and its standard deviation."""
    unit = sigma.min()
    weight = (unit / sigma) ** 2
    total = np.bincount(level, weight)
    return np.bincount(level, weight * y) / total, unit / np.sqrt(total)
