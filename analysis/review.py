"""What follows from a fit without a further question: each piece made once, when first used."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayescurve.analysis.answers import bands
from bayescurve.analysis.answers.coefficients import BestCurve, best_curve
from bayescurve.analysis.answers.equation import Equation, equation
from bayescurve.analysis.fitted import Fitted
from bayescurve.models.rows import Rows
from bayescurve.models.threads import serial_blas

if TYPE_CHECKING:
    from xarray import DataTree

    from bayescurve.analysis.answers.inverse import Tables
    from bayescurve.analysis.arviz.diagnostics import Diagnostics
    from bayescurve.analysis.checks import Case, Check
    from bayescurve.analysis.validation.residuals import Screening


@dataclass(frozen=True, eq=False)
class Review:
    fitted: Fitted

    @cached_property
    def best(self) -> BestCurve:
        return best_curve(self.fitted)

    @cached_property
    def equation(self) -> Equation:
        if (law := self.fitted.law) is not None:
            from bayescurve.analysis.answers.law_equation import law_equation

            return law_equation(self.fitted, law, self.best)
        return equation(self.fitted, self.best)

    @cached_property
    def noise_sd(self) -> float:
        fitted = self.fitted
        stretch, seed = fitted.y_transform.slope(fitted.data.y), fitted.engine.seed
        return float(bands.noise_sd(fitted.solution.leading, fitted.rows, stretch, seed))

    @cached_property
    def run(self) -> Rows | None:
        """The rows, less outliers, whose noise a new reading shares; None if uncorrelated."""
        if all(part.model.noise.correlation is None for part in self.fitted.posterior.parts):
            return None
        return self.fitted.rows.take(~self.screening.outlier)

    @cached_property
    def inverse_tables(self) -> "Tables":
        from bayescurve.analysis.answers.inverse import Tables

        return Tables(self.fitted)

    @cached_property
    def idata(self) -> "DataTree":
        from bayescurve.analysis.arviz.idata import to_datatree

        return to_datatree(self.fitted)

    @cached_property
    def idata_for_pymc(self) -> "DataTree":
        """With all the free variables of the PyMC model, some of which the report leaves out."""
        if self.fitted.law is None:
            return self.idata
        from bayescurve.analysis.arviz.law_coordinates import with_coordinates

        return with_coordinates(self.idata, self.fitted)

    @cached_property
    def loo(self) -> Any:
        from bayescurve.analysis.arviz.loo import psis_loo

        return psis_loo(self.idata)

    @cached_property
    def residuals(self) -> pd.DataFrame:
        from bayescurve.analysis.validation.residuals import residuals

        return residuals(self.fitted, self.screening)

    @cached_property
    def screening(self) -> "Screening":
        from bayescurve.analysis.validation.residuals import screen

        return screen(self.fitted)

    @cached_property
    def diagnostics(self) -> "Diagnostics":
        from bayescurve.analysis.arviz.diagnostics import diagnose

        return diagnose(self.fitted)

    @cached_property
    def case(self) -> "Case":
        from bayescurve.analysis.checks import Case

        # The run of a pooled fit is judged once for all its curves.
        is_judged = any(own.name == "convergence" for own in self.fitted.assumptions)
        diagnostics = self.diagnostics if self.fitted.engine.samples and not is_judged else None
        return Case(self.fitted, self.screening, self.best, self.equation, diagnostics)

    @cached_property
    def checks(self) -> "tuple[Check, ...]":
        from bayescurve.analysis.checks import run_checks

        with serial_blas():
            return run_checks(self.case)
