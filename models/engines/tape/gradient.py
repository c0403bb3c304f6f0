"""Reverse-mode differentiation of a record. The gradient is recorded in its turn."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from bayescurve.models.engines.tape import graph
from bayescurve.models.engines.tape.graph import ONE, Node, View
from bayescurve.models.engines.tape.traced import Traced, apply, view_of, wrapped

ROOT_PI = np.sqrt(np.pi)

# For each argument: two factors whose product is g times the slope of y = op(a) or op(a, b).
CHAIN: dict[str, tuple[Callable[..., tuple[Any, Any]], ...]] = {
    "add": (lambda g, y, a, b: (g, 1.0), lambda g, y, a, b: (g, 1.0)),
    "subtract": (lambda g, y, a, b: (g, 1.0), lambda g, y, a, b: (g, -1.0)),
    "multiply": (lambda g, y, a, b: (g, b), lambda g, y, a, b: (g, a)),
    "divide": (lambda g, y, a, b: (g / b, 1.0), lambda g, y, a, b: (g / b, -y)),
    "maximum": (
        lambda g, y, a, b: (apply("masked", g, a >= b), 1.0),
        lambda g, y, a, b: (apply("masked", g, a < b), 1.0),
    ),
    "masked": (lambda g, y, a, b: (apply("masked", g, b), 1.0),),
    "exp": (lambda g, y, a: (g, y),),
    "expm1": (lambda g, y, a: (g, y + 1),),
    "log": (lambda g, y, a: (g / a, 1.0),),
    "log1p": (lambda g, y, a: (g / (1 + a), 1.0),),
    "sqrt": (lambda g, y, a: (g / y, 0.5),),
    "sin": (lambda g, y, a: (g, np.cos(a)),),
    "cos": (lambda g, y, a: (g, -np.sin(a)),),
    "tan": (lambda g, y, a: (g, 1 + y**2),),
    "sinh": (lambda g, y, a: (g, np.cosh(a)),),
    "cosh": (lambda g, y, a: (g, np.sinh(a)),),
    "tanh": (lambda g, y, a: (g, 1 - y**2),),
    "arctan": (lambda g, y, a: (g, 1 / (1 + a**2)),),
    "arcsinh": (lambda g, y, a: (g, (1 + a**2) ** -0.5),),
    "erf": (lambda g, y, a: (g, 2 / ROOT_PI * np.exp(-(a**2))),),
    "erfc": (lambda g, y, a: (g, -2 / ROOT_PI * np.exp(-(a**2))),),
    "gammaln": (lambda g, y, a: (g, special.psi(a)),),
    **dict.fromkeys(("less", "isnan", "floor", "beyond", "fixed", "top"), ()),
}


def gradient(result: View, z: Node) -> View:
    """Of one number, with respect to each element of z."""
    # For each node: the uses of its elements, and two factors of the result's slope in each.
    owed: dict[Node, list[tuple[View, View, View]]] = defaultdict(list)
    owed[result.node].append((result, ONE, ONE))
    # A slope of 0 must stay 0 whatever it multiplies: on the side of a `where` that is not taken,
    # which may be NaN, and anywhere if the data make an infinity, as x = 0 does in exp(−b/x).
    nodes = graph.in_order(result.node)
    is_finite = all(node.value is None or np.isfinite(node.value).all() for node in nodes)
    guarded: set[Node] = set() if is_finite else set(nodes)
    for node in reversed(nodes):
        if node is z or node.value is not None or node not in owed:
            continue
        g = _gathered(owed.pop(node), node)
        if node.op == "sum":
            for a, b, to in node.terms:
                own = View(g.node, to if g.is_whole else _picked(g.at, to))
                owed[a.node].append((a, own, b))
                owed[b.node].append((b, own, a))
            continue
        values = wrapped(g), Traced(node.whole), *map(wrapped, node.args)
        for arg, rule in zip(node.args, CHAIN[node.op], strict=False):
            if not arg.is_constant:
                one, other = rule(*values)
                if node in guarded:
                    one, other = apply("masked", one * other, values[0]), 1.0
                if node in guarded or node.op == "masked":
                    guarded.add(arg.node)
                owed[arg.node].append((arg, view_of(one), view_of(other)))
    return _gathered(owed[z], z)


def _gathered(uses: list[tuple[View, View, View]], node: Node) -> View:
    """The slope in each element of a node, over all its uses."""
    if len(uses) == 1 and uses[0][0].is_whole:
        use, one, other = uses[0]
        found = graph.elementwise("multiply", one, other).spread(use.at.shape)
        return View(found.node, found.at.reshape(node.shape))
    return graph.total([graph.term(one, other, use.at) for use, one, other in uses], node.shape)


def _picked(at: Any, to: Any) -> Any:
    """`at.ravel()[to]`, still broadcast wherever `to` is."""
    return np.broadcast_to(at.ravel()[graph.unrepeated(to)], to.shape)
