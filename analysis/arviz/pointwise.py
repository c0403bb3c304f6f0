"""For every draw and row: the reading's log density, and a new reading, given all the other rows.

Leave-one-out needs both on that condition. It matters only where rows share their noise.
"""

import numpy as np

from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.members import has_members, member
from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.curves.law import Law
from bayescurve.models.densities import log_normal
from bayescurve.models.engines.means import mean_of
from bayescurve.models.noise.parts import along_x, given_neighbours, innovations
from bayescurve.models.posterior.average import Average
from bayescurve.models.posterior.components import Components
from bayescurve.models.rows import Rows
from bayescurve.models.threads import spread

BLOCK = 2**16  # draws × rows at a time, which stay in the processor's cache


def pointwise(fitted: Fitted, chosen: Ints, draws: Ints) -> tuple[Floats, Floats]:
    """Both (draws, rows). The density is that of y itself; the reading is on the fitted scale."""
    rng = fitted.engine.rng(3)
    if fitted.pooled is None or not has_members(fitted):
        return _of_one_curve(fitted, chosen, draws, rng)
    starts = fitted.pooled.starts
    group = np.searchsorted(starts, chosen, "right") - 1
    each = [
        _of_one_curve(member(fitted, g), chosen[group == g] - starts[g], draws, rng)
        for g in np.unique(group).tolist()
    ]
    return np.hstack([own for own, _ in each]), np.hstack([own for _, own in each])


def _of_one_curve(
    fitted: Fitted, chosen: Ints, draws: Ints, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    points = fitted.solution.draws.points.take(draws)
    source = points.source if isinstance(points, Average) else np.zeros(len(points.weight))
    log_density, replicas = np.empty((2, len(source), len(chosen)))
    blocks = []
    for j, part in enumerate(points.parts):
        given, own = _Conditional(part, fitted.rows, chosen), np.flatnonzero(source == j)
        step = max(1, BLOCK // given.rows.n)
        spans = (slice(start, start + step) for start in range(0, len(own), step))
        blocks += [(given, part.take(span), own[span], rng.spawn(1)[0]) for span in spans]

    def fill(block: tuple[_Conditional, Components, Ints, np.random.Generator]) -> None:
        given, some, places, own_rng = block
        log_density[places], replicas[places] = given.at(some, own_rng)

    spread(fill, blocks)
    if fitted.y_scale is not None:
        # A density is infinite where the transform is, as sqrt is at 0. Such a reading stands for
        # all that lie nearer to it than to the next, so it gets the mean slope over those.
        y, transform = fitted.data.y[chosen], fitted.y_transform
        with np.errstate(divide="ignore", invalid="ignore"):
            slope, half = (
                np.abs(transform.slope(y)),
                np.abs(y).min(where=y != 0, initial=np.inf) / 2,
            )
            log_density += np.log(np.where(np.isinf(slope), transform.forward(half) / half, slope))
    return log_density, replicas


class _Conditional:
    """The chosen rows at `places` among `rows`, which also holds all that they depend on."""

    def __init__(self, points: Components, rows: Rows, chosen: Ints) -> None:
        self.noise, needed = points.model.noise, chosen
        self.places = np.arange(len(chosen))
        if rows.has_covariance:
            needed, self.places = np.arange(rows.n), chosen
            variances, self.axes = np.linalg.eigh(np.asarray(rows.sigma))
            self.axis_sd = np.sqrt(np.maximum(variances, variances[-1] * 1e-16))
        elif self.noise.correlation is not None:
            by_x = along_x(points.basis.transformed(rows.x), rows.y)
            ranks = np.argsort(by_x)[chosen]
            near = np.unique(np.clip(ranks + np.array([[-1], [0], [1]]), 0, rows.n - 1))
            needed, self.places = by_x[near], np.searchsorted(near, ranks)
        self.rows = rows.take(needed)
        self.over_true_x = self.noise.x_errors and mean_of(points.model, self.rows)
        if self.noise.x_errors and isinstance(points.basis, Law):
            from bayescurve.models.engines.laws.true_x import LawOverTrueX

            self.over_true_x = LawOverTrueX.of(points.basis, self.noise.x_errors, self.rows)

    def at(self, points: Components, rng: np.random.Generator) -> tuple[Floats, Floats]:
        noise, rows, values = self.noise, self.rows, points.values
        mean = np.ascontiguousarray(points.curve(rows.x).loc.T)
        sd = np.sqrt(points.variance)[:, None] * points.noise_factor(rows.x, rows.sd)
        if self.over_true_x:
            each = {name: value[:, None] for name, value in values.items()}
            mean, from_x = self.over_true_x.moments(points.mean[:, None, : points.basis.size], each)
            mean, sd = mean[:, 0], np.sqrt(sd**2 + from_x[:, 0])
        if rows.has_covariance:
            mean, sd = self._from_matrix(points, mean)
        elif noise.correlation is not None:
            mean, sd = self._from_neighbours(points, mean, sd, rng)
        else:
            new = noise.tails.draws(rng, values, mean.shape)
            log_density = noise.tails.log_density(rows.y - mean, 1 / sd**2, values, np)
            return log_density - np.log(sd), mean + sd * new
        y, mean, sd = rows.y[self.places], mean[:, self.places], sd[:, self.places]
        log_density = log_normal(((y - mean) / sd) ** 2) - np.log(sd)
        return log_density, mean + sd * rng.standard_normal(mean.shape)

    def _from_matrix(self, points: Components, mean: Floats) -> tuple[Floats, Floats]:
        """With precision matrix P and residuals r, a reading lies (Pr)_i/P_ii above its mean."""
        precision = points.noise_sd(self.rows.x, self.axis_sd).T ** -2
        diagonal = precision @ self.axes.T**2
        above = ((self.rows.y - mean) @ self.axes * precision) @ self.axes.T / diagonal
        return self.rows.y - above, diagonal**-0.5

    def _from_neighbours(
        self, points: Components, mean: Floats, sd: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Heavy tails are Gaussian given each innovation's precision, so those are drawn too."""
        correlation, e = self.noise.correlation, (self.rows.y - mean) / sd
        assert correlation is not None
        steps = np.diff(points.basis.transformed(self.rows.x))
        rho, fresh = correlation.memory(steps, points.values, np)
        squares = innovations(e, rho, fresh) ** 2
        precisions = self.noise.tails.precisions(rng, points.values, e.shape, squares)
        expected, width = given_neighbours(e, rho, fresh / precisions)
        return mean + sd * expected, sd * width
