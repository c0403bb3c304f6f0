"""The keywords `law`, `priors` and `start`."""

import difflib
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from bayescurve.analysis.dataset import Axis
from bayescurve.models.errors import InputError
from bayescurve.models.laws import catalogue, formula, parsing, printing, tracing
from bayescurve.models.laws.form import Statement, form_of
from bayescurve.models.laws.priors import LawParameter
from bayescurve.models.optima.optimum import Asked
from bayescurve.models.spelling import option

MOST_PARAMETERS = 30


def asked_law(law: Any, priors: Any, start: Any, axis: Axis) -> Asked:
    """The law with all that is said about its parameters."""
    text, inputs, parameters = _read(law, axis)
    fixed, bounds, given = {}, {}, {}
    for name, prior in _by_name(priors, "priors", parameters).items():
        if _is_number(prior):
            fixed[name] = _finite(prior, f"the value at which {name} is fixed")
        elif isinstance(prior, tuple | list) and len(prior) == 2:
            bounds[name] = _bounds(name, prior, catalogue.look_up(text))
        elif isinstance(prior, LawParameter):  # from an earlier fit
            given[name] = prior
        elif hasattr(prior, "owner"):
            from bayescurve.models.pymc.quantiles import tabulated

            given[name] = tabulated(name, prior)
        else:
            raise InputError(
                f"the prior of {name} must be a number, a pair of bounds or a PyMC .dist, not "
                f"{prior!r}"
            )
    statement = Statement(text, inputs, parameters, tuple(fixed.items()))
    if not statement.free:
        raise InputError("the law has no parameter that is left to fit")
    if idle := set(statement.free) - set(formula.names(form_of(statement).node)):
        raise InputError(f"{min(idle)} has no effect on the law: fix it, or leave it out")
    if isinstance(start, list | tuple | np.ndarray) and len(start) == len(parameters):
        start = dict(zip(parameters, start, strict=True))  # as the p0 of curve_fit
    hints = _by_name(start, "start", parameters)
    hints = {name: _finite(value, f"the start of {name}") for name, value in hints.items()}
    return Asked(statement, bounds, given, hints)


def _read(law: Any, axis: Axis) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """The text of a law, and the names of its inputs and of its parameters."""
    if isinstance(law, Statement):  # from an earlier fit
        return law.text, law.inputs, law.parameters
    count = len(axis.names)
    usual = ("x",) if count == 1 else tuple(f"x{j + 1}" for j in range(count))
    if callable(law):
        node, parameters = tracing.trace(law, usual)
        return (
            printing.written(node, digits=lambda v: repr(v).removesuffix(".0")),
            usual,
            parameters,
        )
    if not isinstance(law, str):
        raise InputError(f"law must be a name, a formula or a function, not {law!r}")
    entry = catalogue.look_up(law)
    if entry is not None and count > 1:
        raise InputError(f"the law {law} needs a single x, and these data have {count} inputs")
    words = re.split(r"[\s\-–]+", law.strip())
    is_name = all(re.fullmatch(r"\w+", word) for word in words)
    if entry is None and is_name and not {*usual, *axis.names} & set(words):
        meant = re.sub(r"^(\d)_?pl$", r"logistic\1", "_".join(words).lower())
        close = difflib.get_close_matches(meant, catalogue.LAWS, 1)
        hint = f"did you mean {close[0]}? The" if close else "the"
        raise InputError(f"there is no law {law!r}: {hint} laws are {', '.join(catalogue.LAWS)}")
    node = parsing.parse(entry.formula if entry else law)
    names = formula.names(node)
    inputs = usual if set(usual) & set(names) else axis.names
    if unused := [name for name in inputs if name not in names]:
        called = dict.fromkeys(", ".join(own) for own in (usual, axis.names))
        raise InputError(
            f"the formula does not use {unused[0]}: write it in {', or in '.join(called)}"
        )
    parameters = tuple(name for name in names if name not in inputs)
    if "e" in parameters and _has_power_of_e(node):
        raise InputError("e would be a parameter of this formula: write exp(…) for e**(…)")
    if len(parameters) > MOST_PARAMETERS:
        raise InputError(f"a law has at most {MOST_PARAMETERS} parameters, not {len(parameters)}")
    return law, inputs, parameters


def _has_power_of_e(node: formula.Node) -> bool:
    is_power = node.op == "pow" and node.args[0] == formula.name("e")
    return is_power or any(map(_has_power_of_e, node.args))


def _by_name(values: Any, keyword: str, parameters: tuple[str, ...]) -> Mapping[str, Any]:
    listed = ", ".join(parameters)
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        raise InputError(
            f"{option(keyword)} must be a dict by parameter ({listed}), not {values!r}"
        )
    if unknown := [name for name in values if name not in parameters]:
        raise InputError(f"{option(keyword)} names {unknown[0]!r}, but the parameters are {listed}")
    return values


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _finite(value: Any, what: str) -> float:
    if not _is_number(value) or not np.isfinite(value):
        raise InputError(f"{what} must be a finite number, not {value!r}")
    return float(value)


def _bounds(name: str, pair: Any, entry: catalogue.Entry | None) -> tuple[float, float]:
    lower, upper = (
        side * np.inf if end is None else end for side, end in zip((-1, 1), pair, strict=True)
    )
    if not (_is_number(lower) and _is_number(upper) and lower < upper):
        raise InputError(f"the bounds of {name} must be (lower, upper), rising, not {pair!r}")
    if entry is not None and name in entry.positive + entry.shares:
        most = 1 if name in entry.shares else np.inf
        if upper <= 0 or lower >= most:
            raise InputError(f"{name} lies between 0 and {most}, so it cannot be within {pair!r}")
    return float(lower), float(upper)
