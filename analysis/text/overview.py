"""Many fitted curves seen together: what is usual among them, which are not, and what failed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bayescurve.analysis.dataset import Axis
from bayescurve.analysis.escaping import printable
from bayescurve.analysis.formatting import counted, group_name, group_names, listed, rough, to_error
from bayescurve.models.curves.law import Law
from bayescurve.models.model import Model

LEAST_COMPANY = 8  # fewer groups than this do not show what is usual
FALSE_ALARM = 0.05  # that any group is called unusual, were all of them Gaussian alike
LEAST_Z = 4.0
SHOWN = 5
PASSED = "passed"  # in the column of checks, which otherwise names those that failed


@dataclass(frozen=True)
class Reason:
    """The groups that failed in one way, with the message of the first."""

    message: str
    groups: pd.Index


@dataclass(frozen=True, eq=False)
class Overview:
    """`table` is that of `fit_many`; `axis` gives the names and the kind of x.

    Groups that failed for one reason have the same number among `causes`. `model` is that of
    any group, but for what depends on its rows.
    """

    table: pd.DataFrame
    causes: pd.Series
    axis: Axis
    y_name: str
    model: Model
    options: Mapping[str, Any]
    notes: tuple[str, ...] = ()

    @cached_property
    def fitted(self) -> pd.DataFrame:
        return self.table[self.table["error"].isna()]

    @cached_property
    def orders(self) -> pd.Series:
        """How many of `comparable` have each most probable order, the commonest first."""
        return self.comparable["order"].value_counts()

    @cached_property
    def comparable(self) -> pd.DataFrame:
        """The groups that have the curve which was given, or else the plain polynomial."""
        fitted = self.fitted
        return fitted[fitted["curve"] == self.model.curve.words] if "curve" in fitted else fitted

    @cached_property
    def doubtful(self) -> pd.Series:
        """The names of the failed checks, for each group that has any."""
        checks = self.fitted.get("checks", pd.Series(dtype=str))
        return checks[checks != PASSED]

    @cached_property
    def alike(self) -> pd.DataFrame:
        """The groups whose coefficients mean the same: those of the commonest order and unit."""
        alike = self.comparable[self.comparable["order"].isin(self.orders.index[:1])]
        return alike[alike["x_unit"].isin(alike["x_unit"].mode()[:1])] if self.axis.unit else alike

    @cached_property
    def terms(self) -> list[str]:
        """The columns of `alike` that hold coefficients."""
        curve = self.model.curve
        names = self.alike.filter(regex=r"^w\d+$").columns
        names = curve.form.statement.free if isinstance(curve, Law) else names
        return [name for name in names if np.isfinite(self.alike[name]).any()]

    @cached_property
    def reasons(self) -> list[Reason]:
        """The message of one group for each cause, the commonest first."""
        errors, causes = self.table["error"].dropna(), self.causes.dropna().to_numpy()
        found = [Reason(own.iloc[0], own.index) for _, own in errors.groupby(causes, sort=False)]
        return sorted(found, key=lambda reason: -len(reason.groups))

    @cached_property
    def unusual(self) -> pd.DataFrame:
        """For each group far from the rest, its `z` and the reason `why`; the furthest first."""
        fitted, alike = self.fitted, self.alike
        z = pd.DataFrame(index=fitted.index)
        used = len(self.terms) if isinstance(self.model.curve, Law) else fitted["order"] + 1
        free = np.maximum(fitted["n"] - used, 1).astype(float)
        if learned := self.model.noise.learns_size:
            noise = np.log(fitted["noise_sd"])
            chi2 = special.chdtri(free, 0.5) * np.exp(np.minimum(2 * (noise - noise.median()), 99))
            tail = np.minimum(special.chdtr(free, chi2), special.chdtrc(free, chi2))
            z["noise_sd"] = _distance(noise, -special.ndtri(tail))
        for name in self.terms:
            own = _offset(alike[name]) / alike[f"{name}_err"]
            if learned:  # an err that rests on few rows is sometimes too small by chance
                own = -special.ndtri(special.stdtr(free.reindex(own.index), -own))
            z[name] = _distance(alike[name], own)
        # An order is a whole number, and one more or less is seldom certain.
        order = self.comparable["order"].astype(float)
        z["order"] = _distance(order, _offset(order))
        size = z.fillna(0.0)
        limit = max(LEAST_Z, -special.ndtri(FALSE_ALARM / 2 / size.size))
        far = np.flatnonzero(size.max(axis=1) > limit)
        found = pd.DataFrame({"z": size.iloc[far].max(axis=1)})
        names = size.columns[size.to_numpy()[far].argmax(axis=1)]
        usual = {name: (alike if name in self.terms else fitted)[name].median() for name in z}
        found["why"] = [
            f"{name} is {fitted[name].iloc[at]:.4g}, where {usual[name]:.4g} is usual"
            for at, name in zip(far, names, strict=True)
        ]
        return found.sort_values("z", ascending=False, kind="stable")

    @property
    def title(self) -> str:
        by = ", ".join(str(name) for name in self.table.index.names if name is not None)
        return printable(f"{self.y_name} against {self.axis.name}, by {by or 'group'}")

    def outcome(self) -> str:
        """How many were fitted, and how many failed."""
        total, fitted = len(self.table), len(self.fitted)
        if fitted == total:
            return (
                "The one group was fitted." if total == 1 else f"All {total:,} groups were fitted."
            )
        return f"Fitted {fitted:,} of {total:,} groups; {total - fitted:,} failed."

    def facts(self) -> dict[str, str]:
        """The rows, the curve, the noise and the checks across the groups."""
        n, left_out = self.fitted["n"], int(self.fitted["left_out"].sum())
        each = f"{n.min():,}" if n.min() == n.max() else f"{n.min():,} to {n.max():,}"
        missing = f"; {counted(left_out, 'row')} with a missing value left out" * bool(left_out)
        low, middle, high = map(rough, self.fitted["noise_sd"].quantile([0.05, 0.5, 0.95]))
        is_given = self.model.order is not None and self.model.curve.nested
        kinds = {
            name: self.fitted[name].value_counts()
            for name in ("curve", "noise")
            if name in self.fitted
        }
        facts = {
            "Rows": f"{n.sum():,} fitted, {each} a group{missing}.",
            "Together": self._together(),
            "Curve": _commonest(kinds["curve"]) if "curve" in kinds else "",
            "Order": f"{self.model.order}, as given." if is_given else _commonest(self.orders),
            "Noise": f"{middle} in the median group"
            + (f"; from {low} to {high} in the middle 90%." if low != high else "."),
            "Kind of noise": _commonest(kinds["noise"]) if "noise" in kinds else "",
            "Checks": self._checks(),
        }
        if isinstance(self.model.curve, Law):
            facts |= {"Curve": printable(self.model.curve.describe()), "Order": ""}
            if len(open_ := self.fitted.index[self.fitted["undetermined"] != ""]):
                groups = f"{counted(len(open_), 'group')} ({group_names(open_)})"
                facts["Undetermined"] = f"a parameter in {groups}: the table names it."
        return {name: text for name, text in facts.items() if text}

    def _together(self) -> str:
        shared = listed(list(map(printable, self.options.get("share") or ())))
        if self.options.get("pool"):
            also = shared and f", and share {shared}"
            return f"the groups are drawn towards their population{also}."
        return shared and f"the groups share {shared}."

    def _checks(self) -> str:
        if "checks" not in self.fitted:
            return "not run, as the groups were solved in batches. A group's own fit has them."
        if self.doubtful.empty:
            return "every group passed."
        failed = self.doubtful.str.split(", ").explode().value_counts()
        groups = (
            f"{counted(len(self.doubtful), 'group')} failed ({group_names(self.doubtful.index)})"
        )
        return f"{groups}: {_commonest(failed)}"

    def spread(self, name: str) -> list[str]:
        """Of a coefficient: its median, its 5% and 95% points over groups, and its median err."""
        values, err = self.alike[name].dropna(), self.alike[f"{name}_err"].median()
        return [*(to_error(q, err) for q in values.quantile([0.5, 0.05, 0.95])), rough(err)]


def _commonest(counts: pd.Series) -> str:
    """Such as "2 in 40 groups, 3 in 5 groups and another in 1."; empty if there are none."""
    named = [f"{kind} in {counted(count, 'group')}" for kind, count in counts.head(3).items()]
    rest = int(counts.iloc[3:].sum())
    return f"{listed(named + [f'another in {rest:,}'] * bool(rest))}." if named else ""


def _offset(values: pd.Series) -> pd.Series:
    return (values - values.median()).abs()


def _distance(values: pd.Series, own: pd.Series) -> pd.Series:
    """From the median in standard deviations among groups, but no more than in its `own`."""
    if len(values) < LEAST_COMPANY:
        return values * np.nan
    offset = _offset(values)
    # The spread of few groups is itself uncertain.
    spread = offset.median() / special.ndtri(0.75) * (1 + 8 / len(values))
    return np.minimum(offset / spread, own)


def summary(overview: Overview) -> str:
    """The outcome in a few lines."""
    lines = [overview.title, overview.outcome()]
    lines += [f"{name}: {text}" for name, text in overview.facts().items()]
    lines += [
        f"Failed: {group_names(reason.groups, 3)}: {printable(reason.message)}"
        for reason in overview.reasons[:SHOWN]
    ]
    if (rest := len(overview.reasons) - SHOWN) > 0:
        lines.append(f"… and for {counted(rest, 'other reason')}.")
    unusual = overview.unusual["why"]
    lines += [f"Unusual: {group_name(g)}: {why}" for g, why in unusual.head(SHOWN).items()]
    if (rest := len(unusual) - SHOWN) > 0:
        lines.append(f"… and {counted(rest, 'other unusual group')}.")
    return "\n".join([*lines, *map(printable, overview.notes)])
