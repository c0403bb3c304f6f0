"""Lay a record out as instructions for `machine`.

An instruction has three operands, each a set of rows of one width. Within a row an operand is
either consecutive in memory or one repeated number, so that the processor can work on several
elements at once. A result's memory is used again after its last reader, and so stays in the cache.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.engines.tape import functions, graph, machine
from bayescurve.models.engines.tape.gradient import gradient
from bayescurve.models.engines.tape.graph import ONE, Node, View
from bayescurve.models.engines.tape.traced import Traced, view_of
from bayescurve.models.threads import spread

BLOCK = 500  # points for a thread at a time
LINE = 8  # numbers in a line of the processor's cache
COMMUTES = ("add", "multiply", "sum")


@dataclass(frozen=True, eq=False)
class Program:
    """`code` holds the addresses of the `constants`, which must therefore live as long."""

    code: Ints
    constants: list[Floats]
    size: int
    results: int

    def __call__(self, z: Floats) -> Floats:
        """(n, results) at (n, size) points."""
        z = np.array(z, float, order="C").reshape(len(z), self.size)
        found, run = np.empty((len(z), self.results)), machine.entry().ctypes
        points, rows, code = (array.ctypes.data for array in (z, found, self.code))

        def fill(first: int) -> None:
            for i in range(first, min(first + BLOCK, len(z))):
                row = rows + 8 * i * self.results
                if run(self.size, points + 8 * i * self.size, row + 8, row, code) < 0:
                    raise MemoryError

        spread(fill, range(0, len(z), BLOCK))
        return found


def record(function: Callable[[Any, Any], Any], size: int, *, slopes: bool = False) -> Program:
    """`function(z, xp)` for z of this length; with `slopes`, one number and then its gradient."""
    z = Node("z", (size,))
    with np.errstate(all="ignore"):  # the caller judges what is not finite
        value = view_of(function(Traced(z.whole), functions))
        parts = [value, gradient(value, z)] if slopes else [value]
        result = functions.concatenate(
            [Traced(View(node, at.ravel())) for node, at in parts]
        ).view.node
    nodes = [node for node in graph.in_order(result) if node is not z]
    constants = [node.value for node in nodes if node.value is not None]
    code = _code(z, [node for node in nodes if node.value is None])
    return Program(code, constants, size, result.size)


def _code(z: Node, nodes: list[Node]) -> Ints:
    place, extent = _places(z, nodes)
    code: list[Any] = []
    for node in nodes:
        if not node.args:
            steps = [("bottom" if node.op == "top" else "zero", node.whole, ONE, ONE)]
            steps += [(node.op, View(node, to), a, b) for a, b, to in node.terms]
        else:
            steps = [(node.op, node.whole, node.args[0], node.args[-1])]
        for op, *operands in steps:
            code += _instruction(op, operands, place)
    head = [extent, place[nodes[-1]], nodes[-1].size, machine.HEAD + sum(map(len, code))]
    return np.concatenate([head, *code], dtype=np.int64)


def _places(z: Node, nodes: list[Node]) -> tuple[dict[Node, int], int]:
    """Where each result starts in the working memory, and the length of that. z comes first."""
    last = {own.node: node for node in nodes for own in node.inputs}
    place, free, end = {}, defaultdict[int, list[int]](list), 0
    for node in (z, *nodes):
        lines = -(-node.size // LINE)
        if free[lines]:
            place[node] = free[lines].pop()
        else:
            place[node], end = end, end + lines * LINE
        for read in dict.fromkeys(own.node for own in node.inputs):
            if read.value is None and last[read] is node:
                free[-(-read.size // LINE)].append(place[read])
    return place, end


def _instruction(op: str, operands: list[View], place: dict[Node, int]) -> list[Any]:
    """In the layout that `machine` describes."""
    shape = operands[0].at.shape
    operands = [own.spread(shape) for own in operands]
    axes, width, steps = _longest_run(op, [own.at for own in operands])
    if op in COMMUTES and steps[1] < steps[2]:
        operands[1:], steps[1:] = operands[:0:-1], steps[:0:-1]
    first = (*(0 if axis in axes else slice(None) for axis in range(len(shape))), ...)
    starts = np.empty((operands[0].at.size // max(width, 1), 3), np.int64)
    for j, (node, at) in enumerate(operands):
        origin = 8 * place[node] if node.value is None else node.value.ctypes.data
        starts[:, j] = origin + 8 * at[first].ravel()
    for node, at in operands[1:] if op == "sum" else ():
        if node.value is not None and not node.value.all():  # rows of zeros add nothing
            is_used = (node.value != 0)[graph.unrepeated(at)].any(tuple(axes))
            starts[~np.broadcast_to(is_used, at[first].shape).ravel(), 0] = -1
    starts = starts[starts[:, 0] >= 0]
    working = [not own.is_constant for own in operands[1:]]
    return [[machine.code(op, steps[0]), len(starts), width, *steps[1:], *working], starts.ravel()]


def _longest_run(op: str, operands: Sequence[Ints]) -> tuple[list[int], int, list[int]]:
    """The axes that make up the widest rows, that width, and each operand's step of 0 or 1."""
    shape = operands[0].shape
    along = {j: [_step(at, j) for at in operands] for j, n in enumerate(shape) if n > 1}
    best: tuple[list[int], int, list[int]] = [], 1, [1, 1, 1]
    for inner, steps in along.items():
        if all(step in (0, 1) for step in steps) and machine.takes(op, *steps):
            axes, width = [inner], shape[inner]
            for outer in reversed(along):
                if outer != inner and along[outer] == [width * step for step in steps]:
                    axes, width = [*axes, outer], width * shape[outer]
            if width >= best[1]:
                best = axes, width, steps
    return best


def _step(at: Ints, axis: int) -> int:
    """Between neighbours along an axis, or −1 if it varies."""
    if graph.is_strided(at) or not at.strides[axis]:
        return at.strides[axis] // at.itemsize
    gaps = np.diff(graph.unrepeated(at), axis=axis)
    return int(gaps.flat[0]) if gaps.size and (gaps == gaps.flat[0]).all() else -1
