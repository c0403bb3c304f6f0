"""What there is to say about a fit, a function for each subject, for the summary and the report.

Each gives plain unwrapped text, with the user's own words made printable, and an empty string
where there is nothing to say.
"""

import re

import numpy as np

from bayescurve.analysis.checks.sampler import sampler_figures
from bayescurve.analysis.escaping import printable
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.formatting import counted, listed, named_rows, odds, percent, rows_at
from bayescurve.analysis.review import Review
from bayescurve.analysis.text import law as of_law
from bayescurve.analysis.text import pooled as of_pool
from bayescurve.models.engines.fast import method
from bayescurve.models.engines.nuts import division_of_labour
from bayescurve.models.spelling import option

MOST_TERMS = 12  # of an equation, before it is cut short
NEXT_TERM = re.compile(r" (?=[+-] [\d.e+-]+\*)")  # the space before each term but the first


def verdict(review: Review) -> str:
    """Whether the fit can be trusted."""
    checks = review.checks
    failed = [check.name for check in checks if not check.passed]
    if not failed:
        return f"The fit passed {'its check' if len(checks) == 1 else f'all {len(checks)} checks'}."
    return f"Take care: the fit failed {len(failed)} of {len(checks)} checks ({listed(failed)})."


def curve_model(review: Review) -> str:
    """Whose curve it is, and its kind if the data chose another than the plain polynomial."""
    pooled = review.fitted.pooled
    return f"{of_pool.role(pooled) if pooled else ''} {_chosen_curve(review.fitted)}".strip()


def _chosen_curve(fitted: Fitted) -> str:
    if not fitted.has_open_curve or fitted.curve.in_powers:
        return ""
    plain = sum(share for curve, _, share in fitted.alternatives if curve == "polynomial")
    chosen = f"The data chose a {fitted.curve.words}"
    if fitted.alternatives and fitted.alternatives[0][0] != fitted.curve.words:
        chosen = f"Of the likely curves, a {fitted.curve.words} lies nearest to their average"
    if not any(curve == "polynomial" and share for curve, _, share in fitted.alternatives):
        return f"{chosen}."
    return f"{chosen}; a plain polynomial has {percent(plain)} of the probability."


def alternatives(review: Review) -> str:
    """What else the bands average over."""
    fitted = review.fitted
    if len(fitted.posterior.parts) == 1:
        return ""
    shown = [
        f"{curve}{f' with {noise} noise' * (noise != fitted.model.noise.name)} ({percent(share)})"
        for curve, noise, share in fitted.alternatives[:3]
        if share >= 0.02
    ]
    return f"The bands average over several curves. The likeliest kinds: {listed(shown)}."


def noise_model(review: Review) -> str:
    """The noise model and who chose it, unless it is the plain Gaussian one."""
    fitted, noise = review.fitted, review.fitted.model.noise
    parts, named = [], option("noise", noise.name)
    described = "; it ".join(part.description for part in noise.departures)
    if described and fitted.noise_odds is None:
        parts.append(f"As {named} asks, the noise {described}.")
    elif described and fitted.noise_odds is not None:
        parts.append(
            f'The data chose {named}, by odds of {odds(fitted.noise_odds)} over "gaussian": '
            f"the noise {described}."
        )
    if noise.tails.heavy and (outlier := review.screening.outlier).any():
        parts.append(f"Outlying: {rows_at(fitted.data, np.flatnonzero(outlier))}.")
    if noise.x_errors is not None:
        prior = "population" if noise.x_errors.population else "flat"
        parts.append(f"The errors in x are allowed for, with a {prior} prior on the true x.")
    return " ".join(parts)


def data_used(review: Review) -> str:
    """The columns, and the rows used and left out."""
    data = review.fitted.data
    text = f"{printable(data.y_name)} against {printable(data.axis.name)}: "
    text += f"{counted(data.n_fitted - data.earlier, 'row')} used"
    text += f", besides the {data.earlier:,} of the earlier fit" * bool(data.earlier)
    if len(data.left_out):
        text += (
            f", {counted(data.n_left_out, 'row')} left out for a missing value "
            f"({named_rows(data.left_out, total=data.n_left_out)})"
        )
    if data.streamed is not None:
        text += f". Residuals, their checks and the plots use a sample of {data.n:,} of them"
    return f"{text}."


def notes(review: Review) -> str:
    """What was decided in reading the table."""
    return " ".join(f"{printable(note).rstrip('.')}." for note in review.fitted.data.notes)


def short_equation(review: Review) -> str:
    """The equation, or only its start if it is long."""
    text, axes = review.equation.readable()
    where = ", ".join(f"{name} = {axis}" for name, axis in axes.items())
    return _shortened(text) + f", where {where}" * bool(axes)


def _shortened(text: str) -> str:
    starts = [found.start() for found in NEXT_TERM.finditer(text)]
    if len(starts) >= MOST_TERMS:
        return (
            f"y = {text[: starts[3]]} ... and {len(starts) - 3} more terms: equation() has them all"
        )
    return f"y = {text}"


def validity(review: Review) -> str:
    """What the equation's letters stand for, and the range in which it holds."""
    fitted = review.fitted
    axis, y_name = fitted.data.axis, fitted.data.y_name
    if not fitted.single_input:
        ranges = [
            f"x{j}{'' if name == f'x{j}' else f' ({printable(name)})'} from {a:.7g} to {b:.7g}"
            for j, (name, a, b) in enumerate(zip(axis.names, *fitted.x_range, strict=True), 1)
        ]
        return f"Valid for {listed(ranges)}."
    lower, upper = map(axis.show, fitted.x_range)
    text = f"Valid {'for x ' * (axis.unit is None)}from {lower} to {upper}"
    if fitted.gap is not None:
        start, end = map(axis.show, fitted.gap)
        text += f", except from {start} to {end}, where there are no data"
    pairs = ("x", axis.meaning), ("y", y_name)
    meanings = [f"{letter} is {printable(name)}" for letter, name in pairs if name != letter]
    if axis.unit is not None:
        meanings[0] += f", so a slope is per {axis.unit}"
    return "; ".join([text, *meanings]) + "."


def curve_label(review: Review) -> str:
    """The heading of `orders`."""
    return "Law" if review.fitted.law else "Curve" if review.fitted.curve.is_found else "Order"


def orders(review: Review) -> str:
    """The order, how sure it is, and what the bands make of that."""
    model, probs = review.fitted.model, review.fitted.solution.order_probs
    if described := review.fitted.curve.describe():
        return printable(described)
    cycle, powers = model.curve.cycle, model.prior.powers
    kind = f" (harmonics of the period {cycle:.10g})" if cycle else ""
    if model.order is not None:
        only = "" if powers is None else f", with only the powers {list(powers)}"
        return f"{model.order}{kind}, as given{only}. The bands take that order to be right."
    if review.fitted.pooled:
        return of_pool.order(review.fitted)
    best, *others = (m for m in np.argsort(-probs)[:4].tolist() if probs[m] >= 0.005)
    rest = f", then {listed([f'{m} ({percent(probs[m])})' for m in others])}" if others else ""
    return (
        f"{best}{kind} is the most probable ({percent(probs[best])}){rest}. The bands average over "
        f"orders 0 to {model.curve.order}, so they include the doubt about the order."
    )


def two_levels(review: Review) -> str:
    """What is assumed between the values of x, if there are only two."""
    fitted = review.fitted
    x, curve, through = fitted.data.x, fitted.curve, fitted.through
    if not fitted.single_input or x.min() == x.max() or ((x > x.min()) & (x < x.max())).any():
        return ""
    if through is not None and through[0] not in (x.min(), x.max()):
        return ""
    assumed = "a smooth curve is assumed, and its band there comes from the prior alone"
    if fitted.law is not None:
        assumed = "the law is assumed, which the data cannot test"
    elif curve.order <= 1 and curve.in_powers:
        assumed = "a straight line is assumed, which the data cannot test"
    elif fitted.model.order is not None and curve.nested:
        assumed = "the curve is assumed to have the given form, which the data cannot test"
    return f"x has only two values. Between them {assumed}."


def coefficient_scale(review: Review) -> str:
    """What the coefficients refer to, where that is not plain x and y."""
    pairs = ("x", review.fitted.curve.transform), ("y", review.fitted.y_scale)
    scales = [f"{letter} on the {name} scale" for letter, name in pairs if name]
    what = "law is" if review.fitted.law else "coefficients are"
    return f"The {what} for {listed(scales)}." if scales else ""


def noise_level(review: Review) -> str:
    """The size of the noise, and where that figure comes from."""
    fitted, size = review.fitted, f"{review.noise_sd:.3g}"
    noise, (variance, values) = fitted.model.noise, fitted.solution.leading.typical
    factor = float(np.sqrt(variance))
    least = 3 * fitted.solution.rounding_sd
    if noise.learns_beta and noise.x_errors is None and factor < least and review.case.noise_free:
        return "No noise was seen: the data lie on the curve to within rounding error."
    if fitted.sigma is None:
        source = "learned from the data" if noise.learns_beta else "as beta states"
    elif noise.learns_beta:
        source = f"which is {factor:.3g} times the stated sigma"
    else:
        source = "from sigma" if noise.size.adds_scatter else "as sigma states"
    v = fitted.curve.transformed(fitted.grid(41))
    details = [detail for part in noise.parts[::-1] if (detail := part.detail(v, values, factor))]
    what = "Scale" if noise.tails.heavy else "Standard deviation"
    said = f"{what} {size} for a typical reading, {'; '.join([source, *details])}."
    return " ".join(filter(None, [said, of_pool.own_noise(fitted), of_pool.spread(fitted)]))


def new_reading(review: Review) -> str:
    """Which sigma a new reading is taken to have."""
    fitted = review.fitted
    if fitted.sigma is None:
        return ""
    rule = "the same sigma"
    if np.ptp(fitted.stated_sigma) > 0:
        rule = "the stated sigmas interpolated in x" if fitted.single_input else "their RMS sigma"
    elif fitted.y_scale:
        rule += f" on the {fitted.y_scale} scale"
    apart = ", and noise independent of the data's" * (fitted.sigma.ndim == 2)
    return f"A new reading has {rule}{apart}, unless predict is given its sigma."


def priors(review: Review) -> str:
    """The priors that were used."""
    model = review.fitted.model
    law = review.fitted.law
    parts = [model.prior.describe()] if law is None else of_law.priors(review.fitted, law)
    if (pooled := review.fitted.pooled) is not None:
        parts = (parts[: len(law.form.theta)] if law else []) + of_pool.priors(
            review.fitted, pooled
        )
    if model.order is None:
        parts.append("lower orders are likelier")
    if model.noise.learns_beta:
        parts.append("the noise has a scale-free prior")
    if model.noise.size.adds_scatter:
        parts.append("the extra scatter is half-Cauchy")
    if (through := review.fitted.through) is not None:
        x0, y0 = through
        at = ", ".join(map(review.fitted.data.axis.show, np.atleast_1d(x0)))
        parts.append(f"the curve passes through ({at}, {y0:.10g})")
    parts += [own.statement for own in review.fitted.assumptions if own.statement]
    return "; ".join(parts) + "."


def sampling(review: Review) -> str:
    """The engine, and for NUTS its R-hat, ESS and divergences."""
    engine, is_pooled = review.fitted.engine, review.fitted.pooled is not None
    if not engine.samples and is_pooled:
        return "A Gaussian approximation given the spread between groups and the noise: no MCMC."
    if not engine.samples:
        said = {method(part.model): None for part in review.fitted.posterior.parts}
        first, *others = said
        also = "".join(
            f" Other models of the average: {own[0].lower()}{own[1:]}." for own in others
        )
        return f"{first}: no MCMC, so no R-hat, ESS or divergences.{also}"
    attempts = review.fitted.solution.draws.attempts
    again = f" It took {attempts} runs, each with finer steps." if attempts > 1 else ""
    sampled, exact = division_of_labour(review.fitted.model)
    if is_pooled:
        sampled, exact = ["every group's curve", "what they have in common", "the noise"], []
    rest = f"; given those, {listed(exact)} came from exact draws" if exact else ""
    return (
        f"NUTS, {counted(engine.chains, 'chain')} of {engine.draws:,} draws: "
        f"{sampler_figures(review.diagnostics)}.{again} It sampled {listed(sampled)}{rest}."
        + " The other models of the average needed no MCMC."
        * (len(review.fitted.posterior.parts) > 1)
    )


def transform_advice(review: Review) -> str:
    """A transform of x that the evidence clearly prefers."""
    better = review.case.better_transform
    if better is None:
        return ""
    return (
        f"The data prefer {option('x_transform', better.name)} by odds of {odds(better.log_odds)}"
        + (f"; it needs order {better.order}." if review.fitted.model.order is None else ".")
    )
