"""The density of correlated noise, as that of each row given those before it in x.

A row leans on the one before it. If that one looks like a gross error, it is as likely to have been
a wild reading as a lasting shift, and then the row leans on the one before that.
"""

from typing import Any

import numpy as np

from bayescurve.models.noise.parts import Tails, earlier, innovations
from bayescurve.models.parameters import Values

PASSING = 0.5  # the share of gross errors that leave no trace in the next row


def with_doubt(miss: Any, doubt: Any) -> Any:
    """Residuals that have their expected squares, given a (P, N) root of the curve's covariance."""
    if doubt is None:
        return miss
    return np.copysign(np.sqrt(miss**2 + (doubt**2).sum(axis=-2, keepdims=True)), miss)


def log_conditionals(
    e: Any, rho: Any, fresh: Any, tails: Tails, values: Values, xp: Any = np, doubt: Any = None
) -> Any:
    """(…, N) for noise e of unit scale; `rho` and `fresh` are as in `Correlation.memory`."""

    def given(lag: int, rho: Any, fresh: Any) -> tuple[Any, Any]:
        its_doubt = None if doubt is None else innovations(doubt, rho, fresh, xp, lag)
        new = with_doubt(innovations(e, rho, fresh, xp, lag), its_doubt)
        return new, tails.log_density(new, 1.0, values, xp) - xp.log(fresh) / 2

    new, near = given(1, rho, fresh)
    if not tails.has_gross_errors:
        return near
    far = given(2, rho * earlier(rho, xp), fresh + rho**2 * earlier(fresh, xp))[1]
    # The first row has none before it, so for it `near` and `far` are the same.
    chance = PASSING * earlier(tails.chance_of_gross(new**2, values, xp), xp)
    return xp.logaddexp(xp.log1p(-chance) + near, xp.log(chance + 1e-300) + far)
