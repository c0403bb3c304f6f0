"""A model with its rows. What selection works out for it is kept for the engine."""

from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any

from bayescurve.models.engines.collapse import Collapsed, collapse, is_collapsible
from bayescurve.models.linear.quadrature import FULL, Accuracy, Nodes, integrate
from bayescurve.models.model import Model
from bayescurve.models.rows import Rows

# These load SciPy's optimisers, which a plain exact fit has no use for.
if TYPE_CHECKING:
    from bayescurve.models.engines.approximation import Approximation
    from bayescurve.models.engines.gaussian_fit import GaussianFit
    from bayescurve.models.engines.joint import Prepared


@dataclass(frozen=True, eq=False)
class Task:
    """`log_prior` is the model's log prior odds; `start` and `bar` are as for `joint.prepare`."""

    model: Model
    rows: Rows
    log_prior: float = 0.0
    accuracy: Accuracy = FULL
    start: "GaussianFit | None" = None
    bar: float = -inf

    @cached_property
    def collapsed(self) -> Collapsed:
        return collapse(self.model, self.rows)

    @cached_property
    def integral(self) -> tuple[Nodes, Any]:
        return integrate(self.collapsed.problem, self.accuracy)

    @cached_property
    def prepared(self) -> "Prepared":
        from bayescurve.models.engines.joint import prepare

        return prepare(self.model, self.rows, self.start, self.bar)

    @cached_property
    def first_fit(self) -> "GaussianFit":
        from bayescurve.models.engines.approximation import first_fit
        from bayescurve.models.engines.likelihood import Likelihood

        return first_fit(self.model, Likelihood.of(self.model, self.rows))

    @property
    def approximation(self) -> "Approximation":
        return self.prepared.approximation

    @property
    def fit(self) -> "GaussianFit":
        """The Gaussian fit with the rows weighted as the noise has them."""
        return self.approximation.fit if self.model.parameters() else self.first_fit

    @cached_property
    def log_evidence(self) -> Any:
        """ln p(y | model): exact where it can be integrated, otherwise an estimate."""
        if is_collapsible(self.model):
            return self.integral[1] + self.rows.log_jacobian
        return self.prepared.rough_evidence

    @property
    def score(self) -> float:
        """The log posterior odds."""
        return float(self.log_prior + self.log_evidence)

    @property
    def rough_score(self) -> float:
        """The same, without the many reductions that a sum over a parameter takes."""
        if self.model.parameters():
            return self.log_prior + self.prepared.rough_evidence
        return self.score
