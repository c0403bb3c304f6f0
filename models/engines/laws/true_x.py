"""The mean of each row under a law, averaged over its true x as in `noise.x_errors`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayescurve.models.curves.law import LIKE_ORDER, Law
from bayescurve.models.engines.means import OverTrueX
from bayescurve.models.laws.form import Form
from bayescurve.models.laws.priors import with_drift
from bayescurve.models.noise.x_errors import XErrors, over_true_x, true_x_rule
from bayescurve.models.parameters import Parameter, Values
from bayescurve.models.rows import Rows


@dataclass(frozen=True, eq=False)
class LawOverTrueX(OverTrueX):
    """Its weights are those of `form.terms`.

    `drifting` are the priors whose drift the values still lack. Where the law `is_positive` only,
    a true x below 0 is reflected.
    """

    form: Form
    is_positive: bool
    drifting: tuple[Parameter, ...]

    @classmethod
    def of(
        cls, law: Law, errors: XErrors, rows: Rows, drifting: tuple[Parameter, ...] = ()
    ) -> Self:
        parts = errors, rows.x, rows.x_sigma, None, *true_x_rule(LIKE_ORDER)
        return cls(*parts, law.form, law.needs_positive_x, drifting)

    def moments(self, w: Any, values: Values, xp: Any = np) -> tuple[Any, Any]:
        mean, sd = self.errors.true_x(self.v, self.sd, values, xp)
        x = mean[..., None, :] + self.nodes[:, None] * sd[..., None, :]
        theta = {n: own[..., None] for n, own in with_drift(self.drifting, values, xp).items()}
        terms = self.form.evaluate(self.form.terms, (abs(x) if self.is_positive else x,), theta, xp)
        heights = sum(w[..., k, None, None] * term for k, term in enumerate(terms))
        return over_true_x(heights, self.weight)
