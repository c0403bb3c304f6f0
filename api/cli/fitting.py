"""The jobs `fit` and `report`."""

import sys
import warnings
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayescurve import calibration, fitting
from bayescurve.analysis.answers.assay import Samples
from bayescurve.analysis.dataset import SECONDS, Axis
from bayescurve.analysis.fitted import Fitted
from bayescurve.cli import flags, folder, large, laws, results, terminal, values
from bayescurve.cli.cores import shared
from bayescurve.inputs.columns import axis_of
from bayescurve.models.arrays import Floats
from bayescurve.models.errors import InputError
from bayescurve.options import is_earlier_fit
from bayescurve.result import load
from bayescurve.saving import atomic, kinds
from bayescurve.tables import Source, Table, open_source, read_table

GRID = 201


def fit(args: Namespace) -> None:
    """Refusals come before the fit, and the result is printed only once it is saved."""
    for one, other in (("at", "points"), ("sigma", "covariance")):
        if len(flags.given(args, (one, other))) == 2:
            raise InputError(f"give --{one} or --{other}, not both")
    for name in flags.given(args, ["samples", *calibration.CRITERIA]) if args.by else ():
        raise InputError(
            f"{flags.flag(name)} needs a single calibration, so it cannot go with --by"
        )
    for name in () if args.by else flags.given(args, ("pool", "share")):
        raise InputError(f"{flags.flag(name)} needs groups: name their column with --by")
    if earlier := is_earlier_fit(args.prior):
        args.prior = str(folder.saved_fit(args.prior))
    with open_source(args.file) as source:
        _fit(args, source, args.prior if earlier else None)


def _fit(args: Namespace, source: Source, earlier: str | None) -> None:
    request = {
        "x": args.x or (),
        "y": args.y,
        "extra": values.sigma_column(args.sigma) | values.sigma_column(args.x_sigma, "x_sigma"),
        **flags.given(args, flags.READER),
    }
    file = calibration.provenance(args.file, source)
    in_blocks = not args.by and large.wanted(args, source)
    if args.by:
        request["labels"] = args.by
    table = large.opening(source, request) if in_blocks else read_table(source, **request)
    axis = axis_of([table.frame[name] for name in table.x])
    keywords, points = _keywords(args, table, axis), _points(args, axis)
    habits = flags.given(args, ("decimal", "dates", "missing"))
    samples = _samples(args, axis, str(table.y), args.y_transform, habits)
    if (criteria := _criteria(args)) is not None:
        calibration.criteria(criteria, axis)
    out = folder.Folder(
        folder.default_folder(args.file) if args.out is None else Path(args.out),
        not args.no_report,
        values.sources(args.file, args.points, args.covariance, args.samples, earlier),
    )
    if args.by:
        from bayescurve.cli.many import fit as fit_groups

        return fit_groups(args, table, file, keywords, points, out.path, out.inputs)
    out.check()

    progress = sys.stderr.isatty() and not args.no_progress
    if progress:
        terminal.say("Fitting (the very first run also compiles, for a few seconds)…")
    keywords["progress"] = progress
    if in_blocks:
        result, notes = large.fit(source, request, keywords, args.scheduler)
    else:
        result = fitting.fit(list(table.x), table.y, data=table.frame, **keywords)
        notes = table.notes
    result = folder.from_file(result, file, notes)
    assay = calibration.assay(result._fitted, samples, criteria)
    if progress:
        terminal.say("Checking the fit and writing the results…")
    describe = partial(results.describe, result, assay, as_json=args.json)
    predictions = result.predict(_grid(result._fitted) if points is None else points)
    description, names = out.write(result, predictions, assay, describe)
    terminal.show(description)
    terminal.say(f"Wrote {', '.join(names)} in {out.path}")


def report(args: Namespace) -> None:
    from bayescurve.analysis.report import assembled, pieces

    source = folder.saved_fit(args.fit)
    result = load(source)
    name = folder.REPORT if source.name == folder.FIT else f"{source.stem}.html"
    path = source.parent if args.out is None else Path(args.out)
    path = path / name if path.is_dir() or not path.suffix else path
    fitted, habits = result._fitted, flags.given(args, flags.READER)
    for unused in habits if args.samples is None else ():
        raise InputError(
            f"{flags.flag(unused)} describes the file of --samples, and none was given"
        )
    samples = _samples(args, fitted.data.axis, fitted.data.y_name, fitted.y_scale, habits)
    assay = calibration.assay(fitted, samples, _criteria(args))
    atomic.check_target(path, kinds.REPORT, values.sources(source, args.samples))
    description = results.describe(result, assay, as_json=args.json)
    page = assembled(result._review, shared(pieces(result._review, assay)))
    atomic.write_all({path: page.encode()})
    terminal.show(description)
    terminal.say(f"Wrote {path}")


def _samples(
    args: Namespace, axis: Axis, y_name: str, y_scale: str | None, habits: dict[str, Any]
) -> Samples | None:
    if args.samples is None:
        for unused in flags.given(args, ("sample_y", "sample_label")):
            raise InputError(f"{flags.flag(unused)} describes the file of --samples: give that too")
        return None
    columns = args.sample_y, args.sample_label
    found = calibration.read_samples(args.samples, axis, y_name, y_scale, *columns, **habits)
    for note in found.notes:
        terminal.say(f"{args.samples}: {note}")
    return found


def _criteria(args: Namespace) -> dict[str, Any] | None:
    return flags.given(args, calibration.CRITERIA) or None


def _keywords(args: Namespace, table: Table, axis: Axis) -> dict[str, Any]:
    """The keywords of `bayescurve.fit`. Some flags can be read only once the table is known."""
    keywords = flags.given(args, flags.KEYWORDS)
    for role, unit in (("sigma", None), ("x_sigma", axis.unit)):
        if role in keywords:
            keywords[role] = values.sigma_values(keywords[role], table, role, unit)
    if keywords.pop("covariance", None) is not None:
        keywords["sigma"] = _covariance(Path(args.covariance), len(table.frame))
    if args.through is not None:
        x0, y0 = args.through
        keywords["through"] = values.typed(x0, axis), values.typed(y0, Axis())
    for name in {"priors", "start"} & keywords.keys():
        keywords[name] = laws.by_parameter(keywords[name], flags.flag(name))
    if args.period is not None:
        keywords["period"] = values.typed(args.period, Axis(unit=axis.unit))
    return keywords


def _covariance(path: Path, count: int) -> Floats:
    """Bare numbers. The table reader weighs each column apart, which is slow for thousands."""
    needed = f"--covariance needs {count} × {count} numbers with commas or blanks between them"
    try:
        lines = path.read_text("utf-8-sig").replace(",", " ").splitlines()
        with warnings.catch_warnings(action="ignore"):  # of an empty file, refused below
            matrix = np.loadtxt(lines, ndmin=2)
    except (OSError, ValueError) as error:
        raise InputError(f"{needed}: {str(path)!r} cannot be read as such") from error
    if matrix.shape != (count, count):
        raise InputError(f"{needed}, but {str(path)!r} has {len(matrix)} × {matrix.shape[1]}")
    if count == 1:
        raise InputError("a single row has no covariance with another: give --sigma")
    return matrix


def _points(args: Namespace, axis: Axis) -> pd.DataFrame | None:
    if args.points is not None:
        habits = flags.given(args, ("decimal", "dates"))
        return values.listed_points(args.points, axis, args.x_transform, **habits)[0]
    return args.at and values.typed_points(args.at, axis, args.x_transform)


def _grid(fitted: Fitted) -> Any:
    """Points over the range, without the trailing digits that spacing them evenly leaves."""
    x, axis = fitted.grid(GRID), fitted.data.axis
    if fitted.single_input and len(x := np.unique(x)) > 2:
        unit, digits = (1.0, 7) if axis.unit is None else (SECONDS[axis.unit], 2)
        places = np.maximum(digits - np.log10(np.diff(x[1:]) * unit).astype(int), 0)
        x[1:-1] = np.array(list(map(round, (x[1:-1] * unit).tolist(), places.tolist()))) / unit
    return axis.decode(x)
