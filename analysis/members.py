"""The other curves of a pooled fit, from the one that has all its rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayescurve.analysis.answers import parameters
from bayescurve.analysis.fitted import Fitted


def has_members(fitted: Fitted) -> bool:
    return fitted.pooled is not None and fitted.pooled.joint is not None


def member(whole: Fitted, g: int) -> Fitted:
    """Group g, with its own rows."""
    pooled, data = whole.pooled, whole.data
    assert pooled is not None
    assert pooled.joint is not None
    joint, own = pooled.joint, slice(*pooled.starts[g : g + 2])
    sigma = None if data.sigma is None else data.sigma[own]
    rows = {"x": data.x[own], "y": data.y[own], "sigma": sigma, "rows": data.rows[own]}
    return replace(
        whole,
        data=replace(data, **rows, left_out=data.left_out[:0]),
        solution=joint.solution(joint.of_group(g), whole.engine),
        pooled=replace(pooled, role="group", joint=None),
    )


def members(whole: Fitted) -> list[Fitted]:
    assert whole.pooled is not None
    return [member(whole, g) for g in range(len(whole.pooled.labels))]


def new_group(whole: Fitted) -> Fitted:
    pooled = whole.pooled
    assert pooled is not None
    assert pooled.joint is not None
    solution = pooled.joint.solution(pooled.joint.curves(pooled.joint.new), whole.engine)
    return replace(whole, solution=solution, pooled=replace(pooled, role="new group"))


def spread(whole: Fitted, prob: float = 0.95) -> pd.DataFrame:
    """The standard deviation of each parameter between the groups; 0 for one that is common."""
    assert whole.pooled is not None
    assert whole.pooled.joint is not None
    between = whole.pooled.joint.between
    table = parameters.summaries(np.array(list(between.values())), prob)
    return pd.DataFrame(table, pd.Index(list(between), name="parameter"), parameters.COLUMNS)
