"""The section that asks the curve questions: its slope, its area, its extrema, and x from y."""

from dataclasses import replace

import numpy as np

from bayescurve.analysis.answers import bands, calculus, inverse
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.formatting import percent, to_error
from bayescurve.analysis.report.cells import INTERVAL, interval, or_why_not, shown, when, x_interval
from bayescurve.analysis.report.page import Block, Heading, Section, Table, Text, beside
from bayescurve.analysis.review import Review

MOST_ROWS = 12


def answers(review: Review) -> Section:
    fitted, title = review.fitted, "Answers from the curve"
    if not fitted.single_input or fitted.x_range[0] == fitted.x_range[1]:
        guide = "A slope, an area and reading x from y need a single x that varies."
        return Section("answers", title, guide, [])
    guide = (
        "Each answer is worked out for all the curves that the data allow, so its 95% interval "
        "carries the whole uncertainty of the fit."
    )
    caption = "Where the band excludes 0, the curve clearly rises or falls."
    slope = [Heading("Slope"), *shown(review, "slope", "The slope with its band", caption)]
    rest = [
        Heading("Area"),
        *or_why_not(lambda: _area(fitted)),
        Heading("Maxima and minima"),
        *or_why_not(lambda: _extrema(fitted)),
    ]
    back = [Heading("From a reading back to x"), *or_why_not(lambda: _read_back(fitted))]
    return Section("answers", title, guide, [beside(slope, rest), *back])


def _area(fitted: Fitted) -> list[Block]:
    data, (lower, upper) = fitted.data, fitted.x_range
    row = calculus.integral(fitted, np.array([lower]), np.array([upper]), 0.95).iloc[0]
    caption = f"Under the curve from {data.axis.show(lower)} to {data.axis.show(upper)}, in "
    caption += f"{data.y_name} × {f'{data.axis.unit}s' if data.axis.unit else data.axis.name}"
    caption += when(row["extrapolated"], "; this crosses a stretch with no data")
    values = row[["estimate", "err", "lower", "upper"]].tolist()
    return [Table(["", *INTERVAL], [["area", *interval(values)]], caption)]


def _extrema(fitted: Fitted) -> list[Block]:
    searched = _first_periods(fitted)
    data, (table, count) = fitted.data, inverse.first_extrema(searched, 0.95, MOST_ROWS // 2)
    if table.empty:
        return [Text("The data give no clear sign of either within their range.")]
    rows = []
    for row in table.itertuples():
        rows.append([f"{row.kind} at", *x_interval(fitted, row), percent(row.probability)])
        rows.append(["its height", *interval([row.y, row.y_err, row.y_lower, row.y_upper]), ""])
    caption = f"Places are {_x_name(fitted)}, heights {data.y_name}"
    if searched is not fitted:
        caption += "; these are the first, and all repeat with the period"
    elif count > len(table):
        caption += f"; the first {len(table)} of {count}"
    return [Table(["", *INTERVAL, "exists"], rows, caption)]


def _first_periods(fitted: Fitted) -> Fitted:
    """A periodic curve over its first two periods, since searching the rest finds nothing new.

    Sines and cosines of x do not depend on the range, so the weights stay as they are.
    """
    (lower, upper), period, posterior = (
        fitted.x_range,
        fitted.posterior.cycle,
        fitted.solution.leading,
    )
    if period is None or fitted.posterior is not posterior or upper <= lower + 2 * period:
        return fitted
    curve = replace(posterior.basis, upper=lower + 2 * period)
    shortened = replace(posterior, model=replace(posterior.model, curve=curve))
    return replace(fitted, solution=replace(fitted.solution, posterior=shortened))


def _read_back(fitted: Fitted) -> list[Block]:
    """Five readings spread over the heights that the curve takes."""
    curve = bands.predict(fitted, fitted.data.x[fitted.some_rows(100)], 0.95)
    lower, upper = fitted.y_transform.forward(curve["estimate"].agg(["min", "max"]).to_numpy())
    levels = fitted.y_transform.inverse(lower + (upper - lower) * np.linspace(0.1, 0.9, 5))
    steps = np.abs(np.gradient(levels))
    round_levels = np.unique([float(to_error(*pair)) for pair in zip(levels, steps, strict=True)])
    table = inverse.solve(fitted, round_levels, 1, 0.95)
    few = table.groupby("reading").head(max(MOST_ROWS // len(round_levels), 3))
    rows = [
        [f"{row.y:.10g}", *x_interval(fitted, row), percent(row.probability)]
        for row in few.itertuples()
    ]
    caption = (
        f"The value of {_x_name(fitted)} that one new reading would point to, noise included. A "
        "curve that turns gives several; “exists” is the probability of each within the "
        "data's range."
    )
    caption += when(len(few) < len(table), f" {len(table) - len(few):,} more are left out.")
    notes = few["note"].replace(inverse.SEVERAL, "").tolist()
    header = [fitted.data.y_name, *INTERVAL, "exists"]
    return [Table(header, rows, caption, notes if any(notes) else ())]


def _x_name(fitted: Fitted) -> str:
    axis = fitted.data.axis
    return axis.meaning if axis.origin is None else axis.name
