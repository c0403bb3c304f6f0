"""The result in plain words, on one screen of a terminal."""

import textwrap

from bayescurve.analysis.answers.printed import printed_coefficients
from bayescurve.analysis.formatting import rough, to_error
from bayescurve.analysis.review import Review
from bayescurve.analysis.text import sentences
from bayescurve.analysis.text.sentences import verdict

__all__ = ["summary", "verdict"]

WIDTH, MARGIN = 99, 10
GLUE = "\xa0"  # a space at which no line is broken
MOST_ROWS = 12  # of coefficients


def summary(review: Review) -> str:
    """The verdict, the curve, what it rests on, and the checks."""
    top = [sentences.curve_model(review), sentences.noise_model(review), verdict(review)]
    curve = [
        ("Data", sentences.data_used(review)),
        ("", sentences.notes(review)),
        ("Equation", _unbroken_terms(sentences.short_equation(review))),
        ("", sentences.validity(review)),
        ("", _far_equation(review)),
        (sentences.curve_label(review), sentences.orders(review)),
        ("", sentences.alternatives(review)),
        ("", sentences.two_levels(review)),
        ("Advice", sentences.transform_advice(review)),
    ]
    model = [
        ("Noise", sentences.noise_level(review)),
        ("", sentences.new_reading(review)),
        ("Priors", sentences.priors(review)),
        ("Engine", sentences.sampling(review)),
        ("Passed", ", ".join(check.name for check in review.checks if check.passed)),
        *(("FAILED", f"{c.name}: {c.message}") for c in review.checks if not c.passed),
    ]
    blocks = [
        [textwrap.fill(text, WIDTH) for text in top if text],
        _labelled(curve),
        _coefficients(review),
        _labelled(model),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block).replace(GLUE, " ")


def _far_equation(review: Review) -> str:
    """What its check says, where it passes although the equation is not the drawn curve."""
    passed = (own for own in review.checks if own.name == "equation" and own.passed)
    return next((own.message for own in passed if review.case.equation_misses[1].max() > 1), "")


def _unbroken_terms(equation: str) -> str:
    terms, dots, rest = equation.partition(" ... ")
    return " ".join(t.replace(" ", GLUE) for t in sentences.NEXT_TERM.split(terms)) + dots + rest


def _labelled(entries: list[tuple[str, str]]) -> list[str]:
    return [
        textwrap.fill(
            text,
            WIDTH,
            initial_indent=label.ljust(MARGIN),
            subsequent_indent=" " * MARGIN,
            break_on_hyphens=False,
        )
        for label, text in entries
        if text
    ]


def _coefficients(review: Review) -> list[str]:
    """The table, each row to the digits that its error supports. A spline's would say nothing."""
    if not (review.fitted.model.curve.nested or review.fitted.law):
        return []
    heading, labels, values = printed_coefficients(review.equation, review.best)
    rows = [
        [term, to_error(value, err), rough(err), to_error(lower, err), to_error(upper, err)]
        for term, (value, err, lower, upper) in zip(labels, values, strict=True)
    ]
    shown = rows if len(rows) <= MOST_ROWS or review.fitted.law else rows[: MOST_ROWS // 2]
    table = [[heading, "estimate", "err", "95% from", "to"], *shown]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.rjust, row, widths)) for row in table]
    indent = " " * min(MARGIN, WIDTH - len(lines[0]))
    more = len(rows) - len(shown)
    after = [
        f"... and {more} more in coefficients" * (more > 0),
        sentences.coefficient_scale(review),
    ]
    return [indent + line for line in lines + after if line]
