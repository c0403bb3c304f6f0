"""The section that a population has: how far its groups differ."""

import numpy as np

from bayescurve.analysis import members
from bayescurve.analysis.answers import bands
from bayescurve.analysis.formatting import group_names, place, rough, to_error
from bayescurve.analysis.report.cells import INTERVAL, interval
from bayescurve.analysis.report.page import Section, Table, beside
from bayescurve.analysis.review import Review

POINTS, MOST_NAMED = 6, 30


def sections(review: Review) -> list[Section]:
    fitted = review.fitted
    if fitted.pooled is None or not members.has_members(fitted):
        return []
    spread = members.spread(fitted).query("estimate > 0")
    rows = [[str(name), *interval(row)] for name, *row in spread.itertuples()]
    of_parameters = Table(["parameter", *INTERVAL], rows, "Standard deviation between the groups")

    x, (lower, upper) = fitted.grid(POINTS), np.array(fitted.x_range)
    new = bands.predict(members.new_group(fitted), x, 0.95)
    rows = [
        [
            place(fitted.data.axis, at, upper - lower),
            to_error(own.estimate, own.curve_err),
            rough(own.curve_err),
            *(to_error(end, own.curve_err) for end in (own.curve_lower, own.curve_upper)),
        ]
        for at, own in zip(x, new.itertuples(), strict=True)
    ]
    of_new = Table(["", *INTERVAL], rows, "The curve of a new group")
    guide = (
        "Each group has its own curve about the mean. Parameters that are not listed are common to "
        f"all. The groups: {group_names(fitted.pooled.labels, MOST_NAMED)}."
    )
    return [Section("groups", "Between the groups", guide, [beside([of_parameters], [of_new])])]
