"""The report as one HTML page, and a short form of it for notebooks."""

from bayescurve.analysis.answers.assay import Assay
from bayescurve.analysis.escaping import printable
from bayescurve.analysis.plots.style import styled
from bayescurve.analysis.report import (
    answers,
    calibration,
    law,
    model,
    opening,
    page,
    pooled,
    record,
    sampling,
    signing,
)
from bayescurve.analysis.review import Review
from bayescurve.analysis.text import sentences

_SIGNED = model.residuals, model.checks, signing.data, record.record, signing.approval
_DRAWS = sampling.summary, sampling.chains, sampling.leave_one_out, sampling.predictive
_LINEAR = (
    (model.coefficients, *_SIGNED),
    (answers.answers, model.order, model.map_beside_ridge, sampling.mcmc_beside_exact, *_DRAWS),
)
_OF_A_LAW = (law.parameters, *_SIGNED), (answers.answers, law.beside_free_curve, *_DRAWS)
NOTEBOOK_TERMS = 10


def render(review: Review, assay: Assay | None = None) -> str:
    """The whole report. It runs no script and refers to nothing outside itself."""
    data = review.fitted.data
    signed, appended = _LINEAR if review.fitted.law is None else _OF_A_LAW
    with styled():
        first = opening.opening(review)
        sections = pooled.sections(review)
        sections += calibration.sections(review, assay or Assay(review.fitted))
        sections += [make(review) for make in signed]
        appendix = [make(review) for make in appended]
    title = printable(f"{data.y_name} against {data.axis.name}")
    return page.page(title, signing.subtitle(review, title), first, sections, appendix)


def notebook_html(review: Review) -> str:
    """The verdict, the picture, the equation and the coefficients."""
    with styled():
        picture = opening.curve(review)
    numbers: list[page.Block] = [
        page.Code(review.equation.text(), sentences.validity(review)),
        model.coefficient_table(review, NOTEBOOK_TERMS),
        page.Text(sentences.coefficient_scale(review), "quiet"),
    ]
    facts = [("Data", sentences.data_used(review)), *opening.facts(review).pairs]
    return page.fragment(
        [opening.verdict(review), page.beside(picture, numbers), page.Facts(facts)]
    )
