"""A comparison in plain words, for the summary and the page."""

import textwrap
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from bayescurve.analysis.answers.difference import SIMULTANEOUS, Difference
from bayescurve.analysis.dataset import SECONDS
from bayescurve.analysis.escaping import printable
from bayescurve.analysis.formatting import counted, listed, place, rough, to_error
from bayescurve.analysis.review import Review
from bayescurve.analysis.text.summary import MARGIN, WIDTH
from bayescurve.models.arrays import Floats
from bayescurve.models.posterior.components import EVEN_DRAWS

MOST_NAMED = 3  # regions or parameters in one sentence
NOTHING = "–"


@dataclass(frozen=True, eq=False)
class Compared:
    """A difference, with the reviews and the printable names of its two fits."""

    difference: Difference
    reviews: tuple[Review, Review]
    names: tuple[str, str]

    @property
    def level(self) -> str:
        return f"{100 * self.difference.prob:.10g}%"

    @property
    def title(self) -> str:
        data = self.difference.pair.a.data
        return f"{printable(f'{data.y_name} against {data.axis.name}')}: {listed(self.names)}"

    def verdict(self) -> str:
        """Whether the curves differ, and where."""
        difference = self.difference
        if not difference.overlaps:
            found = "The fits share no range of x, so their curves are not compared."
            return found + self._differing()
        if not difference.differ:
            found = f"No difference between the curves shows at the {self.level} level."
            return f"{found} {self._unseen()}{self._differing()}"
        sides = [
            f"{name} is higher {where}"
            for name, sign in zip(self.names, (1, -1), strict=True)
            if (where := self._where(sign))
        ]
        return f"The curves differ at the {self.level} level: {'; '.join(sides)}. {self._size()}"

    def _differing(self) -> str:
        differs = self.difference.parameters["differs"]
        names = list(compress(self.parameter_names(), differs))
        shown = listed(names[:MOST_NAMED], len(names))
        return f" Taken singly, {shown} differ{'s' * (len(names) == 1)}." if names else ""

    def _where(self, sign: int) -> str:
        x = self.difference.pair.grid
        own = [region for region in self.difference.regions if region.sign == sign]
        if not own:
            return ""
        if x.ndim > 1:
            return f"at {len(own):,} of the {counted(len(x), 'point')} compared"
        if len(x) > 1 and (own[0].start, own[0].end) == (x[0], x[-1]):
            return f"over the whole shared range, {self._stretch(x[0], x[-1])}"
        shown = [self._stretch(region.start, region.end) for region in own[:MOST_NAMED]]
        return listed(shown, len(own))

    def _place(self, x: Floats) -> str:
        pair = self.difference.pair
        width = np.ptp(pair.grid if len(pair.grid) > 1 else pair.ranges[0], axis=0)
        if (unit := pair.axis.unit) is None:
            return place(pair.axis, x, width)
        steps = [seconds / SECONDS[unit] for seconds in (*SECONDS.values(), 1e-3, 1e-6)]
        step = next((own for own in steps if 30 * own <= width), steps[-1])
        return f"{printable(pair.axis.name)} = {pair.axis.show(round(float(x) / step) * step)}"

    def _stretch(self, start: Floats, end: Floats) -> str:
        first, last = self._place(start), self._place(end)
        return f"at {first}" if first == last else f"from {first} to {last.rpartition(' = ')[2]}"

    def _size(self) -> str:
        at = self.difference.clearest
        row = self.difference.curve(at).iloc[0]
        size = to_error(abs(row["estimate"]), row["err"])
        size += f" ± {rough(row['err'])}" * bool(row["err"] > 0)
        return f"The gap is clearest at {self._place(at[0])}, where it is {size}."

    def _unseen(self) -> str:
        """How large a difference could have been missed, as none seen is not none there."""
        table = self.difference.on_grid
        reach = table[SIMULTANEOUS].abs().max(axis=1)
        share = (reach / table["b"].abs()).max() if table["ratio"].notna().all() else np.inf
        if share < 1:
            return f"They could still be up to {rough(100 * share)}% apart."
        if np.isinf(reach.max()):
            return "They could still be any distance apart."
        return f"They could still be up to {rough(reach.max())} apart."

    def facts(self) -> list[tuple[str, str]]:
        """The two fits, the range, the test, and whatever calls for care."""
        pairs = [
            (letter, f"{name}: " * (name != letter) + _described(review))
            for letter, name, review in zip("ab", self.names, self.reviews, strict=True)
        ]
        pairs += [("Range", self._range()), ("Test", self._test()), ("Notes", self.notes())]
        return [pair for pair in pairs if pair[1]]

    def _range(self) -> str:
        pair = self.difference.pair
        x = pair.grid
        if x.ndim > 1:
            return f"{counted(len(x), 'point')} of the data within the ranges of both fits."
        own = [self._stretch(*ends) for ends in pair.ranges]
        if own[0] == own[1]:
            return f"Both fits run {own[0]}."
        shared = f" They are compared {self._stretch(x[0], x[-1])}." if len(x) else ""
        return f"a runs {own[0]}, and b {own[1]}.{shared}"

    def _test(self) -> str:
        if not self.difference.overlaps:
            return ""
        p = self.difference.p_value
        shown = "p < 0.001" if p * EVEN_DRAWS < 8 else f"p = {p:.2g}"
        return (
            f"{shown}. The curves differ where 0 lies outside a band that holds the whole of a − b "
            f"with {self.level} probability."
        )

    def notes(self) -> str:
        pair = self.difference.pair
        one, other = pair.a.data, pair.b.data
        said = [
            f"Take care: {name} failed the check{'s' * (len(failed) > 1)} {listed(failed)}."
            for name, review in zip(self.names, self.reviews, strict=True)
            if (failed := [check.name for check in review.checks if not check.passed])
        ]
        if pair.shares_rows and not pair.is_joint:
            said.append(
                "The fits rest on the same rows, but are compared as if independent: the "
                "intervals are too wide."
            )
        if (one.y_name, set(one.axis.names)) != (other.y_name, set(other.axis.names)):
            said.append(f"b is {other.y_name} against {other.axis.name}, taken in the units of a.")
        said += self.difference.alike.notes
        if pair.axis.unit and len(self.difference.parameters):
            since = f" since {pair.axis.show(0.0)}" * (pair.axis.origin is not None)
            said.append(f"The parameters count time in {pair.axis.unit}s{since}.")
        return printable(" ".join(said))

    def parameter_names(self) -> list[str]:
        meanings = self.difference.alike.meanings
        return [
            printable(f"{name} ({meanings[name]})" if name in meanings else name)
            for name in self.difference.parameters.index
        ]

    def summary(self) -> str:
        """The verdict, the parameters and the facts."""
        table = self.difference.parameters
        facts = [
            textwrap.fill(
                text, WIDTH, initial_indent=name.ljust(MARGIN), subsequent_indent=" " * MARGIN
            )
            for name, text in self.facts()
        ]
        blocks = [textwrap.fill(self.verdict(), WIDTH), "\n".join(facts)]
        if len(table):
            marks = ["differs" * differs for differs in table["differs"]]
            blocks.insert(1, self._table("", self.parameter_names(), table, marks))
        return "\n\n".join(blocks)

    def at_points(self, table: pd.DataFrame) -> str:
        """Rows of `Difference.curve`, laid out as the parameters are."""
        inputs = table.iloc[:, : table.columns.get_loc("a")].astype(str)
        names = [", ".join(x.removesuffix(".0") for x in row) for row in inputs.to_numpy()]
        marks = ["extrapolated" * beyond for beyond in table["extrapolated"]]
        return self._table(printable(self.difference.pair.axis.name), names, table, marks)

    def _table(self, heading: str, names: list[str], table: pd.DataFrame, marks: list[str]) -> str:
        header = [heading, "a", "b", "a − b", f"{self.level} from", "to", "a / b", "from", "to"]
        cells = [
            [name, *values(row), *gap(row), *ratio(row)]
            for name, (_, row) in zip(names, table.iterrows(), strict=True)
        ]
        widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
        lines = [
            [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), mark]
            for (first, *rest), mark in zip([header, *cells], ["", *marks], strict=True)
        ]
        return "\n".join("  ".join(line).rstrip() for line in lines)


def _described(review: Review) -> str:
    fitted = review.fitted
    curve = fitted.curve.words
    if fitted.curve.nested and not fitted.curve.is_found:
        curve += f" of order {fitted.solution.order}"
    rows = counted(fitted.data.n_fitted, "row")
    return printable(f"{rows}, {curve}, {fitted.model.noise.name} noise.")


def _cells(row: pd.Series, names: list[str], err: str) -> list[str]:
    return [NOTHING if np.isnan(row[n]) else to_error(row[n], row[err]) for n in names]


def values(row: pd.Series) -> list[str]:
    """a and b in a row of a comparison's table, each to the digits that its error supports."""
    return [*_cells(row, ["a"], "a_err"), *_cells(row, ["b"], "b_err")]


def gap(row: pd.Series) -> list[str]:
    """The same for a − b and its interval."""
    return _cells(row, ["estimate", "lower", "upper"], "err")


def ratio(row: pd.Series) -> list[str]:
    """The same for a/b and its interval."""
    return _cells(row, ["ratio", "ratio_lower", "ratio_upper"], "ratio_err")
