"""A formula as a tree, with its value and its derivatives. No text is ever executed."""

import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from bayescurve.models.densities import special_functions

# Exponentials stop here, so that 1/(1 + exp(a)) and its derivatives stay finite however large a is.
LARGEST_EXPONENT = 300.0
TINY = 1e-300


class Node(NamedTuple):
    """An operation on the nodes in `args`. A "number" or a "name" has a `value` in their place."""

    op: str
    args: tuple["Node", ...] = ()
    value: Any = None


def number(value: float) -> Node:
    return Node("number", value=float(value))


def name(text: str) -> Node:
    return Node("name", value=text)


ZERO, ONE, TWO = number(0), number(1), number(2)
ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
    "less": operator.lt,
    "less_equal": operator.le,
}
CONDITIONS = ("less", "less_equal")
# The derivative of each function of one argument.
SLOPES: dict[str, Callable[[Node], Node]] = {
    "exp": lambda a: make("exp", a),
    "log": lambda a: make("div", ONE, a),
    "sqrt": lambda a: make("div", number(0.5), make("sqrt", a)),
    "abs": lambda a: make("where", make("less", a, ZERO), number(-1), ONE),
    "sin": lambda a: make("cos", a),
    "cos": lambda a: make("neg", make("sin", a)),
    "tan": lambda a: make("add", ONE, _square(make("tan", a))),
    "arctan": lambda a: make("div", ONE, make("add", ONE, _square(a))),
    "sinh": lambda a: make("cosh", a),
    "cosh": lambda a: make("sinh", a),
    "tanh": lambda a: make("sub", ONE, _square(make("tanh", a))),
    "arcsinh": lambda a: make("pow", make("add", ONE, _square(a)), number(-0.5)),
    "erf": lambda a: make("mul", number(2 / np.sqrt(np.pi)), make("exp", make("neg", _square(a)))),
    "erfc": lambda a: make("neg", SLOPES["erf"](a)),
}


def _square(a: Node) -> Node:
    return make("pow", a, TWO)


def make(op: str, *args: Node) -> Node:
    """The operation, with numbers worked out and with zeros and ones dropped."""
    first, last = args[0], args[-1]
    if all(arg.op == "number" for arg in args):
        with np.errstate(all="ignore"):
            return number(_apply(Node(op, args), [np.float64(arg.value) for arg in args], np))
    if (op == "mul" and ZERO in args) or (op == "div" and first == ZERO):
        return ZERO
    if (op in ("add", "sub") and last == ZERO) or (op in ("mul", "div", "pow") and last == ONE):
        return first
    if (op, first) in (("add", ZERO), ("mul", ONE)) or (op == "where" and args[1] == last):
        return last
    return make("neg", last) if (op, first) == ("sub", ZERO) else Node(op, args)


@lru_cache(maxsize=4096)
def names(node: Node) -> tuple[str, ...]:
    """In the order in which they first appear."""
    if node.op == "name":
        return (node.value,)
    return tuple(dict.fromkeys(own for arg in node.args for own in names(arg)))


def compared(node: Node) -> set[str]:
    """The names within a condition, on which the formula depends with no derivative to show it."""
    return set(names(node)) if node.op in CONDITIONS else set().union(*map(compared, node.args))


def substitute(node: Node, values: Mapping[str, Node]) -> Node:
    if not node.args:
        return values.get(node.value, node) if node.op == "name" else node
    return make(node.op, *(substitute(arg, values) for arg in node.args))


@lru_cache(maxsize=4096)
def derivative(node: Node, by: str) -> Node:
    if by not in names(node) or node.op in CONDITIONS:
        return ZERO
    if node.op == "name":
        return ONE
    a, b = node.args[0], node.args[-1]
    da, db = derivative(a, by), derivative(b, by)
    match node.op:
        case "add" | "sub" | "neg":
            return make(node.op, *(derivative(arg, by) for arg in node.args))
        case "mul":
            return make("add", make("mul", da, b), make("mul", a, db))
        case "div":
            return make("div", make("sub", da, make("mul", node, db)), b)
        case "pow":
            of_base = make("mul", make("mul", b, da), make("pow", a, make("sub", b, ONE)))
            return make("add", of_base, make("mul", make("mul", make("finite_log", a), db), node))
        case "minimum" | "maximum":
            slopes = (da, db) if node.op == "minimum" else (db, da)
            return make("where", make("less", a, b), *slopes)
        case "where":
            return make("where", a, derivative(node.args[1], by), db)
    return make("mul", SLOPES[node.op](a), da)


def evaluate(nodes: tuple[Node, ...], values: Mapping[str, Any], xp: Any = np) -> list[Any]:
    """Each node's value, where `xp` is `numpy` or a module like it."""
    steps, results = _steps(nodes)
    found: list[Any] = []
    for node, places in steps:
        if node.args:
            found.append(_apply(node, [found[place] for place in places], xp))
        else:
            found.append(values[node.value] if node.op == "name" else np.float64(node.value))
    return [found[place] for place in results]


@lru_cache(maxsize=1024)
def _steps(nodes: tuple[Node, ...]) -> tuple[list[tuple[Node, list[int]]], list[int]]:
    """Each distinct part once, after its arguments and with their places; and those of `nodes`."""
    places: dict[Node, int] = {}

    def visit(node: Node) -> int:
        if node not in places:
            for arg in node.args:
                visit(arg)
            places[node] = len(places)
        return places[node]

    results = list(map(visit, nodes))
    return [(node, [places[arg] for arg in node.args]) for node in places], results


def _apply(node: Node, args: list[Any], xp: Any) -> Any:
    op, a = node.op, args[0]
    if op in ARITHMETIC:
        return ARITHMETIC[op](*args)
    if op == "exp":
        return xp.exp(xp.minimum(a, LARGEST_EXPONENT))
    if op == "finite_log" or (op == "log" and xp is not np):  # it will be differentiated
        return _log(a, xp)
    if op != "pow":
        return getattr(special_functions(xp) if op.startswith("erf") else xp, op)(*args)
    if node.args[1].op == "number" and node.args[1].value.is_integer():
        return a * a if node.args[1] == TWO else a ** node.args[1].value
    return xp.exp(xp.minimum(args[1] * _log(a, xp), LARGEST_EXPONENT))


def _log(a: Any, xp: Any) -> Any:
    """Finite at 0, so that a dose of 0 gives the limit of a law, and of its derivatives."""
    return xp.log(a + TINY)
