"""`pool` and `share`: all the groups in one hierarchical model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from bayescurve.analysis.checks.pooled import assumptions
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.pooled import Pooled
from bayescurve.analysis.review import Review
from bayescurve.groups.splitting import Groups
from bayescurve.inputs import checked, usable_rows
from bayescurve.models.engines.exact import Exact
from bayescurve.models.errors import InputError
from bayescurve.models.model import Model
from bayescurve.models.pooling import choice, posterior
from bayescurve.models.pooling.laws import OfLaw
from bayescurve.models.pooling.linear import Linear
from bayescurve.models.pooling.settling import Estimate, GroupedRows
from bayescurve.models.selection.freedom import Freedom
from bayescurve.models.spelling import option
from bayescurve.options import with_defaults
from bayescurve.request import Request, noise_kinds, request
from bayescurve.request.values import refuse

MOST_GROUPS, MOST_ROWS = 2000, 50_000
LEAST_ROWS = 4


@dataclass(frozen=True)
class Together:
    """What the groups have in common."""

    pool: bool
    shared: tuple[str, ...]

    @classmethod
    def of(cls, pool: Any, share: Any) -> "Together":
        names = [share] if isinstance(share, str) else [] if share is None else share
        if not isinstance(names, list | tuple) or not all(isinstance(n, str) for n in names):
            raise InputError(f"share must be a list of the names of parameters, not {share!r}")
        if not isinstance(pool, bool | np.bool_):
            raise InputError(f"pool must be True or False, not {pool!r}")
        return cls(bool(pool), tuple(dict.fromkeys(names)))

    def __bool__(self) -> bool:
        return self.pool or bool(self.shared)

    def options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords of `fit`. Coefficients have their names in the plain polynomial."""
        is_plain = self.shared and given.get("law") is None and given.get("basis") in (None, "auto")
        return {**given, "basis": "polynomial"} if is_plain else dict(given)

    def check(self, asked: Request) -> None:
        named, model = option("pool" if self.pool else "share"), asked.model
        refuse(
            {
                f"{named} cannot go with {what}": found
                for what, found in {
                    option("engine", Exact.name): isinstance(asked.engine, Exact),
                    "an earlier fit as the prior: pool its rows as one more group": asked.earlier,
                    option("monotone"): asked.signs,
                    "the ridge prior": model.prior.raw,
                    option("x_sigma"): asked.rows.x_sigma is not None,
                    "a covariance matrix": asked.rows.has_covariance,
                    option("basis", model.curve.name): not asked.law and model.curve.priors(),
                }.items()
            }
        )
        if self.shared and not (asked.law or model.curve.in_powers):
            raise InputError(f"{option('share')} needs a law, or a polynomial in a single x")
        known = self._names(asked)
        if unknown := [name for name in self.shared if name not in known]:
            raise InputError(
                f"{option('share')} names {unknown[0]!r}, but the free parameters are "
                + ", ".join(known)
            )

    def fit(self, groups: Groups, options: Mapping[str, Any]) -> tuple[Fitted, pd.Series]:
        """The fit that has all the rows, and each group's place in it: −1 if it has no rows."""
        group = np.repeat(np.arange(len(groups)), np.diff(groups.starts))
        is_labelled = ~groups.unlabelled[group]
        whole = replace(groups.with_rows(is_labelled), starts=np.array([0, is_labelled.sum()]))
        data, _, missing = usable_rows(**replace(whole, wide=False).arguments(0))
        present, sizes = np.unique(group[is_labelled][~missing], return_counts=True)
        self._require_size(len(present), data.n)
        data = checked(data)
        starts = np.append(0, sizes.cumsum())
        # The noise is scaled to groups, and not to the rows as one curve.
        keywords = with_defaults(options)
        kinds = [kind.name for kind in noise_kinds(keywords["noise"])]
        asked = request(data, keywords | ({"noise": "gaussian"} if kinds else {}))
        by_x = np.lexsort((data.y, *np.atleast_2d(data.x.T), np.repeat(present, sizes)))
        rows = GroupedRows(asked.rows.take(by_x), starts)
        model = choice.with_asked_noise(asked.model, rows, *kinds)
        estimate, odds = self._estimate(asked, model, rows)
        joint = posterior.solve(estimate, asked.engine)

        labels, source = groups.labels[present], sha256(joint.mean.tobytes()).hexdigest()
        pooled = Pooled("population", labels, starts, self.shared, self.pool, source, joint)
        record = asked.record | {"pool": self.pool or None, "share": self.shared or None}
        record |= {"noise": model.noise.name} if kinds else {}
        solution = joint.of_population(asked.engine)
        fitted = Fitted(data, asked.engine, solution, asked.y_scale, odds, record, pooled=pooled)
        places = pd.Series(np.arange(len(present)), present).reindex(
            range(len(groups)), fill_value=-1
        )
        return replace(fitted, assumptions=assumptions(Review(fitted).case, estimate)), places

    def _estimate(
        self, asked: Request, model: Model, rows: GroupedRows
    ) -> tuple[Estimate, float | None]:
        freedom = Freedom(asked.open_curve, asked.open_noise, asked.period)
        if asked.law is not None:
            return choice.choose(OfLaw(model, rows, self.shared, self.pool, asked.law), freedom)
        powers = [self._names(asked).index(name) for name in self.shared]
        return choice.choose(Linear(model, rows, powers, self.pool), freedom)

    def _names(self, asked: Request) -> list[str]:
        if asked.law is not None:
            return list(asked.law.statement.free)
        return [f"w{j}" for j in range(asked.model.curve.size)]

    def _require_size(self, count: int, rows: int) -> None:
        named, least = option("pool" if self.pool else "share"), 3 if self.pool else 2
        if count < least or rows < max(LEAST_ROWS, count + 1):
            raise InputError(
                f"{named} needs at least {least} groups and more rows than groups, and there are "
                f"{count} with {rows:,} rows" + f": see {option('share')}" * (count == 2)
            )
        if count > MOST_GROUPS or rows > MOST_ROWS:
            raise InputError(
                f"{named} takes at most {MOST_GROUPS:,} groups and {MOST_ROWS:,} rows, not "
                f"{count:,} and {rows:,}: use a sample of them, or fit the groups apart"
            )
