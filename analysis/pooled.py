"""What a curve that was fitted together with others knows of them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import pandas as pd

from bayescurve.models.arrays import Ints

if TYPE_CHECKING:
    from bayescurve.models.pooling.posterior import Joint


@dataclass(frozen=True, eq=False)
class Pooled:
    """Group g has the `labels[g]`, and the rows of the whole table from `starts[g]`.

    Attributes
    ----------
    role
        Whose curve it is: the mean of the population, a group not yet seen, or one of the groups.
    shared
        The names of the parameters that were said to be common.
    is_population
        Whether the groups were drawn from one, or only share those parameters.
    source
        A digest of the draws, which all curves of one fit have in common.
    joint
        The draws of all the curves, where the fit has all the rows. One group's fit has neither.
    """

    role: Literal["population", "new group", "group"]
    labels: pd.Index
    starts: Ints
    shared: tuple[str, ...]
    is_population: bool
    source: str
    joint: "Joint | None" = None
