"""`compare`: two fits in, a `Comparison` out. It checks arguments and delegates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayescurve import inputs
from bayescurve.analysis.answers.bands import input_columns
from bayescurve.analysis.answers.difference import Difference
from bayescurve.analysis.answers.pair import Pair
from bayescurve.analysis.escaping import printable
from bayescurve.analysis.text.comparison import Compared
from bayescurve.inputs.domain import choice, require_domain
from bayescurve.inputs.gaps import with_gaps
from bayescurve.models.errors import InputError
from bayescurve.result import Fit


def compare(
    a: Fit, b: Fit, *, prob: float = 0.95, names: Sequence[Any] = ("a", "b")
) -> "Comparison":
    """Whether, where and by how much two curves differ. They are taken to rest on separate data.

    Parameters
    ----------
    a, b
        Any two fits with the same kind of x, in the same units of x and y.
    prob
        The probability of the intervals and bands, and so the level of the verdict.
    names
        What the text and the figures call the two.

    Raises
    ------
    InputError
        If x is of different kinds in the two, such as numbers and dates.
    """
    for letter, fit in (("a", a), ("b", b)):
        if not isinstance(fit, Fit):
            raise InputError(
                f"{letter} must be one Fit, as from fit(…), load(path) or fits[group], "
                f"not a {type(fit).__name__}"
            )
    shown = [printable(str(name)) for name in names] if np.iterable(names) else []
    if isinstance(names, str) or len(shown) != 2 or shown[0] == shown[1] or not all(shown):
        raise InputError(f"names must be two different names, not {names!r}")
    difference = Difference(Pair(a._fitted, b._fitted), inputs.probability(prob))
    return Comparison(Compared(difference, (a._review, b._review), (shown[0], shown[1])))


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Two fits, a and b, compared. It is immutable and speaks the units of the data.

    In its tables `a` and `b` are the two values, `estimate`, `err`, `lower` and `upper` describe
    a − b as they do in a `Fit`, and `ratio`, `ratio_err`, `ratio_lower` and `ratio_upper` describe
    a/b. The ratio is NaN where the interval of b holds 0.
    """

    _compared: Compared

    @property
    def _difference(self) -> Difference:
        return self._compared.difference

    def __repr__(self) -> str:
        found = {True: "differ", False: "show no difference", None: "share no range"}[self.differ]
        return f"<Comparison: {' and '.join(self.names)} {found}>"

    @property
    def names(self) -> tuple[str, str]:
        return self._compared.names

    @property
    def prob(self) -> float:
        return self._difference.prob

    @property
    def differ(self) -> bool | None:
        """Whether the simultaneous band of a − b leaves out 0 anywhere in `x_range`.

        It is None if the fits share no range.
        """
        return self._difference.differ

    @property
    def p_value(self) -> float:
        """1 − the `prob` at which that band would just hold 0; NaN with no shared range."""
        return self._difference.p_value

    @property
    def x_range(self) -> tuple[Any, Any] | None:
        """The range that the fits share, if any."""
        x = self._difference.pair.grid
        if not len(x):
            return None
        ends = np.array([x.min(axis=0), x.max(axis=0)])
        lower, upper = self._difference.pair.axis.decode(ends).tolist()
        return lower, upper

    @property
    def regions(self) -> pd.DataFrame:
        """Where the curves differ: `start`, `end`, and the name of the `higher` one.

        For several inputs, the rows are points: `x1`, `x2`, … and `higher`.
        """
        regions, pair = self._difference.regions, self._difference.pair
        ends = np.reshape([(own.start, own.end) for own in regions], (-1, 2, *pair.grid.shape[1:]))
        where = {"start": pair.axis.decode(ends[:, 0]), "end": pair.axis.decode(ends[:, 1])}
        higher = pd.Series([self.names[own.sign < 0] for own in regions], dtype="str")
        columns = where if pair.a.single_input else input_columns(ends[:, 0])
        return pd.DataFrame(columns | {"higher": higher})

    @property
    def verdict(self) -> str:
        """Whether and where the curves differ, in words."""
        return self._compared.verdict()

    @property
    def parameters(self) -> pd.DataFrame:
        """A row for each parameter that means the same in both; it `differs` if 0 is left out.

        The rows `mean height` and `mean slope` are averages over `x_range`, for any kinds of curve.
        """
        return self._difference.parameters.copy()

    def curve(self, x: Any = None, prob: float | None = None) -> pd.DataFrame:
        """a − b and a/b at each x, or on a grid over `x_range`.

        `lower` and `upper` hold at each x on its own. `simultaneous_lower` and `simultaneous_upper`
        hold over all of `x_range` at once, and are NaN outside it.
        """
        difference = self._difference
        if prob is not None:
            difference = replace(difference, prob=inputs.probability(prob))
        if x is None:
            if not difference.overlaps:
                raise InputError("the fits share no range of x: give the x to compare them at")
            return difference.on_grid.copy()
        at = inputs.points(x, difference.pair.axis, gaps=True)
        for fitted, own in difference.pair.sides(at):
            require_domain(own, fitted.curve.transform, "x", pd.RangeIndex(len(at)))
        return with_gaps(lambda at, _: difference.curve(at), at)

    def summary(self) -> str:
        """The result in plain words."""
        return self._compared.summary()

    def plot(self, ax: Any = None, *, kind: str | Sequence[str] | None = None) -> Any:
        """Draw the "overlay" above the "difference", and return the array of Axes.

        `kind` chooses among those and "ratio". One name gives one Axes, and a list of names an
        array. `ax` is an Axes for each; if it is a single one, the default is the overlay.
        """
        from bayescurve.analysis.plots.comparison import KINDS, draw

        axes = None if ax is None else np.ravel(ax).tolist()
        if kind is None:
            count = 1 + self._difference.overlaps if axes is None else len(axes)
            kind = KINDS[:count] if ax is None or np.ndim(ax) else KINDS[0]
        several = isinstance(kind, list | tuple) and len(kind) > 0
        kinds = [choice(own, "kind", KINDS) for own in (kind if several else [kind])]
        if axes is not None and len(axes) != len(kinds):
            raise InputError(f"ax must hold one Axes for each of {kinds}, and it holds {len(axes)}")
        drawn = draw(self._compared, kinds, axes)
        return np.array(drawn) if several else drawn[0]

    def report(self, path: str | PathLike[str]) -> None:
        """Write the comparison as one self-contained HTML file."""
        from bayescurve.analysis.report.comparison import render
        from bayescurve.saving import atomic, kinds

        atomic.check_target(Path(path), kinds.REPORT)
        atomic.write_all({Path(path): render(self._compared).encode()})

    def _repr_html_(self) -> str:
        from bayescurve.analysis.report.comparison import notebook_html

        return notebook_html(self._compared)
