"""The report as one HTML page, and a short form of it for notebooks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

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
    return assembled(review, [make() for make in pieces(review, assay)])


def pieces(review: Review, assay: Assay | None = None) -> list[Callable[[], Any]]:
    """The jobs that make the report's parts, in any order and in any process.

    The longest, that of the answers, comes last: a second process starts from there.
    """
    signed, appended = _sections(review)
    assayed = partial(calibration.sections, assay=assay or Assay(review.fitted))
    makers: tuple[Any, ...] = opening.opening, pooled.sections, assayed, *signed, *appended[::-1]
    return [partial(styled()(make), review) for make in makers]


def assembled(review: Review, parts: Sequence[Any]) -> str:
    """The page, from the results of `pieces`."""
    data, count = review.fitted.data, len(_sections(review)[0])
    first, of_groups, of_assay, *rest = parts
    title = printable(f"{data.y_name} against {data.axis.name}")
    sections = [*of_groups, *of_assay, *rest[:count]]
    return page.page(title, signing.subtitle(review, title), first, sections, rest[count:][::-1])


def _sections(review: Review) -> tuple[Sequence[Any], Sequence[Any]]:
    """The makers of those that are signed, and of the appendix."""
    return _LINEAR if review.fitted.law is None else _OF_A_LAW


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
