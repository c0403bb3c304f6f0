"""Lesson 4: ridge regression, and the table that the book prints for it."""

import numpy as np

import bayescurve as bc
from bayescurve.analysis.plots import marks, style
from bayescurve.analysis.report.page import Block, Heading, Section, Text, beside
from bayescurve.lessons import drawing
from bayescurve.lessons.data import rms
from bayescurve.lessons.lecture import Lecture, Variables, equations, num, weights_table
from bayescurve.models.arrays import Floats

# Bishop's weights at order 9, under the ln λ with which he heads each column.
PRINTED = {
    -np.inf: (
        0.35, 232.37, -5321.83, 48568.31, -231639.30,
        640042.26, -1061800.52, 1042400.18, -557682.99, 125201.43,
    ),
    -18: (0.35, 4.74, -0.77, -31.97, -3.89, 55.28, 41.32, -45.95, -91.53, 72.68),
    0: (0.13, -0.05, -0.06, -0.05, -0.03, -0.02, -0.01, -0.00, 0.00, 0.01),
}  # fmt: skip


def every_penalty(x: Floats, t: Floats, x_test: Floats, t_test: Floats) -> Variables:
    """Order 9 from no penalty to a heavy one."""
    ln_lams = list(range(-36, 5, 2))
    by_lam = {ln: bc.ridge(x, t, 9, lam=np.exp(ln)) for ln in [-np.inf, *ln_lams]}
    ridge_train = [rms(by_lam[ln].predict(x) - t) for ln in ln_lams]
    ridge_test = [rms(by_lam[ln].predict(x_test) - t_test) for ln in ln_lams]
    return locals()


def penalties_behind_the_book(x: Floats, t: Floats) -> Variables:
    """The λ that give the printed columns."""
    middle_column = bc.ridge(x, t, 9, lam=np.exp(-16.0813)).coefficients
    last_column = bc.ridge(x, t, 9, lam=10).coefficients
    return locals()


def move_the_origin(x: Floats, t: Floats) -> Variables:
    """Add 10 to every t, fit, and take the 10 off again."""
    lifted, drift = {}, {}
    for penalised in (True, False):
        before = bc.ridge(x, t, 9, lam=1, penalize_intercept=penalised)
        lifted[penalised] = bc.ridge(x, t + 10, 9, lam=1, penalize_intercept=penalised)
        drift[penalised] = np.abs(lifted[penalised].predict(x) - 10 - before.predict(x)).max()
    return locals()


def penalty(lecture: Lecture) -> Section:
    code, v = lecture.run(every_penalty), lecture.v
    best = v.ln_lams[np.argmin(v.ridge_test)]
    shown = {f"ln λ = {num(ln)}": v.by_lam[ln] for ln in PRINTED}
    cases = shown | {f"least test error: ln λ = {num(best)}": v.by_lam[best]}
    fits = drawing.fits_in_panels({name: (v.x, v.t, fit) for name, fit in cases.items()}, v.noise)
    series = {"training": v.ridge_train, "test": v.ridge_test}
    errors, _ = drawing.errors(v.ln_lams, series, v.noise, "ln λ")
    blocks: list[Block] = [
        Text(
            "Wild curves need large weights, so charge for them. With λ = 0 (ln λ = −∞) this is "
            "least squares. As λ grows the weights shrink, until the curve is pressed flat."
        ),
        equations("E_{λ}(*w*) = E(*w*) + ½ λ ‖*w*‖^{2}", "(*Φ*^{T}*Φ* + λ*I*) *w* = *Φ*^{T}*t*"),
        beside(
            [
                lecture.show(
                    "04-ridge", fits, "Ridge fits at four penalties", "All four are of order 9."
                )
            ],
            [
                lecture.show(
                    "04-errors",
                    errors,
                    "Training and test error against ln λ",
                    f"The test error is {num(v.test_rms[9])} with no penalty. Of the penalties "
                    f"tried, ln λ = {num(best)} does best, with {num(min(v.ridge_test))}. λ now "
                    "plays the part that the order did, in reverse.",
                )
            ],
        ),
        weights_table({name: fit.coefficients for name, fit in shown.items()}, "The weights"),
        code,
        *(_beside_the_book(lecture) if v.from_book else []),
        *_intercept(lecture),
    ]
    return Section("ridge", "4. Ridge", "A penalty on the weights tames a large model.", blocks)


def _beside_the_book(lecture: Lecture) -> list[Block]:
    code, v = lecture.run(penalties_behind_the_book), lecture.v
    exact = {ln: v.by_lam[ln].coefficients for ln in PRINTED}
    free = {"printed": PRINTED[-np.inf], "λ = 0": exact[-np.inf]}
    middle = {"printed": PRINTED[-18], "ln λ = −18": exact[-18], "ln λ = −16.0813": v.middle_column}
    last = {"printed": PRINTED[0], "λ = 1": exact[0], "λ = 10": v.last_column}
    verdict = Text(
        "Bishop prints this table too. His unpenalised column agrees with ours to about seven "
        "digits, or to its rounding. The other two are ridge solutions, but not for the λ in "
        "their headings: the one headed ln λ = −18 belongs to ln λ = −16.0813, and the one "
        "headed ln λ = 0 to λ = 10. The lesson that he draws from them stands."
    )
    return [
        Heading("If you have the book open"),
        beside([verdict], [weights_table(free, "His column headed ln λ = −∞")]),
        beside(
            [weights_table(middle, "His column headed ln λ = −18")],
            [weights_table(last, "His column headed ln λ = 0")],
        ),
        code,
    ]


def _intercept(lecture: Lecture) -> list[Block]:
    code, v = lecture.run(move_the_origin), lecture.v
    figure, ax = drawing.single()
    marks.draw_points(ax, v.x, v.t + 10, name="data, raised by 10")
    drawing.curve(ax, v.lifted[False], "w₀ free")
    drawing.curve(ax, v.lifted[True], "w₀ penalised", color=style.VERMILION, ls="-.")
    ax.set(xlabel="x", ylabel="t + 10")
    style.legend(ax)
    explanation = Text(
        "Add 10 to every t, as a change in the zero of the scale would. The curve should rise by "
        "10 and keep its shape, which takes only a change in w₀. If w₀ is in the penalty, that "
        f"change has a price, and at λ = 1 the curve ends up as much as {num(v.drift[True])} from "
        f"where it should be. With w₀ left out, the figure is {num(v.drift[False], '.6f')}: the "
        "fit no longer depends on the origin of t."
    )
    picture = lecture.show(
        "04-intercept", figure, "Ridge fits to raised data", "Order 9 with λ = 1, in both ways."
    )
    return [Heading("Why w₀ is often left out"), beside([explanation], [picture]), code]
