"""The sections that a law has in place of those on coefficients, the order and ridge regression."""

from bayescurve.analysis.plots.law import MOST_PARAMETERS
from bayescurve.analysis.report import model
from bayescurve.analysis.report.cells import said, shown, when
from bayescurve.analysis.report.page import Block, Code, Facts, Section, beside
from bayescurve.analysis.review import Review
from bayescurve.analysis.text import sentences


def parameters(review: Review) -> Section:
    law = review.fitted.law
    assert law is not None
    count = len(law.form.statement.free)
    guide = said(
        "The estimate is the posterior median, and err its standard error. Where an interval is "
        "lopsided, quote the interval. For a function of the parameters, use Fit.derive, which "
        "allows for their correlation.",
        sentences.coefficient_scale(review),
    )
    side = min(3.0 + 0.6 * count, 7.0)
    caption = said(
        "Each dot is a draw from the posterior. A thin or bent cloud means that one parameter can "
        "make up for another.",
        when(count > MOST_PARAMETERS, f"The first {MOST_PARAMETERS} are shown."),
    )
    numbers: list[Block] = [
        Code(law.form.entry.formula, law.form.entry.about or "The law"),
        model.coefficient_table(review),
        Facts([("Priors", sentences.priors(review))]),
    ]
    pairs = shown(review, "pairs", "The parameters two by two", caption, (side, side))
    matrix = shown(review, "correlation", "Correlation of the parameters", size=(5.2, 3.2))
    blocks = [beside(numbers, pairs), beside(model.covariance_tables(review.fitted), matrix)]
    return Section("parameters", "Parameters", guide, blocks)


def beside_free_curve(review: Review) -> Section:
    guide = said(
        "The same data were also fitted with no law. Where the band of that free curve leaves 0, "
        "the law misses the data.",
        *(check.message for check in review.checks if check.name == "law"),
    )
    picture = shown(review, "departure", "A free curve and the residuals, less the law")
    return Section("law", "The law beside a free curve", guide, picture)
