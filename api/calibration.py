"""What a user asks of a calibration: the meaning of its limits, and unknown samples in any form."""

import datetime as dt
import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayescurve import inputs
from bayescurve.analysis.answers.assay import Assay, Samples
from bayescurve.analysis.answers.limits import Criteria, require_amount
from bayescurve.analysis.dataset import Axis, Provenance
from bayescurve.analysis.fitted import Fitted
from bayescurve.inputs.columns import as_numbers, as_series
from bayescurve.inputs.domain import require_domain
from bayescurve.models.errors import InputError
from bayescurve.models.spelling import option

if TYPE_CHECKING:
    from bayescurve.tables import Source, Table

CRITERIA = tuple(field.name for field in fields(Criteria))
# Only such a header makes rows replicates: a column of dates or dilutions repeats its values too.
NAME_COLUMNS = "sample", "sample name", "sample id", "name", "id", "label"


def assay(fitted: Fitted, samples: Any, limits: Mapping[str, Any] | None) -> Assay:
    """From the arguments of `Fit.report`."""
    about = fitted.data.axis, fitted.data.y_name, fitted.y_scale
    if isinstance(samples, str | PathLike):
        samples = read_samples(samples, *about)
    elif not isinstance(samples, Samples | None):
        samples = _samples(*_columns(samples, fitted.data.y_name), fitted.data.axis, fitted.y_scale)
    return Assay(fitted, samples, None if limits is None else criteria(limits, fitted.data.axis))


def criteria(keywords: Mapping[str, Any], axis: Axis) -> Criteria:
    """From keywords of `Fit.limits`."""
    require_amount(axis, "a detection limit")
    if not isinstance(keywords, Mapping) or keywords.keys() - set(CRITERIA):
        raise InputError(f"limits takes a dict with any of {', '.join(CRITERIA)}, not {keywords!r}")
    return checked(Criteria(**keywords))


def checked(asked: Criteria) -> Criteria:
    """The same, if its numbers make sense."""

    def number(name: str, expected: str, lower: float, upper: float) -> float:
        value: Any = getattr(asked, name)
        if not isinstance(value, Real) or isinstance(value, bool) or not lower < value < upper:  # type: ignore[operator]
            raise InputError(f"{option(name)} must be {expected}, not {value!r}")
        return float(value)

    rate = "a probability above 1e-9 and below 0.5, such as 0.05", 1e-9, 0.5
    return Criteria(
        number("false_positive", *rate),
        number("false_negative", *rate),
        number("precision", "a share of x between 0 and 1, such as 0.2", 0, 1),
        inputs.whole(asked.readings, option("readings"), 1, 10**9),
        number("blank", "a finite number", -np.inf, np.inf),
    )


def provenance(source: str | PathLike[str], opened: "Source") -> Provenance:
    """Of a table that was read today. The folder is left out, as a report goes to other people."""
    name = "standard input" if source == "-" else Path(source).name
    opened.file.seek(0)
    digest = hashlib.file_digest(opened.file, "sha256").hexdigest()  # type: ignore[call-overload]
    return Provenance(name, digest, dt.date.today().isoformat())


def read_samples(
    source: str | PathLike[str],
    axis: Axis,
    y_name: str,
    y_scale: str | None,
    column: str | None = None,
    label: str | None = None,
    **habits: Any,
) -> Samples:
    """From a file, with the readings in `column` and the names in `label`, or where they seem."""
    from bayescurve.tables import open_source, read_table

    request = {"points": "--sample-y", "x": [column] if column else [], "prefer": [y_name]} | habits
    with open_source(source if isinstance(source, str) else Path(source)) as opened:

        def first_with(labels: Sequence[str], **known: Any) -> "Table | None":
            for name in labels:
                with suppress(InputError):
                    return read_table(opened, labels=[name], **request | known)
            return None

        file = provenance(source, opened)
        table = None if label else first_with(NAME_COLUMNS)
        table = table or read_table(opened, labels=[label] if label else [], **request)
        are_replicates = bool(table.labels)
        if not table.labels:
            table = first_with(["column 1"], x=table.x) or table
    names = table.frame[table.labels[0]] if table.labels else None
    found = _samples(table.frame[table.x[0]], names, are_replicates, axis, y_scale)
    return replace(found, file=file, notes=table.notes)


def _columns(samples: Any, y_name: str) -> tuple[pd.Series, pd.Series | None, bool]:
    """The readings, their names if they have any, and whether one name means one sample."""
    from bayescurve.tables.choice import named

    if isinstance(samples, Mapping):
        samples = pd.Series(dict(samples), dtype=object).explode()
        return samples.rename(y_name), samples.index.to_flat_index().to_series(), True
    if not hasattr(samples, "columns"):
        readings = as_series(samples, y_name)
        return readings, _labels(readings.index), True
    frame = samples.to_pandas() if hasattr(samples, "to_pandas") else samples
    frame = frame.rename(columns=str)
    labels = [j for name in NAME_COLUMNS for j in named(name, frame.columns)][:1]
    numeric = [j for j, kind in enumerate(frame.dtypes) if kind.kind in "iuf" and j not in labels]
    if len(found := named(y_name, frame.columns) or numeric) != 1:
        raise InputError(
            f"samples has the columns {list(frame.columns)}: name that of the readings {y_name!r}, "
            "or pass it alone, as a Series whose index holds the names"
        )
    readings = frame.iloc[:, found[0]]
    if (names := frame.iloc[:, labels[0]] if labels else _labels(frame.index)) is not None:
        return readings, names, True
    return readings, frame.iloc[:, 0] if found[0] else None, False


def _labels(index: pd.Index) -> pd.Series | None:
    """Row numbers are no names: they repeat in tables that were joined end to end."""
    is_numbering = index.dtype.kind in "iu" and index.name is None
    return None if is_numbering else index.to_flat_index().to_series(name=index.name)


def _samples(
    readings: pd.Series,
    names: pd.Series | None,
    are_replicates: bool,
    axis: Axis,
    y_scale: str | None,
) -> Samples:
    """A reading is a sample of its own, named after its row, unless its name says which it is."""
    require_amount(axis, "an unknown sample")
    y = as_numbers(readings)
    if np.isnan(y).all():
        raise InputError("the samples have no reading")
    require_domain(y, y_scale, str(readings.name), readings.index)
    given = [None] * len(y) if names is None else names
    is_unique = names is None or names.is_unique

    def key(j: int, row: Any, name: Any) -> tuple[str, int]:
        if pd.isna(name):
            return f"row {row}", j
        return (str(name).strip(), -1) if are_replicates or is_unique else (f"{name}, row {row}", j)

    keys = list(map(key, range(len(y)), readings.index, given))
    sample, distinct = pd.factorize(pd.Series(keys))
    column = str(names.name) if names is not None and names.name and are_replicates else None
    return Samples(pd.Index([name for name, _ in distinct]), sample, y, column)
