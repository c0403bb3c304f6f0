"""Arithmetic with twice the digits of a float, from float64 operations alone.

A double-double number is a pair (high, low) whose exact sum is the value.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayescurve.models.arrays import Floats
from bayescurve.models.threads import serial_blas

type Pair = tuple[Floats, Floats]

# A sum of 2¹² products of two 20-bit integers is exact in float64, in whatever order it is taken.
BLOCK_ROWS = 2**12
_SLICE_BITS = 20
_SLICES = 5
GRAM_UNIT = 2 ** (2 * _SLICE_BITS * _SLICES)


def difference(a: Floats, b: float) -> Pair:
    """a − b exactly (Knuth's two-sum)."""
    high = a - b
    taken = a - high
    return high, (a - (high + taken)) + (taken - b)


def product(a: Pair, b: Pair) -> Pair:
    """a·b to about 31 digits (Dekker's two-product)."""
    (a1, a2), (b1, b2) = _halves(a[0]), _halves(b[0])
    high = a[0] * b[0]
    lost = ((a1 * b1 - high) + a1 * b2 + a2 * b1) + a2 * b2
    return high, lost + (a[0] * b[1] + a[1] * b[0])


@serial_blas()
def exact_gram(blocks: Iterable[list[Pair]]) -> NDArray[Any]:
    """AᵀA·`GRAM_UNIT` as Python integers, exact for A rounded to multiples of 2⁻¹⁰⁰.

    Each block holds the K columns of at most `BLOCK_ROWS` rows of A, with |A| ≤ 1. The entries are
    cut into short integers, which an ordinary matrix product multiplies without rounding.
    """
    total: Any = 0
    for gram in map(_gram_of_digits, blocks):
        # In two halves, a sum over any number of blocks stays within 64 bits.
        total += np.array([gram >> 26, gram & (2**26 - 1)])
    total = total[0].astype(object) * 2**26 + total[1].astype(object)
    size = len(total) // _SLICES
    place = np.array([1 << (_SLICE_BITS * k) for k in reversed(range(_SLICES))], dtype=object)
    by_slice = total.reshape(_SLICES, size, _SLICES, size).transpose(1, 3, 0, 2)
    return np.asarray(by_slice @ place @ place)


def _gram_of_digits(columns: list[Pair]) -> NDArray[np.int64]:
    slices = np.empty((_SLICES, len(columns), len(columns[0][0])))
    for k, column in enumerate(columns):  # one at a time, they stay in the processor's cache
        _cut(column, out=slices[:, k])
    stacked = slices.reshape(-1, slices.shape[-1])
    return (stacked @ stacked.T).astype(np.int64)


def _cut(a: Pair, out: Floats) -> None:
    """Write the leading digits of a in base 2²⁰ to the rows of `out`."""
    rest = a[0].copy()
    for k, digits in enumerate(out):
        rest *= 2.0**_SLICE_BITS
        rest -= np.rint(rest, out=digits)
        if k == 2:  # the low part starts in this digit, and the rest now has room for it
            low = a[1] * 2.0 ** (3 * _SLICE_BITS)
            carried = np.rint(low)
            digits += carried
            rest += low - carried


def _halves(a: Floats) -> Pair:
    """a as two floats of 26 bits, whose products are exact."""
    spread = (2.0**27 + 1) * a
    high = spread - (spread - a)
    return high, a - high
