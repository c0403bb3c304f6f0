"""A fitted law as a formula, with numbers in place of its parameters."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayescurve.analysis.answers.coefficients import BestCurve
from bayescurve.analysis.answers.equation import MOST_DIGITS, Equation, shortest
from bayescurve.analysis.answers.notation import NOTATIONS, Language
from bayescurve.analysis.fitted import Fitted
from bayescurve.models.arrays import Floats
from bayescurve.models.curves.law import Law
from bayescurve.models.laws import formula, parsing, printing


@dataclass(frozen=True, eq=False)
class LawEquation(Equation):
    """Its `coefficients` are the parameters of `law`."""

    law: Law

    def __call__(self, x: Floats) -> Floats:
        return self.law.form.heights(x, dict(zip(self.law.names, self.coefficients, strict=True)))

    def columns(self, x: Floats) -> Floats:
        return self(x)[None]

    def redrawn(self, x: Floats, columns: Floats) -> Floats:
        return self(x)

    def rounded(self, digits: int) -> Self:
        fixed = np.isin(self.law.names, [name for name, _ in self.law.fixed])
        short = super().rounded(digits)
        return replace(short, coefficients=np.where(fixed, self.coefficients, short.coefficients))

    def readable(self) -> tuple[str, dict[str, str]]:
        return self.text(), {}

    def _sum(self, language: Language, inputs: list[str], names: list[str]) -> str:
        numbers = dict(zip(self.law.names, map(formula.number, self.coefficients), strict=True))

        def with_numbers(node: formula.Node) -> formula.Node:
            """Nothing is worked out, so that each parameter can be found in its place."""
            if node.op == "name":
                return numbers.get(node.value, node)
            return node._replace(args=tuple(map(with_numbers, node.args)))

        node = printing.finite_at_zero(with_numbers(parsing.parse(self.law.form.entry.formula)))
        spelled = dict(zip(self.law.input_names, inputs, strict=True))
        return printing.written(node, language, spelled, NOTATIONS[language].number)


def law_equation(fitted: Fitted, law: Law, best: BestCurve) -> Equation:
    plain = np.zeros(law.inputs), np.ones(law.inputs)
    return shortest(LawEquation(fitted, [], best.weights, *plain, MOST_DIGITS, law), best)
