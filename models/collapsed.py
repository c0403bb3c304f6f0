"""The fast PyMC models: the textbook posterior, at a cost per draw that does not depend on N.

All numbers sit in `pm.Data` of free shape, so one compilation serves every data set.
"""

from dataclasses import fields
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayescurve.models.marginal import Marginal
from bayescurve.models.windows import Windows, log_sum_exp

_RANKS = {"s2": 2, "z2": 2, "rss": 1, "log_weight": 1, "centre": 1, "width": 1, "log_share": 1}


def precision_model() -> Any:
    """For a learned α or β: the weights are integrated out and the candidates summed out."""
    with pm.Model() as model:
        marginal, windows = Marginal(*_data(Marginal)), Windows(*_data(Windows))
        z = pm.Flat("z", shape=1)
        t, log_share = windows.place(z[0], pt)
        log_joint, _ = marginal.evaluate(t[:, None], pt)
        pm.Potential("evidence", log_sum_exp((log_joint + log_share[:, None]).ravel(), pt))
    return model


def weight_model() -> Any:
    """For fixed α and β: the posterior of the whitened weights is a standard normal."""
    with pm.Model() as model:
        pm.Normal("z", mu=pm.Data("origin", np.zeros(2)), sigma=1.0)
    return model


def _data(kind: type) -> list[Any]:
    return [pm.Data(f.name, np.ones((2,) * _RANKS.get(f.name, 0))) for f in fields(kind)]
