"""What there is to say about a law."""

import numpy as np

from bayescurve.analysis.checks.case import SAMPLE
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.formatting import listed
from bayescurve.models.curves.law import Law
from bayescurve.models.spelling import option


def priors(fitted: Fitted, law: Law) -> list[str]:
    """A clause for each θ, for the weights, for what is fixed, and for a mirror image."""
    said = []
    for own in law.priors():
        if own.kind == "phase":  # type: ignore[attr-defined]
            said.append(f"{own.name}: uniform over a range of {own.width:.3g} amid the data")
            continue
        lower, upper = np.sort(own.value(np.array([-1.96, 1.96])))
        kind = own.meaning or own.kind.replace("tabulated", "bounded")  # type: ignore[attr-defined]
        # The ends of a narrow prior far from 0 need more digits to differ.
        digits = 2 + max(0, int(np.log10(max(abs(lower), abs(upper)) / (upper - lower))))
        said.append(f"{own.name}: {kind}, 95% from {lower:.{digits}g} to {upper:.{digits}g}")
    if law.form.linear:
        said.append(f"{listed(law.form.linear)}: {fitted.model.prior.describe()}")
    said += [f"{name} is fixed at {value:.10g}" for name, value in law.fixed]
    return said + _mirror_image(fitted, law)


def _mirror_image(fitted: Fitted, law: Law) -> list[str]:
    """Other values that give the same curve. A built-in law says by its names which are meant."""
    from bayescurve.analysis.answers import parameters
    from bayescurve.models.optima.mirrors import other_reading

    if law.form.entry.about:
        return []
    best = parameters.named(fitted, fitted.solution.mode.point)
    values = {name: np.asarray(value).item() for name, value in best.items()}
    free = [j for j, own in enumerate(law.priors()) if not own.meaning]
    x = fitted.data.x[fitted.some_rows(SAMPLE)]
    if not (other := other_reading(law.form, law.swaps, x, values, free)):
        return []
    shown = listed([f"{name} = {value:.4g}" for name, value in other.items()])
    return [
        f"{shown} give the very same curve, so choose with {option('start')} if those are meant"
    ]
