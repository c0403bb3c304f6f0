"""The fitted curve as a formula, with enough digits to redraw it and no more."""

from dataclasses import dataclass

import numpy as np

from bayescurve.analysis.coefficients import BestCurve
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.notation import NOTATIONS, Language, input_names
from bayescurve.models.arrays import EPS, Floats
from bayescurve.models.basis import Term

TOLERANCE = 0.01  # rounding may move the curve by this share of its standard error
LEAST_DIGITS, MOST_DIGITS = 4, 17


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
        v = self.fitted.posterior.basis.transformed(x)
        return np.array([term(v, self.origin, self.unit) for term in self.terms])

    def text(self, language: Language = "python") -> str:
        """An expression for y in the user's units."""
        notation, spec = NOTATIONS[language], self.fitted.spec
        names = input_names(len(self.origin), language, self.fitted.data.axis)
        inputs = [notation.transform(spec.x_transform, name) for name in names]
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
        return notation.prefix + notation.inverse(spec.y_transform, text or "0.0")


def equation(fitted: Fitted, best: BestCurve) -> Equation:
    """In plain powers of x, or centred where those would need many more digits."""
    basis, through = fitted.posterior.basis, fitted.posterior.through
    centre, half_width = np.atleast_1d(basis.centre, basis.half_width)
    magnitude = np.floor(np.log10(half_width))
    origin = np.array([round(c, -int(m)) for c, m in zip(centre.tolist(), magnitude, strict=True)])
    if through is not None:
        origin = np.atleast_1d(basis.transformed(through[0]))
    unit = np.where(np.abs(magnitude) * best.order > 30, 10.0**magnitude, 1.0)
    shifted = basis.to_terms(best.order, origin.squeeze(), unit.squeeze()) @ best.weights
    if through is not None and fitted.spec.basis == "polynomial":
        shifted[0] = through[1]
    centred = _rounded(fitted, best, shifted, origin, unit)
    plain = _rounded(fitted, best, best.coefficients[:, 0], 0 * origin, np.ones_like(unit))
    # Centring would bring back the powers that the user left out.
    enough = MOST_DIGITS if fitted.spec.powers else min(MOST_DIGITS, max(centred.digits + 2, 8))
    return plain if plain.digits <= enough else centred


def _rounded(
    fitted: Fitted, best: BestCurve, exact: Floats, origin: Floats, unit: Floats
) -> Equation:
    """With the fewest digits that redraw the curve; `digits` is past the most if none do."""
    allowed = TOLERANCE * np.maximum(best.err, np.median(best.err) / 10)
    allowed += 8 * EPS * np.abs(best.values).max()
    terms = fitted.posterior.basis.terms(best.order)
    with np.errstate(over="ignore", invalid="ignore"):
        columns = Equation(fitted, terms, exact, origin, unit, MOST_DIGITS).columns(best.x)
        for digits in range(LEAST_DIGITS, MOST_DIGITS + 2):
            rounded = np.array([float(f"{value:.{digits}g}") for value in exact])
            if (np.abs(rounded @ columns - best.values) <= allowed).all():
                break
    return Equation(fitted, terms, rounded, origin, unit, digits)
