"""What there is to say about a curve that was fitted together with others."""

import numpy as np

from bayescurve.analysis import members
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.formatting import group_name, listed, place, rough
from bayescurve.analysis.pooled import Pooled

MOST_SHOWN = 6  # parameters whose spread is given


def role(pooled: Pooled) -> str:
    count, common = len(pooled.labels), listed(pooled.shared)
    if not pooled.is_population:
        return f"This is one of {count:,} groups that share {common}."
    return {
        "population": f"This is the mean curve of the population of {count:,} groups; a new "
        "reading is one of a new group.",
        "new group": f"This is the curve of a new group, from the population of {count:,}.",
        "group": f"This is one of {count:,} pooled groups, drawn towards their mean where its own "
        "rows say little.",
    }[pooled.role] + f" All have the same {common}." * bool(common)


def spread(fitted: Fitted) -> str:
    """How far the groups differ."""
    if fitted.pooled is None or not (fitted.pooled.is_population and members.has_members(fitted)):
        return ""
    if fitted.law is None and fitted.single_input and fitted.pooled.joint is not None:
        # Coefficients far from x = 0, or on a learned axis, would say little.
        x = np.linspace(*fitted.x_range, 3)
        places = (place(fitted.data.axis, at, np.ptp(x)) for at in x)
        pairs = zip(fitted.pooled.joint.between_at(x), places, strict=True)
        shown = listed([f"{rough(size)} at {at}" for size, at in pairs])
        scale = f" on the {fitted.y_scale} scale" if fitted.y_scale else ""
        return f"Between groups the curve's standard deviation{scale} is {shown}."
    sizes = members.spread(fitted)["estimate"]
    sizes = sizes[sizes > 0]
    each = [f"{rough(size)} in {name}" for name, size in sizes.head(MOST_SHOWN).items()]
    return f"Between groups the standard deviation is {listed(each, len(sizes))}."


def own_noise(fitted: Fitted) -> str:
    if fitted.pooled is None or fitted.pooled.joint is None or not fitted.pooled.joint.own_dof:
        return ""
    variances, labels = fitted.pooled.joint.own_variances[-1], fitted.pooled.labels
    noisiest, quietest = (f"group {group_name(labels[g])}" for g in variances.argsort()[[-1, 0]])
    ratio = rough(np.sqrt(variances.max() / variances.min()))
    return f"The groups differ: {noisiest} is {ratio} times as noisy as {quietest}."


def order(fitted: Fitted) -> str:
    return f"{fitted.solution.order}, by the evidence. The bands take that order to be right."


def priors(fitted: Fitted, pooled: Pooled) -> list[str]:
    if not pooled.is_population:
        return ["Vague for every parameter"]
    of_mean = "Vague for the mean of what varies between groups"
    if fitted.law is None:
        of_mean += ", and smooth for any higher terms, which are common"
    return [of_mean, "inverse Wishart for the covariance between groups"]
