"""The record of a calculation: elementwise operations, and sums of products.

Only what depends on z is recorded; NumPy works out the rest at once. Slicing, transposing and
broadcasting record nothing either: they are done to an array of positions in a node's result.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from bayescurve.models.arrays import Floats, Ints


@dataclass(eq=False)
class Node:
    """An operation, whose result has this `shape` and is stored flat.

    An elementwise one has `args` of that shape. A "sum" adds up its `terms`, and a "top" takes
    the greatest of them. A "constant" has a `value`. `uses` holds the nodes that were made from
    this one, so that nothing is worked out twice.
    """

    op: str
    shape: tuple[int, ...]
    args: tuple["View", ...] = ()
    terms: tuple["Term", ...] = ()
    value: Floats | None = None
    uses: dict[Hashable, "Node"] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def whole(self) -> "View":
        return View(self, positions(self.shape))

    @property
    def inputs(self) -> list["View"]:
        return [*self.args, *(factor for term in self.terms for factor in term[:2])]


class View(NamedTuple):
    """The array whose elements lie `at` these positions in the result of a node."""

    node: Node
    at: Ints

    @property
    def is_constant(self) -> bool:
        return self.node.value is not None

    @property
    def is_whole(self) -> bool:
        """Whether it holds each element of the node once, and in order."""
        at = self.at
        return at.size == self.node.size and at.flags.c_contiguous and is_strided(at)

    def equals(self, number: float) -> bool:
        value = self.node.value
        return value is not None and value.size == 1 and bool(value[0] == number)

    def spread(self, shape: tuple[int, ...]) -> "View":
        return self if self.at.shape == shape else View(self.node, np.broadcast_to(self.at, shape))


class Term(NamedTuple):
    """result[to] += a · b, for three arrays of one shape."""

    a: View
    b: View
    to: Ints


_RAMPS: WeakValueDictionary[int, Ints] = WeakValueDictionary()


def positions(shape: tuple[int, ...]) -> Ints:
    """0, 1, 2 … in this shape. All of one size share their memory."""
    if (ramp := _RAMPS.get(size := prod(shape))) is None:
        ramp = _RAMPS[size] = np.arange(size)
    return ramp.reshape(shape)


def is_strided(at: Ints) -> bool:
    """Whether it is a view of `positions`, so that its strides are the steps between them."""
    return isinstance(at.base, np.ndarray) and _RAMPS.get(at.base.size) is at.base


def unrepeated(at: Ints) -> Ints:
    """With the length 1 along each axis on which it is broadcast."""
    return at[(*(slice(None if stride else 1) for stride in at.strides), ...)]


def constant(value: Any) -> View:
    """Stored once along any axis on which it does not change."""
    full = own = np.asarray(value, float)
    for axis in range(own.ndim):
        if own.shape[axis] > 1 and (own == (first := own.take([0], axis))).all():
            own = first
    return Node("constant", own.shape, value=own.flatten()).whole.spread(full.shape)


ONE = constant(1.0)


def elementwise(op: str, *args: View) -> View:
    """Worked out once along any axis on which no argument changes."""
    shape = np.broadcast_shapes(*(arg.at.shape for arg in args))
    args = tuple(arg.spread(shape) for arg in args)
    if (same := _unchanged(op, *args)) is not None:
        return same.spread(shape)
    strides = zip(*(arg.at.strides for arg in args), strict=True)
    part = (*(slice(None if any(steps) else 1) for steps in strides), ...)
    args = tuple(View(arg.node, arg.at[part]) for arg in args)
    owner = next((arg for arg in args if not arg.is_constant), None)
    node = Node(op, args[0].at.shape, args)
    if owner is not None:
        node = owner.node.uses.setdefault((op, *map(_key, args)), node)
    return node.whole.spread(shape)


def _unchanged(op: str, a: View, b: View | None = None) -> View | None:
    """The result, where a 0 or a 1 makes it one of the arguments."""
    if b is None or op not in ("add", "multiply"):
        return None
    for one, other in ((a, b), (b, a)):
        if one.equals(0.0):
            return other if op == "add" else one
        if op == "multiply" and one.equals(1.0):
            return other
    return None


def _key(view: View) -> Hashable:
    node, at = view
    if node.value is not None and node.size == 1:
        return node.value.item()
    return node, at.ctypes.data, at.shape, at.strides


def term(a: View, b: View, to: Ints) -> Term:
    """A product that is only to be summed is never stored."""
    if b.equals(1.0) and a.node.op == "multiply" and a.is_whole and a.at.shape == a.node.shape:
        a, b = a.node.args
    shape = np.broadcast_shapes(a.at.shape, b.at.shape, to.shape)
    return Term(a.spread(shape), b.spread(shape), np.broadcast_to(to, shape))


def total(terms: Sequence[Term], shape: tuple[int, ...], op: str = "sum") -> View:
    kept = (t for t in terms if t.to.size and not (t.a.equals(0.0) or t.b.equals(0.0)))
    return Node(op, shape, terms=tuple(kept)).whole


def in_order(*results: Node) -> list[Node]:
    """All that the results depend on, each after its inputs."""
    found: dict[Node, None] = {}
    waiting = [(node, False) for node in reversed(results)]
    while waiting:
        node, is_ready = waiting.pop()
        if is_ready:
            found[node] = None
        elif node not in found:
            waiting.append((node, True))
            waiting += [(own.node, False) for own in reversed(node.inputs)]
    return list(found)
