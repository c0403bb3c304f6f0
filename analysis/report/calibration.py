"""The sections that a calibration has: its unknown samples, its limits and its levels."""

import numpy as np
import pandas as pd

from bayescurve.analysis.answers import limits as of_blank
from bayescurve.analysis.answers import recovery
from bayescurve.analysis.answers.assay import Assay
from bayescurve.analysis.formatting import counted, rough, to_error
from bayescurve.analysis.members import has_members
from bayescurve.analysis.report.cells import NOTHING, interval, number, or_why_not, said, when
from bayescurve.analysis.report.page import Block, Facts, Section, Table, Text, beside
from bayescurve.analysis.report.record import file_facts
from bayescurve.analysis.review import Review

MOST_LEVELS = 40
MOST_COUNTS = 4  # of replicates, for which the limits are listed


def sections(review: Review, assay: Assay) -> list[Section]:
    """None, unless the user has asked for samples or limits, or the fit looks like a calibration.

    That is one amount x at a few levels, which are replicated or start near a blank; a curve that
    only rises or falls; and independent noise.
    """
    fitted, data = review.fitted, review.fitted.data
    if not fitted.single_input or data.axis.unit is not None:
        return []
    (lower, upper), count = fitted.x_range, len(pd.unique(data.x))
    has_levels = 1 < count <= MOST_LEVELS
    is_asked = assay.samples is not None or assay.asked is not None
    # Levels that are further from 0 than from one another, such as years, say nothing of a blank.
    has_blank = is_asked or lower <= upper - lower
    has_standards = has_levels and lower >= 0 and (has_blank or count < data.n)
    is_independent = fitted.model.noise.correlation is None and not has_members(fitted)
    if not (is_asked or (has_standards and is_independent and assay.direction)):
        return []
    return [
        *([samples(assay)] if assay.samples is not None else []),
        *([limits(assay)] if has_blank else []),
        *([levels(review)] if has_levels else []),
    ]


def samples(assay: Assay) -> Section:
    assert assay.samples is not None
    data, given, table = assay.fitted.data, assay.samples, assay.results
    guide = (
        f"The result is {data.axis.name}. Its standard uncertainty u holds the doubt about the "
        "curve and the noise on the sample's n readings, but nothing for its preparation. The "
        "expanded uncertainty U is half the 95% interval, and k = U/u. Where that interval is "
        "lopsided, quote its ends."
    )
    rows = []
    for row in table.itertuples():
        values = row.estimate, row.err, row.lower, row.upper
        result, u, lower, upper = interval(values, np.ptp(assay.fitted.x_range) / 4)
        expanded = interval([0, row.expanded, 0, 0])[1]
        k = number(row.expanded / row.err, ".1f") if 0 < row.expanded < np.inf else NOTHING
        mean = number(row.y, ".6g")
        rows.append([row.sample, result, expanded, u, str(row.readings), k, lower, upper, mean])
    header = ["sample", "result", "U", "u", "n", "k", "95% from", "to", "mean reading"]
    notes = table["note"].tolist()
    flagged = table.loc[table["note"] != "", "sample"].nunique()
    caption = said(
        f"{counted(len(given.names), 'sample')}, {flagged or 'none'} with a remark.",
        when(given.column, f"Rows with the same “{given.column}” are replicates."),
        when(len(given.names) == len(given.y) and not given.column, "Each has one reading."),
        when(np.isnan(given.y).any(), f"Missing: {counted(np.isnan(given.y).sum(), 'reading')}."),
        when(
            assay.fitted.y_scale and table["readings"].max() > 1,
            f"Replicates are averaged on the {assay.fitted.y_scale} scale.",
        ),
    )
    blocks: list[Block] = [
        Table(header, rows, caption, notes if any(notes) else ()),
        Facts([*file_facts(given.file), *(("Note", note) for note in given.notes)]),
    ]
    return Section("samples", "Samples", guide, blocks)


def limits(assay: Assay) -> Section:
    asked = assay.criteria
    guide = (
        f"A blank (x = {asked.blank:g}) reads beyond the decision limit with probability "
        f"{_share(asked.false_positive)}. A sample at the detection limit falls short of it with "
        f"probability {_share(asked.false_negative)}. At the quantification limit, the "
        f"{_share(1 - asked.false_positive)} interval is ±{100 * asked.precision:.3g}% of the "
        "amount. They rest on the curve and the noise of this fit."
    )
    counts = [asked.readings]
    if assay.samples is not None:
        counts += [count for count in assay.results["readings"].value_counts().index if count]
    counts = sorted(list(dict.fromkeys(counts))[:MOST_COUNTS])
    blocks = or_why_not(lambda: [beside(*([_limits(assay, count)] for count in counts))])
    return Section("limits", "Limits", guide, blocks)


def _limits(assay: Assay, count: int) -> Table:
    data, table = assay.fitted.data, assay.limits(count)
    x, y = (of_blank.written(table[name].to_numpy()) for name in "xy")
    rows = [
        [cell.replace("nan", NOTHING) for cell in row]
        for row in zip(table.index, x, y, strict=True)
    ]
    caption = "For one reading" if count == 1 else f"For the mean of {count:,} readings"
    notes = table["note"].tolist()
    return Table(["limit", data.axis.name, data.y_name], rows, caption, notes if any(notes) else ())


def levels(review: Review) -> Section:
    data, table = review.fitted.data, recovery.levels(review.fitted, review.best)
    guide = said(
        "Each standard's reading is turned back into x by the equation. Recovery is the mean that "
        "is found, over the true level. RSD is the standard deviation of what is found, over its "
        "mean, and needs replicates. Neither has a meaning for a blank.",
        when(data.streamed is not None, f"This uses a sample of {data.n:,} rows."),
    )
    rows, notes = [], []
    for row in table.itertuples():
        # Where the curve starts at the blank, the mean of its other readings would be too high.
        is_found = np.isfinite(row.found) and (row.Index or not row.lost)
        found = to_error(row.found, abs(row.found) / 100) if is_found else NOTHING
        cells = [_percent(row.recovery), _percent(row.rsd), f"{row.n:,}", found]
        spread = NOTHING if np.isnan(row.y_sd) else rough(row.y_sd)
        rows.append([data.axis.show(row.Index), *cells, to_error(row.y, row.y_sd), spread])
        lost = f"{counted(row.lost, 'reading')} beyond the curve's reach, and left out"
        notes.append(when(row.lost and row.Index, lost))
    header = [data.axis.name, "recovery", "RSD", "n", "found", "mean reading", "its SD"]
    blocks: list[Block] = [Table(header, rows, notes=notes if any(notes) else ())]
    if (table["n"] == 1).all():
        blocks.append(Text("No level was read more than once, so there is no RSD.", "quiet"))
    return Section("levels", "Recovery at each level", guide, blocks)


def _share(probability: float) -> str:
    return f"{100 * probability:.10g}%"


def _percent(share: float) -> str:
    return number(share, ".2%" if abs(share) < 0.01 else ".1%")
