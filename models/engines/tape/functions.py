"""The `xp` of a density that is being recorded: NumPy, with functions that take `Traced` arrays."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import special

from bayescurve.models.engines.tape import graph
from bayescurve.models.engines.tape.traced import COMPOSED, Traced, apply, view_of, wrapped


def __getattr__(name: str) -> Any:
    """Ufuncs hand a traced argument back to it."""
    return getattr(np if hasattr(np, name) else special, name)


def _depends(*arrays: Any) -> bool:
    return any(isinstance(array, Traced) for array in arrays)


def ones_like(array: Any) -> Any:
    return np.ones(np.shape(array))


def zeros_like(array: Any) -> Any:
    return np.zeros(np.shape(array))


def clip(array: Any, lower: Any, upper: Any) -> Any:
    return np.minimum(np.maximum(array, lower), upper)


def softplus(array: Any) -> Any:
    return (COMPOSED["softplus"] if _depends(array) else special.softplus)(array)


def where(condition: Any, yes: Any, no: Any) -> Any:
    if not _depends(condition, yes, no):
        return np.where(condition, yes, no)
    if not _depends(condition) and np.all(condition) == np.any(condition):
        shape = np.broadcast_shapes(*map(np.shape, (condition, yes, no)))
        return (yes if np.all(condition) else no) + np.zeros(shape)
    return apply("masked", yes, condition) + apply("masked", no, 1.0 - condition)


def take(table: Any, index: Any, axis: int = 0) -> Any:
    """Rows of a table that is free of z."""
    if not _depends(index):
        return np.take(table, index, axis)
    assert axis == 0
    rows = graph.Node("constant", table.shape, value=np.array(table, float).ravel()).whole
    first = graph.View(rows.node, np.asarray(rows.at[0]))
    skipped = index[(..., *[None] * (table.ndim - 1))] * first.at.size
    return wrapped(graph.elementwise("beyond", first, view_of(skipped)))


def concatenate(parts: Sequence[Any], axis: int = 0) -> Any:
    if not _depends(*parts):
        return np.concatenate(parts, axis)
    ends, shape = np.cumsum([part.shape[axis] for part in parts]), list(parts[0].shape)
    shape[axis] = int(ends[-1])
    places = np.split(graph.positions(tuple(shape)), ends[:-1], axis)
    terms = [graph.term(view_of(a), graph.ONE, to) for a, to in zip(parts, places, strict=True)]
    return wrapped(graph.total(terms, tuple(shape)))


def logsumexp(terms: Any, axis: int) -> Any:
    assert axis == -1
    if not _depends(terms):
        return special.logsumexp(terms, axis)
    if terms.shape[-1] == 1:
        return terms[..., 0]
    top = Traced(graph.elementwise("fixed", terms.view)).reduced("top", -1, keepdims=True)
    return top[..., 0] + np.log(np.exp(terms - top).sum(-1))


def _cholesky(matrix: Any) -> Any:
    """Each column is taken out of what is left of the matrix."""
    columns, size = [], matrix.shape[-1]
    for j in range(size):
        column = matrix[..., :, j, None] * (np.arange(size) >= j)[:, None]
        columns.append(column / np.sqrt(column[..., j, None, :]))
        matrix = matrix - columns[-1] * columns[-1].mT
    return concatenate(columns, -1)


def _solve_triangular(root: Any, right: Any, lower: bool) -> Any:
    """By forward substitution."""
    assert lower
    rows = []
    for j in range(root.shape[-1]):
        rows.append(right[..., j, None, :] / root[..., j, j, None, None])
        right = right - root[..., :, j, None] * rows[-1]
    return concatenate(rows, -2)


linalg = SimpleNamespace(cholesky=_cholesky, solve_triangular=_solve_triangular)
