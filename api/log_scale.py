"""ln y as a rival to y, for positive readings that span decades.

A sum of columns cannot follow such readings in proportion at every height, as their noise asks.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bayescurve.analysis.dataset import Dataset
from bayescurve.analysis.fitted import Fitted
from bayescurve.models.linear.reduction import Streamed, combined, reduce
from bayescurve.models.rows import Rows
from bayescurve.models.selection.odds import LOG_SCALE
from bayescurve.request import Request

LEAST_RATIO = 1000  # of the readings; within it, proportional noise on y does as well


def is_rival(asked: Request) -> bool:
    """Whether y is free to change its scale, and spans enough to gain by it."""
    rows, is_open = asked.rows, asked.open_curve and asked.open_noise
    is_stated = asked.y_scale or asked.model.prior.through or rows.sigma is not None
    return is_open and not is_stated and bool(0 < LEAST_RATIO * rows.y.min() <= rows.y.max())


def in_logs(data: Dataset, asked: Request) -> tuple[Dataset, Request]:
    """The same question with `y_transform="log"`. Rows in blocks are reduced again."""
    rows, read = asked.rows.transformed("log"), asked.rows.blocks
    if read is not None and rows.streamed is not None:
        curve = rows.streamed.curve

        def blocks(job: Callable[[Rows], list[Any]]) -> list[Any]:
            return read(lambda block: job(block.transformed("log")))

        each = blocks(lambda own: [(reduce(curve, own.x, own.y), own.log_jacobian)])
        parts, jacobians = zip(*each, strict=True)
        data = replace(data, streamed=Streamed(curve, combined(parts)))
        rows = replace(rows, log_jacobian=sum(jacobians), streamed=data.streamed, blocks=blocks)
    record = asked.record | {"y_transform": "log"}
    return data, replace(asked, rows=rows, y_scale="log", record=record)


def wins(logged: Fitted, plain: Fitted) -> bool:
    one, other = logged.solution.log_evidence, plain.solution.log_evidence
    return one is not None and other is not None and bool(one + np.log(LOG_SCALE) > other)


def named(logged: Fitted) -> Fitted:
    """With the scale in the words of each alternative."""
    words = tuple((f"{curve}, for ln y", noise, p) for curve, noise, p in logged.alternatives)
    return replace(logged, alternatives=words)
