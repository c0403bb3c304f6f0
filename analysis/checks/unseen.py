"""Do the rows that a stream did not keep behave like those that it did?"""

import numpy as np

from bayescurve.analysis.checks.case import Case, Check
from bayescurve.analysis.formatting import counted, rough
from bayescurve.models.linear.reduction import reduce

LEAST_EXCESS = 1.1  # of the scatter; chance gives a sample of this size far less


def unseen_rows(case: Case) -> Check | None:
    """The scatter of all rows about their least-squares curve, against that of the sample.

    Outliers that the sample missed would otherwise widen the bands with no check to say so.
    """
    fitted, streamed = case.fitted, case.fitted.data.streamed
    if streamed is None or fitted.model.noise.departures:  # such noise has weighed every row
        return None
    everyone, sample = (
        abs(reduced.r[-1, -1]) / np.sqrt(reduced.n)
        for reduced in (
            streamed.reduced,
            reduce(streamed.curve, fitted.data.x, fitted.y, fitted.sigma),
        )
    )
    rounding = 10 * fitted.solution.rounding_sd
    ratio = float(max(everyone, rounding) / max(sample, rounding))
    found = (
        f"{counted(streamed.reduced.n, 'row')} scatter {rough(ratio)} times as much as the "
        f"{fitted.data.n:,} that were kept"
    )
    if ratio < LEAST_EXCESS:
        return Check("sample", True, f"The sample hides no excess noise: all {found}.")
    return Check(
        "sample",
        False,
        f"All {found}, so there are outliers or a burst of noise among the others. Look for rows "
        "far from the curve that predict gives.",
    )
