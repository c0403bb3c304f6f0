"""Which of a batch of polynomials of one order have Gaussian noise, and pass every check."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from bayescurve.analysis.checks.batch import NEAR_ODDS, NEAR_RATIO, NEAR_Z, Scatter
from bayescurve.analysis.checks.case import DECISIVE
from bayescurve.analysis.checks.curve import CROWDED, GRID, OPEN_RATIO
from bayescurve.analysis.checks.cycle import repeats
from bayescurve.analysis.validation.leave_one_out import deviate
from bayescurve.analysis.validation.residuals import SUSPECT, ends_left_out, outlier_limit
from bayescurve.models.arrays import EPS, Flags, Floats
from bayescurve.models.engines.laws.noises import Linearised
from bayescurve.models.engines.task import Task
from bayescurve.models.linear.problem import units
from bayescurve.models.linear.quadrature import integrate
from bayescurve.models.linear.reduction import Reduced, reduce
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.posterior.components import Components
from bayescurve.models.rows import Rows
from bayescurve.models.selection.alternatives import freer
from bayescurve.models.selection.plain_noise import is_plain_polynomial
from bayescurve.models.selection.search import ROUGH

NEAR_MEMORY = 1.5  # nats: the odds for correlation come from least squares, without the prior
CANCELLED = 1e-3  # of the error of the curve: what the rounding of its terms may reach
CURVES = 16  # at a time, for a freer curve: its many candidates then stay in cache


@dataclass(frozen=True, eq=False)
class PolynomialCase(Scatter):
    """The `task` has these rows, which have no sigmas, no wide gap in x, and rows to spare."""

    task: Task

    def passes(self) -> Flags:
        """(G,) where there is no doubt of it."""
        scatter = self._lack_of_fit(), self._uneven_noise(), self._outliers()
        doubts = [own.possibly for own in (*scatter, self._autocorrelation(NEAR_MEMORY))]
        doubts += [self._hides_outliers(), self._is_open(), self._is_crowded(), self._cancels()]
        clear = is_plain_polynomial(self.task.model, self._linear, self.rows.y)
        clear &= ~np.logical_or.reduce(np.broadcast_arrays(*doubts))
        clear[clear] = ~(self._is_stiff(clear) | self._has_cycle(clear))
        return clear

    @cached_property
    def _linear(self) -> Linearised:
        return Linearised.of_curve(self.task.model.curve, self.rows)

    @cached_property
    def _posterior(self) -> Components:
        return _solved(self.task)

    @cached_property
    def _scores(self) -> tuple[Floats, Floats, Floats]:
        return _scored(self._posterior, self.rows, used=True)

    def _model(self, curves: Flags) -> Model:
        """Of some of the curves, with a noise that knows nothing of their rounding."""
        curve = self.task.model.curve
        some = replace(curve, lower=curve.lower[curves], upper=curve.upper[curves])
        return Model(some, self.task.model.prior, Noise())

    def _hides_outliers(self) -> Flags:
        """As in `screen`, each end is left out, and then the ends together with any suspects."""
        size, n = np.abs(self._scores[0]), self.rows.n
        spread = np.median(size, axis=1, keepdims=True) / special.ndtri(0.75)
        together = size > (SUSPECT - NEAR_Z) * spread
        together[:, [0, -1, 1, -2][: ends_left_out(n)]] = True
        ends = (np.broadcast_to(np.arange(n) == row, size.shape) for row in (0, n - 1))
        furthest = np.max([self._furthest(out) for out in (*ends, together)], axis=0)
        return np.asarray(~(furthest < outlier_limit(n) - NEAR_Z))

    def _furthest(self, out: Flags) -> Floats:
        """(G,) the largest |z| of the rows that are `out`, under a fit of the others."""
        counts, found = out.sum(axis=1), np.zeros(len(out))
        for count in np.unique(counts[counts > 0]).tolist():
            own = counts == count
            x, y = self.rows.x[own], self.rows.y[own]
            rest, left = (
                Rows(x[rows].reshape(len(x), -1), y[rows].reshape(len(x), -1))
                for rows in (~out[own], out[own])
            )
            posterior = _solved(Task(self._model(own), rest, accuracy=self.task.accuracy))
            found[own] = np.abs(_scored(posterior, left, used=False)[0]).max(axis=1)
        return found

    def _is_stiff(self, curves: Flags) -> Flags:
        """(g,) whether a freer curve may be decisively better."""
        rows, supple = self.rows.take(curves), freer(self._model(curves), self.rows)
        if supple is None or not curves.any():
            return np.zeros(len(rows.y), bool)
        whole, evidence = reduce(supple.curve, rows.x, rows.y), []
        candidates = supple.prior.candidates(supple.curve, 1.0)
        for start in range(0, len(rows.y), CURVES):
            some = slice(start, start + CURVES)
            own = Reduced(whole.r[some], whole.n, level=whole.level[some])
            problem = units(own, supple.prior, None).problem(own, candidates, for_evidence=True)
            evidence.append(integrate(problem, ROUGH)[1])
        gain = np.concatenate(evidence) - self.task.integral[1][curves]
        return np.asarray(~(gain < DECISIVE - NEAR_ODDS))

    def _has_cycle(self, curves: Flags) -> Flags:
        def may(x: Floats, z: Floats) -> bool:
            return repeats(x, z, (x.min(), x.max()), margin=NEAR_RATIO) is not None

        return np.array(list(map(may, self.rows.x[curves], self._scores[0][curves])), bool)

    def _is_open(self) -> Flags:
        """Whether the band may anywhere be as wide as `determined` objects to."""
        posterior = self._posterior

        def widths(x: Floats) -> Floats:
            curve = posterior.curve(x)
            assert curve.scale is not None
            apart = curve.loc - np.matvec(curve.loc, curve.weight)[..., None]
            sd = np.sqrt(np.matvec(apart**2 + curve.scale**2, curve.weight))
            return np.asarray(2 * special.stdtrit(posterior.dof, 0.975) * sd)

        widest = NEAR_RATIO * widths(posterior.basis.grid(GRID)).max(axis=1)
        usual = np.median(widths(self.rows.x), axis=1)
        return np.asarray(
            (widest > np.ptp(self.rows.y, axis=1) / 2) & (widest > OPEN_RATIO * usual)
        )

    def _is_crowded(self) -> Flags:
        """Where `far_out` tries a logarithm."""
        x = self.rows.x[:, self._levels[1]]
        return np.asarray((x.min(axis=1) == 0) & (np.median(x, axis=1) < CROWDED * x.max(axis=1)))

    def _cancels(self) -> Flags:
        """Whether the terms of the equation are so large that their rounding might show."""
        curve, fits = self.task.model.curve, self._linear
        growth = (2 + 2 * np.abs(curve.centre) / curve.half_width)[:, 0] ** curve.order
        error = np.sqrt(fits.squares / fits.spare / self.rows.n)
        return np.asarray(EPS * growth * np.abs(self.rows.y).max(axis=1) > CANCELLED * error)


def _solved(task: Task) -> Components:
    return task.collapsed.posterior(task.integral[0], task.accuracy)


def _scored(posterior: Components, rows: Rows, used: bool) -> tuple[Floats, Floats, Floats]:
    """As `Scatter._scores`, of rows that the posterior has all `used`, or none."""
    curve, sd = posterior.curve(rows.x), np.sqrt(posterior.variance)[:, None]
    assert curve.scale is not None
    share, miss = (curve.scale / sd) ** 2, rows.y[..., None] - curve.loc
    root = np.sqrt(np.maximum(1 - share, 1e-12) if used else 1 + share)
    weight, t, width = (
        own.reshape(rows.y.size, -1)
        for own in np.broadcast_arrays(curve.weight[:, None], miss / sd / root, sd / root)
    )
    z = deviate(weight, posterior.dof, None, t, width, np.array(used)).reshape(rows.y.shape)
    return z, np.matvec(np.minimum(share, 1), curve.weight), np.matvec(miss / sd, curve.weight)
