"""What a signature refers to: the rows that were fitted, and the place to sign."""

import datetime as dt
from decimal import Decimal

import numpy as np

from bayescurve.analysis.formatting import group_name, rough
from bayescurve.analysis.report.cells import when
from bayescurve.analysis.report.page import Block, Facts, Section, Signatures, Table, beside
from bayescurve.analysis.report.record import data_facts, data_hash
from bayescurve.analysis.review import Review
from bayescurve.analysis.text import sentences

MOST_ROWS = 200
LEAST_SPLIT = 12  # rows, from which they are set in two columns


def subtitle(review: Review, title: str) -> str:
    """The file, the dates and the rows."""
    file, today = review.fitted.data.file, dt.date.today().isoformat()
    parts = [
        file and file.name + when(file.date != today, f", fitted on {file.date}"),
        f"Report of {today}",
        sentences.data_used(review).removeprefix(f"{title}: "),
    ]
    return " · ".join(filter(None, parts))


def data(review: Review) -> Section:
    own = review.fitted.data
    blocks: list[Block] = [Facts(data_facts(review))]
    if own.n_fitted > MOST_ROWS:
        guide = (
            f"There are too many rows to list, so the hash stands for them. {own.y_name} runs from "
            f"{own.y.min():.10g} to {own.y.max():.10g}{when(own.streamed, ' in the sample')}."
        )
        return Section("data", "Data", guide, blocks)
    stated = {"σ": None if own.sigma is None else own.numbers.sd, "σ of x": own.x_sigma}
    sigmas = {name: values for name, values in stated.items() if values is not None}
    rows = [
        [
            when(i < own.earlier, "earlier ") + str(label),
            *map(own.axis.show, np.atleast_1d(own.x[i])),
            f"{own.y[i]:.10g}",
            *(f"{values[i]:.6g}" for values in sigmas.values()),
            _two_digits(residual) + when(is_outlier, " *"),
        ]
        for i, (label, residual, is_outlier) in enumerate(
            review.residuals[["residual", "outlier"]].itertuples()
        )
    ]
    header = ["row", *own.axis.names, own.y_name, *sigmas, "residual"]
    if (pooled := review.fitted.pooled) is not None and pooled.joint is not None:
        header.insert(1, "group")
        for row, label in zip(rows, pooled.labels.repeat(np.diff(pooled.starts)), strict=True):
            row.insert(1, group_name(label))
    half = len(rows) if len(rows) < LEAST_SPLIT else (len(rows) + 1) // 2
    blocks.append(beside(*([Table(header, part)] for part in (rows[:half], rows[half:]) if part)))
    guide = "Every row that was fitted, with its reading less the curve." + when(
        review.residuals["outlier"].any(), " An outlier has an asterisk; it was not removed."
    )
    return Section("data", "Data", guide, blocks)


def _two_digits(residual: float) -> str:
    """With no power of ten where it can be helped, so that a column is read at a glance."""
    return f"{Decimal(rough(residual)):f}" if 1e-8 < abs(residual) < 1e8 else rough(residual)


def approval(review: Review) -> Section:
    """It names what is signed, as it may fall on a page of its own."""
    own = review.fitted.data
    guide = (
        f"For all of the above, on {own.file.name if own.file else 'the data'}, whose values have "
        f"a SHA-256 that starts {data_hash(own)[:16]}. {sentences.verdict(review)}"
    )
    return Section("approval", "Approval", guide, [Signatures(["Analysed by", "Approved by"])])
