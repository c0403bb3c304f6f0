"""The prior on the weights of a law."""

from bayescurve.models.curves.curve import Curve
from bayescurve.models.priors.candidates import Candidates
from bayescurve.models.priors.weights import Prior


class Zellner(Prior):
    """The g-prior of `optima.profile`. It is stated on the rows, and follows the columns with θ."""

    name = "zellner"
    penalises = False

    def describe(self) -> str:
        return "Gaussian about 0 (a g-prior), so wide that the curve may be 100 times the size of y"

    def _unconstrained(self, curve: Curve) -> Candidates:
        raise NotImplementedError("it differs for every θ, so `engines.laws` integrates it")
