"""The curve-fitting lecture of Bishop's first chapter, recomputed as one illustrated page."""

from dataclasses import dataclass
from importlib.util import find_spec

from bayescurve.analysis.plots.style import styled
from bayescurve.analysis.report.page import Section, page
from bayescurve.lessons import (
    choosing,
    data,
    digits,
    gaussian,
    least_squares,
    likelihood,
    posterior,
    probability,
    ridge,
)
from bayescurve.lessons.lecture import Lecture

TITLE = "Curve fitting, from least squares to Bayes"
_ON_THE_CURVE = (
    least_squares.error,
    least_squares.orders,
    least_squares.more_data,
    ridge.penalty,
    choosing.held_out,
    probability.rules,
    gaussian.gaussian,
    likelihood.maximum,
    likelihood.with_prior,
    posterior.predictive,
)


@dataclass(frozen=True, eq=False)
class Course:
    """The page, the figures by file name, what was left out, and the variables of the listings."""

    html: str
    figures: dict[str, bytes]
    notes: list[str]
    variables: dict[str, object]


def build(*, seed: int | None = None, n: int | None = None, noise: float | None = None) -> Course:
    """All the lessons: on Bishop's ten points or, if any option is given, on new ones.

    Parameters
    ----------
    seed, n, noise
        Of `n` (10) evenly spaced readings of sin(2πx), with Gaussian `noise` of this sd (0.3).
    """
    lecture = Lecture()
    subtitle, opening = data.opening(lecture, seed, n, noise)
    has_digits = find_spec("sklearn") is not None
    with styled():
        sections: list[Section] = [lesson(lecture) for lesson in _ON_THE_CURVE]
        sections.append(digits.classifier(lecture) if has_digits else digits.skipped())
    html = page(TITLE, subtitle, opening, sections)
    return Course(html, lecture.figures, [] if has_digits else [digits.SKIPPED], vars(lecture.v))
