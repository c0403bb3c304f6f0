"""`fit_many`: a table of many curves in, a `Fits` out."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayescurve import inputs
from bayescurve.analysis import members
from bayescurve.analysis.dataset import Axis, Dataset
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.text.overview import Overview
from bayescurve.cluster import is_lazy
from bayescurve.fitting import fit
from bayescurve.groups.kept import Kept
from bayescurve.groups.results import Job, Points, is_checked
from bayescurve.groups.scheduling import LazyGroups, lazy_groups, run
from bayescurve.groups.splitting import Groups, groups
from bayescurve.inputs.columns import axis_of
from bayescurve.inputs.domain import require_domain
from bayescurve.models.errors import InputError
from bayescurve.models.spelling import SPELLING, option
from bayescurve.options import MANY_FITS, PER_ROW, with_defaults
from bayescurve.request import with_earlier
from bayescurve.result import Fit

if TYPE_CHECKING:
    from bayescurve.groups.pooling import Together

TABLE_COLUMNS = {"n", "left_out", "order", "noise", "checks", "error", "cause", "x_min", "x_max"}


def fit_many(
    x: Any,
    y: Any,
    *,
    by: Any = None,
    data: Any = None,
    pool: bool = False,
    share: Sequence[str] | str | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> "Fits":
    """Fit a curve to each group of rows, or to each column of y.

    Parameters
    ----------
    x, y
        As for `fit`. Without `by`, y is (N, G) or a list of names, and its columns share x.
    by
        The group of each row: a column, its name in `data`, or a list of names.
    data
        A pandas, polars or Dask frame, or a mapping of columns.
    pool
        Whether the groups come from one population. Its mean curve is then `Fits.population`, and
        each group is drawn towards that where its own rows say little.
    share
        Parameters that all groups have in common: those of a law, or w0, w1, … of a polynomial.
        With this or `pool` the groups also share their noise, and `engine` is "nuts" unless given.
    scheduler
        The address of a Dask scheduler, over whose workers the groups are spread.
    **options
        Any keyword of `fit`; `engine` is "fast" unless given. `sigma` may have the shape of y.
        A polynomial with `noise="gaussian"` is solved in batches, thousands of times as quickly
        and with no checks.

    Raises
    ------
    InputError
        For options or a table that cannot be used, or if no group at all can be fitted.
    """
    return plan(
        x, y, by=by, data=data, scheduler=scheduler, pool=pool, share=share, **options
    ).fit()[0]


@dataclass(frozen=True, eq=False)
class Grouped:
    """Groups and checked options. `axis` says what kind of thing x is."""

    source: Groups | LazyGroups
    job: Job
    axis: Axis
    y_name: str
    scheduler: str | None
    together: "Together | None" = None

    @cached_property
    def whole(self) -> tuple[Fitted, pd.Series]:
        """As `Together.fit` gives it."""
        assert self.together is not None
        assert isinstance(self.source, Groups)
        return self.together.fit(self.source, self.job.options)

    def member(self, position: int) -> Fit:
        """Of groups that are fitted together."""
        whole, places = self.whole
        if places[position] < 0:
            raise InputError("there is no row with a value for both x and y")
        return Fit(members.member(whole, places[position]))

    def fit(
        self, points: Points | None = None, *, describes: bool = True
    ) -> "tuple[Fits, pd.DataFrame | None]":
        """The fits, and in the same pass any predictions that are requested."""
        if points is not None and points.x is not None:
            at = inputs.points(points.x, self.axis)
            if not len(at):
                raise InputError("x is empty: give the points to predict at, or leave it out")
            require_domain(at, self.job.request.model.curve.transform, "x", pd.RangeIndex(len(at)))
        job = replace(self.job, points=points, describes=describes)
        if self.together is not None and self.whole:
            job = replace(job, member=self.member)
        results = run(self.source, job, self.scheduler)
        fits = Fits(self, results.table)
        if not fits:
            label, message = next(iter(fits.failures.items()))
            unlabelled = fits.failures.get(None) if label is not None else None
            also = f". Besides: {unlabelled}" if unlabelled else ""
            raise InputError(f"no group could be fitted; in {label!r}, {message}{also}")
        return fits, results.predictions


def plan(
    x: Any,
    y: Any,
    *,
    by: Any,
    data: Any,
    scheduler: str | None,
    pool: Any = False,
    share: Any = None,
    **options: Any,
) -> Grouped:
    """Check all that concerns every group, so that a mistake is not reported once for each."""
    names = {"x": x, "y": y, "by": by} | {key: options.pop(key, None) for key in PER_ROW}
    together = None
    if pool is not False or share is not None:
        from bayescurve.groups.pooling import Together

        together = Together.of(pool, share) or None
    if together and (is_lazy(data) or scheduler):
        raise InputError("groups that are fitted together need all rows here, and not on Dask")
    options = together.options(options) if together else MANY_FITS | options
    keywords = with_defaults(options)
    source: Groups | LazyGroups
    if is_lazy(data):
        source = lazy_groups(data, names)
        example = source.example()
    else:
        source = example = groups(data=data, **names)
    faultless = _faultless(example)
    asked = with_earlier(faultless, keywords)[1]
    keeps = is_checked(asked) and not (together or scheduler or is_lazy(data))
    job = Job(options, asked, SPELLING.get(), kept=Kept() if keeps else None)
    if job.request.law and (taken := set(job.request.law.statement.parameters) & TABLE_COLUMNS):
        raise InputError(f"the table has a column {min(taken)} of its own: rename that parameter")
    if together:
        together.check(job.request)
    return Grouped(source, job, faultless.axis, faultless.y_name, scheduler, together)


def _faultless(example: Groups) -> Dataset:
    """Data with columns of the same kinds, against which only options can be wrong."""
    axis = axis_of([own.iloc[[own.notna().argmax()]] for own in example.x])
    values, rows = np.linspace(1, 2, 100), pd.RangeIndex(100)
    x = values if len(example.x) == 1 else np.tile(values[:, None], len(example.x))
    sigma: Any = None if example.sigma is None else values
    if example.covariance is not None:
        sigma = np.eye(len(rows))
    x_sigma = None if example.x_sigma is None else values / 1000
    return Dataset(x, values, sigma, axis, str(example.y.name), rows, rows[:0], x_sigma=x_sigma)


@dataclass(frozen=True, eq=False, repr=False)
class Fits(Mapping[Hashable, Fit]):
    """A read-only mapping from each group that was fitted to its `Fit`.

    Each is `fit` on that group's rows. Those that were fitted one by one are kept, up to 200 MB;
    any other is built when it is asked for.
    """

    _plan: Grouped
    _table: pd.DataFrame

    __eq__, __hash__ = object.__eq__, object.__hash__  # a mapping would fit everything to compare

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        fitted = np.flatnonzero(self._table["error"].isna())
        return dict(zip(self._table.index[fitted], fitted.tolist(), strict=True))

    def __len__(self) -> int:
        return int(self._table["error"].isna().sum())

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._positions)

    def __contains__(self, group: object) -> bool:
        return group in self._positions

    def __getitem__(self, group: Hashable) -> Fit:
        if group not in self and group in (failures := self.failures):
            raise KeyError(f"group {group!r} failed: {failures[group]}")
        source, position = self._plan.source, self._positions[group]
        if self._plan.together:
            return self._plan.member(position)
        if (kept := self._plan.job.kept) and group in kept:
            return kept[group]
        if isinstance(source, LazyGroups):
            source, position = source.of(group), 0
        return fit(**source.arguments(position), **self._plan.job.options)

    def __repr__(self) -> str:
        return f"<Fits: {len(self):,} fitted, {len(self._table) - len(self):,} failed>"

    @property
    def table(self) -> pd.DataFrame:
        """A row for every group, fitted or failed.

        The columns are n, left_out, order, order_prob, noise_sd, log_evidence, x_min, x_max, curve,
        noise, checks, the coefficients of the most probable order (w0, w0_err, w1, …), equation
        and error. A law has four for each parameter (ec50, ec50_err, ec50_lower, ec50_upper), and
        names in `undetermined` those that the data leave open.
        """
        return self._table.drop(columns="cause")

    @property
    def failures(self) -> Mapping[Hashable, str]:
        """Why each group failed. A label that is missing is None."""
        errors = self._table["error"].dropna()
        return MappingProxyType(dict(zip(map(_key, errors.index), errors, strict=True)))

    @cached_property
    def population(self) -> Fit:
        """With `pool`: the mean curve. Its band for a new reading is that of a new group."""
        return Fit(self._whole("the population", pooled=True))

    @cached_property
    def new_group(self) -> Fit:
        """With `pool`: the curve of a group that has not been seen."""
        return Fit(members.new_group(self._whole("a new group", pooled=True)))

    @property
    def spread(self) -> pd.DataFrame:
        """With `pool`: the standard deviation of each parameter between the groups."""
        return members.spread(self._whole("the spread between groups", pooled=True))

    @property
    def model(self) -> Any:
        """With `pool` or `share`: a fresh `pm.Model` of all the groups."""
        return Fit(self._whole("one model of all groups", pooled=False)).model

    def _whole(self, what: str, pooled: bool) -> Fitted:
        together = self._plan.together
        if not together or (pooled and not together.pool):
            raise InputError(f"{what} needs groups that are pooled: give {option('pool', True)}")
        return self._plan.whole[0]

    def predict(self, x: Any = None, prob: float = 0.95) -> pd.DataFrame:
        """`Fit.predict` of every fitted group, indexed by group.

        Without x, each has 25 points over its own range.
        """
        fits, predictions = self._plan.fit(Points(x, inputs.probability(prob)), describes=False)
        for label, message in fits.failures.items():
            if label in self:
                raise InputError(f"in group {label!r}, {message}")
        assert predictions is not None
        return predictions

    def plot(self, ax: Any = None, *, groups: Any = None, prob: float = 0.95) -> Any:
        """Draw the data, curves and bands of all groups, or of a list of them; return the Axes."""
        from bayescurve.analysis.plots.groups import together

        if groups is not None and (isinstance(groups, str) or not np.iterable(groups)):
            raise InputError(f"groups must be a list of labels, not {groups!r}")
        chosen = list(self if groups is None else groups)
        if unknown := [label for label in chosen if label not in self]:
            raise InputError(f"there is no fitted group {unknown[0]!r}")
        labels = self._table.index[[self._positions[label] for label in chosen]]
        return together(labels, lambda label: self[label]._review, ax, inputs.probability(prob))

    def report(self, path: str | PathLike[str]) -> None:
        """Write the overview of all groups as one self-contained HTML file."""
        from bayescurve.saving import kinds
        from bayescurve.saving.atomic import check_target, write_all

        check_target(Path(path), kinds.REPORT)
        write_all({Path(path): self._page(self._overview()).encode()})

    def _page(self, overview: Overview) -> str:
        from bayescurve.analysis.report.overview import render

        population = self.population._review if overview.options.get("pool") else None
        return render(overview, lambda label: self[label]._review, population)

    def _overview(self, notes: tuple[str, ...] = ()) -> Overview:
        plan, asked = self._plan, self._plan.job.request
        return Overview(
            self.table,
            self._table["cause"],
            plan.axis,
            plan.y_name,
            asked.model,
            plan.whole[0].options if plan.together else asked.record,
            notes,
        )


def _key(label: Any) -> Hashable:
    if isinstance(label, tuple):
        return tuple(map(_key, label))
    return None if pd.isna(label) else label
