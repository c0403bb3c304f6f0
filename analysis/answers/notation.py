"""How numbers, terms and transforms are written in each language."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayescurve.models.curves.curve import Term, Warp

type Language = Literal["python", "c", "spreadsheet", "latex"]


@dataclass(frozen=True)
class Notation:
    """Templates; `power` takes a base and an exponent, the others one argument."""

    prefix: str
    times: str
    power: str
    abs: str
    cos: str
    sin: str
    log: str
    exp: str
    asinh: str
    atan: str
    tanh: str
    fraction: str
    two_pi: str

    def number(self, value: float) -> str:
        """The shortest text that reads back as `value`, and as a float in C."""
        text = np.format_float_scientific(value, trim="-") if value >= 1e7 else repr(float(value))
        if self is not NOTATIONS["latex"]:
            return text
        mantissa, _, exponent = text.partition("e")
        return mantissa.removesuffix(".0") + (rf"\times 10^{{{int(exponent)}}}" if exponent else "")

    def over(self, value: str, divisor: float) -> str:
        """A quotient. LaTeX writes a large or small number as a product, which needs brackets."""
        text = self.number(divisor)
        return f"{value}/({text})" if "times" in text else f"{value}/{text}"

    def transform(self, name: str | None, value: str) -> str:
        if name == "log":
            return self.log.format(value)
        # In C, a whole 1 over an integer x would be 0.
        forms = {"sqrt": self.power.format(value, 0.5), "reciprocal": f"{self.number(1)}/{value}"}
        return value if name is None else f"({forms[name]})"

    def inverse(self, name: str | None, value: str) -> str:
        if name == "log":
            return self.exp.format(value)
        return {"sqrt": self.power.format(f"({value})", 2), "reciprocal": f"1/({value})"}.get(
            name or "", value
        )

    def shifted(self, value: str, origin: float, unit: float) -> str:
        if origin:
            value = f"({value} {'-' if origin > 0 else '+'} {self.number(abs(origin))})"
        return value if unit == 1 else f"({self.over(value, unit)})"

    def warp(self, warp: Warp, value: str) -> str:
        """A learned axis, in brackets."""
        bend: str = getattr(self, warp.bend)
        bent = (bend.format(self.over(self.shifted(value, c, 1), w)) for c, w in warp.places)
        total = " + ".join(bent)
        total = self.shifted(total, warp.middle, 1) if warp.middle else f"({total})"
        return f"({self.over(total, warp.half)})"

    def feature(self, shape: str, z: str) -> str:
        """One of `SHAPES`, at a z that is in brackets."""
        square = self.power.format(z, 2)
        return {
            "peak": self.exp.format(f"-0.5{self.times}{square}"),
            "tailed peak": self.power.format(f"(1 + {square})", -1),
            "step": self.tanh.format(z.removeprefix("(").removesuffix(")")),
            "kink": self.power.format(f"(1 + {square})", 0.5),
        }[shape]

    def scaled(self, value: str, c: float, w: float) -> str:
        """(value − c)/w, in brackets."""
        return f"({self.over(self.shifted(value, c, 1), w)})"

    def phase(self, value: str, start: float, period: float) -> str:
        """From −0.5 to 0.5 in each period, in brackets."""
        return f"({self.fraction.format(self.over(self.shifted(value, start, 1), period))} - 0.5)"

    def term(self, term: Term, inputs: list[str], origin: list[float], unit: list[float]) -> str:
        """A term of the (transformed) inputs; empty for the constant."""
        if term.kind == "knot":
            return self.power.format(
                self.abs.format(self.shifted(inputs[0], term.value, unit[0])), 3
            )
        if term.kind == "feature":
            shape, power, *place = term.value
            z = self.scaled(inputs[0], *place)
            rising = [z if power == 1 else self.power.format(z, power)] * bool(power)
            return self.times.join([*rising, self.feature(shape, z)])
        if term.kind == "folded":
            return self.term(term.value[0], [self.phase(inputs[0], *term.value[1:])], [0], [1])
        if term.kind == "tone":
            name, period, *drift = term.value
            size = [self.scaled(inputs[0], *drift)] if drift else []
            return self.times.join([*size, self.term(Term(name, (1, period)), inputs, [], [])])
        if term.kind == "exp":
            start, rate, *width = term.value
            sign, shifted = "-" * (rate < 0), self.shifted(inputs[0], start, 1)
            since = self.abs.format(shifted) if width else shifted
            gate = (
                f"(1 + {self.feature('step', self.scaled(inputs[0], start, w))})" for w in width
            )
            fading = self.exp.format(f"{sign}{self.number(abs(rate))}{self.times}{since}")
            return self.times.join([fading, *gate])
        if term.kind != "power":
            harmonic, period, *envelope = term.value
            factors = [self.two_pi, *([str(harmonic)] if harmonic > 1 else []), inputs[0]]
            wave: str = getattr(self, term.kind)
            size = [self.term(Term("exp", envelope), inputs, origin, unit)] if envelope else []
            return self.times.join(
                [*size, wave.format(self.over(self.times.join(factors), period))]
            )
        bases = map(self.shifted, inputs, origin, unit)
        powers = zip(bases, term.value, strict=True)
        return self.times.join(b if p == 1 else self.power.format(b, p) for b, p in powers if p)


_FUNCTIONS = (
    "cos({})",
    "sin({})",
    "log({})",
    "exp({})",
    "asinh({})",
    "atan({})",
    "tanh({})",
)
_TWO_PI = repr(2 * np.pi)
NOTATIONS: dict[Language, Notation] = {
    "python": Notation("", "*", "{}**{}", "abs({})", *_FUNCTIONS, "{} % 1", _TWO_PI),
    "c": Notation("", "*", "pow({}, {})", "fabs({})", *_FUNCTIONS, "{0} - floor({0})", _TWO_PI),
    "spreadsheet": Notation(
        "",
        "*",
        "{}^{}",
        "ABS({})",
        "COS({})",
        "SIN({})",
        "LN({})",
        "EXP({})",
        "ASINH({})",
        "ATAN({})",
        "TANH({})",
        "{0} - INT({0})",
        "2*PI()",
    ),
    "latex": Notation(
        "y = ",
        r"\,",
        "{}^{{{}}}",
        "|{}|",
        r"\cos({})",
        r"\sin({})",
        r"(\ln {})",
        r"\exp({})",
        r"\operatorname{{asinh}}({})",
        r"\arctan({})",
        r"\tanh({})",
        r"{} \bmod 1",
        r"2\pi",
    ),
}


def input_names(count: int, language: Language) -> list[str]:
    """x, or x1, x2, …; in a spreadsheet, the cells A2, B2, …"""
    if language == "spreadsheet":
        letters = [chr(65 + j) for j in range(26)]
        return [f"{a}{b}2" for a in ["", *letters] for b in letters][:count]
    template = "x_{{{}}}" if language == "latex" else "x{}"
    return ["x"] if count == 1 else [template.format(j + 1) for j in range(count)]


def label(term: Term) -> str:
    """A short name for a term, in which x stands for the transformed x."""
    if term.kind == "knot":
        return f"|x {'-' if term.value >= 0 else '+'} {abs(term.value):.10g}|^3"
    if term.kind in ("feature", "folded"):
        return NOTATIONS["python"].term(term, ["x"], [], [])
    if term.kind == "tone":
        name, period, *drift = term.value
        return f"{name}, period {period:.10g}{', drift' * bool(drift)}"
    if term.kind == "exp":
        return NOTATIONS["python"].term(
            Term("exp", [float(f"{v:.4g}") for v in term.value]), ["x"], [], []
        )
    if term.kind != "power":
        size = f"{label(Term('exp', term.value[2:]))}*" if term.value[2:] else ""
        return f"{size}{term.kind} {term.value[0]}"
    names = input_names(len(term.value), "python")
    factors = zip(names, term.value, strict=True)
    return "*".join(name if p == 1 else f"{name}^{p}" for name, p in factors if p) or "1"


def feature_axes(terms: list[Term]) -> dict[str, str]:
    """z, or z1, z2, …, each with its (x − c)/w in Python, or with the phase of a cycle."""
    if cycle := next((term.value[1:] for term in terms if term.kind == "folded"), None):
        return {"z": NOTATIONS["python"].phase("x", *cycle)[1:-1]}
    places = list(dict.fromkeys(term.value[2:] for term in terms if term.kind == "feature"))
    names = ["z"] if len(places) == 1 else [f"z{j + 1}" for j in range(len(places))]
    pairs = zip(names, places, strict=True)
    return {name: NOTATIONS["python"].scaled("x", *place)[1:-1] for name, place in pairs}


def abbreviated(text: str, axes: dict[str, str]) -> str:
    for name, axis in axes.items():
        text = text.replace(f"tanh({axis})", f"tanh({name})").replace(f"({axis})", name)
    return text
