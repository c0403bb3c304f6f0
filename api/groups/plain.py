"""The groups of a block that a polynomial of the given order fits with plainly Gaussian noise."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayescurve.analysis.checks.polynomial_batch import PolynomialCase
from bayescurve.groups.batching import Block
from bayescurve.models.engines.task import Task
from bayescurve.models.rows import Rows
from bayescurve.models.selection.plain_noise import can_be_judged
from bayescurve.models.selection.rounding import rounding
from bayescurve.request import Request

CURVES = 128  # that are judged at a time


def tasks(whole: Block, asked: Request) -> Iterator[tuple[Block, Task]]:
    """Of the groups that clearly pass every check. The others are left for fits of their own."""
    if whole.has_gap or not can_be_judged(asked.model, whole.rows):
        return
    v, y = asked.model.curve.transformed(whole.rows.x), whole.rows.transformed(asked.y_scale).y
    by_x = np.lexsort((y, v))
    x, y, v = (np.take_along_axis(own, by_x, 1) for own in (whole.rows.x, whole.rows.y, v))
    whole = replace(whole, rows=Rows(x, y))
    # Curves are judged together if they have their replicates at the same rows.
    pattern = np.unique(np.diff(v) == 0, axis=0, return_inverse=True)[1]
    for j in range(pattern.max() + 1):
        alike = np.flatnonzero(pattern == j)
        for own in np.array_split(alike, -(-len(alike) // CURVES)):
            task = _task(block := whole.take(own), asked)
            if (clear := PolynomialCase(task.rows, task).passes()).any():
                yield block.take(clear), _task(block.take(clear), asked)


def _task(block: Block, asked: Request) -> Task:
    """With the rounding of the readings, as wherever the noise is chosen."""
    task = block.task(asked)
    noise = replace(task.model.noise, rounding=rounding(task.rows)[:, None])  # type: ignore[arg-type]
    return replace(task, model=replace(task.model, noise=noise))
