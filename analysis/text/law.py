"""What there is to say about a law."""

import numpy as np

from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.formatting import listed
from bayescurve.models.curves.law import Law


def priors(fitted: Fitted, law: Law) -> list[str]:
    """A clause for each θ, for the weights, and for what is fixed."""
    said = []
    for own in law.priors():
        lower, upper = np.sort(own.value(np.array([-1.96, 1.96])))
        kind = own.meaning or own.kind.replace("tabulated", "bounded")  # type: ignore[attr-defined]
        # The ends of a narrow prior far from 0 need more digits to differ.
        digits = 2 + max(0, int(np.log10(max(abs(lower), abs(upper)) / (upper - lower))))
        said.append(f"{own.name}: {kind}, 95% from {lower:.{digits}g} to {upper:.{digits}g}")
    if law.form.linear:
        said.append(f"{listed(law.form.linear)}: {fitted.model.prior.describe()}")
    return said + [f"{name} is fixed at {value:.10g}" for name, value in law.fixed]
