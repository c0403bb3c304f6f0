"""A formula as text, in Python, C, a spreadsheet or LaTeX."""

from collections.abc import Callable, Mapping

from bayescurve.models.laws.formula import ONE, Node, number, substitute

CONDITION, SUM, PRODUCT, SIGN, POWER, ATOM = range(6)  # how tightly each binds

# Each operator's rank, and the least rank at which each argument needs no brackets.
_RANKS = {
    "less": (CONDITION, SUM, SUM),
    "less_equal": (CONDITION, SUM, SUM),
    "add": (SUM, SUM, SUM),
    "sub": (SUM, SUM, PRODUCT),
    "mul": (PRODUCT, PRODUCT, POWER),
    "div": (PRODUCT, PRODUCT, POWER),
    "neg": (SIGN, ATOM),  # a spreadsheet would read -x^2 as (-x)^2
    "pow": (POWER, ATOM, ATOM),
}
_PYTHON = {
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{}*{}",
    "div": "{}/{}",
    "neg": "-{}",
    "pow": "{}**{}",
    "arctan": "atan({})",
    "arcsinh": "asinh({})",
}
_TEMPLATES = {
    "python": _PYTHON,
    "c": _PYTHON
    | {
        "pow": "pow({}, {})",
        "abs": "fabs({})",
        "minimum": "fmin({}, {})",
        "maximum": "fmax({}, {})",
        "where": "({} ? {} : {})",
    },
    "spreadsheet": {op: text.upper() for op, text in _PYTHON.items()}
    | {
        "pow": "{}^{}",
        "log": "LN({})",
        "minimum": "MIN({},{})",
        "maximum": "MAX({},{})",
        "where": "IF({},{},{})",
    },
    "latex": _PYTHON
    | {op: rf"\{op}({{}})" for op in ("exp", "sin", "cos", "tan", "arctan", "sinh", "cosh", "tanh")}
    | {op: rf"\operatorname{{{{{op}}}}}({{}})" for op in ("arcsinh", "erf", "erfc")}
    | {
        "less_equal": r"{} \le {}",
        "mul": r"{} \cdot {}",
        "div": r"\frac{{{}}}{{{}}}",
        "pow": "{}^{{{}}}",
        "log": r"\ln({})",
        "sqrt": r"\sqrt{{{}}}",
        "abs": "|{}|",
        "minimum": r"\min({}, {})",
        "maximum": r"\max({}, {})",
        "where": r"\begin{{cases}} {1} & {0} \\ {2} & \text{{otherwise}} \end{{cases}}",
    },
}
# Where a template brings brackets of its own.
_OWN_RANKS = {
    ("c", "pow"): (ATOM, SUM, SUM),
    ("latex", "div"): (POWER, SUM, SUM),
    ("latex", "pow"): (POWER, ATOM, SUM),
}


def written(
    node: Node,
    language: str = "python",
    spelled: Mapping[str, str] | None = None,
    digits: Callable[[float], str] = repr,
) -> str:
    """`spelled` gives the text for some of the names, and `digits` that of a number above 0."""

    def write(node: Node, least: int) -> str:
        text, rank = ranked(node)
        return text if rank >= least else f"({text})"

    def ranked(node: Node) -> tuple[str, int]:
        op, args = node.op, node.args
        if op == "name":
            return (spelled or {}).get(node.value, node.value), ATOM
        if op == "number":
            text = digits(abs(node.value))
            rank = PRODUCT if "times" in text else ATOM
            return (f"-{text}", min(rank, SIGN)) if node.value < 0 else (text, rank)
        if op in ("add", "sub") and (positive := _without_minus(args[1])):
            op, args = "sub" if op == "add" else "add", (args[0], positive)
        rank, *needs = _OWN_RANKS.get((language, op)) or _RANKS.get(op, (ATOM, *[0] * len(args)))
        function = op.upper() if language == "spreadsheet" else op
        template = _TEMPLATES[language].get(op, f"{function}({', '.join(['{}'] * len(args))})")
        return template.format(*map(write, args, needs)), rank

    return write(node, CONDITION)


def exactly(node: Node) -> str:
    """As a formula that is read back with all its digits."""
    return written(node, digits=lambda value: repr(value).removesuffix(".0"))


def finite_at_zero(node: Node) -> Node:
    """With negative powers cleared from divisors: 1/(1 + x**-2) fails at 0, x**2/(x**2 + 1) not."""
    args = tuple(map(finite_at_zero, node.args))
    if node.op == "div":
        above, below = _fraction(args[1])
        args = _times(args[0], below), above
    return node._replace(args=args)


def _fraction(node: Node) -> tuple[Node, Node]:
    """A numerator, and a denominator that holds the negative powers."""
    if node.op in ("add", "sub", "mul", "div"):
        (a, b), (c, d) = map(_fraction, node.args)
        if node.op == "mul" and (b, d) != (ONE, ONE):
            return _times(a, c), _times(b, d)
        if node.op == "div" and b != ONE:
            return Node("div", (a, node.args[1])), b
        if node.op in ("add", "sub"):
            return Node(node.op, (_times(a, d), _times(c, b))), _times(b, d)
    if node.op == "pow" and substitute(node, {}).op != "number":
        power, (a, b) = substitute(node.args[1], {}), _fraction(node.args[0])
        if power.op == "number" and power.value < 0:
            return ONE, Node("pow", (node.args[0], number(-power.value)))
        if b != ONE:
            return Node("pow", (a, node.args[1])), Node("pow", (b, node.args[1]))
    return node, ONE


def _times(a: Node, b: Node) -> Node:
    return b if a == ONE else a if b == ONE else Node("mul", (a, b))


def _without_minus(node: Node) -> Node | None:
    """Minus a term that starts with a negative number."""
    if node.op == "number":
        return number(-node.value) if node.value < 0 else None
    first = _without_minus(node.args[0]) if node.op in ("mul", "div") else None
    return first and Node(node.op, (first, node.args[1]))
