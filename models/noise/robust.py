"""Heavy tails: Student's t, whose ω ~ Gamma(ν/2, ν/2), with a share of gross errors.

Alone, a t must have very few degrees of freedom to allow for one wild row, and then wastes a fifth
of what the sound rows have to say. The gross errors follow a far wider t of their own.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats
from bayescurve.models.densities import log_student
from bayescurve.models.noise.parts import Spread, Tails
from bayescurve.models.parameters import LogNormal, Parameter, Values

LOG_DOF, LOG_DOF_ALONE = (float(np.log(16)), 1.4), (float(np.log(8)), 1.5)
LOG_GROSS_ODDS = (float(np.log(0.02)), 1.2)
GROSS_SCALE, GROSS_DOF = 10.0, 2.0


@dataclass(frozen=True, eq=False)
class Student(Tails):
    """In a fit that release 0.1.0 saved, the t is alone: it has no `gross` errors."""

    gross: bool = False

    name = "robust"
    saved = ("gross",)
    description = "has heavy tails (Student-t), so that outliers have little pull"
    residuals = "A few may lie far out, as the noise has heavy tails."

    @classmethod
    def over(cls, v: Floats, rows: Any) -> "Student":
        return cls(gross=True)

    def parameters(self) -> tuple[Parameter, ...]:
        nu = LogNormal(
            "nu",
            "degrees of freedom: the fewer, the heavier the tails",
            *(LOG_DOF if self.gross else LOG_DOF_ALONE),
        )
        odds = LogNormal("gross_odds", "the odds that a reading is a gross error", *LOG_GROSS_ODDS)
        return (nu, odds) if self.gross else (nu,)

    def _share(self, values: Values) -> Any:
        """Of gross errors."""
        return 1 / (1 + 1 / values["gross_odds"]) if self.gross else 0 * values["nu"] + 1e-300

    def detail(self, v: Floats, values: Values, scale: float) -> str:
        nu, percent = (float(f"{n.item():.2g}") for n in (values["nu"], 100 * self._share(values)))
        gross = f", and about {percent:g}% of the readings are gross errors" * self.gross
        return f"the tails have {nu:g} degrees of freedom{gross}"

    def _log_parts(self, squares: Any, values: Values, xp: Any) -> tuple[Any, Any]:
        """The log density of a sound reading and of a gross error, each times its share."""
        share, wide = self._share(values), 2 * GROSS_SCALE**2 + squares
        # At two degrees of freedom, the density of a t of scale s is s²/(2s² + e²)^1.5.
        gross = xp.log(share * GROSS_SCALE**2) - 1.5 * xp.log(wide)
        return xp.log1p(-share) + log_student(squares, values["nu"], xp), gross

    @property
    def has_gross_errors(self) -> bool:
        return self.gross

    def chance_of_gross(self, squares: Any, values: Values, xp: Any = np) -> Any:
        sound, gross = self._log_parts(squares, values, xp)
        return 1 / (1 + xp.exp(sound - gross))

    def log_density(self, miss: Any, precision: Any, values: Values, xp: Any) -> Any:
        sound, gross = self._log_parts(miss**2 * precision, values, xp)
        return gross + xp.log1p(xp.exp(sound - gross))

    def weights(self, squares: Floats, values: Values) -> Floats:
        chance, nu = self.chance_of_gross(squares, values), values["nu"]
        gross = (GROSS_DOF + 1) / (GROSS_DOF * GROSS_SCALE**2 + squares)
        return np.asarray((1 - chance) * (nu + 1) / (nu + squares) + chance * gross)

    def precisions(
        self, rng: np.random.Generator, values: Values, size: Any, squares: Floats | None = None
    ) -> Floats:
        chance = self._share(values) if squares is None else self.chance_of_gross(squares, values)
        is_gross = rng.random(size) < chance
        dof = np.where(is_gross, GROSS_DOF, values["nu"])
        total = np.where(is_gross, GROSS_DOF * GROSS_SCALE**2, values["nu"])
        if squares is not None:
            dof, total = dof + 1, total + squares
        return np.asarray(rng.chisquare(dof) / total)

    def spread(self, count: int, values: Values) -> Spread:
        nu = self.dof(values)
        if count > 1:
            # Beyond the readings that are drawn, their sum grows as a stable law's does.
            return self._drawn(count, values, growth=np.maximum(1, 2 / nu))
        share = self._share(values)
        dof = np.hstack([nu, np.full_like(nu, GROSS_DOF)])
        return Spread(np.hstack([1 - share, share]), 0.0, np.array([1, GROSS_SCALE]), dof)

    def distribution(self, pm: Any, mu: Any, sigma: Any, values: Values) -> tuple[Any, ...]:
        share = self._share(values)
        sound = pm.StudentT.dist(values["nu"], mu=mu, sigma=sigma)
        gross = pm.StudentT.dist(GROSS_DOF, mu=mu, sigma=GROSS_SCALE * sigma)
        return pm.Mixture, {"w": [1 - share, share], "comp_dists": [sound, gross]}

    def dof(self, values: Values) -> Floats:
        # Bands need a table for each distinct ν, and steps of 4% move none of them noticeably.
        return np.asarray(np.exp(np.round(np.log(values["nu"]) * 25) / 25))

    def information(self, values: Values) -> float:
        return float(1 - 2 / (values["nu"].item() + 3))

    def log_spread(self, values: Values, xp: Any) -> Any:
        return xp.log1p(1 / values["nu"])

    def outlier_scores(self, squares: Floats, values: Values, ratio: float) -> Floats:
        chance, nu = self.chance_of_gross(squares, values), values["nu"]
        sound = special.gammainc((nu + 1) / 2, (nu + squares) / 2 / ratio**2)
        return np.asarray((1 - chance) * sound + chance)
