"""The first screen: the verdict, the data with both bands, and the equation."""

import numpy as np

from bayescurve.analysis.answers import recovery, spreadsheet
from bayescurve.analysis.answers.notation import Language
from bayescurve.analysis.plots import marks
from bayescurve.analysis.plots.curves import has_thin_bands
from bayescurve.analysis.report import cells
from bayescurve.analysis.report.cells import said, when
from bayescurve.analysis.report.page import Block, Code, Facts, Heading, Text, beside
from bayescurve.analysis.review import Review
from bayescurve.analysis.text import sentences

LANGUAGES: dict[Language, str] = {
    "python": "Python",
    "c": "C",
    "spreadsheet": "Spreadsheet",
    "latex": "LaTeX",
}


def opening(review: Review) -> list[Block]:
    fitted = review.fitted
    formulas = [_formula(review, language, name) for language, name in LANGUAGES.items()]
    averaged = fitted.model.order is None
    about = said(
        sentences.curve_model(review),
        when(averaged, f"This is the curve of the most probable order, {fitted.solution.order}."),
        sentences.alternatives(review),
        "Click a formula to select it.",
    )
    equation: list[Block] = [Heading("Equation"), Text(sentences.validity(review)), *formulas]
    return [
        verdict(review),
        beside(curve(review), [*equation, Text(about, "quiet")]),
        facts(review),
    ]


def _formula(review: Review, language: Language, name: str) -> Block:
    where = when(language == "spreadsheet", f", with {spreadsheet.cells(review.fitted.data.axis)}")
    try:
        return Code(review.equation.text(language), name + where)
    except spreadsheet.TooLongError as error:
        return Text(f"{name}: {error}.", "quiet")


def verdict(review: Review) -> Text:
    """With the message of the first check that failed, which may be the cause of the others."""
    failed = [check.message for check in review.checks if not check.passed]
    text = said(
        sentences.noise_model(review),
        sentences.verdict(review),
        *failed[:1],
        sentences.two_levels(review),
        sentences.transform_advice(review),
    )
    return Text(text, "warning" if failed else "good")


def facts(review: Review) -> Facts:
    pairs = {
        sentences.curve_label(review): sentences.orders(review),
        "Assumed": "; ".join(own.statement for own in review.fitted.assumptions if own.statement),
        "R²": _r_squared(review),
        "Noise": said(sentences.noise_level(review), sentences.new_reading(review)),
        "Notes": sentences.notes(review),
    }
    return Facts([(name, text) for name, text in pairs.items() if text])


def _r_squared(review: Review) -> str:
    """With two digits of what it lacks of 1, which is all that tells good calibrations apart."""
    data = review.fitted.data
    value = recovery.r_squared(data.y, review.residuals["residual"].to_numpy())
    if not np.isfinite(value):
        return ""
    digits = int(np.clip(1 - np.floor(np.log10(max(1 - value, 1e-12))), 3, 12))
    return f"{value:z.{digits}f}, unweighted{when(data.streamed, ', of the sample')}."


def curve(review: Review) -> list[Block]:
    fitted, data = review.fitted, review.fitted.data
    thin = has_thin_bands(review)
    stated = data.sigma is not None and not fitted.model.noise.learns_beta
    caption = said(
        when(not fitted.single_input, "Each reading is shown against its fitted value."),
        when(data.earlier, "The rows of the earlier fit are shown too."),
        "At each x, with 95% probability, the true curve lies in the dark band and a new reading "
        "will fall in the light one.",
        when(
            thin, "Here the bands are hardly wider than the line: the residuals show them enlarged."
        ),
        when(
            stated and data.n > marks.MOST_ERROR_BARS,
            "There are too many readings to draw their sigmas.",
        ),
    )
    alt = f"{data.y_name} against {data.axis.name}, with the fitted curve and its two bands"
    return cells.shown(review, "curve", alt, caption, (5.2, 3.7))
