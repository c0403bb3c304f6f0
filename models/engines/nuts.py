"""The MCMC engine."""

from bayescurve.models.curves.law import Law
from bayescurve.models.engines import reduced
from bayescurve.models.engines.collapse import is_collapsible
from bayescurve.models.engines.engine import Engine
from bayescurve.models.engines.exact import Exact
from bayescurve.models.engines.task import Task
from bayescurve.models.model import Model
from bayescurve.models.posterior.solution import Solution


class Nuts(Engine):
    """It samples what cannot be integrated out, and draws the rest exactly given that."""

    name = "nuts"
    samples = True

    def supports(self, model: Model) -> bool:
        return True

    def solve(self, task: Task) -> Solution:
        if is_collapsible(task.model):
            return reduced.sample(self, task.collapsed, task.integral[0], Exact().solve(task))
        from bayescurve.models.engines import joint_draws

        return joint_draws.sample(self, task.prepared)


def division_of_labour(model: Model) -> tuple[list[str], list[str]]:
    """What NUTS samples of this model, and what is drawn exactly given each of its draws."""
    precisions = ["alpha"] * model.prior.learns_alpha + ["beta"] * model.noise.learns_beta
    names, weights = [parameter.name for parameter in model.parameters()], ["the weights"]
    discrete = ["the order"] * model.prior.averaged + ["the shape"] * model.prior.has_shapes
    if isinstance(model.curve, Law):
        rest = [*model.curve.form.linear, *["the noise level"] * model.noise.learns_beta]
        return (names + rest, []) if model.noise.parameters() else (names, rest)
    if not is_collapsible(model):
        return weights + precisions + names, discrete
    return (precisions, discrete + names + weights) if precisions else (weights, discrete + names)
