"""`prior=earlier_fit`: that fit's posterior as the prior of new rows.

A posterior is the first prior times the likelihood of the earlier rows, and a fit keeps its rows.
So they are fitted again beside the new ones, which is exact for every curve and noise, and lets
the new rows move the choice of both.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from bayescurve.analysis.dataset import SECONDS, Axis, Dataset
from bayescurve.analysis.fitted import Fitted
from bayescurve.inputs.columns import encode
from bayescurve.models.arrays import Floats
from bayescurve.models.errors import InputError
from bayescurve.models.laws.form import Statement
from bayescurve.models.spelling import option
from bayescurve.options import ENGINE, OPTIONS, PER_ROW, PRIORS
from bayescurve.request.values import is_default, refuse
from bayescurve.result import Fit, load

# The keywords that describe the model, and so come from the earlier fit.
INHERITED = [
    name for name, own in OPTIONS.items() if own.section not in ("", ENGINE) and name not in PER_ROW
]
MAY_CHANGE = ("prior", "monotone", "start")


def earlier_fit(prior: Any) -> Fitted:
    """From a `Fit`, or the path of a saved one."""
    if isinstance(prior, str | PathLike) and Path(prior).exists():
        prior = load(prior)
    if not isinstance(prior, Fit):
        raise InputError(
            f"{option('prior')} must be one of {', '.join(map(repr, PRIORS))}, an earlier fit or "
            f"the file of a saved one, not {prior!r}"
        )
    earlier = prior._fitted
    refuse(
        {
            "the earlier fit was read in blocks and kept only a sample of its rows, so it cannot "
            "be a prior: fit it in memory, or read both tables as one": earlier.data.streamed,
            "a curve of a pooled fit rests on other groups' rows, so it cannot be a prior: pool "
            "the new rows with those, as one more group": earlier.pooled,
        }
    )
    return earlier


def inherited(earlier: Fitted, given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords, with the earlier fit's own for all of the model that is not given."""
    known: dict[str, Any] = {name: earlier.options.get(name) for name in INHERITED}
    if (law := earlier.law) is not None:
        # The record has neither the order of a function's arguments nor the numbers of a prior.
        eliminated = (name for name, _ in law.substitutions if name not in law.input_names)
        known["law"] = Statement(law.text, law.input_names, (*law.names, *eliminated))
        tabulated = {own.name: own for own in law.priors()}
        known["priors"] = known["priors"] and {
            name: tabulated[name] if isinstance(prior, str) else prior
            for name, prior in known["priors"].items()
        }
    kept = {name: value for name, value in known.items() if value is not None}
    own = {name: value for name, value in given.items() if not is_default(name, value)}
    return {**given, **kept, **own, "prior": known["prior"]}


def require_same_model(
    earlier: Fitted, given: Mapping[str, Any], record: Mapping[str, Any]
) -> None:
    """`record` is what the keywords came to, of which some were `given`."""
    for name in INHERITED:
        was = earlier.options.get(name)
        if name not in MAY_CHANGE and not is_default(name, given[name]) and record[name] != was:
            had = f"no {option(name)}" if was is None else option(name, was)
            raise InputError(
                f"the earlier fit has {had}, and as the prior it settles the model: leave out "
                f"{option(name)}, or make that fit again with it"
            )


def joined(earlier: Dataset, new: Dataset) -> Dataset:
    """The earlier rows and then the new, with time counted as it was for the earlier ones."""
    for name in PER_ROW:
        if (getattr(earlier, name) is None) != (getattr(new, name) is None):
            have, lack = (
                ("new", "earlier") if getattr(earlier, name) is None else ("earlier", "new")
            )
            raise InputError(
                f"the {have} rows have {option(name)} and the {lack} ones do not, so their noise "
                "has nothing in common: give it for both fits or for neither"
            )
    x, stretch, names = _on_axis(new, earlier.axis)
    if new.n >= earlier.n and _tally(earlier.x, earlier.y) <= _tally(x, new.y):
        raise InputError(
            "the table holds every row of the earlier fit, and they would count twice: give only "
            f"the new rows, or leave out {option('prior')}"
        )
    sigma = x_sigma = None
    if earlier.sigma is not None and new.sigma is not None:
        both = earlier.sigma, new.sigma
        if max(own.ndim for own in both) == 1:
            sigma = np.concatenate(both)
        else:
            sigma = block_diag(*(own if own.ndim == 2 else np.diag(own**2) for own in both))
    if earlier.x_sigma is not None and new.x_sigma is not None:
        x_sigma = np.append(earlier.x_sigma, stretch * new.x_sigma)
    return replace(
        new,
        x=np.concatenate([earlier.x, x]),
        y=np.append(earlier.y, new.y),
        sigma=sigma,
        x_sigma=x_sigma,
        axis=replace(earlier.axis, names=names),
        rows=earlier.rows.append(new.rows),
        earlier=earlier.n,
    )


def _tally(x: Floats, y: Floats) -> Counter[tuple[float, ...]]:
    return Counter(map(tuple, np.column_stack([x, y]).tolist()))


def _on_axis(new: Dataset, axis: Axis) -> tuple[Floats, float, tuple[str, ...]]:
    """The new x as numbers on that axis, the ratio of the units, and the names of the inputs."""
    names = new.axis.names
    if len(names) != len(axis.names) or (new.axis.unit is None) != (axis.unit is None):
        was, now = ("time" if own.unit else f"numbers ({own.name})" for own in (axis, new.axis))
        raise InputError(f"the earlier fit's x was {was}, but the new x is {now}")
    if len(names) > 1 and sorted(names) == sorted(axis.names) == sorted(set(names)):
        return new.x[:, [names.index(name) for name in axis.names]], 1.0, axis.names
    if axis.unit is None or new.axis.unit is None:
        return new.x, 1.0, names
    stretch = SECONDS[new.axis.unit] / SECONDS[axis.unit]
    origin = encode(pd.Series(new.axis.decode(np.zeros(1)), name=new.axis.name), axis)
    return origin + stretch * new.x, stretch, names
