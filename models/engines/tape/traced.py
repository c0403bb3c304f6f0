"""An array that records what NumPy's operators and ufuncs do to it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.mixins import NDArrayOperatorsMixin

from bayescurve.models.engines.tape import graph
from bayescurve.models.engines.tape.graph import ONE, View
from bayescurve.models.engines.tape.machine import ELEMENTWISE

type Axes = int | tuple[int, ...] | None


class Traced(NDArrayOperatorsMixin):
    """Its values are floats, and a comparison gives 0 or 1."""

    def __init__(self, view: View) -> None:
        self.view, self.shape, self.ndim = view, view.at.shape, view.at.ndim

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, out: Any = None) -> Any:
        # With `out`, as in a += b, the name is bound to a new array.
        if method == "__call__" and ufunc.__name__ in COMPOSED:
            return COMPOSED[ufunc.__name__](*args)
        if method == "__call__" and ufunc.__name__ in ELEMENTWISE:
            return apply(ufunc.__name__, *args)
        return NotImplemented

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("a density must use the functions of `xp` on what depends on z")

    def __bool__(self) -> bool:
        raise TypeError("a density cannot branch on z: use `xp.where`")

    def moved(self, change: Callable[[Any], Any]) -> Any:
        """After a change that only picks or rearranges elements."""
        return wrapped(View(self.view.node, np.asarray(change(self.view.at))))

    def __getitem__(self, key: Any) -> Any:
        return self.moved(lambda at: at[key])

    def reshape(self, *shape: Any) -> Any:
        return self.moved(lambda at: at.reshape(*shape))

    def ravel(self) -> Any:
        return self.reshape(-1)

    @property
    def mT(self) -> Any:
        return self.moved(lambda at: at.mT)

    def astype(self, kind: str) -> Any:
        """Whole numbers serve as indices as they are."""
        return self

    def reduced(self, op: str, axis: Axes, keepdims: bool) -> Any:
        axes = normalize_axis_tuple(range(self.ndim) if axis is None else axis, self.ndim)
        kept = tuple(1 if j in axes else n for j, n in enumerate(self.shape))
        shape = kept if keepdims else tuple(n for j, n in enumerate(kept) if j not in axes)
        if kept == self.shape:
            return self.reshape(shape)
        terms = [graph.term(self.view, ONE, graph.positions(kept))]
        return wrapped(graph.total(terms, shape, op))

    def sum(self, axis: Axes = None, keepdims: bool = False) -> Any:
        return self.reduced("sum", axis, keepdims)

    def mean(self, axis: int) -> Any:
        return self.sum(axis) / self.shape[axis]


def view_of(array: Any) -> View:
    return array.view if isinstance(array, Traced) else graph.constant(array)


def wrapped(view: View) -> Any:
    """What is free of z is a NumPy array."""
    value = view.node.value
    return Traced(view) if value is None else value[view.at]


def apply(op: str, *args: Any) -> Any:
    return wrapped(graph.elementwise(op, *map(view_of, args)))


def _is_repeated(b: Any, beside: Any) -> bool:
    """Whether `b` is known, or has fewer values to work on than its product with `beside`."""
    if not isinstance(b, Traced):
        return True
    at = b.view.spread(np.broadcast_shapes(b.shape, np.shape(beside))).at
    return any(n > 1 and not stride for n, stride in zip(at.shape, at.strides, strict=True))


def _subtract(a: Any, b: Any) -> Any:
    return a + -1.0 * b if _is_repeated(b, a) else apply("subtract", a, b)


def _divide(a: Any, b: Any) -> Any:
    if not isinstance(b, Traced):
        return a * np.divide(1.0, b)
    return a * apply("divide", 1.0, b) if _is_repeated(b, a) else apply("divide", a, b)


def _power(a: Any, power: Any) -> Any:
    if isinstance(power, Traced) or np.ndim(power) or power % 0.5:
        return np.exp(power * np.log(a))
    if power < 0:
        return 1 / _power(a, -power)
    if power % 1:
        return _power(a, power - 0.5) * np.sqrt(a)
    if power == 0:
        return np.ones(a.shape)
    half = _power(a, power // 2)
    return half * half * a if power % 2 else half * half


def _matmul(a: Any, b: Any) -> Any:
    if np.ndim(a) == 1:
        return _matmul(a[None], b)[(..., 0) if np.ndim(b) == 1 else (..., 0, slice(None))]
    if np.ndim(b) == 1:
        return _matmul(a, b[:, None])[..., 0]
    left, right = view_of(a[..., :, :, None]), view_of(b[..., None, :, :])
    *batch, rows, _, columns = np.broadcast_shapes(left.at.shape, right.at.shape)
    shape = *batch, rows, columns
    terms = [graph.term(left, right, graph.positions(shape)[..., None, :])]
    return wrapped(graph.total(terms, shape))


def _logaddexp(a: Any, b: Any) -> Any:
    top = apply("fixed", np.maximum(a, b))
    return top + np.log(np.exp(a - top) + np.exp(b - top))


def _softplus(a: Any) -> Any:
    top = np.maximum(a, 0.0)
    return top + np.log1p(np.exp(a - 2 * top))


COMPOSED: dict[str, Callable[..., Any]] = {
    "subtract": _subtract,
    "divide": _divide,
    "power": _power,
    "matmul": _matmul,
    "matvec": lambda a, b: (a * b[..., None, :]).sum(axis=-1),
    "square": lambda a: a * a,
    "logaddexp": _logaddexp,
    "softplus": _softplus,
    "negative": lambda a: -1.0 * a,
    "minimum": lambda a, b: -np.maximum(-a, -b),
    "absolute": lambda a: np.maximum(a, -a),
    "greater": lambda a, b: apply("less", b, a),
    "less_equal": lambda a, b: 1 - apply("less", b, a),
    "greater_equal": lambda a, b: 1 - apply("less", a, b),
}
