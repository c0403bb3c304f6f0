"""From a function written for `curve_fit` to a formula, by calling it once on symbols."""

import inspect
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from bayescurve.models.errors import InputError
from bayescurve.models.laws import parsing
from bayescurve.models.laws.formula import ONE, ZERO, Node, name, number

UFUNCS = {"add": "add", "subtract": "sub", "multiply": "mul", "divide": "div", "negative": "neg"}
UFUNCS |= {test: test for test in parsing.COMPARISONS.values()}


class Symbol(NDArrayOperatorsMixin):
    """Stands for an array, and records what NumPy is asked to do with it."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **more: Any) -> "Symbol":
        nodes, called = list(map(_node, args)), ufunc.__name__
        if method != "__call__":
            raise InputError(f"it uses {called}.{method}, which mixes the rows")
        if called == "positive":
            return self
        if called in UFUNCS:
            return Symbol(parsing.operate(UFUNCS[called], *nodes))
        return Symbol(parsing.call(called, nodes))

    def __array_function__(self, function: Any, _: Any, args: Any, more: Any) -> Any:
        if function in (np.zeros_like, np.ones_like):
            return Symbol(ZERO if function is np.zeros_like else ONE)
        if function is np.clip and len(args) == 3:
            above = args[0] if args[1] is None else np.maximum(*args[:2])
            return above if args[2] is None else np.minimum(above, args[2])
        return Symbol(parsing.call(function.__name__, list(map(_node, args))))

    def __bool__(self) -> bool:
        raise InputError("it branches on a value: use np.where, np.minimum or np.maximum")

    def __float__(self) -> float:
        raise InputError("it needs a plain number, as math.exp does: use NumPy's functions")


def trace(function: Callable[..., Any], inputs: tuple[str, ...]) -> tuple[Node, tuple[str, ...]]:
    """The formula of f(x, a, b, …), and its parameters. Several inputs are x[0], x[1], …"""
    label = getattr(function, "__name__", type(function).__name__)
    try:
        own = inspect.signature(function).parameters.values()
        if any(p.kind is p.VAR_POSITIONAL for p in own):
            raise InputError("its parameters have no names: write f(x, a, b), not f(x, *p)")
        positional = [p.name for p in own if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        parameters = tuple(positional[1:])
        if taken := set(parameters) & {*inputs, "pi"}:
            raise InputError(f"a parameter cannot be called {taken.pop()}")
        x = tuple(Symbol(name(own)) for own in inputs)
        result = function(x if len(x) > 1 else x[0], *(Symbol(name(own)) for own in parameters))
        return parsing.as_number(_node(result)), parameters
    except Exception as error:  # the user's own code may raise anything
        raise InputError(
            f"the function {label} cannot be turned into a formula, because "
            f"{error if isinstance(error, InputError) else f'it raised {error!r}'}. A law is "
            "arithmetic and NumPy functions of x and its parameters, row by row"
        ) from error


def _node(value: Any) -> Node:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, Symbol):
        return value.node
    if isinstance(value, Real):
        return number(float(value))
    raise InputError(f"it uses a value of type {type(value).__name__}, which is no single number")
