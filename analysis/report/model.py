"""Sections on the model: its coefficients and order, its residuals and checks, and its MAP."""

import numpy as np

from bayescurve.analysis.answers import coefficients as terms
from bayescurve.analysis.answers.printed import printed_coefficients
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.formatting import counted, listed, percent, place, rough, to_error
from bayescurve.analysis.noise_words import in_words, noise_along
from bayescurve.analysis.report import cells
from bayescurve.analysis.report.cells import INTERVAL, interval, said, shown, when
from bayescurve.analysis.report.page import (
    Block,
    Checklist,
    Facts,
    Folded,
    Section,
    Table,
    Text,
    beside,
)
from bayescurve.analysis.review import Review
from bayescurve.analysis.text import sentences
from bayescurve.analysis.validation.penalised import penalised
from bayescurve.models.arrays import EPS
from bayescurve.models.posterior.mixture import summarise, summary_probs

MOST_COVARIANCE_TERMS = 28
COVARIANCE_COLUMNS, HALF_WIDTH_TERMS = 7, 4  # as many as fit across a sheet of paper, and half
ROUNDING = 1000 * EPS
MOST_OUTLIERS = 10
NOISE_LEVELS = 5
UNEVEN = 1.1  # a noise that changes less along x is told well enough by one number


def coefficient_table(review: Review, most: int | None = None) -> Table:
    heading, labels, values = printed_coefficients(review.equation, review.best)
    rows = [[term, *interval(row)] for term, row in zip(labels, values, strict=True)]
    cut = f"The first {most} of {len(rows)} coefficients" if most and len(rows) > most else ""
    return Table([heading, *INTERVAL], rows[:most], cut)


def coefficients(review: Review) -> Section:
    fitted = review.fitted
    guide = said(
        "The estimate is the posterior median, and err its standard error.",
        when(fitted.model.order is None, f"These belong to order {fitted.solution.order} alone."),
        "Coefficients are correlated, so an error that is carried into another calculation needs "
        "their covariance.",
        sentences.coefficient_scale(review),
    )
    note = said(
        "These are rounded one by one: to compute the curve, copy the equation.",
        when(review.equation.is_centred, "Their covariance is given for plain powers of x."),
    )
    picture: list[Block] = []
    if len(review.best.coefficients) > 1:
        picture = shown(
            review,
            "correlation",
            "Correlation of the coefficients",
            "Near ±1, one coefficient can make up for another.",
            (5.2, 2.9),
        )
    numbers: list[Block] = [coefficient_table(review), Text(note, "quiet")]
    covariance = covariance_tables(fitted)
    blocks = [beside(numbers, picture), *covariance]
    if len(review.best.coefficients) <= HALF_WIDTH_TERMS:
        blocks = [beside(numbers + covariance, picture)]
    return Section("coefficients", "Coefficients", guide, blocks)


def covariance_tables(fitted: Fitted) -> list[Block]:
    """The lower triangle, in as many tables as it takes."""
    missing = fitted.model.prior.missing_powers
    frame = terms.covariance(fitted).drop(index=missing, columns=missing)
    names, values = list(map(str, frame.index)), frame.to_numpy()
    if (size := len(names)) > MOST_COVARIANCE_TERMS:
        text = f"The covariance has {size} × {size} entries: see Fit.covariance, or use --json."
        return [Text(text, "quiet")]
    tables: list[Block] = []
    for start in range(0, size, COVARIANCE_COLUMNS):
        part = slice(start, start + COVARIANCE_COLUMNS)
        rows = [
            [
                names[i],
                *(when(j <= i, cells.number(v, ".4g")) for j, v in [*enumerate(values[i])][part]),
            ]
            for i in range(start, size)
        ]
        caption = when(
            not start, "Covariance (symmetric). Fit.covariance and --json keep all digits."
        )
        tables.append(Table([str(frame.index.name), *names[part]], rows, caption))
    return tables if len(tables) == 1 else [Folded(f"Covariance, {size} × {size}", tables)]


def order(review: Review) -> Section:
    fitted = review.fitted
    if fitted.pooled is not None and fitted.model.order is None:
        return Section("order", "Order", sentences.orders(review), [])
    if fitted.model.order is not None:
        guide = said(sentences.orders(review), "There are no other orders to weigh it against.")
        return Section("order", "Order", guide, [])
    probs = terms.order_probs(fitted)
    likely = probs.nlargest(8).sort_index()
    rows = [[str(m), percent(p)] for m, p in likely[likely >= 0.005].items()]
    guide = (
        "Each order is weighed by its evidence, which rewards a close fit and charges for needless "
        "freedom. The bands mix the orders in these shares, so no single one has to be right."
    )
    picture = shown(review, "orders", "The probability of each order", size=(5.2, 2.4))
    table = Table(["order", "probability"], rows, "The likeliest orders")
    return Section("order", "Order", guide, [beside(picture, [table])])


def residuals(review: Review) -> Section:
    expected = [part.residuals for part in review.fitted.model.noise.departures]
    guide = said(
        "What the curve leaves unexplained should look like noise, with about 19 readings in 20 "
        "inside the light band.",
        *expected or ["There should be no trend, no waves and no funnel."],
    )
    plain = shown(
        review, "residuals", "Residuals with both bands", "The data and both bands, less the curve."
    )
    held_out = shown(
        review,
        "leave_one_out",
        "Leave-one-out z of each reading",
        "How many standard deviations each reading lies from what the others predict. This exposes "
        "an outlier that the curve has bent to meet.",
    )
    blocks = [
        beside(plain, held_out),
        *_outliers(review),
        *_noise_levels(review.fitted),
        *_noise(review),
    ]
    return Section("residuals", "Residuals", guide, blocks)


def _outliers(review: Review) -> list[Block]:
    table, data = review.residuals, review.fitted.data
    found = np.flatnonzero(table["outlier"])
    worst = found[np.argsort(-np.abs(table["z"].to_numpy()[found]))[:MOST_OUTLIERS]]
    rows = [
        [
            str(table.index[i]),
            ", ".join(map(data.axis.show, np.atleast_1d(data.x[i]))),
            f"{data.y[i]:.10g}",
            to_error(table["fitted"].iloc[i], review.noise_sd),
            cells.number(table["z"].iloc[i], ".1f"),
        ]
        for i in worst
    ]
    caption = counted(len(found), "outlier") + when(
        len(found) > len(rows), f", of which the {len(rows)} worst"
    )
    header = ["row", data.axis.name, data.y_name, "fitted", "z"]
    return [Table(header, rows, caption)] if rows else []


def _noise_levels(fitted: Fitted) -> list[Block]:
    """The noise on one reading along x, where that is not the same everywhere."""
    if not fitted.single_input:
        return []
    levels, axis = np.unique(fitted.data.x[fitted.some_rows(2000)]), fitted.data.axis
    x = np.unique(np.quantile(levels, np.linspace(0, 1, NOISE_LEVELS), method="nearest"))
    curve, noise = noise_along(fitted, x)
    if not noise[:, 0].max() > UNEVEN * noise[:, 0].min():
        return []
    rows = []
    for at, height, own in zip(x, curve, noise, strict=True):
        _, _, lower, upper = map(rough, own)
        share = f"{rough(100 * own[0] / abs(height))}%" if own[0] < abs(height) else cells.NOTHING
        where = place(axis, at, np.ptp(x)).rpartition(" = ")[2]
        rows.append([where, rough(own[0]), lower, upper, share])
    size = "scale" if fitted.model.noise.tails.heavy else "standard deviation"
    header = [axis.name, size, "95% from", "to", "of the reading"]
    return [Table(header, rows, f"The noise on one reading, in {fitted.data.y_name}")]


def _noise(review: Review) -> list[Block]:
    """What the model has learned beyond its weights and the size of the noise."""
    fitted, rows, notes = review.fitted, [], []
    noise = fitted.model.noise
    # `_noise_levels` shows what these come to, which says more than they do.
    of_size = [own.name for own in noise.size.parameters() if own.dim or noise.size.follows_curve]
    for parameter in (noise if fitted.law else fitted.model).parameters():
        if parameter.name in of_size:
            continue
        drawn = fitted.solution.draws.variables[parameter.name].reshape(-1, parameter.size)
        for j, own in enumerate(summarise(np.quantile(drawn, summary_probs(0.95), axis=0).T)):
            name = in_words(fitted, parameter.name + when(parameter.dim, f"[{j}]"))
            rows.append([name, *interval(own)])
            notes.append(when(not j and name not in parameter.meaning, parameter.meaning))
    caption = f"What else the model, with {noise.name} noise, has learned"
    return [Table(["", *INTERVAL], rows, caption, notes if any(notes) else ())] if rows else []


def checks(review: Review) -> Section:
    guide = (
        "Each check looks for one way in which a fit goes wrong, and says what to do if it fails. "
        "Deal with the first failure first, since it can cause later ones."
    )
    items = [(check.passed, check.name, check.message) for check in review.checks]
    return Section("checks", "Checks", guide, [Checklist(items)])


def map_beside_ridge(review: Review) -> Section:
    fitted, best, title = review.fitted, review.best, "MAP beside ridge"
    if (direct := penalised(fitted, best.x)) is None:
        guide = (
            "Ridge regression assumes one free curve, plain Gaussian noise and an exact x. This "
            "fit does not, so its MAP has no ridge fit to equal."
        )
        return Section("map", title, guide, [])
    prior, mode = fitted.model.prior, fitted.solution.mode
    method, claim = prior.classical
    guide = said(
        f"The MAP is the most probable curve of order {best.order} at the likeliest α and β.",
        claim,
        "The last column is that fit, solved separately with the same α and β. Agreement checks "
        "the arithmetic, and says nothing of whether the model suits the data.",
    )
    table = terms.coefficients(fitted, best)
    rows = [
        [str(term), cells.number(own, ".8g"), cells.number(other, ".8g")]
        for term, own, other in zip(table.index, table["map"], direct.coefficients, strict=True)
        if term not in prior.missing_powers
    ]
    gap = np.abs(mode.point.curve(best.x).loc[:, 0] - direct.values)
    floor = max(np.median(best.err), EPS * np.abs(best.values).max(), 1e-300)
    share = (gap / np.maximum(best.err, floor)).max()
    apart = f"{rough(share)} of the curve's standard error"
    if gap.max() <= ROUNDING * np.abs(best.values).max():
        apart += ", which is rounding"
    extras = [
        *(["weights each row by its sigma"] if fitted.sigma is not None else []),
        *(["keeps the fixed point"] if prior.through else []),
        *(["has only the given powers"] if prior.powers else []),
    ]
    lam = "α/β" if not prior.has_shapes else "α/(β s²), with s the spread of y"
    pairs = {
        "Largest gap": apart,
        "Prior precision α": when(prior.penalises, f"{mode.alpha:.6g}"),
        "Noise precision β": f"{mode.beta:.6g}",
        "Penalty λ": when(prior.penalises, f"{direct.lam:.6g}, which is {lam}"),
        "The separate fit": listed(extras),
    }
    facts = Facts([(name, text) for name, text in pairs.items() if text])
    both = Table([str(table.index.name), "MAP", method], rows)
    return Section("map", title, guide, [beside([both], [facts])])
