"""Do the data follow the law, and do they determine its parameters?"""

import numpy as np
from scipy import special

from bayescurve.analysis.answers import parameters
from bayescurve.analysis.checks.case import FALSE_ALARM, SAMPLE, Case, Check
from bayescurve.analysis.checks.curve import fixed_point
from bayescurve.analysis.checks.sampler import LEAST_ESS
from bayescurve.analysis.formatting import listed, percent, rough, to_error
from bayescurve.analysis.validation import departure
from bayescurve.analysis.validation.leave_one_out import noise_covariance
from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.curves.law import Law
from bayescurve.models.laws.priors import standardised
from bayescurve.models.noise.parts import along_x, innovations
from bayescurve.models.optima import limits
from bayescurve.models.optima.optimum import is_representable
from bayescurve.models.optima.profile import Profile
from bayescurve.models.spelling import option

LAW_ALARM = 0.02  # the chance that a right law fails: a wrong one is the costlier fault to miss
FOLLOWS = 0.9  # the rank correlation at which a linear parameter goes wherever an open θ goes
TRUE_X_STEPS = 4  # of Gauss–Newton
REAL_WEIGHT = 0.05  # of a second mode


def _law(case: Case) -> Law:
    assert case.fitted.law is not None
    return case.fitted.law


def _rows(case: Case) -> Ints:
    """Outliers too: they may be just where the law fails."""
    return case.fitted.some_rows(SAMPLE)


def _x(case: Case) -> Floats:
    """Of those rows. With errors, the likeliest true x: the measured one goes with the residual."""
    fitted, rows = case.fitted, _rows(case)
    x = measured = fitted.data.x[rows]
    if fitted.rows.x_sigma is None:
        return x
    ratio = (fitted.rows.x_sigma / case.scores.noise)[rows] ** 2
    for _ in range(TRUE_X_STEPS):
        slope = _slope(case, x)
        miss = (
            fitted.y[rows] - fitted.solution.mode.point.curve(x).loc[:, 0] - slope * (measured - x)
        )
        x = measured + ratio * slope * miss / (1 + ratio * slope**2)
        x = np.abs(x) if _law(case).needs_positive_x else x
    return x


def _slope(case: Case, x: Floats) -> Floats:
    return np.asarray(case.fitted.solution.mode.point.slope(x).loc[:, 0])


def approximation(case: Case) -> Check | None:
    """Resampling repeats a draw as often as its weight is large."""
    fitted = case.fitted
    values = [own[:, 0] for own in fitted.solution.leading.values.values()]
    if fitted.engine.samples or not values:
        return None
    copies = np.unique(values[0], return_counts=True)[1]
    effective = len(values[0]) ** 2 / np.sum(copies**2)
    found = f"Importance sampling gave about {effective:,.0f} effective draws"
    if effective >= min(LEAST_ESS, len(values[0]) / 10) / 2:
        return Check("approximation", True, f"{found}.")
    remedy = f"Use {option('engine', 'nuts')}"
    return Check("approximation", False, f"{found}, too few to trust the intervals. {remedy}.")


def _profile(case: Case, law: Law) -> tuple[Profile, Floats]:
    """The rows with the noise that the fit gives each, up to a factor; and the z of the mode."""
    fitted, rows, sigma = case.fitted, _rows(case), case.scores.noise
    noise, priors = fitted.model.noise, law.priors()
    if noise.tails.heavy:
        squares = ((fitted.y - case.scores.curve) / sigma) ** 2
        sigma = sigma / np.sqrt(noise.tails.weights(squares, fitted.solution.leading.typical[1]))
    x, y = _x(case), fitted.y[rows]
    if fitted.rows.x_sigma is not None:  # the law is taken as straight from the true x to the read
        slope, sigma = _slope(case, x), sigma.copy()
        y = y - slope * (fitted.data.x[rows] - x)
        sigma[rows] = np.hypot(sigma[rows], slope * fitted.rows.x_sigma[rows])
    if fitted.rows.has_covariance:
        sigma = noise_covariance(fitted, sigma, case.scores.variance)[:, rows]
    known = None if noise.learns_size else 1.0
    profile = Profile.of(law.form, priors, x, y, sigma[rows], known)  # type: ignore[arg-type]
    mode = standardised(profile.parameters, dict(zip(law.form.theta, law.likeliest, strict=True)))
    return profile, np.array(mode, float)


def _linearised(case: Case, *more: Floats) -> list[Floats]:
    """Whitened and (·, N): the residuals at the mode, two orders of derivatives, and any `more`."""
    fitted, law, rows = case.fitted, _law(case), _rows(case)
    x, y = _x(case), fitted.y[rows]
    best = parameters.named(fitted, fitted.solution.mode.point)
    profile, bends = _profile(case, law)[0].take(0), departure.second_derivatives(law.form, x, best)
    parts = [law.form.heights(x, best)[None], law.form.jacobian(x, best).T, bends, *more]
    table = profile.whitened(np.vstack(parts))
    table[0] = profile.y - table[0]
    if (correlation := fitted.model.noise.correlation) is not None:
        by_x, values = along_x(x, y), fitted.solution.leading.typical[1]
        table = innovations(table[:, by_x], *correlation.memory(np.diff(x[by_x]), values, np))
    return np.split(table, np.cumsum([len(part) for part in parts[:-1]]))


def follows_law(case: Case) -> Check | None:
    """The law against the law with a smooth departure."""
    fitted = case.fitted
    if case.noise_free:
        return Check("law", True, "The law follows the data to within rounding error.")
    columns, roots = departure.smooth_columns(_x(case))
    residual, slopes, bends, columns = _linearised(case, columns)
    chance = departure.chance(residual, slopes[None], bends[None], columns[None], roots).item()
    if np.isnan(chance):
        return None
    found = "p < 0.001" if chance < 0.001 else f"p = {rough(chance)}"
    if chance > LAW_ALARM:
        return Check("law", True, f"The data show no clear departure from the law ({found}).")
    shown = ' The report and plot(kind="departure") show it beside a free curve.'
    return Check(
        "law",
        False,
        f"The data depart from this law ({found}), so its parameters may not mean "
        f"what they say and their intervals are too narrow.{shown * fitted.single_input} Try "
        f"another law, or leave out {option('law')}.",
    )


def given_priors(case: Case) -> Check | None:
    """Whether the fit would be far better without the user's priors and bounds, by an F test."""
    law = _law(case)
    given = [own.name for own in law.priors() if own.meaning]
    if not given or case.noise_free:
        return None
    (residual,), slopes, _ = _linearised(case)
    slopes = slopes.T / (np.linalg.norm(slopes, axis=1) + 1e-300)
    rest = np.sum((residual - slopes @ np.linalg.lstsq(slopes, residual)[0]) ** 2)
    if (spare := len(residual) - slopes.shape[1]) < 1:
        return None
    ratio = max(float(residual @ residual - rest), 0.0) / len(given) / (rest / spare)
    said = f"the {'prior' if len(given) == 1 else 'priors'} given for {listed(given)}"
    if special.fdtrc(len(given), spare, ratio) > FALSE_ALARM:
        return Check("priors", True, f"The data agree with {said}.")
    return Check(
        "priors",
        False,
        f"The data contradict {said} (F = {rough(ratio)}), which holds the curve away from them. "
        "Look at the units, or widen it.",
    )


def open_parameters(case: Case) -> dict[str, list[str]] | None:
    """For each θ that the data leave open: "lower", "higher" or both. None if none is judged."""
    profile, mode = _profile(case, _law(case))
    if not limits.judged(profile):
        return None
    drawn = parameters.draws(case.fitted)
    z = np.transpose(standardised(profile.parameters, drawn))
    found: dict[str, list[str]] = {}
    is_open = limits.open_sides(profile, mode[None, None], z[None], _law(case).swaps)[0]
    for own, sides in zip(profile.parameters, is_open, strict=True):
        ends = own.value(np.array(limits.SIDES, float))
        ways = np.array(["lower", "higher"])[np.argsort(ends)][sides]
        found |= {own.name: sorted(ways.tolist(), reverse=True)} if sides.any() else {}
    return found


def determined(case: Case) -> Check | None:
    """Whether the data bound each parameter on both sides."""
    law, drawn = _law(case), parameters.draws(case.fitted)
    if (open_ := open_parameters(case)) is None:
        return None
    if not open_:
        return Check("parameters", True, "The data bound every parameter on both sides.")
    said = [f"{name} could be far {' or '.join(ways)}" for name, ways in open_.items()]
    ranks = {name: np.argsort(np.argsort(values)) for name, values in drawn.items()}
    along = [
        name
        for name in law.form.linear
        if any(abs(np.corrcoef(ranks[name], ranks[own])[0, 1]) > FOLLOWS for own in open_)
    ]
    return Check(
        "parameters",
        False,
        f"The data do not determine {listed([*open_, *along])}: {listed(said)} with as good a "
        "fit, so the prior decides where the interval ends. Add readings where the curve would "
        f"tell, or fix or bound a parameter with {option('priors')}.",
    )


def origin(case: Case) -> Check | None:
    """Whether x lies so far from 0 that the draws press on the limit to the size of a term."""
    law, x = _law(case), case.fitted.data.x
    if not law.form.theta or x.min() <= 0 <= x.max():
        return None
    profile = _profile(case, law)[0]
    z = np.transpose(standardised(profile.parameters, parameters.draws(case.fitted)))
    share = is_representable(profile, z[None, :: len(z) // 200 + 1]).mean()
    # The prior ends the interval of an open parameter from any origin.
    if share > 0.975 or open_parameters(case):
        return None
    return Check(
        "origin",
        False,
        "At these x a term of the law nears the limit of what the fit can work with, which cuts "
        f"the intervals short. Count x from a nearer origin, by subtracting {x.min():.6g}.",
    )


def modes(case: Case) -> Check | None:
    """Separate sets of parameters that each have real weight."""
    law, variables = _law(case), case.fitted.solution.draws.variables
    if "mode" not in variables:
        return None
    mode, drawn = variables["mode"].ravel(), parameters.draws(case.fitted)
    shares = np.bincount(mode) / len(mode)
    if len(real := [j for j in np.argsort(-shares) if shares[j] >= REAL_WEIGHT]) < 2:
        return None

    def told(j: int) -> str:
        rows = {name: parameters.summaries(drawn[name][mode == j]) for name in law.form.theta}
        values = [f"{name} = {to_error(v[0], v[1])} +/- {rough(v[1])}" for name, v in rows.items()]
        return f"{listed(values)} ({percent(shares[j])})"

    return Check(
        "modes",
        False,
        f"The data allow {len(real)} separate answers: {'; or '.join(map(told, real[:4]))}. The "
        "intervals span them all, so read no single estimate from them. Add readings, or choose "
        f"one with bounds in {option('priors')}.",
    )


CHECKS = approximation, given_priors, fixed_point, follows_law, determined, origin, modes
