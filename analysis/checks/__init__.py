"""What could make a fit wrong, tested one cause at a time and told in plain words."""

from collections.abc import Callable

from bayescurve.analysis.checks import curve, cycle, noise, outliers, priors, sampler, unseen
from bayescurve.analysis.checks.case import Case, Check

__all__ = ["Case", "Check", "run_checks"]

# A cause comes before what it can also cause: a stiff curve leaves correlated residuals.
_CHECKS: tuple[Callable[[Case], Check | None], ...] = (
    sampler.convergence,
    sampler.exact_answer,
    priors.prior,
    curve.far_out,
    curve.determined,
    curve.fixed_point,
    curve.order,
    outliers.band,
    noise.lack_of_fit,
    noise.autocorrelation,
    cycle.cycle,
    noise.uneven_noise,
    outliers.outliers,
    unseen.unseen_rows,
    noise.stated_noise,
    curve.equation,
)
# Those that a law or a pooled curve has too, after its own.
_OF_ANY = (
    outliers.band,
    noise.lack_of_fit,
    noise.autocorrelation,
    noise.uneven_noise,
    outliers.outliers,
    noise.stated_noise,
    curve.equation,
)


def run_checks(case: Case) -> tuple[Check, ...]:
    """The checks that apply to this fit."""
    checks = _CHECKS
    if case.fitted.pooled is not None:
        checks = _OF_ANY
    elif case.fitted.law is not None:
        from bayescurve.analysis.checks import law

        checks = (sampler.convergence, *law.CHECKS, *_OF_ANY)
    assumed = (Check(own.name, own.passed, own.message) for own in case.fitted.assumptions)
    return (*assumed, *(result for check in checks if (result := check(case)) is not None))
