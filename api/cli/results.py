"""A fit or a table of answers as text, CSV or JSON."""

import json
import math
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayescurve.analysis.answers.assay import Assay
from bayescurve.cli import terminal
from bayescurve.cli.readable import readable
from bayescurve.result import Fit
from bayescurve.saving import kinds
from bayescurve.saving.atomic import Content, check_target, write_all
from bayescurve.tables import write_csv


def describe(fit: Fit, assay: Assay, *, as_json: bool) -> str:
    """The summary and any samples, or the same facts for a program to read."""
    if as_json:
        return as_json_line(**facts(fit, assay))
    return fit.summary() + ("" if assay.samples is None else f"\n\n{readable(assay.results)}")


def facts(fit: Fit, assay: Assay) -> dict[str, Any]:
    data, coefficients = fit._fitted.data, fit.coefficients
    samples = None if assay.samples is None else assay.results
    return dict(
        x=data.axis.names,
        y=data.y_name,
        n=fit.n,
        rows_left_out=list(map(_label, data.left_out)),
        n_left_out=data.n_left_out,
        n_sampled=data.n,
        x_range=fit.x_range,
        order=fit.order,
        order_probs=fit.order_probs.to_dict(),
        equation=fit.equation(),
        equation_x=data.axis.meaning,
        terms=coefficients.index.tolist(),
        coefficients=coefficients["estimate"].tolist(),
        coefficient_errors=coefficients["err"].tolist(),
        law=fit._fitted.law and fit._fitted.law.text,
        parameters=fit.parameters.to_dict("index"),
        covariance=fit.covariance.to_numpy().tolist(),
        noise=fit.noise,
        noise_sd=fit.noise_sd,
        log_evidence=fit.log_evidence,
        checks=[
            {"name": check.name, "passed": check.passed, "message": check.message}
            for check in fit.checks
        ],
        notes=data.notes,
        **({} if samples is None else {"samples": samples.to_dict("records")}),
    )


def deliver(
    answers: pd.DataFrame, out: str | None, inputs: Sequence[Path | int], *, as_json: bool
) -> None:
    """A table, to a file or to standard output."""
    content: Content = partial(write_csv, answers)
    if as_json:
        content = as_json_line(rows=answers.to_dict("records")).encode() + b"\n"
    if out not in (None, "-"):
        path = Path(str(out))
        check_target(path, kinds.JSON if as_json else kinds.table(answers.columns), inputs)
        write_all({path: content})
    elif sys.stdout.isatty():
        terminal.show(content.decode() if isinstance(content, bytes) else readable(answers))
    else:
        # Bytes, so that a redirected table is UTF-8 in every locale.
        stream = sys.stdout.buffer
        content(stream) if callable(content) else stream.write(content)
        stream.flush()


def as_json_line(**fields: Any) -> str:
    """One line of ASCII, which is inert on any terminal."""
    return json.dumps(kinds.JSON_MARK | _plain(fields), allow_nan=False)


def _label(row: Any) -> int | str:
    return row if isinstance(row, int) else str(row)


def _plain(value: Any) -> Any:
    """JSON has no NaN, infinity or time: those become null and ISO 8601."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        return value.isoformat()
    if value is pd.NaT or value is pd.NA:
        return None
    return _plain(value.item()) if isinstance(value, np.generic) else value
