"""The diagnostic report as one HTML page, and a short form of it for notebooks."""

from bayescurve.analysis.escaping import printable
from bayescurve.analysis.plots.style import styled
from bayescurve.analysis.report import answers, law, model, opening, page, record, sampling
from bayescurve.analysis.review import Review
from bayescurve.analysis.text import sentences

_SECTIONS = (
    model.coefficients,
    model.order,
    model.residuals,
    model.checks,
    answers.answers,
    model.map_beside_ridge,
    sampling.mcmc_beside_exact,
    sampling.summary,
    sampling.chains,
    sampling.leave_one_out,
    sampling.predictive,
    record.record,
)
_LINEAR_ONLY = model.coefficients, model.order, model.map_beside_ridge, sampling.mcmc_beside_exact
_OF_A_LAW = (
    law.parameters,
    law.beside_free_curve,
    *(make for make in _SECTIONS if make not in _LINEAR_ONLY),
)
NOTEBOOK_TERMS = 10


def render(review: Review) -> str:
    """The whole report. It runs no script and refers to nothing outside itself."""
    data = review.fitted.data
    with styled():
        makers = _SECTIONS if review.fitted.law is None else _OF_A_LAW
        first, sections = opening.opening(review), [make(review) for make in makers]
    title = printable(f"{data.y_name} against {data.axis.name}")
    return page.page(title, sentences.data_used(review).removeprefix(f"{title}: "), first, sections)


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
