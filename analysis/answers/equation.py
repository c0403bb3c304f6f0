"""The fitted curve as a formula, with enough digits to redraw it and no more."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial import chebyshev

from bayescurve.analysis.answers import spreadsheet
from bayescurve.analysis.answers.coefficients import BestCurve
from bayescurve.analysis.answers.notation import (
    NOTATIONS,
    Language,
    Notation,
    abbreviated,
    feature_axes,
    input_names,
)
from bayescurve.analysis.fitted import Fitted
from bayescurve.models.arrays import EPS, Floats
from bayescurve.models.classical.newton_form import newton_basis
from bayescurve.models.curves.curve import Term, Warp

TOLERANCE = 0.01  # rounding may move the curve by this share of its standard error
MOST_MOVED = 0.05  # and by this share, where that error is far below its usual size
LEAST_DIGITS, MOST_DIGITS = 4, 17
SAFE_ORDER = 20  # up to here, centred powers lose no digits that data could have


@dataclass(frozen=True, eq=False)
class Equation:
    """Σ_j coefficients_j · terms_j, on the scale that is fitted; origin and unit are (D,)."""

    fitted: Fitted
    terms: list[Term]
    coefficients: Floats
    origin: Floats
    unit: Floats
    digits: int

    def __call__(self, x: Floats) -> Floats:
        return np.asarray(self.coefficients @ self.columns(x))

    def columns(self, x: Floats) -> Floats:
        v = self.fitted.curve.transformed(x)
        return np.array([term(v, self.origin, self.unit) for term in self.terms])

    def redrawn(self, x: Floats, columns: Floats) -> Floats:
        """Its values at x, where it had these columns before it was rounded."""
        return np.asarray(self.coefficients @ columns)

    def rounded(self, digits: int) -> Self:
        short = np.array([float(f"{value:.{digits}g}") for value in self.coefficients])
        return replace(self, coefficients=short, digits=digits)

    @property
    def is_centred(self) -> bool:
        """Whether its terms are others than those of the fit's `coefficients`."""
        return bool(self.origin.any() or (self.unit != 1).any())

    def text(self, language: Language = "python") -> str:
        """An expression for y in the user's units."""
        if language == "spreadsheet":
            write = partial(self._written, language)
            return spreadsheet.formula(write, self.fitted.data.axis, self.fitted.x_range)
        return self._written(language, input_names(len(self.origin), language))

    def readable(self) -> tuple[str, dict[str, str]]:
        """Term by term in Python, with short names for its axes; and what those names stand for."""
        python, fitted = NOTATIONS["python"], self.fitted
        names = input_names(len(self.origin), "python")
        inputs = [python.transform(fitted.curve.transform, name) for name in names]
        text = python.inverse(fitted.y_scale, self._term_by_term("python", inputs, names) or "0.0")
        axes = feature_axes(self.terms)
        return abbreviated(text, axes), axes

    def _written(self, language: Language, names: list[str]) -> str:
        notation, fitted = NOTATIONS[language], self.fitted
        inputs = [notation.transform(fitted.curve.transform, name) for name in names]
        text = self._sum(language, inputs, names)
        return notation.prefix + notation.inverse(fitted.y_scale, text or "0.0")

    def _sum(self, language: Language, inputs: list[str], names: list[str]) -> str:
        has_features = any(term.kind in ("feature", "folded") for term in self.terms)
        if len(names) == 1 and (language == "c" or has_features):
            return self._in_horner_form(NOTATIONS[language], inputs[0])
        return self._term_by_term(language, inputs, names)

    def _in_horner_form(self, notation: Notation, x: str) -> str:
        """Terms that differ only in a power make one polynomial."""
        polynomials: dict[tuple[str, str], dict[int, float]] = {}
        for whole, value in zip(self.terms, self.coefficients, strict=True):
            term, v, centred = whole, x, notation.shifted(x, self.origin.item(), self.unit.item())
            if whole.kind == "folded":
                term, v = whole.value[0], (centred := notation.phase(x, *whole.value[1:]))
            if term.kind == "power":
                factor, base, power = "", centred, term.value[0]
            elif term.kind == "feature":
                base, power = notation.scaled(v, *term.value[2:]), term.value[1]
                factor = notation.feature(term.value[0], base)
            else:
                factor = notation.term(term, [x], self.origin.tolist(), self.unit.tolist())
                base, power = "", 0
            polynomials.setdefault((factor, base), {})[power] = value
        parts = []
        for (factor, base), own in polynomials.items():
            values = np.array([own.get(power, 0.0) for power in range(max(own) + 1)])
            text = _horner(notation, values, [base] * max(own))
            text = f"({text})" if factor and max(own) else text
            parts.append(text + (factor and notation.times + factor))
        text = " + ".join(parts).replace(f" + {notation.number(0)} + ", " + ")
        return text.replace("+ -", "- ")

    def _term_by_term(self, language: Language, inputs: list[str], names: list[str]) -> str:
        notation = NOTATIONS[language]
        plain = inputs == names and not self.origin.any() and (self.unit == 1).all()
        reach = np.log2(np.abs(self.fitted.x_range).max() + 1)
        text = ""
        for term, value in zip(self.terms, self.coefficients, strict=True):
            if not value:
                continue
            if language == "python" and term.kind == "power" and (plain or len(names) > 1):
                # A whole power of an array of integers would wrap round silently.
                powers = tuple(float(p) if p * reach >= 31 else p for p in term.value)
                term = Term("power", powers)
            factor = notation.term(term, inputs, self.origin.tolist(), self.unit.tolist())
            text += (" - " if value < 0 else " + ") if text else "-" * bool(value < 0)
            text += notation.number(abs(value)) + (factor and notation.times + factor)
        return text


@dataclass(frozen=True, eq=False)
class Nested(Equation):
    """Newton's form c₀ + t₀·(c₁ + t₁·(c₂ + …)) with t_j = (x − nodes_j)/unit: nothing cancels."""

    nodes: Floats

    def columns(self, x: Floats) -> Floats:
        v = self.fitted.curve.transformed(x)
        return np.cumulative_prod(
            (v - self.nodes[:, None]) / self.unit, axis=0, include_initial=True
        )

    def readable(self) -> tuple[str, dict[str, str]]:
        return self.text(), {}

    def _sum(self, language: Language, inputs: list[str], names: list[str]) -> str:
        notation = NOTATIONS[language]
        factors = [notation.shifted(inputs[0], at, self.unit.item()) for at in self.nodes.tolist()]
        return _horner(notation, self.coefficients, factors)


@dataclass(frozen=True, eq=False)
class OnAxis(Equation):
    """A polynomial in a learned axis z."""

    warp: Warp

    def columns(self, x: Floats) -> Floats:
        return np.vander(self.warp(x), len(self.terms), increasing=True).T

    def redrawn(self, x: Floats, columns: Floats) -> Floats:
        return self(x)

    def rounded(self, digits: int) -> Self:
        return replace(super().rounded(digits), warp=self.fitted.curve.warp.rounded(digits))  # type: ignore[union-attr]

    def readable(self) -> tuple[str, dict[str, str]]:
        python, text = NOTATIONS["python"], self._term_by_term("python", ["z"], ["x"])
        return python.inverse(self.fitted.y_scale, text), {"z": python.warp(self.warp, "x")[1:-1]}

    def _sum(self, language: Language, inputs: list[str], names: list[str]) -> str:
        notation = NOTATIONS[language]
        return _horner(
            notation,
            self.coefficients,
            [notation.warp(self.warp, inputs[0])] * (len(self.terms) - 1),
        )


def _horner(notation: Notation, coefficients: Floats, factors: list[str]) -> str:
    *outer, text = ("-" * bool(c < 0) + notation.number(abs(c)) for c in coefficients)
    for value, factor in zip(outer[::-1], factors[::-1], strict=True):
        text = f"{value} + {factor}{notation.times}({text})"
    return text


def equation(fitted: Fitted, best: BestCurve) -> Equation:
    """In plain powers of x; centred where those need many more digits; nested where none do."""
    basis, through = fitted.curve, fitted.model.prior.through
    if basis.warp is not None:
        parts = basis.terms(best.order), best.coefficients[:, 0], np.zeros(1), np.ones(1)
        return shortest(OnAxis(fitted, *parts, MOST_DIGITS, basis.warp), best)
    centre, half_width = np.atleast_1d(basis.centre, basis.half_width)
    magnitude = np.floor(np.log10(half_width))
    origin = np.array([round(c, -int(m)) for c, m in zip(centre.tolist(), magnitude, strict=True)])
    if through is not None:
        origin = np.atleast_1d(basis.transformed(through[0]))
    unit = np.where(np.abs(magnitude) * best.order > 30, 10.0**magnitude, 1.0)
    shifted = basis.to_terms(best.order, origin.squeeze(), unit.squeeze()) @ best.weights
    if through is not None and (basis.in_powers or basis.inputs > 1):
        shifted[0] = through[1]
    terms, raw = basis.terms(best.order), best.coefficients[:, 0]
    centred = shortest(Equation(fitted, terms, shifted, origin, unit, MOST_DIGITS), best)
    plain = shortest(Equation(fitted, terms, raw, 0 * origin, unit**0, MOST_DIGITS), best)
    # Centring would bring back the powers that the user left out.
    enough = (
        MOST_DIGITS if fitted.model.prior.powers else min(MOST_DIGITS, max(centred.digits + 2, 8))
    )
    if plain.digits <= enough:
        return plain
    if centred.digits > MOST_DIGITS and basis.in_powers and best.order > SAFE_ORDER:
        return shortest(_nested(centred, best), best)
    return centred


def _nested(centred: Equation, best: BestCurve) -> Nested:
    """The same curve, through its values at Chebyshev points."""
    fitted = centred.fitted
    basis, through = fitted.curve, fitted.model.prior.through
    x = basis.unscaled(chebyshev.chebpts2(2 * best.order))
    root = None if through is None else centred.origin
    nodes = newton_basis(basis.transformed(x)[:, None], best.order, root=root).nodes[0]
    places = 4 - int(np.log10(basis.half_width))
    nodes[1:] = [round(node, places) for node in nodes[1:].tolist()]
    # Products of distances stay near 1 when they are measured in quarters of the range.
    unit = np.array([float(f"{basis.half_width / 2:.2g}")])
    form = Nested(fitted, centred.terms, best.weights, centred.origin, unit, MOST_DIGITS, nodes)
    values = basis.columns(x)[:, : best.order + 1] @ best.weights
    return replace(form, coefficients=np.linalg.lstsq(form.columns(x).T, values)[0])


def shortest(exact: Equation, best: BestCurve) -> Equation:
    """With the fewest digits that redraw the curve; `digits` is past the most if none do."""
    local = best.err
    if best.x.ndim == 1:  # at a fixed point there is no error, so its neighbours' counts too
        local = np.max(sliding_window_view(np.pad(local, 1), 3), axis=1)
    allowed = TOLERANCE * np.maximum(best.err, np.median(best.err) / 10)
    allowed = np.minimum(allowed, MOST_MOVED * local) + 8 * EPS * np.abs(best.values).max()
    with np.errstate(over="ignore", invalid="ignore"):
        columns = exact.columns(best.x)
        for digits in range(LEAST_DIGITS, MOST_DIGITS + 2):
            rounded = exact.rounded(digits)
            if (np.abs(rounded.redrawn(best.x, columns) - best.values) <= allowed).all():
                break
    return rounded
