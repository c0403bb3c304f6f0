"""A law as  y = offset(x; θ) + Σ wⱼ φⱼ(x; θ):  the weights w are its linear parameters.

A set of parameters is linear if the derivative by each is free of them all. Those derivatives are
then the columns φ, and the offset is what is left where the weights are 0.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.laws import formula, parsing, printing
from bayescurve.models.laws.catalogue import Entry, look_up
from bayescurve.models.laws.formula import ZERO, Node


@dataclass(frozen=True)
class Statement:
    """A law as the user gave it.

    Attributes
    ----------
    text
        A formula, or the name of a built-in law.
    inputs, parameters
        The names in it.
    fixed
        Parameters with their values.
    substitutions
        Names in the text, with the formulas that stand in their place. A parameter among them is
        no longer one of `parameters`, but is derived from those.
    """

    text: str
    inputs: tuple[str, ...]
    parameters: tuple[str, ...]
    fixed: tuple[tuple[str, float], ...] = ()
    substitutions: tuple[tuple[str, str], ...] = ()

    @property
    def entry(self) -> Entry:
        entry = look_up(self.text) or Entry("", self.text)
        if not self.substitutions:
            return entry
        nodes = {name: parsing.parse(text) for name, text in self.substitutions}

        def rewritten(text: str) -> str:
            return printing.exactly(formula.substitute(parsing.parse(text), nodes))

        derived = {name: name for name in nodes if name not in self.inputs} | dict(entry.derived)
        return replace(
            entry,
            formula=rewritten(entry.formula),
            convention=entry.convention and rewritten(entry.convention),
            derived={name: rewritten(text) for name, text in derived.items()},
        )

    @property
    def free(self) -> tuple[str, ...]:
        return tuple(name for name in self.parameters if name not in dict(self.fixed))


class Form:
    """The parts of a law. The parameters in `held` count among θ even if they enter linearly."""

    def __init__(self, statement: Statement, held: frozenset[str]) -> None:
        self.statement, self.entry = statement, statement.entry
        fixed = {name: formula.number(value) for name, value in statement.fixed}
        self.node = formula.substitute(parsing.parse(self.entry.formula), fixed)
        held = held | formula.compared(self.node) | {*self.entry.shares, *self.entry.positive}
        linear: list[str] = []
        for name in statement.free:
            slope = formula.derivative(self.node, name)
            if name not in held and not {name, *linear} & set(formula.names(slope)):
                linear.append(name)
        self.linear = tuple(linear)
        self.theta = tuple(name for name in statement.free if name not in linear)
        self.columns = tuple(formula.derivative(self.node, name) for name in linear)
        self.offset = formula.substitute(self.node, dict.fromkeys(linear, ZERO))

    def __repr__(self) -> str:
        return f"Form({self.statement}, {self.linear})"

    @cached_property
    def terms(self) -> tuple[Node, ...]:
        """The columns, and then any offset as one more whose weight is 1."""
        return self.columns + (self.offset,) * (self.offset != ZERO or not self.columns)

    def split(self, x: Any) -> tuple[Any, ...]:
        """(N,) or (N, D) x as its inputs."""
        count = len(self.statement.inputs)
        return (x,) if count == 1 else tuple(x[..., d] for d in range(count))

    def evaluate(
        self, nodes: tuple[Node, ...], inputs: Any, values: Mapping[str, Any], xp: Any = np
    ) -> list[Any]:
        """Each with a last axis of rows, even where it is free of x."""
        named = dict(zip(self.statement.inputs, inputs, strict=True))
        with np.errstate(all="ignore"):
            found = formula.evaluate(nodes, {**values, **named}, xp)
        return [
            value if named.keys() & formula.names(node) else value * xp.ones_like(inputs[0])
            for node, value in zip(nodes, found, strict=True)
        ]

    def heights(self, x: Floats, values: Mapping[str, Any]) -> Floats:
        """The law at x, given all its free parameters."""
        return np.asarray(self.evaluate((self.node,), self.split(x), values)[0])

    def jacobian(self, x: Floats, values: Mapping[str, Any]) -> Floats:
        """(…, N, P) its derivatives there by each free parameter."""
        slopes = tuple(formula.derivative(self.node, name) for name in self.statement.free)
        return self.table(slopes, x, values).mT

    def table(self, nodes: tuple[Node, ...], x: Floats, values: Mapping[str, Any]) -> Floats:
        """(…, len(nodes), N) of derivatives of the law, for values that are numbers or (…, 1)."""
        each = np.broadcast_arrays(*self.evaluate((self.node, *nodes), self.split(x), values))
        found = np.stack(each, axis=-2)[..., 1:, :]
        # Where the law is only a limit, as at the logarithm of a dose of 0, some come out as 0·∞.
        return np.asarray(np.nan_to_num(found, posinf=0.0, neginf=0.0))


@lru_cache(maxsize=256)
def form_of(statement: Statement, held: frozenset[str] = frozenset()) -> Form:
    return Form(statement, held)
