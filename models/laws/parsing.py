"""From text to a formula, through Python's `ast` and a closed list of operations."""

import ast
import re
import warnings
from collections.abc import Callable

import numpy as np

from bayescurve.models.errors import InputError
from bayescurve.models.laws.formula import CONDITIONS, ONE, SLOPES, TWO, Node, make, name, number

LONGEST, DEEPEST = 4000, 60
OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
COMPARISONS = {ast.Lt: "less", ast.LtE: "less_equal", ast.Gt: "greater", ast.GtE: "greater_equal"}
ALIASES = {
    "ln": "log",
    "atan": "arctan",
    "asinh": "arcsinh",
    "absolute": "abs",
    "fabs": "abs",
    "min": "minimum",
    "max": "maximum",
    "power": "pow",
    "radians": "deg2rad",
    "degrees": "rad2deg",
}
# The signs of a formula that is pasted from a paper.
TYPESET = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "^": "**"})
# Functions that are written in terms of the others.
COMPOSED: dict[str, Callable[[Node], Node]] = {
    "log10": lambda a: make("div", make("log", a), number(np.log(10))),
    "log2": lambda a: make("div", make("log", a), number(np.log(2))),
    "log1p": lambda a: make("log", make("add", ONE, a)),
    "expm1": lambda a: make("sub", make("exp", a), ONE),
    "deg2rad": lambda a: make("mul", number(np.pi / 180), a),
    "rad2deg": lambda a: make("mul", number(180 / np.pi), a),
    "square": lambda a: make("pow", a, TWO),
    "expit": lambda a: make("div", ONE, make("add", ONE, make("exp", make("neg", a)))),
}
ARGUMENTS = dict.fromkeys([*SLOPES, *COMPOSED], 1)
ARGUMENTS |= {"minimum": 2, "maximum": 2, "pow": 2, "where": 3}


def parse(text: str) -> Node:
    """A formula such as "a*exp(-x/tau) + c". It may start with "y =", and ^ is a power."""
    if len(text) > LONGEST:
        raise InputError(f"a formula has at most {LONGEST:,} characters, not {len(text):,}")
    source = re.sub(r"^[^\W\d]\w* ?=(?!=)", "", " ".join(text.split())).translate(TYPESET).strip()
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        hint = "write every product with *, and close every bracket"
        if re.search(r"\blambda\b", source):
            hint = "lambda is a word of Python's own, so call that parameter lam"
        raise InputError(f"the formula {text!r} cannot be read: {hint}") from error
    return _read(tree.body, 0)


def call(function: str, args: list[Node]) -> Node:
    """One of the functions that a formula may use."""
    known = ALIASES.get(function, function)
    if known not in ARGUMENTS:
        listed = ", ".join(sorted(ARGUMENTS))
        raise InputError(f"{function} is not among the functions of a formula: {listed}")
    if len(args) != ARGUMENTS[known]:
        raise InputError(f"{function} takes {ARGUMENTS[known]} argument(s), not {len(args)}")
    if known == "where":
        if args[0].op not in CONDITIONS:
            raise InputError("where needs a comparison first, as in where(x < c, a, b)")
        return make(known, args[0], *map(as_number, args[1:]))
    return COMPOSED[known](as_number(args[0])) if known in COMPOSED else operate(known, *args)


def operate(op: str, *args: Node) -> Node:
    """An operator or a comparison. "a > b" is kept as "b < a"."""
    args = tuple(map(as_number, args))
    if op.startswith("greater"):
        op, args = op.replace("greater", "less"), args[::-1]
    found = make(op, *args)
    if found.op == "number" and not np.isfinite(found.value):
        raise InputError("a part of the formula, such as 1/0, is not a finite number")
    return found


def as_number(node: Node) -> Node:
    """A comparison counts as 1 where it holds, and as 0 elsewhere."""
    return make("where", node, ONE, number(0)) if node.op in CONDITIONS else node


def _read(tree: ast.expr, depth: int) -> Node:
    if depth > DEEPEST:
        raise InputError(f"the formula is more than {DEEPEST} operations deep: shorten it")

    def read(*parts: ast.expr) -> list[Node]:
        return [_read(part, depth + 1) for part in parts]

    match _without_module(tree):
        case ast.Constant(value=int() | float() as value) if abs(value) < 1e308:
            return number(value)
        case ast.Name(id=word):
            return number(np.pi) if word == "pi" else name(word)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return read(operand)[0]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return operate("neg", *read(operand))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
            return operate(OPERATORS[type(op)], *read(left, right))
        case ast.Compare(left=left, ops=[test], comparators=[right]) if type(test) in COMPARISONS:
            found = operate(COMPARISONS[type(test)], *read(left, right))
            return found if depth else as_number(found)
        case ast.Call(func=function, args=args, keywords=[]):
            if isinstance(called := _without_module(function), ast.Name):
                return call(called.id, read(*args))
    raise InputError(
        f"a formula cannot hold {ast.unparse(tree)[:60]!r}: use numbers, names, + - * / ** and "
        "functions such as exp"
    )


def _without_module(tree: ast.expr) -> ast.expr:
    """np.exp and np.pi, as they are pasted from a script, are exp and pi."""
    match tree:
        case ast.Attribute(value=ast.Name(id="np" | "numpy" | "math"), attr=word) if word in (
            *ARGUMENTS,
            *ALIASES,
            "pi",
        ):
            return ast.Name(word)
    return tree
