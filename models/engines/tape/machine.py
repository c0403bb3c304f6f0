"""The one compiled loop that runs every program, behind nutpie's C interface.

A program is an array of integers. Its head holds the length of the working memory, the start and
the length of the result in it, and its own length. Then each instruction has

    code, rows, width, step of a, step of b, a is in working memory, b is in working memory

and for each row the addresses of the result, a and b. Those in working memory count from its start.
Numba's cache watches this file alone, so all that is compiled must stay in it.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numba import cfunc, njit, types
from numba.extending import intrinsic

HEAD, FIELDS = 4, 7
# "masked" is a where b is not 0, "beyond" is the number b places after a, and "fixed" is a with no
# gradient. The others are the ufuncs of NumPy and SciPy.
ELEMENTWISE = (
    *("add", "subtract", "multiply", "divide", "maximum", "less", "masked", "beyond"),
    *("exp", "log", "log1p", "sqrt", "fixed", "isnan", "floor", "expm1"),
    *("sin", "cos", "tan", "sinh", "cosh", "tanh", "arctan", "arcsinh"),
    *("erf", "erfc", "gammaln", "psi"),
)
(
    ADD, SUBTRACT, MULTIPLY, DIVIDE, MAXIMUM, LESS, MASKED, BEYOND,
    EXP, LOG, LOG1P, SQRT, FIXED, ISNAN, FLOOR, EXPM1,
    SIN, COS, TAN, SINH, COSH, TANH, ARCTAN, ARCSINH,
    ERF, ERFC, GAMMALN, PSI,
    ZERO, BOTTOM, TOP, DOT, ACCUMULATE,
) = range(len(ELEMENTWISE) + 5)  # fmt: skip

# ln 2 in two parts, of which the first has an exact product with any exponent.
LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
ATANH_SERIES = tuple(2 / k for k in range(21, 0, -2))
ROOT_HALF = int(np.float64(0.5**0.5).view(np.int64))
BIAS = 2.0**52 + 1023  # added to a whole number, it leaves a float's exponent in the last bits
BIAS_BITS = int(np.float64(BIAS).view(np.int64))

_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_inner: Any = njit(fastmath={"contract"}, forceinline=True, **_OPTIONS)
_reordered: Any = njit(fastmath={"contract", "reassoc"}, forceinline=True, **_OPTIONS)
_malloc = types.ExternalFunction("malloc", types.intp(types.intp))
_free = types.ExternalFunction("free", types.void(types.intp))


def code(op: str, result_step: int) -> int:
    if op == "sum":
        return ACCUMULATE if result_step else DOT
    return {"zero": ZERO, "bottom": BOTTOM, "top": TOP}.get(op) or ELEMENTWISE.index(op)


def takes(op: str, result_step: int, a_step: int, b_step: int) -> bool:
    """Whether there is a loop for rows with these steps."""
    if op == "top":
        return not result_step
    if op in ("subtract", "divide"):
        return bool(b_step)
    return op in ("sum", "zero", "bottom") or bool(a_step or b_step)


def _pointer_to(kind: Any) -> Any:
    def cast(typing: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.inttoptr(args[0], context.get_value_type(signature.return_type))

        return types.CPointer(kind)(types.intp), emit

    return intrinsic(cast)


def _reinterpreting(source: Any, kind: Any) -> Any:
    def cast(typing: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.bitcast(args[0], context.get_value_type(kind))

        return kind(source), emit

    return intrinsic(cast)


_floats, _ints = _pointer_to(types.float64), _pointer_to(types.int64)
_bits = _reinterpreting(types.float64, types.int64)
_from_bits = _reinterpreting(types.int64, types.float64)


# The C library's exp and log take one number at a time. These two have no branches or calls, so a
# loop over them works on several at once, and they are as exact.
@_inner  # type: ignore[untyped-decorator]
def _exp(x: float) -> Any:
    """2^k · exp(r), with |r| ≤ ½ ln 2. 2^k comes as two factors, which cannot overflow."""
    x = -746.0 if x < -746.0 else 710.0 if x > 710.0 else x
    k = np.floor(x * (1 / LN2_HIGH) + 0.5)
    r, half, series = x - k * LN2_HIGH - k * LN2_LOW, np.floor(k / 2), 0.0
    for coefficient in EXP_SERIES:
        series = series * r + coefficient
    return series * _from_bits(_bits(half + BIAS) << 52) * _from_bits(_bits(k - half + BIAS) << 52)


@_inner  # type: ignore[untyped-decorator]
def _log(x: float, lost: float) -> Any:
    """Of x + lost, as k ln 2 + 2 atanh((m − 1)/(m + 1)), for x = 2^k · m with m within √2 of 1."""
    is_tiny = x < 1e-300
    bits = _bits(x * 2.0**60 if is_tiny else x) - ROOT_HALF
    k = _from_bits(BIAS_BITS + (bits >> 52)) - BIAS - (60.0 if is_tiny else 0.0)
    m = _from_bits((bits & (2**52 - 1)) + ROOT_HALF)
    s, series = (m - 1) / (m + 1), 0.0
    for coefficient in ATANH_SERIES:
        series = series * (s * s) + coefficient
    found = k * LN2_HIGH + (s * series + (k * LN2_LOW + lost))
    return found if (x > 0) & (x < np.inf) else -np.inf if x == 0 else x if x > 0 else np.nan


@_inner  # type: ignore[untyped-decorator]
def _log1p(x: float) -> Any:
    whole = 1 + x
    return _log(whole, (x - (whole - 1)) / whole)


@_inner  # type: ignore[untyped-decorator]
def _rare(op: int, x: float) -> Any:
    if op == PSI:  # by its recurrence up to where the asymptotic series is exact; for x > 0
        below = 0.0
        while 0 < x < 20:
            below, x = below + 1 / x, x + 1
        s = 1 / (x * x)
        rest = s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s / 132))))
        return math.log(x) - 0.5 / x - rest - below
    return (
        x if op == FIXED
        else math.expm1(x) if op == EXPM1
        else math.sin(x) if op == SIN
        else math.cos(x) if op == COS
        else math.tan(x) if op == TAN
        else math.sinh(x) if op == SINH
        else math.cosh(x) if op == COSH
        else math.tanh(x) if op == TANH
        else math.atan(x) if op == ARCTAN
        else math.erf(x) if op == ERF
        else math.erfc(x) if op == ERFC
        else math.lgamma(x) if op == GAMMALN
        else np.floor(x) if op == FLOOR
        else 1.0 * (x != x)
    )  # fmt: skip


@_reordered  # type: ignore[untyped-decorator]
def _dot(n: int, a: Any, a_step: int, b: Any, b_step: int) -> Any:
    total = 0.0
    if b_step:
        for j in range(n):
            total += a[j] * b[j]
        return total
    if not a_step:
        return n * a[0] * b[0]
    for j in range(n):
        total += a[j]
    return total * b[0]


@_inner  # type: ignore[untyped-decorator]
def _row(op: int, n: int, out: Any, a: Any, a_step: int, b: Any, b_step: int) -> None:
    """Where the operation commutes, a repeated number is b."""
    x, y = a[0], b[0]
    if op == DOT:
        out[0] += _dot(n, a, a_step, b, b_step)
    elif op == ACCUMULATE and b_step:
        for j in range(n):
            out[j] += a[j] * b[j]
    elif op == ACCUMULATE and a_step:
        for j in range(n if y else 0):  # most weights of a low order are 0
            out[j] += a[j] * y
    elif op == ACCUMULATE:
        for j in range(n):
            out[j] += x * y
    elif op == MULTIPLY and b_step:
        for j in range(n):
            out[j] = a[j] * b[j]
    elif op == MULTIPLY:
        for j in range(n):
            out[j] = a[j] * y
    elif op == ADD and b_step:
        for j in range(n):
            out[j] = a[j] + b[j]
    elif op == ADD:
        for j in range(n):
            out[j] = a[j] + y
    elif op == SUBTRACT and a_step:
        for j in range(n):
            out[j] = a[j] - b[j]
    elif op == SUBTRACT:
        for j in range(n):
            out[j] = x - b[j]
    elif op == DIVIDE and a_step:
        for j in range(n):
            out[j] = a[j] / b[j]
    elif op == DIVIDE:
        for j in range(n):
            out[j] = x / b[j]
    elif op == EXP:
        for j in range(n):
            out[j] = _exp(a[j])
    elif op == LOG:
        for j in range(n):
            out[j] = _log(a[j], 0.0)
    elif op == LOG1P:
        for j in range(n):
            out[j] = _log1p(a[j])
    elif op == ARCSINH:
        for j in range(n):
            size = abs(a[j])
            excess = size if size > 1e150 else size * size / (1 + math.sqrt(1 + size * size))
            out[j] = math.copysign(_log1p(size + excess), a[j])
    elif op == SQRT:
        for j in range(n):
            out[j] = math.sqrt(a[j])
    elif op == ZERO:
        for j in range(n):
            out[j] = 0.0
    else:
        for j in range(n):
            x, y = a[j * a_step], b[j * b_step]
            if op == TOP:
                out[0] = x if x > out[0] else out[0]
            elif op == BOTTOM:
                out[j] = -np.inf
            elif op == MAXIMUM:
                out[j] = y if x < y else x
            elif op == LESS:
                out[j] = x < y
            elif op == MASKED:
                out[j] = x if y else 0.0
            elif op == BEYOND:
                out[j] = a[j * a_step + int(y)] if y >= 0 else np.nan
            else:
                out[j] = _rare(op, x)


def _run(size: int, z: int, gradient: int, value: int, program: int) -> int:
    """The first result goes to `value`, and the rest to `gradient`.

    nutpie takes 1 for a divergence, and −1 for an error.
    """
    words = _ints(program)
    block = _malloc(8 * words[0] + 64)
    if not block:
        return -1
    memory = (block + 63) & -64
    for j in range(size):
        _floats(memory)[j] = _floats(z)[j]
    at = HEAD
    while at < words[3]:
        op, rows, width = words[at], words[at + 1], words[at + 2]
        a_step, b_step = words[at + 3], words[at + 4]
        a_origin, b_origin = memory * words[at + 5], memory * words[at + 6]
        at += FIELDS
        for _ in range(rows):
            a, b = _floats(a_origin + words[at + 1]), _floats(b_origin + words[at + 2])
            _row(op, width, _floats(memory + words[at]), a, a_step, b, b_step)
            at += 3
    result = _floats(memory + 8 * words[1])
    _floats(value)[0], is_finite = result[0], math.isfinite(result[0])
    for j in range(words[2] - 1):
        _floats(gradient)[j] = result[j + 1]
        is_finite &= math.isfinite(result[j + 1])
    _free(block)
    return 0 if is_finite else 1


def _copy(size: int, expanded: int, z: int, out: int, program: int) -> int:
    for j in range(size):
        _floats(out)[j] = _floats(z)[j]
    return 0


# Each argument is a length or an address.
_compiled = cfunc(types.int64(*[types.intp] * 5), cache=True, error_model="numpy")


@cache
def entry() -> Any:
    return _compiled(_run)


@cache
def expansion() -> Any:
    """What nutpie keeps of each draw: z itself."""
    return _compiled(_copy)
