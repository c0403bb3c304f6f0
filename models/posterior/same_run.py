"""New readings that share the correlated noise of the rows, as the next entries of a log do.

The noise remembers only its neighbours. So with the correlations a and b between a new reading and
the rows on either side of it, its noise e, in units of its size, has

    mean      [a (1 − b²) e_before + b (1 − a²) e_after] / (1 − a²b²)
    variance  (1 − a²)(1 − b²) / (1 − a²b²)
"""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.posterior.components import Components
from bayescurve.models.posterior.mixture import Mixture
from bayescurve.models.rows import Rows
from bayescurve.models.sample import in_order

DRAWS = 1024


@dataclass(frozen=True, eq=False)
class SameRun(Components):
    """Draws of a model with correlated noise, and the `run` of rows in order of x."""

    run: Rows = field(kw_only=True)

    @cached_property
    def _along(self) -> Floats:
        return self.basis.transformed(self.run.x)

    @cached_property
    def _least_step(self) -> float:
        """The rows do not show how alike readings are that lie much closer than they do."""
        return float(np.median(np.diff(self._along)) / 2)

    def reading(self, curve: Mixture, x: Floats, sigma: Floats) -> Mixture:
        v = self.basis.transformed(x)
        after = np.searchsorted(self._along, v)
        (a, e_before), (b, e_after) = (self._neighbour(v, j) for j in (after - 1, after))
        mean = (a * (1 - b**2) * e_before + b * (1 - a**2) * e_after) / (1 - (a * b) ** 2)
        sd = np.sqrt((1 - a**2) * (1 - b**2) / (1 - (a * b) ** 2))
        size = self.noise_sd(x, sigma)
        return self._with_noise(replace(curve, loc=curve.loc + size * mean), size * sd)

    def _neighbour(self, v: Floats, row: Ints) -> tuple[Floats, Floats]:
        """(n, S) the correlation with each `row`, which is 0 beyond the run, and the row's e."""
        exists = (row >= 0) & (row < self.run.n)
        rows = self.run.take(row * exists)
        step = np.maximum(np.abs(v - self._along[row * exists]), self._least_step)
        correlation = self.model.noise.correlation
        assert correlation is not None
        rho = np.exp(-correlation.decay(step, self.values, np)) * exists
        miss = rows.y[:, None] - self.curve(rows.x).loc
        return rho.T, miss / self.noise_sd(rows.x, rows.sd)


def continuing(posterior: Components, rows: Rows, seed: int) -> Components:
    """The posterior for new readings in the same run as `rows`."""
    if posterior.model.noise.correlation is None:
        return posterior
    draws = posterior.even_draws(seed, DRAWS)
    own = {each.name: getattr(draws, each.name) for each in fields(Components)}
    return SameRun(**own, run=in_order(rows, posterior.basis))
