"""Given curves whose noise is so plainly Gaussian that the full choice can be spared."""

import numpy as np

from bayescurve.models.arrays import Flags, Floats
from bayescurve.models.engines.laws.noises import Linearised
from bayescurve.models.model import Model
from bayescurve.models.noise.parts import Part
from bayescurve.models.rows import Rows
from bayescurve.models.selection.choice import suits
from bayescurve.models.selection.odds import NOISES
from bayescurve.models.selection.rounding import reading_step

LEAD = 1.25  # nats, which covers what the quick evidence differs by from the full one
EXACT = 1e-9  # residuals below this share of y may be those of arithmetic
MOST_ROWS, LEAST_SPARE = 200, 4  # of a polynomial, and its rows beyond its terms
ROUNDED = 0.1  # of the variance of the noise: the quick evidence leaves rounding out


def is_plain(model: Model, laws: Linearised, y: Floats) -> Flags:
    """(G,) for (G, N) y. Noises are combined only after one has won, so each is tried alone.

    The curves must repeat their x at the same rows.
    """
    plain = np.abs(y - laws.heights).mean(axis=1) > EXACT * np.abs(y).max(axis=1)
    for name, odds in NOISES.items():
        kind = Part.kinds[name]
        is_open = model.noise.learns_beta or kind.slot != "size"
        doubted = plain & kind.could_show(y)
        first = Rows(np.atleast_2d(laws.x)[0], y[doubted.argmax()])
        if is_open and doubted.any() and suits(name, model, first):
            plain &= ~doubted | (laws.log_odds(laws.over_rows(kind, y)) + np.log(odds) < -LEAD)
    return np.asarray(plain)


def is_set_polynomial(model: Model) -> bool:
    """Whether it has all the terms of one order, under the default prior and a learned noise."""
    prior = model.prior
    is_usual = prior.has_shapes and not (prior.averaged or prior.through or prior.powers)
    return is_usual and model.curve.in_powers and model.noise.learns_beta


def can_be_judged(model: Model, rows: Rows) -> bool:
    """Whether `is_plain_polynomial` takes these rows."""
    is_short = model.curve.size + LEAST_SPARE <= rows.n <= MOST_ROWS
    return is_set_polynomial(model) and is_short and rows.sigma is None


def is_plain_polynomial(model: Model, fits: Linearised, y: Floats) -> Flags:
    """(G,) `is_plain`, for the least-squares `fits` of a polynomial."""
    is_fine = reading_step(y) ** 2 / 12 < ROUNDED * fits.squares / fits.spare
    return np.asarray(is_fine & is_plain(model, fits, y))
