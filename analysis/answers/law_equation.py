"""A fitted law as a formula, with numbers in place of its parameters."""

import re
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

TYPED_DIGITS = 12  # a constant with more was worked out, as 2*pi is, and may be rounded


@dataclass(frozen=True, eq=False)
class LawEquation(Equation):
    """Its `coefficients` are the parameters of `law`, which redraw the `best` curve."""

    law: Law
    best: BestCurve
    rounds_constants: bool = False

    def __call__(self, x: Floats) -> Floats:
        form = self.law.form
        return np.asarray(form.evaluate((self._with_numbers(),), form.split(x), {})[0])

    def columns(self, x: Floats) -> Floats:
        return self(x)[None]

    def redrawn(self, x: Floats, columns: Floats) -> Floats:
        return self(x)

    def rounded(self, digits: int) -> Self:
        fixed = np.isin(self.law.names, [name for name, _ in self.law.fixed])
        short = super().rounded(digits)
        return replace(short, coefficients=np.where(fixed, self.coefficients, short.coefficients))

    def readable(self) -> tuple[str, dict[str, str]]:
        """With short constants, and a newline at each place where a line may break."""
        short = shortest(replace(self, rounds_constants=True), self.best)
        text = re.sub(r"(?<=\d)\.0\b", "", short.text())
        return re.sub(r" (?=[+-] )", "\n", text), {}

    def _with_numbers(self) -> formula.Node:
        """Nothing is worked out, so that each parameter can be found in its place."""
        numbers = dict(zip(self.law.names, map(formula.number, self.coefficients), strict=True))

        def filled(node: formula.Node) -> formula.Node:
            if node.op == "name":
                return numbers.get(node.value, node)
            is_long = node.op == "number" and float(f"{node.value:.{TYPED_DIGITS}g}") != node.value
            if is_long and self.rounds_constants:
                return formula.number(float(f"{node.value:.{self.digits}g}"))
            return node._replace(args=tuple(map(filled, node.args)))

        return filled(parsing.parse(self.law.form.entry.formula))

    def _sum(self, language: Language, inputs: list[str], names: list[str]) -> str:
        node = printing.finite_at_zero(self._with_numbers())
        spelled = dict(zip(self.law.input_names, inputs, strict=True))
        return printing.written(node, language, spelled, NOTATIONS[language].number)


def law_equation(fitted: Fitted, law: Law, best: BestCurve) -> Equation:
    plain = np.zeros(law.inputs), np.ones(law.inputs)
    return shortest(LawEquation(fitted, [], best.weights, *plain, MOST_DIGITS, law, best), best)
