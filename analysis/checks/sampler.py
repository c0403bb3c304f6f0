"""Did NUTS draw from the posterior?"""

from dataclasses import replace

import numpy as np

from bayescurve.analysis.arviz.diagnostics import Diagnostics, beside_exact
from bayescurve.analysis.checks.case import Case, Check
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.formatting import counted
from bayescurve.models.posterior.average import Average
from bayescurve.models.spelling import option

MOST_R_HAT, LEAST_ESS = 1.01, 400  # Vehtari and others (2021), as ArviZ advises
MOST_Z = 4.5
LEAST_DRAWS = 25  # of a chain, for an estimate of their Monte Carlo error


def sampler_figures(found: Diagnostics) -> str:
    """The three figures by which a run is judged."""
    return (
        f"worst R-hat {found.r_hat:.3f}, least ESS {found.ess:,.0f}, "
        f"{counted(found.divergences, 'divergence')}"
    )


def convergence(case: Case) -> Check | None:
    """R-hat, ESS and divergences."""
    fitted, found = case.fitted, case.diagnostics
    if found is None:
        return None
    if found.r_hat < MOST_R_HAT and found.ess >= LEAST_ESS and not found.divergences:
        return Check("convergence", True, f"The chains agree: {sampler_figures(found)}.")
    other = "" if fitted.solution.exact is None else f", or use {option('engine', 'exact')}"
    return Check(
        "convergence",
        False,
        f"The sampler fell short: {sampler_figures(found)}, where a good run has R-hat below "
        f"{MOST_R_HAT}, ESS of {LEAST_ESS} or more and no divergence. Raise draws{other}.",
    )


def exact_answer(case: Case) -> Check | None:
    """The draws against the same posterior by quadrature."""
    sampled = _sampled_alone(case.fitted)
    table = None if sampled is None else beside_exact(sampled)
    if table is None:
        return None
    size = table["z"].abs()
    if size.max() < MOST_Z:
        return Check(
            "exact answer",
            True,
            f"NUTS matches the exact answer on {len(table)} figures, to within "
            f"{size.max():.1f} Monte Carlo errors.",
        )
    return Check(
        "exact answer",
        False,
        f"NUTS misses the exact answer by {size.max():.1f} Monte Carlo errors ({size.idxmax()}). "
        f"Use {option('engine', 'exact')}, or raise draws.",
    )


def _sampled_alone(fitted: Fitted) -> Fitted | None:
    """With only the leading model of an average: the draws of the others are not from NUTS.

    None if it has too few of the draws to be judged by them.
    """
    solution = fitted.solution
    if solution.exact is None or not fitted.engine.samples:
        return None
    if not isinstance(points := solution.draws.points, Average):
        return fitted
    own, chains = np.flatnonzero(points.source == 0), solution.draws.chains
    if len(own) < LEAST_DRAWS * chains:
        return None
    draws = replace(solution.draws, points=points.take(own[: len(own) // chains * chains]))
    alone = replace(solution, exact=solution.exact.parts[0], make_draws=lambda: draws)
    return replace(fitted, solution=alone)
