"""A transform of x, and a point that the curve must meet, each as a rewriting of the formula."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayescurve.models.errors import InputError
from bayescurve.models.laws import formula, printing
from bayescurve.models.laws.form import Form, Statement
from bayescurve.models.laws.formula import ZERO, Node
from bayescurve.models.spelling import option

TRANSFORMS = {"log": "log({})", "sqrt": "sqrt({})", "reciprocal": "1/{}"}


def transformed(statement: Statement, transform: str) -> Statement:
    """With the transform of each input in its place."""
    if statement.entry.dose_response:
        raise InputError(
            f"{statement.text} takes the dose itself: leave out {option('x_transform')}"
        )
    inputs = tuple((name, TRANSFORMS[transform].format(name)) for name in statement.inputs)
    return replace(statement, substitutions=statement.substitutions + inputs)


def through(form: Form, x: Any, y: float) -> Statement:
    """With one linear parameter replaced by the value that puts the curve through (x, y)."""
    statement = form.statement
    point = dict(zip(statement.inputs, map(formula.number, np.atleast_1d(x)), strict=True))
    columns = {
        name: formula.substitute(column, point)
        for name, column in zip(form.linear, form.columns, strict=True)
    }
    usable = [name for name, column in columns.items() if not _may_vanish(column)]
    if not usable or len(statement.free) == 1:
        raise InputError(
            f"{option('through')} needs a linear parameter that always moves the law at that x, "
            "and another that is left to fit. Leave it out if the law meets the point anyway, or "
            f"fix a parameter, such as the plateau at a dose of 0, with {option('priors')}"
        )
    name = min(reversed(usable), key=lambda own: len(formula.names(columns[own])))  # a baseline
    rest = formula.substitute(form.node, point | {name: ZERO})
    value = formula.make("div", formula.make("sub", formula.number(y), rest), columns[name])
    return replace(
        statement,
        parameters=tuple(own for own in statement.parameters if own != name),
        substitutions=(*statement.substitutions, (name, printing.exactly(value))),
    )


def _may_vanish(node: Node) -> bool:
    """Whether it is 0, or holds a power or logarithm of 0, whose limit rests on a parameter."""

    def is_limit(own: Node) -> bool:
        is_infinite = own.op == "number" and not np.isfinite(own.value)
        return (
            is_infinite or (own.op == "pow" and own.args[0] == ZERO) or any(map(is_limit, own.args))
        )

    return node == ZERO or is_limit(node)
