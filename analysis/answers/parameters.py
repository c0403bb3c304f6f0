"""The parameters of a law or a polynomial by name, and any function of them."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from bayescurve.analysis.fitted import Fitted
from bayescurve.models.arrays import Floats
from bayescurve.models.errors import InputError
from bayescurve.models.posterior.components import Components
from bayescurve.models.posterior.mixture import of_draws, summarise, summary_probs

SUFFIXES = "", "_err", "_lower", "_upper"  # of a name, in a table of many fits
COLUMNS = ["estimate", "err", "lower", "upper"]


def named(fitted: Fitted, points: Components) -> dict[str, Floats]:
    """(S,) of each parameter in some draws. Those of a curve that is no law are w0, w1, …"""
    if fitted.law is not None:
        return fitted.law.named(points.mean, points.values)
    weights = points.in_terms(fitted.solution.order).mean
    return {f"w{j}": column for j, column in enumerate(weights.T)}


def draws(fitted: Fitted) -> dict[str, Floats]:
    leading = fitted.solution.leading.given_order(fitted.solution.order)
    return named(fitted, leading if leading.is_draws else leading.even_draws(fitted.engine.seed))


def summaries(values: Floats, prob: float = 0.95) -> Floats:
    """(…, 4) `COLUMNS` of (…, S) draws."""
    return summarise(of_draws(values, summary_probs(prob)))


def as_columns(names: tuple[str, ...], table: Floats) -> dict[str, Any]:
    """Four for each parameter, from their (…, P, 4) summaries."""
    return {
        name + suffix: table[..., j, k][()]
        for j, name in enumerate(names)
        for k, suffix in enumerate(SUFFIXES)
    }


def derive(fitted: Fitted, formulas: dict[str, str], prob: float) -> pd.DataFrame:
    """A row for each formula, under its key: `COLUMNS` and its value at the mode."""
    from bayescurve.models.laws import formula, parsing

    drawn, best = draws(fitted), named(fitted, fitted.solution.mode.point)
    known = {} if fitted.law is None else fitted.law.form.entry.derived
    quoted = {name: parsing.parse(text) for name, text in known.items()}
    rows = []
    for text in formulas.values():
        node = formula.substitute(parsing.parse(text), quoted)
        if unknown := [name for name in formula.names(node) if name not in drawn]:
            listed = ", ".join([*drawn, *known])
            raise InputError(f"{text!r} uses {unknown[0]}, but the parameters are {listed}")
        with np.errstate(all="ignore"):
            values, at_mode = (np.ravel(formula.evaluate((node,), v)[0]) for v in (drawn, best))
            if (undefined := np.isnan(values).mean()) > 0:
                raise InputError(
                    f"{text!r} has no value for {100 * undefined:.2g}% of the posterior, as where "
                    "it takes the logarithm or root of a negative number: bound the parameter"
                )
            rows.append([*summaries(values, prob), at_mode[0]])
    return pd.DataFrame(rows, pd.Index(list(formulas), name="quantity"), [*COLUMNS, "map"])


def quoted(fitted: Fitted) -> dict[str, Floats]:
    """`COLUMNS` of the other quantities that the field of a built-in law quotes."""
    found = {}
    for name in fitted.law.form.entry.derived if fitted.law else ():
        with suppress(InputError):  # it has no value at what the user has fixed
            found[name] = derive(fitted, {name: name}, 0.95).to_numpy()[0, :4]
    return found
