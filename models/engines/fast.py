"""The engine with no MCMC: exact where that exists, and otherwise variational."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.law import Law
from bayescurve.models.engines import exact
from bayescurve.models.engines.collapse import Collapsed, is_collapsible
from bayescurve.models.engines.engine import Engine
from bayescurve.models.engines.task import Task
from bayescurve.models.linear.quadrature import FULL, Nodes
from bayescurve.models.model import Model
from bayescurve.models.parameters import values_at
from bayescurve.models.posterior.components import Components
from bayescurve.models.posterior.solution import Draws, Mode, Solution

if TYPE_CHECKING:
    from bayescurve.models.engines.approximation import Approximation

LEAST_COMPONENTS = 64  # enough to carry the doubt about the noise's parameters


class Fast(Engine):
    name = "fast"
    samples = False

    def supports(self, model: Model) -> bool:
        return True

    def solve(self, task: Task) -> Solution:
        if is_collapsible(task.model):
            return self.alike(exact.Exact).solve(task)
        if _needs_draws(task.model):
            from bayescurve.models.engines import joint_draws

            return joint_draws.resample(self, task.prepared)
        fit = task.fit
        return self.weighted(task, fit.collapsed, fit.integral[0], task.approximation, fit.columns)

    def weighted(
        self,
        task: Task,
        collapsed: Collapsed,
        grid: Nodes,
        settled: "Approximation",
        columns: Floats,
        counted: float = 1.0,
    ) -> Solution:
        """The solution for Gaussian rows, as that under the `settled` noise that weighted them.

        `columns` are the task's at the settled rows, and each row has `counted` of its weight.
        """
        fit = settled.fit
        model = replace(task.model, noise=fit.model.noise)
        if model.noise.tails.heavy:
            lost = 1 - fit.information / counted
            collapsed = collapsed.widened(grid, fit.whitened(columns), lost)
        gaussian = exact.solution(self, collapsed, grid, task.accuracy)
        noisy = _Noisy(self, model, settled, gaussian)
        # A minor model of an average has been weighed already.
        own, has_evidence = gaussian.leading, model.prior.penalises and task.accuracy is FULL
        copies = -(-LEAST_COMPONENTS // len(own.weight))
        return replace(
            gaussian,
            posterior=noisy(own.take(np.tile(np.arange(len(own.weight)), copies))),
            exact=None,
            log_evidence=task.log_evidence if has_evidence else None,
            rounding_sd=float(np.sqrt(fit.likelihood.floor)),
            make_draws=noisy.draws,
            make_mode=noisy.mode,
        )


@dataclass(frozen=True, eq=False)
class _Noisy:
    """Gives a Gaussian solution the noise that weighted its rows. Closures would not pickle."""

    engine: Engine
    model: Model
    settled: "Approximation"
    gaussian: Solution

    def __call__(self, own: Components, spread: float = 1.0) -> Components:
        settled, rng = self.settled, self.engine.rng(6)
        at = settled.draws(rng, len(own.weight), spread, not np.isfinite(own.dof))
        values = values_at(self.model.parameters(), at[:, :-1])
        return replace(own, model=self.model, variance=settled.variance(at), values=values)

    def draws(self) -> Draws:
        points = self(self.gaussian.draws.points.parts[0])
        named = self.gaussian.draws.variables | self.engine.noise_variables(points)
        if not self.model.noise.learns_beta:
            named.pop("beta", None)
        return Draws(points, self.engine.chains, named)

    def mode(self) -> Mode:
        point = self(self.gaussian.mode.point, spread=0.0)
        return replace(self.gaussian.mode, point=point, beta=1 / point.variance.item())


def _needs_draws(model: Model) -> bool:
    """Whether the columns depend on unknowns, for which no weighting of the rows can stand."""
    return bool(model.curve.parameters()) or model.noise.x_errors is not None


def weighs_rows(model: Model) -> bool:
    """Whether this engine solves the model through a weight for each row."""
    return not is_collapsible(model) and not _needs_draws(model)


def method(model: Model) -> str:
    """What this engine does with the model, as a sentence."""
    if isinstance(model.curve, Law):
        return "Adaptive importance sampling" if model.parameters() else "Exact draws"
    if is_collapsible(model):
        return "Exact integration"
    if _needs_draws(model):
        return "Importance resampling from a Gaussian approximation"
    return "A variational approximation, exact given a weight for each row"
