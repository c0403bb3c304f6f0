"""The table of coefficients that is printed beside the equation, in the equation's own terms."""

from typing import NamedTuple

import numpy as np

from bayescurve.analysis.answers import parameters
from bayescurve.analysis.answers.coefficients import BestCurve, term_index
from bayescurve.analysis.answers.equation import Equation, Nested
from bayescurve.analysis.answers.notation import NOTATIONS, input_names
from bayescurve.models.arrays import Floats


class Printed(NamedTuple):
    """The heading of the labels, and the (k, 4) estimate, err, lower and upper of each term."""

    heading: str
    labels: list[str]
    values: Floats


def printed_coefficients(equation: Equation, best: BestCurve) -> Printed:
    fitted = equation.fitted
    index, curve = term_index(fitted), fitted.curve
    if fitted.law is not None:
        quoted = parameters.quoted(fitted)
        values = np.vstack([best.coefficients, *quoted.values()])
        return Printed(str(index.name), [*index, *quoted], values)
    used = ~index.isin(fitted.model.prior.missing_powers)
    if not equation.is_centred or isinstance(equation, Nested) or not used.all():
        return Printed(str(index.name), list(map(str, index[used])), best.coefficients[used])
    origin, unit = equation.origin, equation.unit
    rows = curve.to_terms(best.order, origin.squeeze(), unit.squeeze())
    values = fitted.solution.leading.given_order(best.order).of_weights(rows).summary(0.95)
    values[:, 0] = rows @ best.weights
    if fitted.through is not None and curve.in_powers:
        values[0] = equation.coefficients[0] * np.array([1, 0, 1, 1])
    python, names = NOTATIONS["python"], input_names(len(origin), "python")
    labels = [
        python.term(term, names, origin.tolist(), unit.tolist()).replace("**", "^") or "1"
        if term.kind == "power"
        else str(own)
        for term, own in zip(equation.terms, index, strict=True)
    ]
    return Printed("term", labels, values)
