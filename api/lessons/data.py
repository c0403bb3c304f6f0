"""The points that the lessons fit, and the listing that a student runs first."""

import inspect

import numpy as np

from bayescurve import inputs
from bayescurve.analysis.report.page import Block, Code, Text
from bayescurve.lessons.lecture import Lecture, Variables
from bayescurve.models.errors import InputError

BOOK = "C. M. Bishop, Pattern Recognition and Machine Learning (Springer, 2006)"
BOOK_N, BOOK_NOISE = 10, 0.3
MOST_POINTS = 10_000
LEAST_NOISE, MOST_NOISE = 0.01, 10.0


def truth(x: np.ndarray) -> np.ndarray:
    return np.asarray(np.sin(2 * np.pi * x))


def readings(x: np.ndarray, noise: float, *seeds: int) -> np.ndarray:
    return np.random.default_rng(seeds).normal(truth(x), noise)


def rms(misses: np.ndarray) -> float:
    return float(np.sqrt(np.mean(misses**2)))


def book_points() -> Variables:
    """Bishop's ten points."""
    x = np.linspace(0, 1, 10)
    t = np.array([0.349486, 0.830839, 1.007332, 0.971507, 0.133066])
    t = np.append(t, [0.166823, -0.848307, -0.445686, -0.563567, 0.261502])
    return locals()


def new_points(seed: int, n: int, noise: float) -> Variables:
    """Points like Bishop's."""
    x = np.linspace(0, 1, n)
    t = readings(x, noise, seed)
    return locals()


def unseen_points(seed: int, noise: float) -> Variables:
    """Readings that judge a fit, and never take part in one."""
    x_test = np.linspace(0, 1, 1000)
    t_test = readings(x_test, noise, seed, 1)
    return locals()


def opening(
    lecture: Lecture, seed: int | None, n: int | None, noise: float | None
) -> tuple[str, list[Block]]:
    """Check the options and make the data. Returns the page's subtitle and its first blocks."""
    v = lecture.v
    v.from_book = (seed, n, noise) == (None, None, None)
    v.seed = inputs.whole(0 if seed is None else seed, "seed", 0, 2**63 - 1)
    name = "order 9 has ten coefficients to determine, so n"
    v.n = inputs.whole(BOOK_N if n is None else n, name, BOOK_N, MOST_POINTS)
    v.noise = BOOK_NOISE if noise is None else noise
    if not LEAST_NOISE <= v.noise <= MOST_NOISE:
        raise InputError(
            f"the lessons are about telling a curve of height 1 from its noise, so noise must be "
            f"from {LEAST_NOISE:g} to {MOST_NOISE:g}, not {noise!r}"
        )
    v.noise = float(v.noise)
    parts = [
        "import numpy as np\nimport bayescurve as bc",
        *(inspect.getsource(function).strip() for function in (truth, readings, rms)),
        f"seed, n, noise = {v.seed}, {v.n}, {v.noise!r}\n"
        + lecture.run(book_points if v.from_book else new_points).text
        + "\n"
        + lecture.run(unseen_points).text,
    ]
    if v.from_book:
        subtitle = "Eleven lessons on Bishop's ten points"
        credit = "The ten points, and the figures marked as printed, are his."
    else:
        subtitle = f"Eleven lessons on {v.n:,} new points with noise {v.noise:g} (seed {v.seed})"
        credit = "The example is his; the points on this page were drawn afresh."
    return subtitle, [
        Text(
            f"We have {v.n:,} readings t of the curve sin(2πx), each spoiled by Gaussian noise "
            f"with standard deviation {v.noise:g}. Pretending not to know the curve, we want to "
            "predict the reading at a new x, and to say how sure we are."
        ),
        Text(
            "Each lesson shows the code that computed its numbers. Run the listings from top "
            "to bottom, starting with this one, and you get the same. A click selects a listing."
        ),
        Code("\n\n".join(parts)),
        Text(f"The course follows chapter 1 of {BOOK}. {credit}", "quiet"),
    ]
