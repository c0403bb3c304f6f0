"""The jobs that ask something of a saved fit and answer with a table."""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayescurve.analysis.dataset import Axis
from bayescurve.calibration import CRITERIA
from bayescurve.cli import flags, results, terminal, values
from bayescurve.cli.folder import saved_fit
from bayescurve.models.errors import InputError
from bayescurve.result import load


@dataclass(frozen=True)
class Asked:
    """The values that a question is about, by row, with their sigma, labels and file."""

    points: pd.DataFrame
    sigma: Any
    labels: pd.DataFrame
    source: str | None = None


def predict(args: Namespace) -> None:
    fit = load(saved_fit(args.fit))
    asked = _asked(args, "x", fit._fitted.data.axis, fit._fitted.curve.transform)
    table = fit.predict(asked.points, sigma=asked.sigma, same_run=args.same_run, **_prob(args))
    _deliver(args, table, asked)


def derivative(args: Namespace) -> None:
    fit = load(saved_fit(args.fit))
    fit._fitted.require_single_input("a slope")
    asked = _asked(args, "x", fit._fitted.data.axis, fit._fitted.curve.transform)
    _deliver(args, fit.derivative(asked.points, **_prob(args)), asked)


def solve(args: Namespace) -> None:
    if args.curve and flags.given(args, ("readings", "sigma")):
        raise InputError("--curve involves no reading, so it cannot go with --readings or --sigma")
    fit = load(saved_fit(args.fit))
    asked = _asked(args, "y", Axis((fit._fitted.data.y_name,)), fit._fitted.y_scale)
    readings = {"readings": None} if args.curve else flags.given(args, ["readings"])
    answers = fit.solve(asked.points, sigma=asked.sigma, **readings, **_prob(args))
    positions = answers.pop("reading").to_numpy()
    answers.insert(0, "row", asked.points.index[positions])
    _deliver(args, answers, asked, positions)


def limits(args: Namespace) -> None:
    fit = load(saved_fit(args.fit))
    _deliver(args, fit.limits(**flags.given(args, CRITERIA)).reset_index())


def integral(args: Namespace) -> None:
    fit = load(saved_fit(args.fit))
    fit._fitted.require_single_input("an area")
    axis, transform = fit._fitted.data.axis, fit._fitted.curve.transform
    ends = values.typed_points([args.start, args.end], axis, transform)
    _deliver(args, fit.integral(ends[:1], ends[1:], **_prob(args)))


def extrema(args: Namespace) -> None:
    answers = load(saved_fit(args.fit)).extrema(**_prob(args))
    _deliver(args, answers)
    if answers.empty:
        terminal.say("No maximum or minimum is likely within the range of the data.")


def derive(args: Namespace) -> None:
    fit = load(saved_fit(args.fit))
    formulas = args.formulas or list(fit.parameters.index)
    _deliver(args, fit.derive(formulas, **_prob(args)).reset_index())


def _prob(args: Namespace) -> dict[str, Any]:
    return flags.given(args, ["prob"])


def _asked(args: Namespace, role: str, axis: Axis, transform: str | None) -> Asked:
    """The values of x or y, from the arguments or from a file."""
    texts, source, sigma = args.values, args.points, getattr(args, "sigma", None)
    if bool(texts) == (source is not None):
        raise InputError(f"give either values of {role} or one file of them")
    if len(texts) == 1 and _names_a_file(texts[0], axis):
        source = texts[0]
    if source is None:
        for unused in flags.given(args, [role, "label", *flags.READER]):
            raise InputError(f"{flags.flag(unused)} describes a file, and none was given")
        points = values.typed_points(texts, axis, transform)
        return Asked(points, values.sigma_values(sigma, None), points[[]])
    points, table = values.listed_points(
        source,
        axis,
        transform,
        gaps=role == "x",
        x=getattr(args, role) or (),
        flag=flags.flag(role),
        extra=values.sigma_column(sigma),
        labels=args.label or (),
        **flags.given(args, flags.READER),
    )
    return Asked(points, values.sigma_values(sigma, table), table.frame[list(table.labels)], source)


def _names_a_file(text: str, axis: Axis) -> bool:
    """A value is a value even where a file has that name."""
    try:
        values.typed(text, axis)
    except InputError as error:
        if text != "-" and not Path(text).exists():
            raise InputError(f"{error}, and there is no such file") from error
        return True
    return False


def _deliver(
    args: Namespace, answers: pd.DataFrame, asked: Asked | None = None, positions: Any = np.s_[:]
) -> None:
    """Write the answers, each after the labels of the row at its position."""
    if asked is not None:
        labels = asked.labels.iloc[positions].set_axis(answers.index)
        labels = labels.rename(columns={name: f"{name} (label)" for name in answers.columns})
        answers = pd.concat([labels, answers], axis=1)
    inputs = values.sources(saved_fit(args.fit), asked.source if asked else None)
    results.deliver(answers, args.out, inputs, as_json=args.json)
