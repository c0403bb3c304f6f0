"""The laws whose noise is so plainly Gaussian that the full choice of noise can be spared."""

import numpy as np

from bayescurve.models.arrays import Flags, Floats
from bayescurve.models.engines.laws.noises import Linearised
from bayescurve.models.model import Model
from bayescurve.models.noise.parts import Part
from bayescurve.models.rows import Rows
from bayescurve.models.selection.choice import suits
from bayescurve.models.selection.odds import NOISES

LEAD = 1.25  # nats, which covers what the quick evidence differs by from the full one
EXACT = 1e-9  # residuals below this share of y may be those of arithmetic


def is_plain(model: Model, laws: Linearised, y: Floats) -> Flags:
    """(G,) for (G, N) y. Noises are combined only after one has won, so each is tried alone."""
    plain = np.abs(y - laws.heights).mean(axis=1) > EXACT * np.abs(y).max(axis=1)
    for name, odds in NOISES.items():
        kind = Part.kinds[name]
        is_open = model.noise.learns_beta or kind.slot != "size"
        if is_open and plain.any() and suits(name, model, Rows(laws.x, y[0])):
            plain &= laws.log_odds(laws.over_rows(kind, y)) + np.log(odds) < -LEAD
    return np.asarray(plain)
