"""The part that each parameter plays in a formula, and the size that the data suggest for it.

Terms that are added should be of like size, the argument of a function of about 1, and the whole of
the size of y. In logarithms those are linear equations in the sizes of the parameters, and their
solution follows any change of units.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.laws import formula
from bayescurve.models.laws.form import Form
from bayescurve.models.laws.formula import Node

PAIRED = ("add", "sub", "minimum", "maximum", "less", "less_equal")
WAVES = ("sin", "cos", "tan")
STEP_WIDTH = 3 * np.log(10)  # in log x, over which a logistic of slope 1 goes from 3% to 97%


@dataclass(frozen=True, eq=False)
class Scale:
    """What is known of a parameter before any fit.

    Attributes
    ----------
    role
        A "position" is subtracted from x, an "angle" is added within a sine, and a "frequency" or
        a "period" multiplies or divides x there.
    one_sided
        Whether the law breaks down where it is 0, or is the same for either sign.
    places
        For a position, the values among which it lies.
    turn
        For an angle, the shift that gives the same curve again.
    rows
        The distinct values of x, which limit the frequencies that can be told apart.
    log_range
        For a halfway dose, the range of log x.
    """

    size: float = 1.0
    role: Literal["size", "position", "angle", "frequency", "period"] = "size"
    one_sided: bool = False
    places: Floats | None = None
    turn: float = 2 * np.pi
    rows: int = 2
    log_range: float = np.inf

    @property
    def most_cycles(self) -> float:
        """The Nyquist frequency of evenly spaced rows, as a multiple of the natural one."""
        return np.pi / np.e * (self.rows - 1)


def wave_argument(node: Node, name: str) -> Node | None:
    """That of the first sine that holds a parameter, or None."""
    if node.op in WAVES and name in formula.names(node):
        return node.args[0]
    return next(filter(None, (wave_argument(arg, name) for arg in node.args)), None)


def wave_rate(node: Node, name: str) -> Node | None:
    """The derivative of that argument by the parameter."""
    argument = wave_argument(node, name)
    return argument and formula.derivative(argument, name)


def drift(form: Form, name: str, angles: list[str], x: Floats, best: Mapping[str, float]) -> Node:
    """How far a phase must move with the other θ to keep its wave in place at the data.

    That is at the mean of x, in which each row counts by what it says about the phase. The drift
    is 0 at the `best` values, at which all `angles` are held.
    """
    argument = wave_argument(form.node, name) or formula.ZERO
    weight = form.jacobian(x, best)[:, form.statement.free.index(name)] ** 2 + formula.TINY
    centre = dict(zip(form.statement.inputs, form.split(weight @ x / weight.sum()), strict=True))
    held = centre | {own: best[own] for own in angles} | {name: 0.0}
    lead = formula.make("div", argument, formula.derivative(argument, name))
    lead = formula.substitute(lead, {own: formula.number(value) for own, value in held.items()})
    return formula.make("sub", formula.number(formula.evaluate((lead,), best)[0]), lead)


def scales(form: Form, x: Floats, size_of_y: float) -> dict[str, Scale]:
    """Of every free parameter."""
    balance = _Balance(form, x)
    balance.equal(balance.size(form.node), balance.known(size_of_y))
    equations = np.array(balance.equations).reshape(-1, len(balance.found) + 1)
    sizes = np.exp(np.linalg.lstsq(equations[:, :-1], -equations[:, -1])[0])
    # Rounded, the sizes of parameters that play the same part are the very same.
    pairs = zip(balance.found.items(), sizes, strict=True)
    found = {name: replace(scale, size=float(f"{size:.9g}")) for (name, scale), size in pairs}
    if form.entry.dose_response and len(doses := np.unique(x[x > 0])) > 1:
        # Doses are chosen to span the step, so a narrow series speaks of a steep one close by.
        (halfway, slope), span = form.entry.dose_response, float(np.ptp(np.log(doses)))
        if halfway in found:
            found[halfway] = replace(found[halfway], log_range=span)
        if slope in found:
            found[slope] = replace(found[slope], size=max(1.0, STEP_WIDTH / span))
    return found


class _Balance:
    """Walks a formula. A log size is a vector: a factor for each parameter's, then a constant."""

    def __init__(self, form: Form, x: Floats) -> None:
        self.form, self.inputs = form, form.split(x)
        self.found = dict.fromkeys(form.statement.free, Scale(rows=len(np.unique(x, axis=0))))
        self.equations: list[Floats] = []

    def known(self, size: float) -> Floats:
        return np.append(np.zeros(len(self.found)), np.log(size if 0 < size < np.inf else 1.0))

    def equal(self, one: Floats, other: Floats) -> None:
        self.equations.append(one - other)

    def data(self, node: Node) -> Floats | None:
        """The finite values at the rows of a part that has no parameter."""
        if self.found.keys() & formula.names(node):
            return None
        values = self.form.evaluate((node,), self.inputs, {})[0]
        return np.asarray(values[np.isfinite(values)])

    def note(self, node: Node, **facts: object) -> None:
        self.found[node.value] = replace(self.found[node.value], **facts)  # type: ignore[arg-type]

    def is_parameter(self, node: Node) -> bool:
        return node.op == "name" and node.value in self.found

    def size(self, node: Node, wave: int = 0, one_sided: bool = False) -> Floats:
        """`wave` is 1 or −1 where the node multiplies or divides the argument of a sine."""
        op, args = node.op, node.args
        if (values := self.data(node)) is not None:
            if wave and len(values) and np.ptp(values):
                return self.known(np.ptp(values) / np.e)  # a wave is the same from any origin
            sizes = np.abs(values[values != 0])
            return self.known(np.exp(np.log(sizes).mean()) if len(sizes) else 1.0)
        if op == "name":
            if one_sided:
                self.note(node, one_sided=True)
            if wave and self.found[node.value].role == "size":
                self.note(node, role="frequency" if wave > 0 else "period")
            return np.append(np.array(list(self.found)) == node.value, 0.0)
        if op == "neg":
            return self.size(args[0], wave, one_sided)
        if op in ("mul", "div"):
            sign = 1 if op == "mul" else -1
            other = self.size(args[1], sign * wave, one_sided or op == "div")
            return self.size(args[0], wave, one_sided) + sign * other
        if op in PAIRED or op == "where":
            if op == "where":
                self.size(args[0])
            return self._paired(op, args[-2], args[-1], wave)
        if op in ("pow", "sqrt", "abs"):
            power = {"sqrt": 0.5, "abs": 1.0}.get(op, args[-1].value)
            if op == "pow" and args[1].op != "number":
                self.equal(self.size(args[1]), self.known(1.0))
                power = float(args[0].op != "number")
            return np.asarray(power * self.size(args[0], one_sided=True))
        inner = args[0]
        if op in WAVES and inner.op in ("add", "sub"):
            for part in filter(self.is_parameter, inner.args):
                self.note(part, role="angle")
        if op == "log" and self.is_parameter(inner):  # as in log(x) - log(c)
            self.note(inner, one_sided=True)
            self.equal(self.size(inner), self.size(formula.name(self.form.statement.inputs[0])))
        else:
            self.equal(self.size(inner, op in WAVES, op == "log"), self.known(1.0))
        return self.known(1.0)

    def _paired(self, op: str, a: Node, b: Node, wave: int) -> Floats:
        for own, other in ((a, b), (b, a)):
            if other == formula.ZERO:
                return self.size(own, wave)
            places = self.data(other) if op != "add" and self.is_parameter(own) else None
            if places is not None and len(places) and np.ptp(places):
                self.note(own, role="position", places=places)
                self.equal(self.size(own), spread := self.known(np.ptp(places) / np.e))
                return spread
        sizes = self.size(a, wave), self.size(b, wave)
        self.equal(*sizes)
        return sizes[bool(sizes[0][:-1].any())]
