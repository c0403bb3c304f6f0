"""A calibration at work: its limits, and the amounts in unknown samples."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from bayescurve.analysis.answers import bands, inverse
from bayescurve.analysis.answers.limits import Criteria, Response, limits, search_nodes
from bayescurve.analysis.answers.survey import clear_runs, runs
from bayescurve.analysis.dataset import Provenance
from bayescurve.analysis.fitted import Fitted
from bayescurve.models.arrays import Flags, Floats, Ints
from bayescurve.models.errors import InputError
from bayescurve.models.transforms import TRANSFORMS

COVERAGE = 0.95
FALSE_ALARM = 0.001  # the chance that sound replicates of a sample are said to disagree

NO_READING = "no reading"
SHORT_OF = (
    "not detected",
    "detected, but below the detection limit",
    "below the quantification limit",
)
BELOW_RANGE = "below the lowest standard"
ABOVE_RANGE = "above the highest standard"
DISAGREE = "the replicates disagree"
_OF_RANGE = inverse.NO_SOLUTION, inverse.OUTSIDE  # which the notes on the range say better


@dataclass(frozen=True, eq=False)
class Samples:
    """Readings of unknowns. Those of one sample are replicates.

    Attributes
    ----------
    names : (M,)
    sample : (n,)
        The position in `names` of each reading.
    y : (n,)
        NaN where a reading is missing.
    column
        The column whose names mark the replicates.
    notes
        What was decided in reading the file.
    """

    names: pd.Index
    sample: Ints
    y: Floats
    column: str | None = None
    file: Provenance | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Assay:
    """A fit with what its user has asked of it as a calibration, which may be nothing."""

    fitted: Fitted
    samples: Samples | None = None
    asked: Criteria | None = None
    _limits: dict[int, pd.DataFrame] = field(default_factory=dict, init=False)

    @property
    def criteria(self) -> Criteria:
        return self.asked or Criteria()

    @cached_property
    def direction(self) -> int:
        """1 if the likeliest curve rises over the range, −1 if it falls, 0 if flat or turning."""
        x, solution = search_nodes(self.fitted), self.fitted.solution
        leading = solution.leading.given_order(solution.order)
        median, err = bands.bands(leading, x, 0.5, None, TRANSFORMS[None])[:, :2].T
        found = runs(median, err)
        found = clear_runs(median, err, len(found[1:])) or found
        return found[0].sign if len(found) == 1 else 0

    def limits(self, readings: int) -> pd.DataFrame:
        """For a mean of this many readings."""
        if readings not in self._limits:
            self._limits[readings] = limits(self.fitted, replace(self.criteria, readings=readings))
        return self._limits[readings]

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each sample, or for each of its solutions where the curve turns.

        `sample`, the number of `readings`, their mean `y`, the columns of `solve` from `estimate`
        to `upper`, the `expanded` uncertainty (half that interval) and a `note`. Replicates are
        averaged on the scale that is fitted.
        """
        assert self.samples is not None
        transform, names = self.fitted.y_transform, self.samples.names
        grouped = pd.Series(transform.forward(self.samples.y)).groupby(self.samples.sample)
        each = grouped.agg(readings="count", level="mean", variance="var")
        each["y"] = transform.inverse(each["level"].to_numpy())
        parts = [self._solved(own) for count, own in each.groupby("readings") if count]
        unread = each[each["readings"] == 0].assign(note=NO_READING)
        table = pd.concat([*parts, unread]).sort_index(kind="stable")
        table["sample"] = names[table.index]
        table["expanded"] = (table["upper"] - table["lower"]) / 2
        columns = ["sample", "readings", "y", "estimate", "err", "expanded", "lower", "upper"]
        return table[[*columns, "note"]].reset_index(drop=True)

    def _solved(self, samples: pd.DataFrame) -> pd.DataFrame:
        """Samples that have the same number of readings."""
        fitted, count = self.fitted, int(samples["readings"].iloc[0])
        found = inverse.solve(fitted, samples["y"].to_numpy(), count, COVERAGE)
        own = samples.iloc[found["reading"]]
        table = found[["estimate", "err", "lower", "upper"]].set_axis(own.index)
        level, x = own["level"].to_numpy(), found["estimate"].to_numpy()

        lower, upper = fitted.x_range
        place = np.where(np.isnan(x), self._side(level), x)
        above, below = place > upper, place < lower
        at = np.where(np.isnan(place), lower, place).clip(lower, upper)
        short = np.array(self._against_limits(level, found["lower"].to_numpy(), count))
        # Precision can be lost again above the quantification limit, as where the curve levels off.
        asked, width = self.criteria, (found["upper"] - found["lower"]).to_numpy()
        is_vague = (short == "") & (width / 2 > asked.precision * np.abs(x - asked.blank))
        said = [
            np.where(is_vague, f"uncertain by more than {100 * asked.precision:.3g}%", short),
            np.select([above, below], [ABOVE_RANGE, BELOW_RANGE], ""),
            found["note"].mask((above | below) & found["note"].isin(_OF_RANGE), ""),
            np.where(self._disagree(own["variance"].to_numpy(), at, count), DISAGREE, ""),
        ]
        notes = ["; ".join(filter(None, row)) for row in zip(*said, strict=True)]
        return pd.concat([own, table], axis=1).assign(note=notes)

    def _side(self, level: Floats) -> Floats:
        """∞ or −∞ for readings beyond an end of a curve that never turns; otherwise NaN."""
        if not (sign := self.direction):
            return np.full(len(level), np.nan)
        ends = Response(self.fitted, self.fitted.posterior).curve(np.array(self.fitted.x_range))
        beyond = [sign * (level - ends[0]) < 0, sign * (level - ends[1]) > 0]
        return np.select(beyond, [-np.inf, np.inf], np.nan)

    def _against_limits(self, level: Floats, lower: Floats, count: int) -> list[str]:
        """The lowest limit that each reading falls short of. It is the reading that decides."""
        try:
            table = self.limits(count)
        except InputError:  # the curve has no blank, which the report says in place of the limits
            return [""] * len(level)
        fitted = self.fitted
        blank = Response(fitted, fitted.posterior).curve(np.array([self.criteria.blank]))
        heights = fitted.y_transform.forward(table["y"].to_numpy())
        sign = np.sign(heights[0] - blank.item())
        # Where the curve comes back, a solution far up has a reading as low as one near the blank.
        short = [
            ~(sign * (level - height) > 0) & ~(lower > x)
            for x, height in zip(table["x"], heights, strict=True)
        ]
        notes = [
            f"no {name} limit is reached" if np.isnan(x) else note
            for (name, x), note in zip(table["x"].items(), SHORT_OF, strict=True)
        ]
        return list(np.select(short, notes, ""))

    def _disagree(self, variance: Floats, x: Floats, count: int) -> Flags:
        """Whether replicates scatter more than the standards did at that x.

        Their sum of squares over the noise's variance is χ², averaged over draws of that variance.
        """
        if count == 1:
            return np.zeros(len(x), bool)
        draws = self.fitted.solution.draws.points
        draws = draws.take(slice(None, None, max(1, len(draws.weight) // 200)))
        sd = draws.noise_sd(x, self.fitted.sigma_at(x))
        chance = special.chdtrc(count - 1, (count - 1) * variance[:, None] / sd**2).mean(axis=1)
        return np.asarray(chance < FALSE_ALARM)
