"""Which parameters of two fits mean the same, and paired draws of those."""

from dataclasses import dataclass, field

import numpy as np
from scipy import linalg

from bayescurve.analysis.answers import parameters
from bayescurve.analysis.answers.notation import label
from bayescurve.analysis.answers.pair import Pair, input_order, time_map
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.formatting import listed
from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Term
from bayescurve.models.curves.law import Law

LEAST_SHARE = 0.02  # of a posterior: an order with less has too few draws for an interval
STEP = 1e-7  # in ln x, for a derivative that is then rounded
LINE = "intercept", "slope"

type Drawn = dict[str, tuple[Floats, Floats]]


@dataclass(frozen=True, eq=False)
class Alike:
    """Draws of a and b by name, what the names stand for, and what the reader should know."""

    draws: Drawn = field(default_factory=dict)
    meanings: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def like_parameters(pair: Pair) -> Alike:
    a, b = pair.a, pair.b
    if a.y_scale != b.y_scale:
        return _none("y is transformed differently")
    if a.law is not None and b.law is not None:
        return _of_laws(pair, a.law, b.law)
    return _of_terms(pair)


def averages(pair: Pair) -> Drawn:
    """What any two curves of one x have in common: the mean of y and of dy/dx over their range."""
    x = pair.grid
    if x.ndim > 1 or len(x) < 2:
        return {}
    width, steps = x[-1] - x[0], np.diff(x, prepend=x[0], append=x[-1])
    weight = (steps[:-1] + steps[1:]) / (2 * width)  # the trapezoid rule
    height = np.sum([(weight[block] @ a, weight[block] @ b) for block, a, b in pair.draws(x)], 0)
    ((_, a, b),) = pair.draws(x[[0, -1]])
    return {
        "mean height": (height[0], height[1]),
        "mean slope": ((a[1] - a[0]) / width, (b[1] - b[0]) / width),
    }


def _none(reason: str) -> Alike:
    return Alike(notes=(f"The fits' own parameters are not compared, as {reason}.",))


def _free(pair: Pair, a: dict[str, Floats], b: dict[str, Floats]) -> Drawn:
    """The names that both have, but for any that is fixed in both, or that they share."""
    shared = pair.a.pooled.shared if pair.a.pooled and pair.is_joint else ()
    common = [name for name in a if name in b and name not in shared]
    return {n: pair.paired(a[n], b[n]) for n in common if np.ptp(a[n]) or np.ptp(b[n])}


def _of_laws(pair: Pair, law: Law, other: Law) -> Alike:
    one, two = pair.axis, pair.b.data.axis
    drawn = parameters.draws(pair.b)
    if one.unit != two.unit:
        if (powers := _powers_of_x(pair.b, other)) is None:
            return _none(
                f"a counts time in {one.unit}s and b in {two.unit}s: to compare them, fit x as "
                "numbers in one unit"
            )
        factor = time_map(two, one)[1]
        drawn |= {name: drawn[name] * factor**power for name, power in powers.items()}
    draws = _free(pair, _with_quoted(parameters.draws(pair.a), law), _with_quoted(drawn, other))
    if not draws:
        return _none("the laws have no free parameter of the same name")
    notes = []
    if "".join(law.form.entry.formula.split()) != "".join(other.form.entry.formula.split()):
        notes.append(
            f"The laws are not the same, and are matched by the name{'s' * (len(draws) > 1)} "
            f"{listed(list(draws))}: check that each means the same in both."
        )
    if one.origin != two.origin:
        notes.append(f"The law of b counts from its own first date, {two.show(0.0)}.")
    return Alike(draws, notes=tuple(notes))


def _powers_of_x(fitted: Fitted, law: Law) -> dict[str, float] | None:
    """The power p of the unit of x in each parameter's own: 1 for a half-life, −1 for a rate.

    Multiplying x by c and each θ by c^p leaves the curve as it is, so x ∂f/∂x + Σ p θ ∂f/∂θ = 0.
    It is None if no whole powers do that, as for the amplitude of a power law.
    """
    form, x = law.form, fitted.detailed_grid(50)
    mode = parameters.named(fitted, fitted.solution.mode.point)
    values = {name: mode[name].item() for name in form.statement.free}
    by_log_x = (form.heights(x * np.exp(STEP), values) - form.heights(x, values)) / STEP
    by_log_theta = form.jacobian(x, values) * list(values.values())
    solved = np.linalg.lstsq(by_log_theta, -np.nan_to_num(by_log_x))[0]
    powers = dict(zip(values, solved.round().clip(-9, 9).tolist(), strict=True))
    doubled = {name: value * np.exp2(powers[name]) for name, value in values.items()}
    same = np.allclose(form.heights(2 * x, doubled), form.heights(x, values), rtol=1e-9, atol=0)
    return powers if same else None


def _with_quoted(drawn: dict[str, Floats], law: Law) -> dict[str, Floats]:
    """Draws of a law's parameters, and of what else its field quotes, such as a half-life."""
    from bayescurve.models.laws import formula, parsing

    with np.errstate(all="ignore"):
        quoted = {
            name: np.asarray(formula.evaluate((parsing.parse(text),), drawn)[0])
            for name, text in law.form.entry.derived.items()
        }
    return drawn | {name: own for name, own in quoted.items() if np.isfinite(own).all()}


def _of_terms(pair: Pair) -> Alike:
    """A coefficient depends on what other terms there are, so both fits must have the same."""
    a, b = pair.a, pair.b
    curves = a.model.curve, b.model.curve
    if any(not own.nested or own.is_found or own.parameters() for own in curves):
        return _none("they have no terms in common" if a.law or b.law else "their terms differ")
    if a.curve.transform != b.curve.transform:
        return _none("x is transformed differently")
    if (order := _common_order(a, b)) is None:
        return _none(f"a has order {a.solution.order} and b order {b.solution.order}")
    terms, others = a.curve.terms(order), b.curve.terms(order)
    if not a.single_input:
        at = input_order(b.data.axis, pair.axis)
        others = [Term(own.kind, tuple(own.value[j] for j in at)) for own in others]
    shift, factor = time_map(pair.axis, b.data.axis)
    retimed, powers = (shift, factor) != (0, 1), a.curve.in_powers and not a.curve.transform
    if set(terms) != set(others) or (retimed and not powers):
        return _none("their terms differ")
    own, other = _coefficients(a, order), _coefficients(b, order)
    other = other[[others.index(term) for term in terms]]
    if retimed:
        other = _substitution(order, shift, factor) @ other
    if not (np.isfinite(own).all() and np.isfinite(other).all()):
        return _none("they are beyond the range of floating-point numbers")

    names = [f"w{j}" for j in range(len(terms))]
    meanings = LINE if a.curve.in_powers and order == 1 else ["constant", *map(label, terms[1:])]
    notes = []
    if order != a.solution.order or order != b.solution.order:
        notes.append(
            f"The likeliest order is {a.solution.order} in a and {b.solution.order} in b. The "
            f"coefficients are those of order {order}, the likeliest for the two together."
        )
    if scales := [f"{s}({v})" for s, v in ((a.y_scale, "y"), (a.curve.transform, "x")) if s]:
        notes.append(f"The coefficients are in terms of {listed(scales)}.")
    draws = _free(pair, dict(zip(names, own, strict=True)), dict(zip(names, other, strict=True)))
    return Alike(draws, dict(zip(names, meanings, strict=True)), tuple(notes))


def _common_order(a: Fitted, b: Fitted) -> int | None:
    """The likeliest order if the two fits have the same one; None if either rules that out."""
    count = max(a.curve.order, b.curve.order) + 1
    leading = a.solution.leading, b.solution.leading
    shares = np.array([np.bincount(own.order, own.weight, count) for own in leading])
    joint = np.where(shares >= LEAST_SHARE, shares, 0.0).prod(axis=0)
    return int(joint.argmax()) if joint.any() else None


def _coefficients(fitted: Fitted, order: int) -> Floats:
    """(k, S) draws, given the order."""
    points = fitted.solution.leading.given_order(order).even_draws(fitted.engine.seed)
    return points.in_terms(order).mean.T


def _substitution(order: int, shift: float, factor: float) -> Floats:
    """What takes the coefficients of p(t) to those of p(shift + factor·x), by the binomial rule."""
    row, column = np.indices((order + 1, order + 1))
    binomial = linalg.pascal(order + 1, "upper", exact=False)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(binomial * float(shift) ** np.maximum(column - row, 0) * factor**row)
